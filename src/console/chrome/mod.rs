//! What is drawn around every view.

pub mod footer;
pub mod header;
pub mod replay;
pub mod tabs;
