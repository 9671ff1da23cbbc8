//! The console: views of a running analysis, on a terminal.
//!
//! `analysis` runs the engine on a thread of its own and publishes results. `shell` holds the views and draws
//! a frame from the latest result. `events` joins both to the terminal.

mod analysis;
mod chrome;
mod events;
mod fleet;
mod job;
mod keys;
mod layers;
mod palette;
mod prompt;
mod scene;
mod session;
mod shell;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod views;
mod widgets;

pub use self::events::{Ending, run};
pub use self::fleet::FleetList;
pub use self::session::{Appearance, ConsoleSession, SessionSource};
