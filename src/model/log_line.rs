//! One line of a log or a journal.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogLine {
    /// `None` if it cannot be read, as with a month in another language.
    pub at: Option<Timestamp>,
    pub program: Text,
    pub pid: Option<u32>,
    /// One that starts with a space continues the line before. An empty one only tells the time.
    pub message: Text,
}
