//! The stored form of observations. Files in it are kept for years: add to it, and change nothing.

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::journal::{Fold, Journal};
use crate::model::{
    Answer, Connection, Discovery, Gap, Kind, Log, LogId, LogLine, Object, Observation, Origin,
    Query, Question, SourceId, Text, Timed, Want,
};
use crate::source::limits::{Limit, OBJECTS};

pub const FORMAT: &str = "unwedge-recording";
/// Raised only if an older reader would misread a file. A reader skips the lines that it does not know.
pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: Text,
    pub version: u64,
    #[serde(default)]
    pub writer: Text,
}

/// `{"at": …, "observed": {"listed": …}}`. An object is a `TypedObject` on its way out, and raw JSON on its way in.
#[derive(Serialize, Deserialize)]
pub struct RecordingLine<O> {
    at: Timestamp,
    observed: Observed<O>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Observed<O> {
    Origin(Origin),
    /// To the API server.
    Connection(Connection),
    SourceConnection {
        source: SourceId,
        connection: Connection,
    },
    Listed {
        query: Query,
        objects: Vec<O>,
    },
    Found {
        objects: Vec<O>,
    },
    Changed {
        query: Query,
        object: O,
    },
    Deleted {
        query: Query,
        namespace: Text,
        name: Text,
    },
    Answered {
        question: Question,
        answer: Answer,
    },
    Failed {
        want: Want,
        gap: Gap,
    },
    Dropped {
        want: Want,
    },
    Read {
        id: LogId,
        log: Arc<Log>,
    },
    Logged {
        id: LogId,
        lines: Vec<LogLine>,
    },
    /// MicroShift's runs without their lines. It is read, and never written.
    Journal(Journal),
    Tick {},
    WasDown {
        at: Timestamp,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TypedObject {
    api_version: String,
    kind: &'static str,
    #[serde(flatten)]
    object: Object,
}

impl TypedObject {
    /// A version that no server has told is left empty: readers go by the group and the kind.
    fn new(object: Object, discovery: &Discovery) -> Self {
        let kind = object.meta().kind;
        let resource = discovery.find(kind).or_else(|| kind.well_known());
        let api_version = match (resource, kind.group) {
            (Some(resource), _) => resource.api_version(),
            (None, "") => "v1".to_owned(),
            (None, group) => format!("{group}/"),
        };
        Self {
            api_version,
            kind: kind.name,
            object,
        }
    }
}

impl RecordingLine<TypedObject> {
    pub fn new(Timed { at, observation }: Timed, discovery: &Discovery) -> Self {
        let typed = |object| TypedObject::new(object, discovery);
        let all = |objects: Vec<Object>| objects.into_iter().map(typed).collect();
        let observed = match observation {
            Observation::Origin(origin) => Observed::Origin(origin),
            Observation::Connection(SourceId::Api, state) => Observed::Connection(state),
            Observation::Connection(source, connection) => {
                Observed::SourceConnection { source, connection }
            }
            Observation::Listed { query, objects } => Observed::Listed {
                query,
                objects: all(objects),
            },
            Observation::Found(objects) => Observed::Found {
                objects: all(objects),
            },
            Observation::Changed { query, object } => Observed::Changed {
                query,
                object: typed(object),
            },
            Observation::Deleted {
                query,
                namespace,
                name,
            } => Observed::Deleted {
                query,
                namespace,
                name,
            },
            Observation::Answered { question, answer } => Observed::Answered { question, answer },
            Observation::Failed { want, gap } => Observed::Failed { want, gap },
            Observation::Dropped(want) => Observed::Dropped { want },
            Observation::Read { id, log } => Observed::Read { id, log },
            Observation::Logged { id, lines } => Observed::Logged { id, lines },
            Observation::Tick => Observed::Tick {},
            Observation::WasDown(at) => Observed::WasDown { at },
        };
        Self { at, observed }
    }
}

impl RecordingLine<&RawValue> {
    /// Fails whole if one object does, because a list without it would prove it absent.
    pub fn into_timed(self) -> serde_json::Result<Timed> {
        let all = |objects: Vec<&RawValue>| match objects.len() as u64 {
            ..=OBJECTS => objects.into_iter().map(decode).collect::<Result<_, _>>(),
            _ => Err(serde::de::Error::custom(Limit::Objects)),
        };
        let observation = match self.observed {
            Observed::Origin(origin) => Observation::Origin(origin),
            Observed::Connection(state) => Observation::Connection(SourceId::Api, state),
            Observed::SourceConnection { source, connection } => {
                Observation::Connection(source, connection)
            }
            Observed::Listed { query, objects } => Observation::listed(query, all(objects)?),
            Observed::Found { objects } => Observation::Found(all(objects)?),
            Observed::Changed { query, object } => Observation::Changed {
                query,
                object: decode(object)?,
            },
            Observed::Deleted {
                query,
                namespace,
                name,
            } => Observation::Deleted {
                query,
                namespace,
                name,
            },
            Observed::Answered { question, answer } => Observation::Answered { question, answer },
            Observed::Failed { want, gap } => Observation::Failed { want, gap },
            Observed::Dropped { want } => Observation::Dropped(want),
            Observed::Read { id, log } => Observation::Read { id, log },
            Observed::Logged { id, lines } => Observation::Logged { id, lines },
            Observed::Journal(journal) => Observation::Read {
                id: LogId::microshift(),
                log: Arc::new(Log {
                    runs: Fold::of(journal),
                    ..Log::default()
                }),
            },
            Observed::Tick {} => Observation::Tick,
            Observed::WasDown { at } => Observation::WasDown(at),
        };
        Ok(observation.at(self.at))
    }
}

fn decode(raw: &RawValue) -> serde_json::Result<Object> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Type {
        api_version: Text,
        kind: Text,
    }
    let Type { api_version, kind } = serde_json::from_str(raw.get())?;
    if kind.is_empty() {
        return Err(Error::missing_field("kind"));
    }
    Object::parse(Kind::of(&api_version, &kind), raw.get().as_bytes())
}
