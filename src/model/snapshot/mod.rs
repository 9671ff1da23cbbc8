//! Everything known at one moment: a fold of observations, and nothing else.

mod changes;

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use jiff::Timestamp;

use super::kind::Kind;
use super::known::Gap;
use super::log::{Log, LogId};
use super::objects::Object;
use super::observation::{Medium, Observation, Origin, Timed};
use super::query::{Filter, Query};
use super::question::{Answer, Question};
use super::source::{Connection, SourceId};
use super::text::Text;
use super::want::Want;

pub(super) use self::changes::Changes;

/// Its maps share structure, so a clone costs the same on any size of cluster.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub origin: Origin,
    /// Of each source that has announced itself.
    connections: OrdMap<SourceId, Connection>,
    /// When the API server was last seen to be down or not ready. What depends on it gets time from then.
    pub last_outage: Option<Timestamp>,

    /// Objects are kept per query, so that overlapping watches cannot contradict each other.
    feeds: OrdMap<Query, Feed>,
    answers: OrdMap<Question, Result<Answer, Gap>>,
    logs: OrdMap<LogId, Result<Arc<Log>, Gap>>,
}

type Key = (Text, Text);

#[derive(Clone, Debug, Default)]
struct Feed {
    objects: OrdMap<Key, Object>,
    gap: Option<Gap>,
}

impl Feed {
    /// Whether what it holds exists now, even if it may not hold everything.
    fn is_current(&self) -> bool {
        matches!(self.gap, None | Some(Gap::Unreadable | Gap::NotCaptured))
    }

    fn find(&self, query: &Query) -> Vec<&Object> {
        match &query.filter {
            Filter::Name(name) if query.is_one() => {
                let key = (query.namespace.clone(), name.clone());
                Vec::from_iter(self.objects.get(&key))
            }
            _ => self.matching(query).collect(),
        }
    }

    fn matching<'a>(&'a self, query: &Query) -> impl Iterator<Item = &'a Object> {
        let name = match &query.filter {
            Filter::Name(name) => Some(name),
            _ => None,
        };
        let namespace = &query.namespace;
        let start = (namespace.clone(), name.cloned().unwrap_or_default());
        self.objects
            .range(start..)
            .take_while(move |(key, _)| {
                namespace.is_empty()
                    || (key.0 == *namespace && name.is_none_or(|name| key.1 == *name))
            })
            .map(|(_, object)| object)
            .filter(|object| query.matches(object))
    }
}

impl FromIterator<Timed> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Timed>>(observations: I) -> Self {
        let mut snapshot = Self::default();
        for timed in observations {
            snapshot.apply(timed);
        }
        snapshot
    }
}

impl Snapshot {
    pub fn apply(&mut self, Timed { at, observation }: Timed) {
        let was_down = self.is_down();
        match observation {
            Observation::Origin(origin) => self.origin = origin,
            Observation::Connection(source, state) => drop(self.connections.insert(source, state)),
            Observation::Listed { query, objects } => {
                let objects = objects.into_iter().map(|it| (it.key(), it)).collect();
                self.feeds.insert(query, Feed { objects, gap: None });
            }
            Observation::Found(objects) => objects
                .into_iter()
                .for_each(|object| self.add_loose(object)),
            Observation::Changed { query, object } => {
                if let Some(feed) = self.feeds.get_mut(&query) {
                    feed.objects.insert(object.key(), object);
                }
            }
            Observation::Deleted {
                query,
                namespace,
                name,
            } => {
                if let Some(feed) = self.feeds.get_mut(&query) {
                    feed.objects.remove(&(namespace, name));
                }
            }
            Observation::Answered { question, answer } => {
                drop(self.answers.insert(question, Ok(answer)))
            }
            Observation::Failed { want, gap } => match want {
                Want::Objects(query) => self.feeds.entry(query).or_default().gap = Some(gap),
                Want::Answer(question) => drop(self.answers.insert(question, Err(gap))),
                Want::Lines(id) => drop(self.logs.insert(id, Err(gap))),
            },
            Observation::Dropped(Want::Objects(query)) => drop(self.feeds.remove(&query)),
            Observation::Dropped(Want::Answer(question)) => drop(self.answers.remove(&question)),
            Observation::Dropped(Want::Lines(id)) => drop(self.logs.remove(&id)),
            Observation::Read { id, log } => drop(self.logs.insert(id, Ok(log))),
            Observation::Logged { id, lines } => {
                if let Some(Ok(log)) = self.logs.get_mut(&id) {
                    lines
                        .into_iter()
                        .for_each(|line| Arc::make_mut(log).push(line));
                }
            }
            Observation::Tick => {}
            Observation::WasDown(moment) => self.last_outage = Some(moment),
        }
        if was_down || self.is_down() {
            self.last_outage = Some(at);
        }
    }

    /// Observations that fold into this snapshot again.
    pub fn observations(&self) -> impl Iterator<Item = Observation> {
        let feeds = self.feeds.iter().flat_map(|(query, feed)| {
            let objects: Vec<Object> = feed.objects.values().cloned().collect();
            let listed = (feed.gap.is_none() || !objects.is_empty())
                .then(|| Observation::listed(query.clone(), objects));
            let failed = |gap| Observation::list_failed(query.clone(), gap);
            listed.into_iter().chain(feed.gap.clone().map(failed))
        });
        let answers = self.answers.clone().into_iter();
        let logs = self.logs.clone().into_iter().map(|(id, log)| match log {
            Ok(log) => Observation::Read { id, log },
            Err(gap) => Observation::failed(Want::Lines(id), gap),
        });
        let connections = self.connections.clone().into_iter();
        [Observation::Origin(self.origin.clone())]
            .into_iter()
            .chain(connections.map(|(source, state)| Observation::Connection(source, state)))
            .chain(self.last_outage.map(Observation::WasDown))
            .chain(logs)
            .chain(answers.map(|(question, outcome)| Observation::outcome(question, outcome)))
            .chain(feeds)
    }

    /// Whether the observation could change what a pass concludes, other than by putting off a deadline.
    pub fn is_news(&self, observation: &Observation) -> bool {
        let Observation::Changed { query, object } = observation else {
            return true;
        };
        let earlier = self
            .feeds
            .get(query)
            .and_then(|feed| feed.objects.get(&object.key()));
        !earlier.is_some_and(|earlier| object.is_heartbeat_of(earlier))
    }

    /// To the API server.
    pub fn connection(&self) -> &Connection {
        self.connection_to(&SourceId::Api)
    }

    pub fn connection_to(&self, source: &SourceId) -> &Connection {
        self.connections.get(source).unwrap_or(&Connection::Unknown)
    }

    /// What each host that is read is reached by.
    pub fn host_targets(&self) -> impl Iterator<Item = &Text> {
        self.connections.keys().filter_map(|source| match source {
            SourceId::Host(target) => Some(target),
            _ => None,
        })
    }

    /// Nothing will come from a source that has not announced itself.
    pub fn log(&self, id: &LogId) -> Result<&Log, Gap> {
        match self.logs.get(id) {
            Some(log) => log.as_deref().map_err(Gap::clone),
            None if matches!(id, LogId::Container(_))
                || self.connections.contains_key(&id.source()) =>
            {
                Err(self.unanswered())
            }
            None => Err(Gap::NotCaptured),
        }
    }

    fn add_loose(&mut self, object: Object) {
        let partial = || Feed {
            gap: Some(Gap::NotCaptured),
            ..Feed::default()
        };
        let feed = self
            .feeds
            .entry(Query::all(object.meta().kind))
            .or_insert_with(partial);
        feed.objects.insert(object.key(), object);
    }

    fn is_down(&self) -> bool {
        self.connection().is_down()
            || matches!(self.answers.get(&Question::Health), Some(Ok(Answer::Health(health))) if !health.ready)
    }

    /// Every object that is current, once for each list that holds it. Reading them wants nothing.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.feeds
            .values()
            .filter(|feed| feed.is_current())
            .flat_map(|feed| feed.objects.values())
    }

    /// The gap of something that no observation has mentioned.
    fn unanswered(&self) -> Gap {
        if self.origin.medium == Medium::Live && !self.origin.hosts_only {
            Gap::Loading
        } else {
            Gap::NotCaptured
        }
    }

    pub(super) fn answer(&self, question: &Question) -> Result<&Answer, Gap> {
        let outcome = self.answers.get(question);
        let outcome = outcome.ok_or_else(|| self.unanswered())?;
        outcome.as_ref().map_err(Gap::clone)
    }

    /// Whether any object of this kind is known.
    pub(super) fn holds_some(&self, kind: Kind) -> bool {
        self.feeds_from(Query::all(kind))
            .any(|(_, feed)| feed.is_current() && !feed.objects.is_empty())
    }

    /// The lists of this query's kind, from it onwards.
    fn feeds_from(&self, start: Query) -> impl Iterator<Item = (&Query, &Feed)> {
        let kind = start.kind;
        let feeds = self.feeds.range(start..);
        feeds.take_while(move |(query, _)| query.kind == kind)
    }

    pub(super) fn is_current(&self, query: &Query) -> bool {
        self.feeds.get(query).is_some_and(Feed::is_current)
    }

    /// This very list, if it is complete and current.
    fn complete(&self, list: &Query) -> Option<&Feed> {
        self.feeds.get(list).filter(|feed| feed.gap.is_none())
    }

    pub(super) fn holds(&self, list: &Query) -> bool {
        self.complete(list).is_some()
    }

    /// All that the query matches, if the list of its whole kind is current.
    pub(super) fn among_all(&self, query: &Query) -> Option<Vec<&Object>> {
        Some(self.complete(&Query::all(query.kind))?.find(query))
    }

    /// All that the query matches, if one current list holds that. Otherwise, why not.
    pub(super) fn covered(&self, query: &Query) -> Result<Vec<&Object>, Gap> {
        let widenings = query.widenings();
        if let Some(feed) = widenings.iter().find_map(|wider| self.complete(wider)) {
            return Ok(feed.find(query));
        }
        // A wider list that was forbidden says nothing about this one: the user may read just a namespace.
        let feeds = widenings.map(|wider| self.feeds.get(&wider));
        let own = feeds[0].and_then(|feed| feed.gap.clone());
        let mut wider = feeds[1..]
            .iter()
            .flatten()
            .filter_map(|feed| feed.gap.clone());
        let is_live = self.origin.medium == Medium::Live;
        Err(own
            .or_else(|| wider.find(|gap| !is_live || *gap != Gap::Forbidden))
            .unwrap_or_else(|| self.unanswered()))
    }

    /// What other lists hold of the query's objects, each with the query of its list.
    pub(super) fn scattered(&self, query: &Query, with_stale: bool) -> Vec<(&Query, &Object)> {
        let everywhere = self
            .feeds_from(Query::all(query.kind))
            .take_while(|(other, _)| query.namespace.is_empty() || other.namespace.is_empty());
        let nearby = self
            .feeds_from(Query::within(query.kind, &query.namespace))
            .take_while(|(other, _)| {
                !query.namespace.is_empty() && other.namespace == query.namespace
            });
        let mut found = BTreeMap::new();
        for (source, feed) in everywhere
            .chain(nearby)
            .filter(|(_, feed)| with_stale || feed.is_current())
        {
            found.extend(
                feed.matching(query)
                    .map(|object| (object.key(), (source, object))),
            );
        }
        found.into_values().collect()
    }
}
