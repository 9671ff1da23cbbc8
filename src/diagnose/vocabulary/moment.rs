//! One line of a timeline.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::model::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub at: Timestamp,
    pub what: Happening,
    /// A sentence that stands on its own.
    pub text: Text,
}

/// Within one second, causes come before their effects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Happening {
    Change,
    Deletion,
    Rollout,
    Restart,
    Fault,
    /// Worked out from the findings of the phase with this id, where nobody watched it fail.
    FailedBy(Text),
    Failed(Text),
    CameBack,
}

impl Happening {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Change => "change",
            Self::Deletion => "deletion",
            Self::Rollout => "rollout",
            Self::Restart => "restart",
            Self::Fault => "fault",
            Self::FailedBy(_) | Self::Failed(_) => "down",
            Self::CameBack => "up",
        }
    }
}

impl Moment {
    /// Oldest first. A failure that was watched takes the place of one that was worked out.
    pub fn in_order<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Self> {
        let all: BTreeSet<&Self> = all.into_iter().collect();
        let was_watched = |phase: &Text| {
            all.iter()
                .any(|it| it.what == Happening::Failed(phase.clone()))
        };
        all.iter()
            .copied()
            .filter(|it| !matches!(&it.what, Happening::FailedBy(phase) if was_watched(phase)))
            .collect()
    }
}
