//! What a pass has looked up, for the sources to answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::log::LogId;
use super::query::Query;
use super::question::Question;
use super::source::SourceId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Want {
    Objects(Query),
    Answer(Question),
    Lines(LogId),
}

impl Want {
    pub fn query(&self) -> Option<&Query> {
        match self {
            Self::Objects(query) => Some(query),
            _ => None,
        }
    }

    /// The one that can answer it.
    pub fn source(&self) -> SourceId {
        match self {
            Self::Answer(Question::Host(target)) => SourceId::Host(target.clone()),
            Self::Objects(_) | Self::Answer(_) => SourceId::Api,
            Self::Lines(log) => log.source(),
        }
    }
}

/// The order in which a source serves wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// The startup verdict waits for it.
    Startup,
    /// The rest of the cluster.
    Background,
}

pub type Wants = BTreeMap<Want, Urgency>;
