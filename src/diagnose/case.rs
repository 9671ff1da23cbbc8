//! What a rule works with: an inquiry into the cluster, and the handbook that says what is normal.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    rc::Rc,
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};

use super::{
    Baseline,
    annotate::SweepingChange,
    consequences::Pending,
    facts::contents::StoredKinds,
    finalizers::{Catalogue, Searches},
    profile::{Profile, Profiles},
    teardown::Teardown,
    words,
};
use crate::model::{Connection, Inquiry, Kind, Medium, Memo};

/// How long mere waiting may last without progress before it blocks.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(120);

/// What is known before any cluster is seen: built-in data, and what the user added to it.
#[derive(Clone, Debug)]
pub struct Handbook {
    pub profiles: Profiles,
    pub finalizers: Catalogue,
    /// How long a deletion may take, by the spelling of a kind, or `default`.
    pub overdue: BTreeMap<String, SignedDuration>,
    /// The flags that make a printed `kubectl` line reach the cluster that was examined.
    pub kubectl_flags: Vec<String>,
    pub baseline: Option<Baseline>,
}

impl Handbook {
    pub fn new(profiles: Profiles, finalizers: Catalogue) -> Self {
        Self { profiles, finalizers, overdue: BTreeMap::new(), kubectl_flags: Vec::new(), baseline: None }
    }
}

pub struct Case<'a> {
    inquiry: &'a Inquiry<'a>,
    pub handbook: &'a Handbook,
    pub profile: &'a Profile,
    /// False while the profile is a first guess, when nothing may be called a fault.
    pub(super) profile_is_settled: bool,
    pub(super) searches: Searches,
    pub(super) is_crowded: OnceCell<bool>,
    pub(super) stored_kinds: Memo<Rc<StoredKinds>>,
    pub(super) sweeping_changes: Memo<Rc<[SweepingChange]>>,
    pub(super) teardown: Memo<Arc<Teardown>>,
    /// One for each `Reach`.
    pub(super) pending_losses: [Memo<Rc<Pending>>; 2],
    pub(super) catalogued_kinds: [Memo<BTreeSet<Kind>>; 2],
}

impl<'a> Deref for Case<'a> {
    type Target = Inquiry<'a>;

    fn deref(&self) -> &Inquiry<'a> {
        self.inquiry
    }
}

impl<'a> Case<'a> {
    pub fn open(inquiry: &'a Inquiry<'a>, handbook: &'a Handbook) -> Self {
        let (profile, gaps) = inquiry.tracking(|| inquiry.optionally(|| handbook.profiles.choose(inquiry)));
        Self {
            inquiry,
            handbook,
            profile,
            // While the API server is down no better guess will come, and its outage must count.
            profile_is_settled: gaps.is_empty()
                || matches!(inquiry.snapshot.connection, Connection::Down { .. }),
            searches: Searches::default(),
            is_crowded: OnceCell::new(),
            stored_kinds: Memo::default(),
            sweeping_changes: Memo::default(),
            teardown: Memo::default(),
            pending_losses: Default::default(),
            catalogued_kinds: Default::default(),
        }
    }

    /// Whether `limit` has passed since `moment`, not counting time before the API server came back.
    pub fn has_lasted(&self, moment: Timestamp, limit: SignedDuration) -> bool {
        let start = self.snapshot.last_outage.map_or(moment, |outage| outage.max(moment));
        start.checked_add(limit).is_ok_and(|end| self.has_reached(end))
    }

    /// Such as `4m ago`.
    pub fn ago(&self, moment: Timestamp) -> String {
        format!("{} ago", words::span(self.now.duration_since(moment)))
    }

    pub fn is_dump(&self) -> bool {
        self.snapshot.origin.medium == Medium::Dump
    }
}
