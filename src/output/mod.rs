//! A report as text, JSON or Markdown.

pub mod impact;
pub mod json;
pub mod markdown;
mod outline;
pub mod rules;
mod style;
pub mod text;

pub use self::style::{Emphasis, Style, TextPage, only_if};
