//! One line of a log or a journal.

use super::mask::mask;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct LogLine {
    /// `None` if it cannot be read, as with a month in another language.
    pub at: Option<Timestamp>,
    pub program: Text,
    pub pid: Option<u32>,
    /// One that starts with a space continues the line before. An empty one only tells the time.
    pub message: Text,
}

/// What a line says comes early. The rest is a stack or a payload.
const LONGEST: usize = 1500;

impl LogLine {
    /// Without its colours and its credentials.
    pub fn new(at: Option<Timestamp>, raw: &str) -> Self {
        let raw = anstream::adapter::strip_str(&raw[..raw.floor_char_boundary(2 * LONGEST)]);
        let masked = mask(raw.to_string().trim_end());
        Self {
            at,
            message: masked[..masked.floor_char_boundary(LONGEST)].into(),
            ..Self::default()
        }
    }

    /// A line of a container, which may start with the time, as `kubectl logs --timestamps` prints it.
    pub fn of_container(raw: &str) -> Self {
        let (stamp, rest) = raw.split_once(' ').unwrap_or((raw, ""));
        match stamp.parse() {
            Ok(at) => Self::new(Some(at), rest),
            Err(_) => Self::new(None, raw),
        }
    }
}
