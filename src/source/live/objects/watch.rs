//! Follows the changes to a list.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::mem::replace;
use std::pin::pin;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use super::OVERDUE;
use super::list::{ListMeta, Resume};
use super::table::{TABLE, TableRow, WITHOUT_OBJECTS};
use crate::model::{Gap, List, Object, Observation, Query, Text};
use crate::source::live::connect::{ApiResult, Call, HttpResponse, RequestError, shape};
use crate::source::live::discovery::escape;
use crate::source::live::worker::Worker;

/// The server is asked to end each watch after this long, since a quiet watch and a dead one look alike.
const TERM: Duration = Duration::from_secs(11);
const GRACE: Duration = Duration::from_secs(3);
/// A server ends its watches early when it rebuilds its cache, which it may do from a restored etcd.
const SHORTEST_TERM: Duration = Duration::from_secs(10);

pub struct Watch<'a> {
    worker: &'a Worker,
    query: &'a Query,
    resume: Resume,
    form: Form,
    /// Where the server sends more than the query matches, what the engine holds. No other change is passed on.
    held: Option<Keys>,
}

pub type Keys = BTreeSet<(Text, Text)>;

enum Form {
    Objects,
    /// Skims the changes of all pods as table rows, until one may matter and is read again as an object.
    Rows {
        /// Where the term before this one began, if that was skimmed too. What a row cannot show is looked for
        /// from there.
        lately: Text,
    },
}

impl Form {
    fn at(resume: &Resume, skims: bool) -> Self {
        if !skims {
            return Self::Objects;
        }
        let lately = resume.version.clone();
        Self::Rows { lately }
    }
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    #[serde(rename = "type")]
    change: WatchChange,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum WatchChange {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

/// What an event holds in place of an object: a bookmark, a table or an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WatchNotice {
    metadata: ListMeta,
    rows: List<TableRow>,
    code: u16,
    message: Text,
}

impl<'a> Watch<'a> {
    pub fn new(worker: &'a Worker, query: &'a Query, resume: Resume, held: Option<Keys>) -> Self {
        let form = Form::at(&resume, resume.may_skim);
        Self {
            worker,
            query,
            resume,
            form,
            held,
        }
    }

    /// One that the server keeps waiting leaves the list stale.
    pub async fn open(&self) -> ApiResult<HttpResponse<'a>> {
        let mut request = pin!(self.request());
        if let Ok(outcome) = timeout(OVERDUE, &mut request).await {
            return outcome;
        }
        self.worker.report_gap(Gap::Stale).await;
        // Any pause that the server has asked for is still owed.
        drop(request.await);
        Err(RequestError::TimedOut)
    }

    async fn request(&self) -> ApiResult<HttpResponse<'a>> {
        let (accept, form) = match self.form {
            Form::Objects => (self.resume.accept, ""),
            Form::Rows { .. } => (TABLE, WITHOUT_OBJECTS),
        };
        let path = format!(
            "{}{form}watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
            self.resume.path,
            TERM.as_secs(),
            escape(&self.resume.version),
        );
        let call = Call::get(path)
            .accepting(accept)
            .with_patience(TERM + GRACE);
        self.worker.session().send(&call).await
    }

    /// Renews the watch for as long as each term ends in good order. After any other end the server may have
    /// restarted on older data, so the caller must list again.
    pub async fn follow(&mut self, mut reply: HttpResponse<'a>) -> ApiResult<Infallible> {
        loop {
            self.form = match replace(&mut self.form, Form::Objects) {
                Form::Objects => self.read(reply).await?,
                Form::Rows { lately } => self.skim(reply, lately).await?,
            };
            reply = self.open().await?;
        }
    }

    /// Passes on one term's changes, and returns the form of the next.
    async fn read(&mut self, mut reply: HttpResponse<'a>) -> ApiResult<Form> {
        let (earliest_end, mut rest) = (Instant::now() + SHORTEST_TERM, Vec::new());
        let mut skims = self.resume.may_skim;
        while let Some(lines) = reply.lines(&mut rest).await? {
            for event in serde_json::Deserializer::from_slice(&lines).into_iter() {
                if let Some(observation) = self.observe(event?)? {
                    self.worker.report(observation).await;
                    skims = false;
                }
            }
        }
        ran_its_term(earliest_end)?;
        Ok(Form::at(&self.resume, skims))
    }

    fn observe(&mut self, event: WatchEvent) -> ApiResult<Option<Observation>> {
        if matches!(event.change, WatchChange::Bookmark | WatchChange::Error) {
            self.resume.version = event.notice()?.metadata.resource_version;
            return Ok(None);
        }
        let object = Object::parse(self.query.kind, event.object.get().as_bytes())?;
        shape::unless(!object.meta().name.is_empty(), "an event about an object")?;
        self.resume.version = object.meta().resource_version.clone();
        let (query, key) = (self.query.clone(), object.key());
        if event.change != WatchChange::Deleted && query.matches(&object) {
            if let Some(held) = &mut self.held {
                held.insert(key);
            }
            return Ok(Some(Observation::Changed { query, object }));
        }
        let was_held = self.held.as_mut().is_none_or(|held| held.remove(&key));
        Ok(was_held.then_some(Observation::Deleted {
            query,
            namespace: key.0,
            name: key.1,
        }))
    }

    /// Skips one term's changes to healthy pods, stops short of any other, and returns the form of the next term.
    async fn skim(&mut self, mut reply: HttpResponse<'a>, lately: Text) -> ApiResult<Form> {
        let (earliest_end, mut rest) = (Instant::now() + SHORTEST_TERM, Vec::new());
        let began = self.resume.version.clone();
        loop {
            let lines = tokio::select! {
                lines = reply.lines(&mut rest) => lines?,
                // A node has fallen silent, which the rows of its pods do not show.
                () = self.worker.nudge.notified() => {
                    self.resume.version = lately;
                    return Ok(Form::Objects);
                }
            };
            let Some(lines) = lines else { break };
            for event in serde_json::Deserializer::from_slice(&lines).into_iter::<WatchEvent>() {
                let event = event?;
                let WatchNotice { metadata, rows, .. } = event.notice()?;
                if event.change != WatchChange::Bookmark
                    && !rows.first().is_some_and(|row| self.is_uneventful(row))
                {
                    return Ok(Form::Objects);
                }
                self.resume.version = metadata.resource_version;
            }
        }
        ran_its_term(earliest_end)?;
        Ok(Form::Rows { lately: began })
    }

    fn is_uneventful(&self, row: &TableRow) -> bool {
        row.of_pod().is_some_and(|pod| {
            pod.looks_well && self.held.iter().flatten().all(|(_, name)| name != pod.name)
        })
    }
}

fn ran_its_term(earliest_end: Instant) -> ApiResult<()> {
    if Instant::now() < earliest_end {
        Err(RequestError::CutShort)
    } else {
        Ok(())
    }
}

impl WatchEvent<'_> {
    fn notice(&self) -> ApiResult<WatchNotice> {
        match serde_json::from_str(self.object.get())? {
            WatchNotice { code, message, .. } if self.change == WatchChange::Error => {
                Err(RequestError::Status { code, message })
            }
            // A watch from no version would start over, and miss what was deleted meanwhile.
            WatchNotice { metadata, .. } if metadata.resource_version.is_empty() => Err(
                RequestError::Unreadable("an event has no resource version".into()),
            ),
            notice => Ok(notice),
        }
    }
}
