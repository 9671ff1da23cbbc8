//! Three-valued knowledge: present, absent, or unseen.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::Text;

/// The result of looking for one object. There is no shortcut that turns unseen into absent.
#[derive(Clone, Debug, PartialEq)]
pub enum Known<T> {
    Present(T),
    Absent,
    Unseen(Gap),
}

impl<T> Known<T> {
    /// For claims that rest on the object being there.
    pub fn present(self) -> Option<T> {
        match self {
            Self::Present(found) => Some(found),
            Self::Absent | Self::Unseen(_) => None,
        }
    }

    /// True only if it was looked for and is not there.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

/// Why something is unseen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    /// Asked for, and not answered yet.
    Loading,
    /// Seen earlier, but the watch has broken off since.
    Stale,
    Forbidden,
    TimedOut,
    Failed(Text),
    /// It was listed, but some objects do not have the form of their kind.
    Unreadable,
    /// The dump or recording does not hold it.
    NotCaptured,
}

impl Gap {
    /// Whether an answer is still on its way.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Loading | Self::Stale)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loading => f.write_str("loading"),
            Self::Stale => f.write_str("stale"),
            Self::Forbidden => f.write_str("forbidden"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Failed(error) => write!(f, "failed: {error}"),
            Self::Unreadable => f.write_str("partly unreadable"),
            Self::NotCaptured => f.write_str("not captured"),
        }
    }
}

/// The objects seen of those asked for, by namespace and name. With a gap there may be more.
#[derive(Clone, Debug)]
pub struct Listing<'a, T> {
    pub seen: Vec<&'a T>,
    pub gap: Option<Gap>,
}

impl<'a, T> Listing<'a, T> {
    /// For claims that rest on there being no others: counts, and "none".
    pub fn complete(self) -> Result<Vec<&'a T>, Gap> {
        self.gap.map_or(Ok(self.seen), Err)
    }
}
