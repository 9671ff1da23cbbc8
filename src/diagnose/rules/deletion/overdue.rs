//! The surveys for deletions that have outlasted their kind's usual time.

use jiff::SignedDuration;

use crate::diagnose::facts::contents;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::node;
use crate::diagnose::vocabulary::{Finding, Nature, words};
use crate::model::{Filter, Gap, Kind, Object, Query, kind};

const WATCHED: [Kind; 10] = [
    kind::NAMESPACE,
    kind::POD,
    kind::PVC,
    kind::PV,
    kind::DEPLOYMENT,
    kind::STATEFUL_SET,
    kind::DAEMON_SET,
    kind::NODE,
    kind::OPENSHIFT_MACHINE,
    kind::CAPI_MACHINE,
];

/// Counted from the end of the grace period.
fn usual_time(case: &Case, kind: Kind) -> SignedDuration {
    let times = &case.knowledge.overdue;
    let resource = case.optionally(|| case.resource(kind));
    let own = times
        .iter()
        .find(|(spelling, _)| resource.is_some_and(|resource| resource.is_spelled(spelling)));
    let configured = own.map(|(_, time)| time).or(times.get("default"));
    configured
        .copied()
        .unwrap_or(SignedDuration::from_mins(match kind {
            kind::POD => 5,
            kind::NAMESPACE | kind::PVC | kind::PV => 10,
            kind::NODE | kind::OPENSHIFT_MACHINE | kind::CAPI_MACHINE => 60,
            _ => 30,
        }))
}

pub fn among_watched(case: &Case) -> Vec<Finding> {
    let troubled = |kind| {
        case.list::<Object>(Query::all(kind).filtered(Filter::Troubled))
            .seen
    };
    // Most clusters have no machines, and a dump's format may not say so.
    let of_kind = |kind: Kind| {
        case.excusing(
            |gap| *gap == Gap::NotCaptured && !kind.is_built_in(),
            || troubled(kind),
        )
    };
    among(case, WATCHED.into_iter().flat_map(of_kind).collect())
}

pub fn among_all(case: &Case) -> Vec<Finding> {
    let mut objects = contents::everything(case).seen;
    objects.retain(|object| !WATCHED.contains(&object.meta().kind));
    among(case, objects)
}

fn among(case: &Case, mut objects: Vec<&Object>) -> Vec<Finding> {
    objects.retain(|object| object.meta().is_terminating());
    let crowd = node::crowd::of(case);
    objects
        .retain(|object| !matches!(object, Object::Pod(pod) if crowd.holds(&pod.spec.node_name)));
    let is_system = |object: &Object| {
        object.meta().kind == kind::NAMESPACE
            && case.profile.is_system_namespace(&object.meta().name)
    };
    objects.sort_by_key(|object| !is_system(object));
    let verdict = |object: &Object| {
        let since = object.meta().deletion_timestamp?;
        let usual = usual_time(case, object.meta().kind);
        match object {
            _ if case.has_lasted(since, usual) => Some(format!(
                "The deletion has taken longer than the {} allowed for kind {}.",
                words::span(usual),
                object.meta().kind
            )),
            _ if is_system(object) => {
                Some(format!("{} is a system namespace.", object.meta().name))
            }

            _ => None,
        }
    };
    let late = objects
        .into_iter()
        .filter(|object| verdict(object).is_some());
    let explain = |object: &Object| {
        let findings = case.why_not_gone(object).into_iter();
        findings
            .map(|finding| {
                finding
                    .of_nature(Nature::Overdue)
                    .observed_all(verdict(object))
            })
            .collect::<Vec<_>>()
    };
    late.flat_map(explain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::{KNOWLEDGE, NOW};
    use crate::diagnose::knowledge::Knowledge;
    use crate::diagnose::questions::check::check;
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::diagnose::vocabulary::Depth;
    use crate::model::{Inquiry, Observation, Want};

    fn deleted(id: &str, when: &str) -> Fixture {
        Fixture::healthy()
            .deleting(id, "example.com/cleanup")
            .set(id, &format!("metadata: {{deletionTimestamp: {when}}}"))
    }

    const WARNED: &str = "degraded finalizer-abandoned:Finalizer/example.com/cleanup";

    #[test]
    fn a_deletion_is_a_warning_only_past_its_time() {
        deleted("Namespace/shop", "-9m").assert_check("ready");
        deleted("Namespace/shop", "-11m").assert_check(WARNED);
    }

    #[test]
    fn machines_that_cannot_be_read_are_unseen_unless_a_dump_merely_lacks_them() {
        let unseen = |gap| {
            let want = Want::Objects(Query::all(kind::CAPI_MACHINE));
            let report = Fixture::healthy()
                .observing(Observation::Failed { want, gap })
                .check();
            report
                .unseen
                .into_iter()
                .map(|unseen| unseen.gap)
                .collect::<Vec<_>>()
        };
        for gap in [Gap::Forbidden, Gap::TimedOut, Gap::Unreadable] {
            assert_eq!(unseen(gap.clone()), [gap]);
        }
        assert_eq!(unseen(Gap::NotCaptured), []);
    }

    #[test]
    fn other_kinds_take_a_deep_check() {
        let cluster = deleted(WIDGET, "-2h");
        assert_eq!(
            [cluster.check().gist(), cluster.check_deeply().gist()],
            ["ready", WARNED]
        );
    }

    #[test]
    fn a_kinds_own_time_wins_over_the_default() {
        let gist = |times: &[(&str, i64)]| {
            let overdue = times
                .iter()
                .map(|(kind, seconds)| ((*kind).to_owned(), SignedDuration::from_secs(*seconds)))
                .collect();
            let knowledge = Knowledge {
                overdue,
                ..KNOWLEDGE.clone()
            };
            let snapshot = deleted("Namespace/shop", "-1m").snapshot();
            check(
                &Case::open(&Inquiry::new(&snapshot, NOW), &knowledge),
                Depth::Watched,
            )
            .gist()
        };
        assert_eq!(gist(&[("default", 30)]), WARNED);
        assert_eq!(gist(&[("default", 30), ("ns", 90)]), "ready");
    }

    #[test]
    fn data_that_hangs_on_a_running_pod_does_not_wait_for_the_time() {
        let gist = |policy| deleted_claim(policy).in_use().check().gist();
        assert_eq!(
            [gist("Delete"), gist("Retain")],
            ["degraded claim-held-by-pod:Pod/shop/db", "ready"]
        );
    }
}
