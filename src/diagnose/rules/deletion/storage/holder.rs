//! The pods that keep a deleted claim from going.

use super::claim;
use crate::diagnose::consequences::{self, Reach};
use crate::diagnose::facts::{pods, storage};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::{refused, terminating};
use crate::diagnose::vocabulary::{
    Change, Finding, Hold, Lead, Remedy, Repair, Rule, kubectl_on, words,
};
use crate::model::finalizer::PVC_PROTECTION;
use crate::model::objects::{Pod, Pvc, Workload};
use crate::model::{Object, ObjectId, Slim};

pub const RULE: Rule = Rule {
    id: "claim-held-by-pod",
    description: "A scheduled pod uses a deleted PVC, which stays until the Pod object is deleted. A finished pod \
                  blocks the deletion too; one that was never scheduled does not. Several pods of one workload are \
                  one finding.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn hold(case: &Case, object: &Object, finalizer: &str) -> Option<Hold> {
    let claim = Pvc::from_object(object).filter(|_| finalizer == PVC_PROTECTION)?;
    let holders = storage::holders(case, claim);
    let mut hold = Hold::default().observed(match &holders.gap {
        Some(gap) => Some(format!(
            "The pods in the PVC's namespace could not be listed ({gap}), so any of them may be using it."
        )),
        None => holders
            .seen
            .is_empty()
            .then(|| "No scheduled pod uses this PVC.".to_owned()),
    });
    let is_home_going = terminating::is_home_going(case, &claim.metadata);
    let workload = |pod: &Pod| pods::workload_of(case, &pod.metadata);
    let staying: Vec<Option<ObjectId>> = holders
        .seen
        .iter()
        .filter(|pod| !pod.metadata.is_terminating())
        .map(|pod| workload(pod))
        .collect();
    for pod in &holders.seen {
        let id = pod.metadata.id();
        let refusal = || refused::examine(case, case.object(&id).present()?);
        if pod.metadata.is_terminating() {
            hold.leads.push(Lead::Gone(id));
        } else if is_home_going {
            hold.leads
                .push(Lead::Controller("namespace-controller".into()));
            hold.causes.extend(refusal());
        } else {
            let shared = workload(pod).filter(|own| {
                staying
                    .iter()
                    .flatten()
                    .filter(|other| *other == own)
                    .count()
                    > 1
            });
            hold.causes
                .push(holding(case, claim, pod, shared.unwrap_or(id)));
        }
    }
    Some(hold)
}

fn holding(case: &Case, claim: &Pvc, pod: &Pod, subject: ObjectId) -> Finding {
    let (id, name) = (pod.metadata.id(), &claim.metadata.name);

    let (finding, remedies) = if pod.is_finished() {
        let summary = format!(
            "{id} has finished, but still blocks the deletion of PersistentVolumeClaim {name}."
        );
        let delete = Remedy::delete(
            format!(
                "Delete the finished pod {}, which lets the PVC's deletion finish",
                id.name
            ),
            &id,
        )
        .repair(Repair::DeleteFinishedPod(id.clone()));
        (
            RULE.fault(subject, "finished, blocks the PVC", summary),
            [Some(delete), claim::rescue(case, claim), None],
        )
    } else {
        let summary = format!(
            "{subject} uses the deleted PersistentVolumeClaim {name}. The deletion finishes as soon as no pod uses it."
        );
        let workload = pods::workload_of(case, &pod.metadata);
        let stop = match &workload {
            Some(workload) if workload.kind.has_replicas() => Remedy::edit(
                format!(
                    "To let the PVC's deletion finish, remove it from {workload} or scale that to zero"
                ),
                workload,
            )
            .changing([Change::Scale {
                workload: workload.clone(),
                replicas: 0,
            }]),
            Some(workload) => Remedy::edit(
                format!("To let the PVC's deletion finish, remove it from {workload}"),
                workload,
            )
            .changing([Change::Restart(workload.clone())]),
            None => Remedy::delete(
                format!("To let the PVC's deletion finish, delete the pod {}", id.name),
                &id,
            ),
        };
        let spare = workload.and_then(|workload| spare_siblings(case, claim, &workload));
        (
            RULE.fault(subject, "uses the PVC", summary),
            [claim::rescue(case, claim), spare, Some(stop)],
        )
    };
    let finding = finding.since(claim.metadata.deletion_timestamp);
    let seen = format!(
        "Pod {} is {:?} on {} and refers to PVC {name}.",
        id.name, pod.status.phase, pod.spec.node_name
    );
    finding
        .observed(seen)
        .remedies(remedies.into_iter().flatten())
}

/// Stopping a StatefulSet to free one claim must not cost its other claims.
fn spare_siblings(case: &Case, claim: &Pvc, set: &ObjectId) -> Option<Remedy> {
    case.get::<Workload>(set)
        .present()?
        .spec
        .claim_retention
        .when_scaled
        .filter(|it| it.destroys_data())?;
    let scale = [Change::Scale {
        workload: set.clone(),
        replicas: 0,
    }];
    let mut lost = consequences::cost(case, &scale, Reach::Watched).losses;
    lost.retain(|loss| loss.handle != Some(claim.metadata.id()));
    let cost = match words::some_of(lost.iter().filter_map(|loss| loss.handle.as_ref())) {
        names if names.is_empty() => "deletes its PVCs".to_owned(),
        names => format!("destroys the data of {names}"),
    };
    let patch = r#"{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}"#;
    let remedy = Remedy::reversible(format!(
        "First set whenScaled to Retain on {set}. With Delete, scaling it down {cost}"
    ));
    Some(
        remedy
            .command(kubectl_on("patch", set, &["-p", patch]))
            .changing([]),
    )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        let running = deleted_claim("Delete").running("shop/db", "node-a");
        [running, deleted_claim("Delete")].map(|it| it.mounting("db").why("pvc/shop/data"))
    }

    #[test]
    fn a_finished_pod_holds_it_and_an_unscheduled_one_does_not() {
        let cluster = deleted_claim("Delete")
            .running("shop/report", "node-a")
            .mounting("report")
            .mounting("next");
        let report = cluster
            .set("Pod/shop/report", "status: {phase: Succeeded}")
            .why("pvc/shop/data");
        report.assert_gist("blocked claim-held-by-pod:Pod/shop/report");
        assert!(report.says("do not block its deletion: next"));
        assert!(report.says("Delete the finished pod"));
    }

    #[test]
    fn pods_of_one_workload_are_one_finding() {
        let replica = |cluster: Fixture, name| {
            cluster
                .running(&format!("shop/{name}"), "node-a")
                .mounting(name)
                .owned(&format!("Pod/shop/{name}"), &["apps/v1 StatefulSet db"])
        };
        let report = ["db-0", "db-1"]
            .into_iter()
            .fold(deleted_claim("Delete"), replica)
            .why("pvc/shop/data");
        report.assert_gist("blocked claim-held-by-pod:StatefulSet/shop/db");
    }

    #[test]
    fn the_controller_is_blamed_only_once_no_pod_holds_it() {
        let cluster = deleted_claim("Delete")
            .without("ClusterRoleBinding/system:controller:pvc-protection-controller");
        assert!(
            cluster
                .why("pvc/shop/data")
                .gist()
                .ends_with("pvc-protection-controller")
        );
        cluster
            .in_use()
            .why("pvc/shop/data")
            .assert_gist("blocked claim-held-by-pod:Pod/shop/db");
    }
}
