//! What becomes of one step of a deletion, and how far that is the doing of the changes.

use std::rc::Rc;

use crate::model::{Object, ObjectId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Nothing asks for it.
    #[default]
    Never,
    /// It is asked for, and waits for an object that nobody has deleted.
    InUse,
    /// It is asked for, and waits for something that is broken.
    Stuck,
    Happens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Influence {
    #[default]
    None,
    /// A change may remove something that it waits for. Whether it does cannot be told.
    MayFree,
    Frees,
    /// A change asks for it.
    Causes,
}

/// Where a deletion stops, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub object: ObjectId,
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub fate: Fate,
    pub influence: Influence,
    pub obstacle: Option<Rc<Obstacle>>,
}

impl Outcome {
    pub const NEVER: Self = Self::of(Fate::Never, Influence::None);
    pub const HAPPENS: Self = Self::of(Fate::Happens, Influence::None);
    pub const MAY_BE_FREED: Self = Self::of(Fate::Happens, Influence::MayFree);
    pub const FREED: Self = Self::of(Fate::Happens, Influence::Frees);
    pub const CAUSED: Self = Self::of(Fate::Happens, Influence::Causes);

    const fn of(fate: Fate, influence: Influence) -> Self {
        Self {
            fate,
            influence,
            obstacle: None,
        }
    }

    pub fn stuck(object: &Object, reason: impl Into<String>) -> Self {
        let obstacle = Obstacle {
            object: object.id(),
            reason: reason.into(),
        };
        Self {
            fate: Fate::Stuck,
            influence: Influence::None,
            obstacle: Some(obstacle.into()),
        }
    }

    pub fn is_never(&self) -> bool {
        self.fate == Fate::Never
    }

    /// For a step that needs both. Of equal obstacles, this one's is kept.
    pub fn and(self, other: Self) -> Self {
        let influence = self.influence.max(other.influence);
        let worse = if other.fate < self.fate { other } else { self };
        if worse.is_never() {
            Self::NEVER
        } else {
            Self { influence, ..worse }
        }
    }

    /// For a step that either brings about.
    pub fn or(self, other: Self) -> Self {
        let influence = self.influence.max(other.influence);
        Self {
            influence,
            ..if other.fate > self.fate { other } else { self }
        }
    }

    /// As something that `object` only waits for: it can delay that, but neither asks for it nor calls it off.
    pub fn awaited_by(self, object: &Object, reason: impl FnOnce() -> String) -> Self {
        match self.fate {
            Fate::Never => Self {
                fate: Fate::InUse,
                ..Self::stuck(object, reason())
            },
            _ => self.into_help(),
        }
    }

    /// As something that helps a deletion along, and does not ask for it.
    pub fn into_help(self) -> Self {
        Self {
            influence: self.influence.min(Influence::Frees),
            ..self
        }
    }

    /// As something that may be what another step lacks. It counts only if the changes bring it about.
    pub fn into_chance(self) -> Self {
        Self::chance(self.fate == Fate::Happens && self.influence > Influence::None)
    }

    pub fn chance(may_be_freed: bool) -> Self {
        if may_be_freed {
            Self::MAY_BE_FREED
        } else {
            Self::NEVER
        }
    }

    pub fn influenced(self, influence: Influence) -> Self {
        if self.is_never() {
            self
        } else {
            Self {
                influence: self.influence.max(influence),
                ..self
            }
        }
    }

    /// Whether it would not happen, or not yet, without the changes.
    pub fn is_their_doing(&self) -> bool {
        match self.influence {
            Influence::None => false,
            Influence::MayFree => self.fate == Fate::Happens,
            Influence::Frees => self.fate >= Fate::Stuck,
            Influence::Causes => true,
        }
    }
}

pub fn all(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    outcomes.into_iter().fold(Outcome::HAPPENS, Outcome::and)
}

pub fn any(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    outcomes.into_iter().fold(Outcome::NEVER, Outcome::or)
}
