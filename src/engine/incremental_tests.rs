//! A pass that uses earlier results again must give what a whole pass gives.

use std::cell::Cell;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::diagnose::fixture::{Fixture, KNOWLEDGE, NOW};
use crate::diagnose::{Case, Depth, check, why};
use crate::model::{
    Filter, Gap, Inquiry, Memory, Object, ObjectId, Observation, Query, Snapshot, Want, Wants, kind,
};
use crate::source::{LoadProgress, open_file};

#[derive(Clone, Debug)]
enum Step {
    Delete(Index),
    /// Puts back what was deleted last.
    Restore,
    /// Tells one of the lists, answers or logs of the recording again.
    Repeat(Index),
    Fail(Index),
    Wait(i64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        4 => any::<Index>().prop_map(Step::Delete),
        2 => Just(Step::Restore),
        1 => any::<Index>().prop_map(Step::Repeat),
        1 => any::<Index>().prop_map(Step::Fail),
        3 => (0..9i64).prop_map(Step::Wait),
    ];
    prop::collection::vec(step, 16)
}

#[test]
fn on_real_recordings_any_change_gives_the_result_of_a_whole_pass() {
    for name in [
        "claim-in-use",
        "corefile-typo",
        "machine-stuck",
        "projects-deleted",
    ] {
        let path = format!("{}/assets/demos/{name}.unwedge", env!("CARGO_MANIFEST_DIR"));
        let recorded = open_file(path.as_ref(), &LoadProgress::default(), &[])
            .unwrap()
            .observations;
        let end = recorded.last().unwrap().at;
        let first: Snapshot = recorded.into_iter().collect();
        let told: Vec<Observation> = first.observations().collect();
        let listed = told.iter().flat_map(|it| match it {
            Observation::Listed { query, objects } => {
                objects.iter().map(|object| (query, object)).collect()
            }
            _ => Vec::new(),
        });
        // Roles are most of a recording, and few of them matter.
        let objects: Vec<(&Query, &Object)> = listed
            .filter(|(query, _)| query.kind.group != kind::ROLE.group)
            .collect();
        let subject = objects
            .iter()
            .find(|(_, it)| it.is_troubled())
            .unwrap()
            .1
            .id();
        let config = ProptestConfig {
            cases: 4,
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..Default::default()
        };
        let outcome = TestRunner::new(config).run(&steps(), |steps| {
            let (mut snapshot, mut now, mut memory, mut deleted) =
                (first.clone(), end, Memory::default(), Vec::new());
            for step in steps {
                let observation = match step {
                    Step::Delete(index) => {
                        let (query, object) = *index.get(&objects);
                        deleted.push(Observation::Changed {
                            query: query.clone(),
                            object: object.clone(),
                        });
                        let (namespace, name) = object.key();
                        Observation::Deleted {
                            query: query.clone(),
                            namespace,
                            name,
                        }
                    }
                    Step::Restore => deleted.pop().unwrap_or(Observation::Tick),
                    Step::Repeat(index) => index.get(&told).clone(),
                    Step::Fail(index) => match index.get(&told) {
                        Observation::Listed { query, .. } => {
                            Observation::list_failed(query.clone(), Gap::Forbidden)
                        }
                        Observation::Answered { question, .. } => {
                            Observation::outcome(question.clone(), Err(Gap::TimedOut))
                        }
                        Observation::Read { id, .. } => {
                            Observation::Dropped(Want::Lines(id.clone()))
                        }
                        _ => Observation::Tick,
                    },
                    Step::Wait(seconds) => {
                        now += SignedDuration::from_secs(seconds);
                        Observation::Tick
                    }
                };
                snapshot.apply(observation.at(now));
                memory = assert_equal_passes(&snapshot, now, memory, &subject);
            }
            Ok(())
        });
        outcome.unwrap();
    }
}

fn assert_equal_passes(
    snapshot: &Snapshot,
    now: jiff::Timestamp,
    memory: Memory,
    subject: &ObjectId,
) -> Memory {
    let judge = |inquiry: &Inquiry| {
        let case = Case::open(inquiry, &KNOWLEDGE);
        let mut explained = why(&case, subject);
        // It names the kinds that this pass has asked for.
        explained.scope = Default::default();
        (
            check(&case, Depth::Watched),
            explained,
            inquiry.next_change(),
            inquiry.is_settled(),
        )
    };
    let (whole, continued) = (
        Inquiry::new(snapshot, now),
        Inquiry::continuing(snapshot, now, memory),
    );
    assert_eq!(judge(&continued), judge(&whole));
    let (wants, memory) = continued.finish();
    let needed = whole.finish().0;
    let covers = |wants: &Wants, want: &Want| {
        let mut wider = want.query().into_iter().flat_map(Query::widenings);
        wants.contains_key(want) || wider.any(|it| wants.contains_key(&Want::Objects(it)))
    };
    for want in needed.keys() {
        assert!(covers(&wants, want), "{want:?} is no longer wanted");
    }
    // A whole list that has served for narrow ones may go on doing so, and a namespace's while a name in it is needed.
    let stands_in = |list: &Query| {
        let mut names = needed.keys().filter_map(Want::query);
        *list == Query::all(list.kind)
            || names.any(|it| {
                matches!(it.filter, Filter::Name(_))
                    && *list == Query::within(it.kind, &it.namespace)
            })
    };
    for want in wants.keys().filter(|it| !it.query().is_some_and(stands_in)) {
        assert!(covers(&needed, want), "{want:?} is still wanted");
    }
    memory
}

#[test]
fn a_result_is_worked_out_again_only_when_what_it_read_has_changed() {
    let (mut snapshot, runs) = (Fixture::healthy().snapshot(), Cell::new(0));
    let pass = |snapshot: &Snapshot, memory| {
        let inquiry = Inquiry::continuing(snapshot, NOW, memory);
        inquiry.once(|| {
            runs.replace(
                runs.get()
                    + usize::from(
                        inquiry
                            .object(&ObjectId::cluster(kind::NODE, "node-a"))
                            .is_absent(),
                    )
                    + 1,
            )
        });
        inquiry.finish().1
    };
    let mut memory = pass(&snapshot, Memory::default());
    for (node, expected) in [("node-b", 1), ("node-a", 3)] {
        let gone = Observation::Deleted {
            query: Query::all(kind::NODE),
            namespace: "".into(),
            name: node.into(),
        };
        snapshot.apply(gone.at(NOW));
        memory = pass(&snapshot, memory);
        assert_eq!(runs.get(), expected);
    }
}
