//! The only way that knowledge enters a snapshot.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::discovery::ApiResource;
use super::known::Gap;
use super::list::List;
use super::log::{Log, LogId};
use super::log_line::LogLine;
use super::objects::Object;
use super::query::Query;
use super::question::{Answer, Question};
use super::source::{Connection, SourceId};
use super::text::Text;
use super::want::Want;

#[derive(Clone, Debug)]
pub struct Timed {
    /// By the API server's clock, as well as it is known.
    pub at: Timestamp,
    pub observation: Observation,
}

#[derive(Clone, Debug)]
pub enum Observation {
    Origin(Origin),
    Connection(SourceId, Connection),
    /// All that the query matches. A kind that is not served is an empty list.
    Listed {
        query: Query,
        objects: Vec<Object>,
    },
    /// Objects that exist, from a file that makes no claim about the rest of their kind.
    Found(Vec<Object>),
    Changed {
        query: Query,
        object: Object,
    },
    /// The object is gone, or no longer matches the query.
    Deleted {
        query: Query,
        namespace: Text,
        name: Text,
    },
    Answered {
        question: Question,
        answer: Answer,
    },
    /// What was seen before stays, but only for views that mark it as stale.
    Failed {
        want: Want,
        gap: Gap,
    },
    /// The source no longer keeps this current, so it is forgotten.
    Dropped(Want),
    /// All that is known of a log.
    Read {
        id: LogId,
        log: Arc<Log>,
    },
    /// The lines that have been added to it since.
    Logged {
        id: LogId,
        lines: Vec<LogLine>,
    },
    /// Time has passed, and nothing else has happened.
    Tick,
    /// When the API server was last down, for a file that does not hold the outage itself.
    WasDown(Timestamp),
}

impl Observation {
    pub fn listed(query: Query, objects: Vec<Object>) -> Self {
        Self::Listed { query, objects }
    }

    pub fn failed(want: Want, gap: Gap) -> Self {
        Self::Failed { want, gap }
    }

    pub fn list_failed(query: Query, gap: Gap) -> Self {
        Self::failed(Want::Objects(query), gap)
    }

    /// What came of a question.
    pub fn outcome(question: Question, outcome: Result<Answer, Gap>) -> Self {
        match outcome {
            Ok(answer) => Self::Answered { question, answer },
            Err(gap) => Self::failed(Want::Answer(question), gap),
        }
    }

    /// Whether it holds lines that a file must not. MicroShift's are sifted as they are read.
    pub fn is_whole_log(&self) -> bool {
        matches!(self, Self::Read { id, .. } | Self::Logged { id, .. } if *id != LogId::microshift())
    }

    pub fn at(self, at: Timestamp) -> Timed {
        let observation = self;
        Timed { at, observation }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Origin {
    pub medium: Medium,
    /// The kubeconfig's context, or the name of the file.
    pub context: Text,
    pub server: Text,
    /// Where a name without `-n` is looked for.
    pub namespace: Text,
    /// What the user should know about this source: unreadable files, staged parts of a demo.
    pub remarks: Vec<Text>,
    /// The kinds in a dump that has no discovery. Unlike discovery, it says nothing of any others.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub kinds: List<ApiResource>,
    /// Whether hosts are read with no cluster beside them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hosts_only: bool,
    /// Whether the file is cut short, or holds only what somebody picked out of a cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Medium {
    #[default]
    Live,
    /// A recording or a snapshot.
    Recording,
    /// Collected by another tool over some minutes, so its times are rough.
    Dump,
    /// A journal with no cluster beside it.
    Journal,
}
