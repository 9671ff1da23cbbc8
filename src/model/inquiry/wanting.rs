//! Turns lookups into wants. A list that is held stands in for a crowd of narrower ones.

use super::Inquiry;
use crate::model::query::{Filter, Query};
use crate::model::want::{Urgency, Want, Wants};

/// Once a kind is wanted in this many namespaces, a source reads all of it, however costly the kind. As many names
/// in one namespace are a crowd too.
pub const CROWD_OF_NAMESPACES: usize = 48;

impl Inquiry<'_> {
    pub(super) fn want(&self, want: Want) {
        let urgency = self.urgency.get();
        let want = want
            .query()
            .and_then(|query| self.stand_in(query))
            .map_or(want, Want::Objects);
        self.note_want(&want, urgency);
        add(&mut self.wants.borrow_mut(), want, urgency);
    }

    /// A wider list that is held already, and is wanted in place of this query. Thousands of lookups then add nothing.
    fn stand_in(&self, query: &Query) -> Option<Query> {
        if query.needs_own_answer() {
            return None;
        }
        let (wants, urgency) = (self.wants.borrow(), self.urgency.get());
        let is_wanted = |query: &Query| {
            let known = wants.get(&Want::Objects(query.clone()));
            known.is_some_and(|known| *known <= urgency)
        };
        let whole = Query::all(query.kind);
        let holds_all = self.snapshot.holds(&whole);
        if holds_all && is_wanted(&whole) {
            self.wholes.borrow_mut().insert((query.kind, urgency));
            return Some(whole);
        }
        let wider = match query.filter {
            _ if query.namespace.is_empty() => return None,
            Filter::All => whole,
            Filter::Name(_) => Query::within(query.kind, &query.namespace),
            _ => return None,
        };
        let serves = (holds_all || self.snapshot.holds(&wider))
            && (is_wanted(&wider) || (!is_wanted(query) && self.joins_crowd(&wider)));
        serves.then_some(wider)
    }

    /// Counts one more lookup that this list would serve. True once they are a crowd.
    fn joins_crowd(&self, list: &Query) -> bool {
        let crowd = (Want::Objects(list.clone()), self.urgency.get());
        // A pass that reuses results meets only the few that have changed.
        self.memory.borrow().has_want(&crowd) || {
            let mut crowds = self.crowds.borrow_mut();
            let lookups = crowds.entry(crowd).or_default();
            *lookups += 1;
            *lookups >= CROWD_OF_NAMESPACES
        }
    }
}

pub(super) fn add(wants: &mut Wants, want: Want, urgency: Urgency) {
    wants
        .entry(want)
        .and_modify(|known| *known = urgency.min(*known))
        .or_insert(urgency);
}

#[cfg(test)]
mod tests {
    use super::super::tests::{NOW, forbidden, listed, secret, snapshot};
    use super::*;
    use crate::model::{Object, Observation, Snapshot, kind};

    #[test]
    fn wants_stop_growing_once_a_crowd_of_namespaces_is_served_by_one_list() {
        let wants = |snapshot: &Snapshot, namespaces| {
            let inquiry = Inquiry::new(snapshot, NOW);
            for n in 0..namespaces {
                inquiry.list::<Object>(Query::within(kind::SECRET, format!("n{n}")));
            }
            let wants = inquiry.finish().0;
            let all = Want::Objects(Query::all(kind::SECRET));
            (wants.len(), wants.contains_key(&all))
        };
        let whole = snapshot([Observation::listed(Query::all(kind::SECRET), Vec::new())]);
        assert_eq!(wants(&whole, 500), (CROWD_OF_NAMESPACES, true));
        assert_eq!(wants(&whole, 3), (3, false));
        assert_eq!(wants(&snapshot([forbidden()]), 500), (500, false));
    }

    #[test]
    fn a_crowd_of_names_is_served_by_the_list_of_their_namespace_only_if_that_is_held() {
        let snapshot = snapshot([listed("shop", "tls")]);
        for (namespace, expected) in [("shop", CROWD_OF_NAMESPACES), ("bank", 500)] {
            let inquiry = Inquiry::new(&snapshot, NOW);
            for n in 0..500 {
                inquiry.object(&secret(namespace, &format!("s{n}")));
            }
            assert_eq!(inquiry.finish().0.len(), expected);
        }
    }

    #[test]
    fn a_list_that_is_wanted_whole_answers_for_each_namespace_and_urgency() {
        let Observation::Listed { objects, .. } = listed("shop", "tls") else {
            unreachable!()
        };
        let all = Query::all(kind::SECRET);
        let snapshot = snapshot([Observation::listed(all.clone(), objects)]);
        let inquiry = Inquiry::new(&snapshot, NOW);
        let within = |namespace: &str| Query::within(kind::SECRET, namespace);
        let count = |namespace| inquiry.list::<Object>(within(namespace)).seen.len();
        let counts = inquiry.with_urgency(Urgency::Background, || {
            inquiry.all::<Object>(kind::SECRET);
            ["shop", "bank", "shop"].map(count)
        });
        assert_eq!((counts, count("shop")), ([1, 0, 1], 1));
        let urgent = (Want::Objects(within("shop")), Urgency::Startup);
        assert_eq!(
            inquiry.finish().0,
            Wants::from([(Want::Objects(all), Urgency::Background), urgent])
        );
    }
}
