//! The parts that views are drawn from.

pub mod cursor;
pub mod document;
pub mod panes;
pub mod reader;
pub mod signs;
pub mod text;
