//! A report as text, JSON or Markdown.

pub mod fleet;
pub mod impact;
pub mod json;
pub mod markdown;
pub mod metrics;
pub mod outline;
mod root;
pub mod rules;
mod style;
pub mod text;
pub mod watch;

pub use self::style::{Emphasis, Style, TextPage, only_if};
