//! A finalizer that waits for nothing but its controller.

use jiff::SignedDuration;

use super::{forbidden, obstacle, refused, terminating};
use crate::diagnose::consequences::remedies::remove_finalizer;
use crate::diagnose::facts::finalizers::{self, ControllerState, FinalizerController};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::CatalogueEntry;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::vocabulary::{Basis, Finding, Hold, Lead, Remedy, Rule, kubectl_on};
use crate::model::{Object, ObjectId, Text, kind};

pub const RULE: Rule = Rule {
    id: "finalizer-abandoned",
    description: "A finalizer blocks a deletion, and no workload in the cluster is its controller. The catalogue \
                  names the controllers of known finalizers; others are inferred from field managers, roles and \
                  names.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A controller outside the cluster would have acted by then.
const OUTSIDER_WOULD_HAVE_ACTED: SignedDuration = SignedDuration::from_secs(10);

fn entry<'a>(case: &Case<'a>, object: &Object, name: &str) -> Option<&'a CatalogueEntry> {
    case.knowledge.finalizers.find(object.meta().kind, name)
}

pub fn describe(case: &Case, object: &Object, name: &Text) -> String {
    match entry(case, object, name) {
        Some(CatalogueEntry {
            controller,
            waits_for,
            removal,
            ..
        }) => {
            format!(
                "Finalizer {name}: {} removes it, and waits for {waits_for}. Removing it by hand {removal}.",
                controller.title
            )
        }
        None => format!(
            "Finalizer {name} is not known to unwedge. Removing it by hand skips any cleanup that its controller does."
        ),
    }
}

/// Why the controller has not cleared it.
pub fn blame(case: &Case, object: &Object, name: &Text) -> Hold {
    let entry = entry(case, object, name);
    let controller = finalizers::controller_of(case, object, name);
    let state = finalizers::state_of(case, object, &controller);
    let mut hold = Hold::by(refused::removal_of(case, object, name))
        .observed(terminating::complaint(case, object.meta()));
    let may_be_at_work = match &controller {
        FinalizerController::Workload { .. } => state == ControllerState::Able,
        FinalizerController::Outside | FinalizerController::Unseen(_) => true,
        FinalizerController::NotFound { is_gone, .. } => {
            !is_gone && case.profile.is(Trait::Managed)
        }
        FinalizerController::BuiltIn(_) | FinalizerController::Component(_) => false,
    };
    if may_be_at_work && !hold.blocks() && !terminating::is_one_of_a_crowd(case, object.meta()) {
        let since = terminating::requested(object.meta());
        hold = hold.and(obstacle::examine(
            case,
            object,
            name,
            controller.workload(),
            since,
        ));
    }
    let is_unexplained = state == ControllerState::Able && !hold.blocks() && hold.failure.is_none();

    hold.remedies.extend(
        entry
            .and_then(|entry| entry.advice.as_ref())
            .filter(|_| hold.failure.is_none() || hold.remedies.is_empty())
            .map(Remedy::reversible),
    );
    let runner = match controller {
        FinalizerController::BuiltIn(controller) => {
            hold.leads.push(Lead::Controller(controller));
            None
        }
        FinalizerController::Component(component) => {
            hold.leads.push(Lead::Working(component));
            None
        }
        FinalizerController::Workload { id, clues } => {
            if !clues.is_empty() {
                hold.cautions.push((
                    Basis::Inferred,
                    format!(
                        "{id} is assumed to be the controller of {name}: {}.",
                        clues.join("; ")
                    ),
                ));
            }
            Some(id)
        }
        FinalizerController::Unseen(gap) => {
            return hold.observed([format!(
                "The search for the controller of {name} is incomplete: workloads could not be listed ({gap})."
            )]);
        }
        FinalizerController::Outside => return by_outsider(case, object, name, hold),
        // Where a provider runs the control plane, it runs controllers of its own beside it.
        FinalizerController::NotFound { is_gone: false, .. } if case.profile.is(Trait::Managed) => {
            return by_outsider(case, object, name, hold);
        }
        FinalizerController::NotFound { traces, is_gone } => {
            let finding = abandoned(case, object, name, is_gone).observed_all(traces);
            return Hold::by([hold.onto(finding)]);
        }
    };
    if is_unexplained {
        hold.inferred.push(format!("The controller of {name} is running and has permission to edit this object, so it is still working, failing, or in back-off."));
        hold.remedies.extend(runner.iter().map(|id| {
            Remedy::look(
                "Read the controller's log",
                kubectl_on("logs", id, &["--all-containers", "--tail=100"]),
            )
        }));
        hold.remedies.push(nudge(&object.id()));
    } else if hold.failure.is_some() {
        let summary = "After fixing the error, annotate the deleted object, so that its controller retries at once";
        hold.remedies.push(Remedy::nudge(summary, &object.id()));
    }
    match (runner, state) {
        (Some(workload), ControllerState::Forbidden) => hold
            .causes
            .extend(forbidden::examine(case, &workload, object)),
        (Some(workload), ControllerState::Down | ControllerState::Unknown) => {
            hold.leads.push(Lead::Working(workload))
        }
        _ => {}
    }
    hold
}

fn by_outsider(case: &Case, object: &Object, name: &Text, mut hold: Hold) -> Hold {
    hold.inferred.push(match entry(case, object, name).filter(|entry| entry.controller.runs_outside) {
        Some(entry) => {
            format!("Finalizer {name} is removed by {}, which runs outside the cluster.", entry.controller.title)
        }
        None => format!(
            "No workload in this cluster is the controller of {name}. Either a provider runs the controller, or it was removed."
        ),
    });
    hold.remedies.push(Remedy::describe(
        "See what the finalizer's controller has reported",
        &object.id(),
    ));
    hold.remedies.extend(remove_finalizer(case, object, name));
    hold
}

fn abandoned(case: &Case, object: &Object, name: &Text, is_gone: bool) -> Finding {
    let meta = object.meta();
    let summary = match entry(case, object, name) {
        Some(entry) => {
            format!(
                "Finalizer {name} is removed by {}, which was not found in this cluster.",
                entry.controller.title
            )
        }
        None if is_gone => format!(
            "The controller of finalizer {name} no longer exists, so nothing will remove the finalizer."
        ),
        None => {
            format!(
                "No controller was found for finalizer {name}, so nothing in this cluster will remove it."
            )
        }
    };
    let is_home_going = terminating::is_home_going(case, meta);
    let is_definite = is_gone
        || is_home_going
        || meta
            .deletion_timestamp
            .is_some_and(|since| case.has_lasted(since, OUTSIDER_WOULD_HAVE_ACTED));
    let setter = meta
        .managed_fields
        .iter()
        .find(|manager| manager.set_finalizer(name));
    let set_by = setter
        .map(|setter| format!(", and was set by the field manager {}", setter.manager))
        .unwrap_or_default();
    let mut finding = RULE
        .fault(ObjectId::cluster(kind::FINALIZER, name), "no controller", summary)
        .waiting_if(!is_definite)
        .since(meta.deletion_timestamp)
        .observed(format!("Finalizer {name} blocks the deletion of {}{set_by}.", meta.id()))
        .inferred("No Deployment, StatefulSet or DaemonSet matches this finalizer by name, field manager or role. A controller outside the cluster cannot be seen.");
    if is_home_going {
        finding = finding.inferred("A namespace's pods are deleted first, so an operator that ran in the same namespace stopped before it could clean up.");
    }
    let reinstall = Remedy::reversible(
        "Install the controller again, outside any terminating namespace, and let it clean up",
    );
    // Where the controller would destroy something, or is not known at all, bringing it back is not the first advice.
    let mut remedies: Vec<Remedy> = remove_finalizer(case, object, name).into_iter().collect();
    let is_known_harmless = entry(case, object, name).is_some_and(|entry| !entry.is_destructive());
    remedies.insert(
        if is_known_harmless { 0 } else { remedies.len() },
        reinstall,
    );
    finding.remedies(remedies)
}

pub fn nudge(object: &ObjectId) -> Remedy {
    Remedy::nudge(
        &format!("Annotate {object}, so that a controller in back-off retries now"),
        object,
    )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::diagnose::vocabulary::{Basis, Report, Severity};
    use crate::model::kind;

    pub fn fixtures() -> [Report; 2] {
        [held_widget(), with_operator(held_widget(), "update")].map(|it| it.why(WIDGET))
    }

    #[test]
    fn finalizers_of_one_missing_controller_are_one_root() {
        let report = held_widget()
            .deleting(WIDGET, "example.com/cleanup, example.com/audit")
            .why(WIDGET);
        report.assert_gist("blocked finalizer-abandoned:Finalizer/example.com/cleanup");
        assert!(report.says("Remove example.com/audit from Widget shop/orders"));
        assert!(report.says(r#"{"op":"remove","path":"/metadata/finalizers/1"}"#));
    }

    #[test]
    fn the_controller_is_inferred_from_each_kind_of_clue() {
        let manager = r#"metadata: {managedFields: [{manager: keeper, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/cleanup"': {}}}}}]}"#;
        for (cluster, name, clue) in [
            (
                with_operator(held_widget(), "update"),
                "keeper",
                "lets ServiceAccount ops/keeper write to example.com",
            ),
            (
                held_widget().deployed("ops/keeper").set(WIDGET, manager),
                "keeper",
                "field manager keeper set",
            ),
            (
                held_widget().deployed("ops/widget-operator"),
                "widget-operator",
                "named after \"widget\"",
            ),
        ] {
            let report = cluster.scaled_to_zero(&format!("ops/{name}")).why(WIDGET);
            report.assert_gist(format!("blocked scaled-to-zero:Deployment/ops/{name}"));
            let mut evidence = report.findings.iter().flat_map(|judged| &judged.evidence);
            assert!(
                evidence.any(|it| it.text.contains(clue) && it.basis == Basis::Inferred),
                "{clue}"
            );
        }
    }

    #[test]
    fn a_working_controller_is_not_blamed() {
        let report = with_operator(held_widget(), "update").why(WIDGET);
        report.assert_gist("blocked deletion-held:Widget/shop/orders");
        assert!(report.says("has permission to edit this object"));
        assert!(!report.says("Remove example.com/cleanup"));
    }

    #[test]
    fn a_role_that_outlived_its_workload_shows_that_the_controller_is_gone() {
        let report = with_operator(held_widget(), "update")
            .without(OPERATOR)
            .why(WIDGET);
        assert!(report.says("no longer exists, so nothing will remove"));
        assert!(report.says("no workload runs as that ServiceAccount"));
    }

    #[test]
    fn unseen_workloads_are_not_a_missing_controller() {
        let report = held_widget().forbidding(kind::DEPLOYMENT).why(WIDGET);
        report.assert_gist("blocked deletion-held:Widget/shop/orders");
    }

    #[test]
    fn reviving_a_controller_that_destroys_comes_with_a_warning() {
        let application = "Application.argoproj.io/shop/site";
        let cluster = Fixture::healthy().deleting(
            application,
            "resources-finalizer.argocd.argoproj.io/background",
        );
        let report = cluster
            .deployed("argocd/argocd-application-controller")
            .scaled_to_zero("argocd/argocd-application-controller")
            .why(application);
        report
            .assert_gist("blocked scaled-to-zero:Deployment/argocd/argocd-application-controller");
        let root = report.roots(Severity::Blocker)[0].finding;
        let [keep, scale] = &root.remedies[..] else {
            panic!("{:?}", root.remedies)
        };
        assert!(
            keep.summary.starts_with("To keep") && keep.destroys.is_empty(),
            "{keep:?}"
        );
        assert!(
            scale.destroys[0].contains("destroys everything that the application deployed"),
            "{scale:?}"
        );
    }

    #[test]
    fn a_removal_that_destroys_is_never_proposed() {
        let secret = "Secret/shop/mon";
        let report = Fixture::healthy()
            .deleting(secret, "ceph.rook.io/disaster-protection")
            .why(secret);
        assert!(report.says("loses the identity") && !report.says("kubectl patch"));
    }

    #[test]
    fn a_webhook_that_refuses_the_edit_stands_behind_the_finalizer() {
        held_widget()
            .guarded("UPDATE", "widgets")
            .why(WIDGET)
            .assert_outline(
                "
            blocked
            deletion-held:Widget/shop/orders
              finalizer-abandoned:Finalizer/example.com/cleanup
                webhook-down:ValidatingWebhookConfiguration/guard
                  object-missing:Service/shop/guard",
            );
    }
}
