//! A claim that has no volume.

use super::missing;
use crate::diagnose::facts::{events, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Rule};
use crate::model::objects::{ClaimPhase, Pvc, StorageClass, Workload};
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "claim-unbound",
    description: "A PVC is Pending or Lost. Its StorageClass, its PV, the provisioner and the PV controller are \
        checked next. A PVC that waits for its first pod to be scheduled is not reported.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, claim: &Pvc) -> Vec<Finding> {
    let id = claim.metadata.id();
    let lost_volume = || {
        claim
            .volume()
            .and_then(|volume| missing::if_absent(case, &volume))
    };
    let finding = match claim.status.phase {
        ClaimPhase::Bound => return Vec::new(),
        ClaimPhase::Lost => RULE.fault(
            id.clone(),
            "lost",
            format!(
                "The PV of PVC {} is missing, or is bound to another PVC. \
                 The disk itself may still exist.",
                id.path()
            ),
        ),
        ClaimPhase::Pending => match pending(case, claim) {
            Some(finding) => finding,
            None => return Vec::new(),
        },
    };
    let latest = events::about(case, &id)
        .first()
        .map(|event| events::quote(case, event));
    vec![
        finding
            .observed(format!("The PVC's phase is {:?}.", claim.status.phase))
            .observed_all(latest)
            .caused_by(lost_volume()),
    ]
}

fn pending(case: &Case, claim: &Pvc) -> Option<Finding> {
    let class_id = claim
        .spec
        .storage_class_name
        .as_ref()
        .and_then(|name| name.non_empty())
        .filter(|_| claim.volume().is_none());
    let class_id = class_id.map(|name| ObjectId::cluster(kind::STORAGE_CLASS, name));
    let class = class_id
        .as_ref()
        .and_then(|id| case.get::<StorageClass>(id).present());
    let is_placed = claim
        .metadata
        .annotations
        .has("volume.kubernetes.io/selected-node");
    if class.is_some_and(|class| class.volume_binding_mode == "WaitForFirstConsumer") && !is_placed
    {
        return None;
    }
    let id = claim.metadata.id();
    let summary = format!("PVC {} is not bound to a PV yet.", id.path());
    let mut finding = RULE
        .waiting(id, "unbound", summary)
        .since(claim.metadata.creation_timestamp)
        .suspects([Lead::Controller("persistent-volume-binder".into())])
        .caused_by(class_id.and_then(|id| missing::if_absent(case, &id)));
    if let Some(class) = class {
        let provisions = |workload: &Workload| {
            workload
                .pod_spec()
                .containers
                .iter()
                .any(|container| container.image.contains("provisioner"))
        };
        let provisioners: Vec<_> = system::workloads(case)
            .into_iter()
            .map(|(_, workload)| workload)
            .filter(|workload| provisions(workload))
            .collect();
        finding = finding.observed(format!(
            "The provisioner of the PVC's StorageClass is {}.",
            class.provisioner
        ));
        // Which driver a workload serves is in its arguments, which are not kept.
        if let [only] = provisioners[..] {
            finding = finding
                .inferred(format!(
                    "{} is the only provisioner found.",
                    only.metadata.id()
                ))
                .needs(only.metadata.id());
        }
    }
    Some(finding)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn fixtures() -> [Report; 2] {
        ["Pending", "Bound"].map(|it| {
            let claim = format!("id: PersistentVolumeClaim/shop/data\nstatus: {{phase: {it}}}");
            Fixture::healthy().with(&claim).why("pvc/shop/data")
        })
    }

    #[test]
    fn a_missing_class_is_the_root_and_a_late_binding_one_is_no_fault() {
        let cluster = Fixture::healthy()
            .with("id: PersistentVolumeClaim/shop/data\nspec: {storageClassName: fast}");
        cluster
            .why("pvc/shop/data")
            .assert_gist("blocked object-missing:StorageClass/fast");
        let late = cluster.with("id: StorageClass/fast\nvolumeBindingMode: WaitForFirstConsumer");
        late.why("pvc/shop/data").assert_gist("ready");
    }
}
