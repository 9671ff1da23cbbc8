//! The questions that users ask: `check`, `why`, `impact`, and the tables of the console.

pub mod capture;
pub mod check;
pub mod host_sheet;
pub mod impact;
pub mod inventory;
pub mod preflight;
pub mod teardown;
pub mod timeline;
pub mod why;
