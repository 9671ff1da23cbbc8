//! What the checks of a startup phase found.

use super::finding::Finding;
use crate::model::Gap;

/// What a phase's checks found.
#[derive(Clone, Default)]
pub struct Examined {
    /// False if this cluster has no such part.
    pub is_present: bool,
    pub detail: Option<String>,
    /// What keeps the phase from being up.
    pub stopping: Vec<Finding>,
    /// What is wrong with a phase that is up all the same.
    pub impairing: Vec<Finding>,
    /// Why it cannot be judged.
    pub gap: Option<Gap>,
}

impl Examined {
    pub fn present(stopping: impl IntoIterator<Item = Finding>) -> Self {
        Self {
            is_present: true,
            ..Self::stopped(stopping)
        }
    }

    pub fn stopped(by: impl IntoIterator<Item = Finding>) -> Self {
        Self {
            stopping: by.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn impaired(by: impl IntoIterator<Item = Finding>) -> Self {
        Self {
            impairing: by.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn unseen(gap: Gap) -> Self {
        Self {
            gap: Some(gap),
            ..Self::default()
        }
    }

    /// Findings stop a part that is down, and only impair one that is up.
    pub fn with(mut self, is_up: bool, findings: impl IntoIterator<Item = Finding>) -> Self {
        match is_up {
            true => self.impairing.extend(findings),
            false => self.stopping.extend(findings),
        }
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.is_present |= other.is_present;
        self.detail = self.detail.or(other.detail);
        self.stopping.extend(other.stopping);
        self.impairing.extend(other.impairing);
        // A gap that may close, or that the user can close, says more than one of the file's format.
        self.gap = self.gap.into_iter().chain(other.gap).min();
        self
    }
}

impl FromIterator<Self> for Examined {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}
