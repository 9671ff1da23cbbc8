//! A Released volume whose provisioner has not deleted it.

use super::attachment;
use crate::diagnose::facts::finalizers::{self, ControllerState, FinalizerController};
use crate::diagnose::facts::{pods, storage};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::{forbidden, obstacle};
use crate::diagnose::vocabulary::{Basis, Hold, Lead};
use crate::model::finalizer::PROVISIONER;
use crate::model::objects::{Pv, ReclaimPolicy};
use crate::model::{Object, ObjectId, Text};

const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

/// Nothing for any other object.
pub fn hold(case: &Case, object: &Object) -> Hold {
    let Object::Pv(volume) = object else {
        return Hold::default();
    };
    if !volume.is_released() || volume.spec.reclaim_policy != ReclaimPolicy::Delete {
        return Hold::default();
    }
    let name = &volume.metadata.name;
    let attached = case.optionally(|| {
        storage::attachments(case, |it| it.spec.source.persistent_volume_name == *name)
    });
    let mut hold = attachment::by_attachments(case, &attached.seen);
    if !hold.blocks() {
        hold = hold.and(case.optionally(|| by_provisioner(case, object, volume)));
    }
    if hold.blocks() {
        let caution = format!("Take care: once this is fixed, {}.", storage::fate(volume));
        hold.cautions.push((Basis::Observed, caution));
    }
    hold.observed(volume.status.message.non_empty().map(Text::to_string))
}

fn by_provisioner(case: &Case, object: &Object, volume: &Pv) -> Hold {
    let finalizer = Text::new(PROVISIONER);
    let controller = match volume.spec.csi {
        Some(_) => finalizers::controller_of(case, object, &finalizer),
        None => by_name(case, volume).unwrap_or(FinalizerController::Outside),
    };
    let since = volume.status.last_phase_transition_time;
    let FinalizerController::Workload { id, clues } = &controller else {
        return obstacle::examine(case, object, &finalizer, None, since);
    };
    let mut hold = match finalizers::state_of(case, object, &controller) {
        ControllerState::Able => obstacle::examine(case, object, &finalizer, Some(id), since),
        ControllerState::Forbidden if volume.metadata.finalizers.has(PROVISIONER) => {
            Hold::by(forbidden::examine(case, id, object))
        }
        _ => Hold::default().suspecting(Lead::Working(id.clone())),
    };
    hold.inferred.push(format!(
        "{id} is assumed to be the provisioner of this PV: {}.",
        clues.join("; ")
    ));
    hold
}

/// A provisioner without CSI, such as `rancher.io/local-path`, is usually named after its workload.
fn by_name(case: &Case, volume: &Pv) -> Option<FinalizerController> {
    let provisioner = volume.metadata.annotations.get(PROVISIONED_BY)?;
    let (_, name) = provisioner
        .rsplit_once('/')
        .filter(|(domain, name)| *domain != "kubernetes.io" && !name.is_empty())?;
    let workloads = pods::workloads_in(case, "")
        .seen
        .into_iter()
        .map(|it| it.metadata.id());
    let fits = |id: &ObjectId| id.name.contains(name) && id.name.contains("provisioner");
    let [id] = workloads.filter(fits).collect::<Vec<_>>().try_into().ok()?;
    let clues = vec![format!("it is named after {provisioner}")];
    Some(FinalizerController::Workload { id, clues })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const PV: &str = "PersistentVolume/disk";
    const STOPPED: &str = "blocked scaled-to-zero:Deployment/ops/acme-provisioner";

    fn released(policy: &str) -> Fixture {
        bound_claim(policy)
            .without("PersistentVolumeClaim/shop/data")
            .set(PV, "status: {phase: Released}")
            .deployed("ops/acme-provisioner")
            .set(
                "Deployment/ops/acme-provisioner",
                "spec: {template: {spec: {containers: [{name: csi-provisioner}]}}}",
            )
    }

    #[test]
    fn a_provisioner_that_does_not_run_is_the_root_and_its_repair_warns() {
        let report = released("Delete")
            .scaled_to_zero("ops/acme-provisioner")
            .why(PV);
        report.assert_gist(STOPPED);
        let root = report.findings.last().unwrap();
        assert!(
            root.remedies[0].summary.contains("Retain"),
            "{:?}",
            root.remedies
        );
        assert!(
            root.evidence
                .iter()
                .any(|it| it.text.starts_with("Take care"))
        );
    }

    #[test]
    fn one_without_csi_is_found_by_its_name() {
        released("Delete")
            .set(PV, "metadata: {annotations: {pv.kubernetes.io/provisioned-by: example.com/acme}}, spec: {csi: null}")
            .scaled_to_zero("ops/acme-provisioner")
            .why(PV)
            .assert_gist(STOPPED);
    }

    #[test]
    fn a_provisioner_that_runs_or_has_nothing_to_delete_is_not_blamed() {
        released("Delete")
            .why(PV)
            .assert_gist(format!("blocked data-loss-pending:{PV}"));
        released("Retain")
            .scaled_to_zero("ops/acme-provisioner")
            .why(PV)
            .assert_gist("ready");
    }
}
