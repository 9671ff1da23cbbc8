//! Follows the changes to a list.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};

use super::{
    key,
    list::{ListMeta, Resume, decode},
};
use crate::{
    model::{Observation, Query, Text},
    source::live::{
        connect::{Call, Reply, RequestError},
        discovery::escape,
        worker::Worker,
    },
};

/// The server is asked to end each watch after this long, since a quiet watch and a dead one look alike.
const TERM: Duration = Duration::from_secs(11);
const GRACE: Duration = Duration::from_secs(3);
/// Against a server or proxy that ends watches at once.
const SHORTEST_TERM: Duration = Duration::from_millis(500);

pub struct Watch<'a> {
    worker: &'a Worker,
    query: &'a Query,
    resume: Resume,
    /// What the engine holds for the query, so that a change to anything else is not passed on.
    held: BTreeSet<(Text, Text)>,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    change: Change,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

/// The object of a bookmark or of an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Notice {
    metadata: ListMeta,
    code: u16,
    message: Text,
}

impl<'a> Watch<'a> {
    pub fn new(worker: &'a Worker, query: &'a Query, resume: Resume, held: BTreeSet<(Text, Text)>) -> Self {
        Self { worker, query, resume, held }
    }

    pub async fn open(&self) -> Result<Reply<'a>, RequestError> {
        let Resume { path, accept, version } = &self.resume;
        let (version, seconds) = (escape(version), TERM.as_secs());
        let path = format!(
            "{path}watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}"
        );
        self.worker.session().send(&Call { accept, patience: TERM + GRACE, ..Call::get(path) }).await
    }

    /// Renews the watch for as long as each one ends in good order. After any other end the server may have
    /// restarted on older data, so the caller must list again.
    pub async fn follow(&mut self, mut reply: Reply<'a>) -> RequestError {
        loop {
            let earliest = Instant::now() + SHORTEST_TERM;
            if let Err(error) = self.read(reply).await {
                return error;
            }
            sleep_until(earliest).await;
            reply = match self.open().await {
                Ok(reply) => reply,
                Err(error) => return error,
            };
        }
    }

    async fn read(&mut self, mut reply: Reply<'a>) -> Result<(), RequestError> {
        let mut rest = Vec::new();
        while let Some(lines) = reply.lines(&mut rest).await? {
            for event in serde_json::Deserializer::from_slice(&lines).into_iter() {
                if let Some(observation) = self.observe(event?)? {
                    self.worker.report(observation).await;
                }
            }
        }
        Ok(())
    }

    fn observe(&mut self, Event { change, object }: Event) -> Result<Option<Observation>, RequestError> {
        if matches!(change, Change::Bookmark | Change::Error) {
            let Notice { metadata, code, message } = serde_json::from_str(object.get())?;
            if change == Change::Error {
                return Err(RequestError::Status { code, message });
            }
            self.resume.version = metadata.resource_version;
            return Ok(None);
        }
        let object = decode(self.query.kind, object.get().as_bytes())?;
        self.resume.version = object.meta().resource_version.clone();
        let (query, key) = (self.query.clone(), key(&object));
        if change != Change::Deleted && query.matches(&object) {
            self.held.insert(key);
            return Ok(Some(Observation::Changed { query, object }));
        }
        Ok(self.held.take(&key).map(|(namespace, name)| Observation::Deleted { query, namespace, name }))
    }
}
