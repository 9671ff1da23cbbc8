//! What one mistyped command could destroy today. Each note stands for a group, under its first member.

use std::collections::BTreeSet;

use super::machine;
use crate::diagnose::facts::contents::IMMORTAL_NAMESPACES;
use crate::diagnose::facts::protection::is_exposed;
use crate::diagnose::facts::{storage, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Remedy, Repair, Rule, kubectl, kubectl_on, words};
use crate::model::objects::{Machine, Pv, VolumePhase};
use crate::model::{Object, ObjectId, kind};

pub const SYSTEM: Rule = Rule {
    id: "system-unprotected",
    description: "Namespaces and ServiceAccounts that the cluster needs to start are not protected from deletion. \
                  Those that Kubernetes refuses to delete, or re-creates, are left out.",
    #[cfg(test)]
    fixtures: tests::system_fixtures,
};

pub const VOLUMES: Rule = Rule {
    id: "volumes-deleted-with-claim",
    description: "Bound PVs have the reclaim policy Delete or Recycle, so deleting a PVC or its namespace destroys \
                  the data.",
    #[cfg(test)]
    fixtures: tests::volumes_fixtures,
};

pub const MACHINE: Rule = Rule {
    id: "machine-controller-exposed",
    description: "The machine controller runs on a Machine that it manages, and that Machine is not protected from \
                  deletion.",
    #[cfg(test)]
    fixtures: tests::machine_fixtures,
};

pub fn survey(case: &Case) -> Vec<Finding> {
    case.optionally(|| {
        [of_system(case), of_volumes(case), of_machine(case)]
            .into_iter()
            .flatten()
            .collect()
    })
}

fn of_system(case: &Case) -> Option<Finding> {
    let workloads = system::workloads(case);
    let of_workloads = workloads.iter().map(|(_, it)| {
        it.metadata
            .id()
            .sibling(kind::SERVICE_ACCOUNT, it.pod_spec().account())
    });
    // The controller manager makes its own accounts again, and every namespace's default one.
    let controllers = case
        .profile
        .controllers
        .iter()
        .filter(|controller| controller.host != "kube-controller-manager");
    let mut accounts: BTreeSet<ObjectId> = of_workloads
        .chain(controllers.filter_map(|it| it.account.clone()))
        .collect();
    let named = case
        .profile
        .namespaces
        .keys()
        .map(|name| ObjectId::cluster(kind::NAMESPACE, name));
    let mut namespaces: BTreeSet<ObjectId> = named
        .chain(accounts.iter().filter_map(ObjectId::namespace_id))
        .collect();
    accounts.retain(|id| id.name != "default" && case.object(id).present().is_some_and(is_exposed));
    namespaces.retain(|id| {
        !IMMORTAL_NAMESPACES.contains(&id.name.as_str())
            && case.object(id).present().is_some_and(is_exposed)
    });

    let first = namespaces.first().or(accounts.first())?;
    let groups = [("namespace", &namespaces), ("ServiceAccount", &accounts)]
        .into_iter()
        .filter(|(_, ids)| !ids.is_empty());
    let counts = words::some_of(
        groups
            .clone()
            .map(|(noun, ids)| words::count(ids.len(), &format!("system {noun}"))),
    );
    let lists = groups.map(|(noun, ids)| {
        format!(
            "Unprotected {noun}s: {}.",
            words::some_of(ids.iter().map(ObjectId::path))
        )
    });
    let protect =
        Remedy::reversible("Protect the system namespaces and ServiceAccounts from deletion");
    let is_one = namespaces.len() + accounts.len() == 1;
    let verb = if is_one { "is" } else { "are" };
    let summary = format!(
        "{counts} {verb} not protected from deletion. That is optional: `unwedge protect --system` does it."
    );
    let finding = SYSTEM.remark(first.clone(), "unprotected", summary);
    Some(
        finding
            .observed_all(lists)
            .remedy(protect.repair(Repair::ProtectSystem)),
    )
}

fn of_volumes(case: &Case) -> Option<Finding> {
    let mut volumes = case.all::<Pv>(kind::PV).seen;
    volumes.retain(|volume| {
        volume.status.phase == VolumePhase::Bound && volume.spec.reclaim_policy.destroys_data()
    });
    let first = volumes.first()?;
    let summary = format!(
        "The data of {} is destroyed if the PVC or its namespace is deleted.",
        words::count(volumes.len(), "bound PV")
    );
    let pairs = volumes.iter().filter_map(|volume| {
        Some(format!(
            "{} on PV {}",
            volume.claim()?.path(),
            storage::sized(volume)
        ))
    });
    let columns = "-o=custom-columns=NAME:.metadata.name,POLICY:.spec.persistentVolumeReclaimPolicy,CLAIM:.spec.claimRef.name";
    let finding = VOLUMES.remark(first.metadata.id(), "deleted with its PVC", summary);
    let list = Remedy::look(
        "List the PVs, then run `unwedge protect pvc/NAME` for each PVC that matters",
        kubectl(&["get", "pv", columns]),
    );
    Some(
        finding
            .observed(format!("PVCs: {}.", words::some_of(pairs)))
            .remedy(list),
    )
}

fn of_machine(case: &Case) -> Option<Finding> {
    let mut machines = [kind::OPENSHIFT_MACHINE, kind::CAPI_MACHINE]
        .into_iter()
        .flat_map(|kind| case.all::<Object>(kind).seen);
    machines.find_map(|object| {
        let Object::Machine(machine) = object else {
            return None;
        };
        let pod = is_exposed(object)
            .then(|| machine::self_hosted::controller_pod_on(case, object, machine))??;
        Some(hosting(machine, &pod))
    })
}

fn hosting(machine: &Machine, pod: &ObjectId) -> Finding {
    let id = machine.metadata.id();

    let summary = format!(
        "{id} runs the machine controller. Deleting this Machine evicts the controller, which then needs another node."
    );
    let evidence = format!("{pod} runs on the node of {id}.");
    let protect = Remedy::reversible("Protect this Machine from deletion")
        .repair(Repair::Protect(id.clone()));
    MACHINE
        .remark(id, "hosts its controller", summary)
        .observed(evidence)
        .remedy(protect)
        .remedy(Remedy::look(
            "See where the controller runs",
            kubectl_on("get", pod, &["-o=wide"]),
        ))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const PROTECTED: &str = "metadata: {labels: {unwedge/protected: 'true'}}";
    const SYSTEM_OBJECTS: [&str; 4] = [
        "Namespace/kube-flannel",
        "Namespace/kube-node-lease",
        "ServiceAccount/kube-system/coredns",
        "ServiceAccount/kube-flannel/flannel",
    ];

    fn notes(cluster: &Fixture) -> Vec<String> {
        let report = cluster.check();
        report.assert_gist("ready");
        report
            .findings
            .iter()
            .map(|judged| judged.id.to_string())
            .collect()
    }

    pub fn system_fixtures() -> [Report; 2] {
        let protected = SYSTEM_OBJECTS
            .iter()
            .fold(Fixture::healthy(), |all, id| all.set(id, PROTECTED));
        [Fixture::healthy().check(), protected.check()]
    }

    pub fn volumes_fixtures() -> [Report; 2] {
        ["Delete", "Retain"].map(|policy| bound_claim(policy).check())
    }

    pub fn machine_fixtures() -> [Report; 2] {
        let hosting = machine().set(MACHINE, "status: {nodeRef: {name: node-b}}");
        [hosting.check(), machine().check()]
    }

    #[test]
    fn each_exposure_is_one_note_until_it_is_closed() {
        assert!(
            notes(&bound_claim("Delete"))
                .contains(&"volumes-deleted-with-claim:PersistentVolume/disk".into())
        );
        assert_eq!(
            notes(&bound_claim("Retain")),
            ["system-unprotected:Namespace/kube-flannel"]
        );
        let hosting = machine().set(MACHINE, "status: {nodeRef: {name: node-b}}");
        assert!(notes(&hosting).contains(&format!("machine-controller-exposed:{MACHINE}")));
        assert_eq!(notes(&machine()).len(), 1);

        let exposed = [&[MACHINE][..], &SYSTEM_OBJECTS].concat();
        assert_eq!(
            exposed
                .iter()
                .fold(hosting, |cluster, id| cluster.set(id, PROTECTED))
                .examine(super::survey),
            []
        );
    }
}
