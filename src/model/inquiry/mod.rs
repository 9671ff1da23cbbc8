//! One pass of reading a snapshot. Asking is wanting: each lookup is noted, for the source to answer.

mod reuse;
mod wanting;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

pub use self::wanting::CROWD_OF_NAMESPACES;
use super::discovery::{ApiResource, Discovery};
use super::host::Host;
use super::id::ObjectId;
use super::journal::Journal;
use super::kind::Kind;
use super::known::{Gap, Known, Listing};
use super::log::{Log, LogId};
use super::log_line::LogLine;
use super::memory::{Memory, Trail, earliest};
use super::objects::{Object, Slim};
use super::query::Query;
use super::question::{
    Access, Answer, Health, Identity, Metrics, Probe, ProbeOutcome, Question, ServerVersion,
};
use super::snapshot::Snapshot;
use super::text::Text;
use super::want::{Urgency, Want, Wants};

pub struct Inquiry<'a> {
    pub snapshot: &'a Snapshot,
    now: Timestamp,
    out_of_time: bool,
    urgency: Cell<Urgency>,
    with_stale: Cell<bool>,
    has_met_stale: Cell<bool>,
    wants: RefCell<Wants>,
    /// How many narrower lookups each list that is held would serve.
    crowds: RefCell<BTreeMap<(Want, Urgency), usize>>,
    /// The kinds that are held whole and wanted whole. A mass delete looks into each for every namespace.
    wholes: RefCell<BTreeSet<(Kind, Urgency)>>,
    /// Every lookup that met a gap, in order.
    gaps: RefCell<Vec<(Want, Gap)>>,
    next_change: Cell<Option<Timestamp>>,
    /// The lines of logs that the result rests on.
    kept: RefCell<BTreeSet<(LogId, LogLine)>>,
    memory: RefCell<Memory>,
    /// Whether a later pass gets the memory.
    is_continued: bool,
    /// The trails of the results that are being worked out, the innermost last.
    open: RefCell<Vec<Trail>>,
}

macro_rules! answers {
    ($($name:ident -> $type:ty = $variant:ident;)*) => {$(
        pub fn $name(&self) -> Result<&'a $type, Gap> {
            match self.ask(Question::$variant)? {
                Answer::$variant(answer) => Ok(answer),
                _ => Err(Gap::NotCaptured),
            }
        }
    )*};
}

impl<'a> Inquiry<'a> {
    pub fn new(snapshot: &'a Snapshot, now: Timestamp) -> Self {
        Self {
            snapshot,
            now,
            out_of_time: false,
            urgency: Cell::new(Urgency::Startup),
            with_stale: Cell::new(false),
            has_met_stale: Cell::new(false),
            wants: RefCell::default(),
            crowds: RefCell::default(),
            wholes: RefCell::default(),
            gaps: RefCell::default(),
            next_change: Cell::new(None),
            kept: RefCell::default(),
            memory: RefCell::default(),
            is_continued: false,
            open: RefCell::default(),
        }
    }

    /// For the last pass before a deadline: what has not answered by now has timed out.
    pub fn out_of_time(self) -> Self {
        Self {
            out_of_time: true,
            ..self
        }
    }

    /// One object, as `Object` or as its slim type.
    pub fn get<T: Slim>(&self, id: &ObjectId) -> Known<&'a T> {
        let query = Query::one(id);
        let found = match self.covered(&query) {
            Ok(found) => found.first().copied(),
            Err(gap) => match self.scattered(&query).first() {
                Some((source, object)) => {
                    self.want(Want::Objects((*source).clone()));
                    return T::from_object(object).map_or(Known::Unseen(gap), Known::Present);
                }
                None => return Known::Unseen(self.miss(Want::Objects(query), gap)),
            },
        };
        found
            .and_then(T::from_object)
            .map_or(Known::Absent, Known::Present)
    }

    pub fn object(&self, id: &ObjectId) -> Known<&'a Object> {
        self.get(id)
    }

    pub fn list<T: Slim>(&self, query: Query) -> Listing<'a, T> {
        let (seen, gap) = match self.covered(&query) {
            Ok(objects) => (objects, None),
            Err(gap) => {
                let seen: Vec<_> = self.scattered(&query).iter().map(|it| it.1).collect();
                (seen, Some(self.miss(Want::Objects(query), gap)))
            }
        };
        let seen = seen.into_iter().filter_map(T::from_object).collect();
        Listing { seen, gap }
    }

    /// All that the query matches, which is then wanted, if one current list holds that.
    fn covered(&self, query: &Query) -> Result<Vec<&'a Object>, Gap> {
        self.note_lookup(|| Want::Objects(query.clone()));
        // Across namespaces, a narrower list is quicker to read than the whole.
        let whole = (query.kind, self.urgency.get());
        if !query.namespace.is_empty()
            && !query.needs_own_answer()
            && self.wholes.borrow().contains(&whole)
            && let Some(found) = self.snapshot.among_all(query)
        {
            self.note_want(&Want::Objects(Query::all(whole.0)), whole.1);
            return Ok(found);
        }
        let found = self.snapshot.covered(query)?;
        self.want(Want::Objects(query.clone()));
        Ok(found)
    }

    fn scattered(&self, query: &Query) -> Vec<(&'a Query, &'a Object)> {
        let found = self.snapshot.scattered(query, self.with_stale.get());
        let is_stale = |(source, _): &(&Query, &Object)| !self.snapshot.is_current(source);
        if self.with_stale.get() && found.iter().any(is_stale) {
            self.has_met_stale.set(true);
            self.note(|trail| trail.has_met_stale = true);
        }
        found
    }

    pub fn all<T: Slim>(&self, kind: Kind) -> Listing<'a, T> {
        self.list(Query::all(kind))
    }

    /// Whether any object of this kind is known. Asking this wants nothing.
    pub fn holds_some(&self, kind: Kind) -> bool {
        self.note_lookup(|| Want::Objects(Query::all(kind)));
        self.snapshot.holds_some(kind)
    }

    answers! {
        health -> Health = Health;
        version -> ServerVersion = Version;
        discovery -> Discovery = Discovery;
        metrics -> Metrics = Metrics;
        started -> Timestamp = Started;
        identity -> Identity = Identity;
    }

    pub fn allowed(&self, access: Access) -> Result<bool, Gap> {
        Ok(*self.ask(Question::Access(access))? == Answer::Allowed(true))
    }

    pub fn probe(&self, probe: Probe) -> Result<&'a ProbeOutcome, Gap> {
        match self.ask(Question::Probe(probe))? {
            Answer::Probe(outcome) => Ok(outcome),
            _ => Err(Gap::NotCaptured),
        }
    }

    pub fn host(&self, target: &Text) -> Result<&'a Host, Gap> {
        match self.ask(Question::Host(target.clone()))? {
            Answer::Host(host) => Ok(host),
            _ => Err(Gap::NotCaptured),
        }
    }

    pub fn log(&self, id: LogId) -> Result<&'a Log, Gap> {
        self.note_lookup(|| Want::Lines(id.clone()));
        let log = self.snapshot.log(&id);
        self.want(Want::Lines(id.clone()));
        log.map_err(|gap| self.miss(Want::Lines(id), gap))
    }

    /// MicroShift's runs. Most clusters are examined without a journal, so the lack of one is no gap.
    pub fn journal(&self) -> Option<&'a Journal> {
        let log = self.optionally(|| self.log(LogId::microshift())).ok()?;
        Some(&log.runs.journal).filter(|journal| !journal.runs.is_empty())
    }

    /// Notes that the result rests on this line. No other is written to a file.
    pub fn keep(&self, id: &LogId, line: &LogLine) {
        self.kept.borrow_mut().insert((id.clone(), line.clone()));
        self.note(|trail| trail.kept.push((id.clone(), line.clone())));
    }

    /// Each log that has been read so far, cut down to the lines that were kept.
    pub fn kept_logs(&self) -> BTreeMap<LogId, Log> {
        let (wants, kept) = (self.wants.borrow(), self.kept.borrow());
        let cut = |want: &Want| {
            let Want::Lines(id) = want else { return None };
            let mut log = self
                .snapshot
                .log(id)
                .ok()
                .filter(|_| *id != LogId::microshift())?
                .clone();
            log.lines
                .retain(|line| kept.contains(&(id.clone(), line.clone())));
            log.count = log.lines.len();
            Some((id.clone(), log))
        };
        wants.keys().filter_map(cut).collect()
    }

    /// The plural and scope of a kind, without a request where it is well known.
    pub fn resource(&self, kind: Kind) -> Option<&'a ApiResource> {
        let in_dump = &self.snapshot.origin.kinds;
        kind.well_known()
            .or_else(|| in_dump.iter().find(|resource| resource.kind == kind))
            .or_else(|| self.discovery().ok()?.find(kind))
    }

    fn ask(&self, question: Question) -> Result<&'a Answer, Gap> {
        self.note_lookup(|| Want::Answer(question.clone()));
        let answer = self.snapshot.answer(&question);
        self.want(Want::Answer(question.clone()));
        answer.map_err(|gap| self.miss(Want::Answer(question), gap))
    }

    fn miss(&self, want: Want, gap: Gap) -> Gap {
        let gap = match self.snapshot.connection_to(&want.source()) {
            it if it.is_down() && gap == Gap::Loading => Gap::Failed("no connection".into()),
            _ if self.out_of_time && gap.is_passing() => Gap::TimedOut,
            _ => gap,
        };
        self.want(want.clone());
        self.gaps.borrow_mut().push((want, gap.clone()));
        gap
    }

    /// Whether `moment` has come. If not, the pass is repeated then.
    pub fn has_reached(&self, moment: Timestamp) -> bool {
        if self.now < moment {
            self.next_change
                .set(earliest(self.next_change.get(), Some(moment)));
            self.note(|trail| {
                trail.next_change = earliest(trail.next_change, Some(moment));
                trail.expiry = earliest(trail.expiry, Some(moment));
            });
        }
        self.now >= moment
    }

    pub fn with_urgency<T>(&self, urgency: Urgency, read: impl FnOnce() -> T) -> T {
        let outer = self.urgency.replace(urgency);
        let result = read();
        self.urgency.set(outer);
        result
    }

    /// Lets lookups return what a broken watch last saw, and says whether one did. For views; never for rules.
    pub fn with_stale<T>(&self, read: impl FnOnce() -> T) -> (T, bool) {
        let outer = self.with_stale.replace(true);
        let result = read();
        self.with_stale.set(outer);
        (result, self.has_met_stale.take())
    }

    /// Runs `read`, and returns with its result the gaps that it met.
    pub fn tracking<T>(&self, read: impl FnOnce() -> T) -> (T, Vec<(Want, Gap)>) {
        let start = self.gaps.borrow().len();
        let result = read();
        (result, self.gaps.borrow()[start..].to_vec())
    }

    /// For lookups that only add detail: one that fails for good is not reported as a gap.
    pub fn optionally<T>(&self, read: impl FnOnce() -> T) -> T {
        self.excusing(|gap| !gap.is_passing(), read)
    }

    /// The gaps that are excused go unreported.
    pub fn excusing<T>(&self, is_excused: impl Fn(&Gap) -> bool, read: impl FnOnce() -> T) -> T {
        let start = self.gaps.borrow().len();
        let result = read();
        let mut gaps = self.gaps.borrow_mut();
        let met = gaps.split_off(start);
        gaps.extend(met.into_iter().filter(|(_, gap)| !is_excused(gap)));
        result
    }

    /// Whether every lookup so far has had its answer, has failed for good, or is of a source that is down.
    pub fn is_settled(&self) -> bool {
        let is_down = |want: &Want| self.snapshot.connection_to(&want.source()).is_down();
        self.gaps
            .borrow()
            .iter()
            .all(|(want, gap)| !gap.is_passing() || is_down(want))
    }

    /// The kinds that have been looked up so far, by name.
    pub fn kinds_read(&self) -> Vec<Kind> {
        let wants = self.wants.borrow();
        let queries = wants.keys().filter_map(Want::query);
        queries.map(|query| query.kind).collect()
    }

    /// When the passing of time alone will change the result.
    pub fn next_change(&self) -> Option<Timestamp> {
        self.next_change.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kind;
    use crate::model::observation::Observation;

    pub(super) const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    pub(super) fn snapshot(observations: impl IntoIterator<Item = Observation>) -> Snapshot {
        observations.into_iter().map(|it| it.at(NOW)).collect()
    }

    pub(super) fn listed(namespace: &str, name: &str) -> Observation {
        let json = serde_json::json!({"metadata": {"namespace": namespace, "name": name}});
        let objects = vec![Object::decode(kind::SECRET, &json).unwrap()];
        Observation::listed(Query::within(kind::SECRET, namespace), objects)
    }

    pub(super) fn forbidden() -> Observation {
        Observation::list_failed(Query::all(kind::SECRET), Gap::Forbidden)
    }

    pub(super) fn secret(namespace: &str, name: &str) -> ObjectId {
        ObjectId::new(kind::SECRET, namespace, name)
    }

    #[test]
    fn only_a_complete_list_proves_absence() {
        let snapshot = snapshot([listed("shop", "tls")]);
        let inquiry = Inquiry::new(&snapshot, NOW);
        assert!(inquiry.object(&secret("shop", "tls")).present().is_some());
        assert!(inquiry.object(&secret("shop", "other")).is_absent());
        assert!(inquiry.is_settled());
        let unread = secret("bank", "tls");
        assert_eq!(inquiry.object(&unread), Known::Unseen(Gap::Loading));
        assert!(!inquiry.is_settled());
        let want = Want::Objects(Query::one(&unread));
        assert!(inquiry.finish().0.contains_key(&want));
    }

    #[test]
    fn a_forbidden_list_still_gives_the_namespaces_that_were_read() {
        let snapshot = snapshot([listed("shop", "tls"), forbidden()]);
        let listing = Inquiry::new(&snapshot, NOW).all::<Object>(kind::SECRET);
        assert_eq!((listing.seen.len(), listing.gap), (1, Some(Gap::Forbidden)));
    }

    #[test]
    fn a_remembered_reading_is_made_once_and_keeps_its_gaps() {
        let snapshot = snapshot([forbidden()]);
        let inquiry = Inquiry::new(&snapshot, NOW);
        let first = inquiry.tracking(|| inquiry.once(|| inquiry.all::<Object>(kind::SECRET).gap));
        assert_eq!(first.1.len(), 1);
        assert_eq!(inquiry.tracking(|| inquiry.once(|| None)), first);
    }

    #[test]
    fn stale_objects_reach_only_those_who_ask_for_them() {
        let snapshot = snapshot([
            listed("shop", "tls"),
            Observation::list_failed(Query::within(kind::SECRET, "shop"), Gap::Stale),
        ]);
        let inquiry = Inquiry::new(&snapshot, NOW);
        assert!(matches!(
            inquiry.object(&secret("shop", "tls")),
            Known::Unseen(Gap::Stale)
        ));
        let is_shown =
            |name| inquiry.with_stale(|| inquiry.object(&secret("shop", name)).present().is_some());
        assert_eq!(
            (is_shown("tls"), is_shown("other")),
            ((true, true), (false, false))
        );
    }
}
