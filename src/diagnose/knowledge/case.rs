//! What a rule works with: an inquiry into the cluster, and the knowledge of what is normal.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};

use super::Knowledge;
use super::profile::Profile;
use crate::diagnose::vocabulary::words;
use crate::model::{Inquiry, Kind, Listing, Medium, Object, ObjectId, Query, Slim};

/// How long mere waiting may last without progress before it blocks.
pub const PATIENCE: SignedDuration = SignedDuration::from_secs(120);

pub struct Case<'a> {
    inquiry: &'a Inquiry<'a>,
    pub knowledge: &'a Knowledge,
    pub profile: &'a Profile,
    /// False while the profile is a first guess, when nothing may be called a fault.
    pub profile_is_settled: bool,
    /// What rules have tallied in this pass, by its type.
    tallies: RefCell<BTreeMap<TypeId, Rc<dyn Any>>>,
}

impl<'a> Deref for Case<'a> {
    type Target = Inquiry<'a>;

    fn deref(&self) -> &Inquiry<'a> {
        self.inquiry
    }
}

impl<'a> Case<'a> {
    pub fn open(inquiry: &'a Inquiry<'a>, knowledge: &'a Knowledge) -> Self {
        let (profile, gaps) =
            inquiry.tracking(|| inquiry.optionally(|| knowledge.profiles.choose(inquiry)));
        // While the API server is down no better guess will come, and its outage must count.
        let profile_is_settled = gaps.is_empty() || inquiry.snapshot.connection().is_down();
        inquiry.assume(format!("{} {profile_is_settled}", profile.name).into());
        Self {
            inquiry,
            knowledge,
            profile,
            profile_is_settled,
            tallies: RefCell::default(),
        }
    }

    /// The one value of this type in this pass. What rests on it is worked out again in the next.
    pub fn tally<T: Default + 'static>(&self) -> Rc<T> {
        self.now();
        let mut tallies = self.tallies.borrow_mut();
        let tally = tallies
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Rc::new(T::default()));
        tally.clone().downcast().unwrap_or_default()
    }

    pub fn all_in<T: Slim>(&self, kind: Kind, namespace: &str) -> Listing<'a, T> {
        self.inquiry.list(Query::within(kind, namespace))
    }

    /// The object if it is seen to exist, for a lookup that the diagnosis can do without.
    pub fn peek(&self, id: &ObjectId) -> Option<&'a Object> {
        self.inquiry
            .optionally(|| self.inquiry.object(id))
            .present()
    }

    /// Whether `limit` has passed since `moment`, not counting time before the API server came back.
    pub fn has_lasted(&self, moment: Timestamp, limit: SignedDuration) -> bool {
        let start = self
            .snapshot
            .last_outage
            .map_or(moment, |outage| outage.max(moment));
        start
            .checked_add(limit)
            .is_ok_and(|end| self.has_reached(end))
    }

    /// Such as `4m ago`.
    pub fn ago(&self, moment: Timestamp) -> String {
        let now = self.now_until(|now| {
            moment
                .checked_add(words::next_span(now.duration_since(moment)))
                .ok()
        });
        format!("{} ago", words::span(now.duration_since(moment)))
    }

    pub fn is_reachable(&self) -> bool {
        !self.snapshot.connection().is_down()
    }

    pub fn is_dump(&self) -> bool {
        self.snapshot.origin.medium == Medium::Dump
    }
}
