//! Three-valued knowledge: present, absent, or unseen.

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
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    /// Asked for, and not answered yet.
    #[error("loading")]
    Loading,
    /// Seen earlier, but the watch has broken off since.
    #[error("stale")]
    Stale,
    #[error("forbidden")]
    Forbidden,
    #[error("timed out")]
    TimedOut,
    #[error("failed: {0}")]
    Failed(Text),
    /// It was listed, but some objects do not have the form of their kind.
    #[error("partly unreadable")]
    Unreadable,
    /// The dump or recording does not hold it.
    #[error("not captured")]
    NotCaptured,
}

impl Gap {
    /// Whether an answer is still on its way.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Loading | Self::Stale)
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
