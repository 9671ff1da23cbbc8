//! How a cluster differs from a baseline.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::model::{ObjectId, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub name: Text,
    pub at: Timestamp,
    /// Its `kube-system` is another one, so it was taken of another cluster or of an earlier install.
    pub is_of_another_cluster: bool,
    /// What has gone first.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub object: ObjectId,
    pub change: DifferenceKind,
    /// Such as `lost create on pods`.
    pub details: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    Gone,
    Changed,
    New,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.change {
            DifferenceKind::Gone => write!(f, "{} no longer exists", self.object),
            DifferenceKind::Changed => write!(f, "{} {}", self.object, self.details.join("; ")),
            DifferenceKind::New => write!(f, "{} is new", self.object),
        }
    }
}
