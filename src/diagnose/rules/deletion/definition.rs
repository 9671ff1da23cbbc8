//! A deleted CustomResourceDefinition, which waits for its instances.

use super::conversion;
use crate::diagnose::facts::contents;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Hold;
use crate::model::objects::Crd;
use crate::model::{Object, Truth};

pub fn hold(case: &Case, crd: &Crd) -> Hold {
    let kind = crd.defines();
    let instances = case.all::<Object>(kind);
    let report = crd
        .status
        .conditions
        .when("Terminating", Truth::True)
        .map(|condition| &condition.message);
    // The API server deletes them without admission, so one that is not yet terminating only awaits its turn.
    let held = instances
        .seen
        .iter()
        .copied()
        .filter(|instance| instance.meta().is_terminating());
    let left = (!instances.seen.is_empty()).then(|| {
        format!(
            "Custom resources that still exist: {}.",
            contents::tally(instances.seen.iter().copied())
        )
    });
    let unreadable = instances
        .gap
        .as_ref()
        .and_then(|gap| conversion::examine(case, kind, gap));
    Hold::until_gone(held)
        .and(Hold::by(
            unreadable.into_iter().chain(
                report
                    .iter()
                    .flat_map(|message| conversion::named_in(case, message)),
            ),
        ))
        .observed(left)
        .observed(
            instances
                .gap
                .map(|gap| format!("The {kind} objects of this CRD could not be listed ({gap}).")),
        )
        .observed(report.map(|message| format!("The API server reports: {message}")))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    #[test]
    fn many_instances_with_one_finalizer_have_one_root() {
        let crd = "CustomResourceDefinition/widgets.example.com";
        let cluster = (0..9).fold(held_widget(), |cluster, n| {
            cluster.deleting(&format!("{WIDGET}-{n}"), "example.com/cleanup")
        });
        let report = cluster
            .set(crd, "spec: {group: example.com, names: {kind: Widget}}")
            .deleting(crd, crate::model::finalizer::CRD_CLEANUP)
            .why(crd);
        report.assert_gist("blocked finalizer-abandoned:Finalizer/example.com/cleanup");
        assert!(report.says("still exist: 10 Widget"));
    }
}
