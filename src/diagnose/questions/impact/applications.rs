//! What stays, but stops working or can no longer be deleted, once something that it relies on has gone.

use std::collections::{BTreeMap, BTreeSet};

use super::AffectedObject;
use crate::diagnose::consequences::Removals;
use crate::diagnose::facts::finalizers::FinalizerController;
use crate::diagnose::facts::{contents, dependents, eviction, finalizers, pods, rbac, storage};
use crate::diagnose::knowledge::Case;
use crate::model::objects::{ClaimPhase, PolicyRule, Pv, Pvc, Workload};
use crate::model::{Identity, Kind, Object, ObjectId, Text, kind};

/// The sidecars without which a CSI driver's volumes cannot be used, each with what stops.
const SIDECARS: [(&str, &str); 3] = [
    ("node-driver-registrar", "mounted"),
    ("csi-attacher", "attached or detached"),
    ("csi-provisioner", "deleted"),
];

pub fn of(case: &Case, removals: &Removals) -> Vec<AffectedObject> {
    let mut effects = Vec::new();
    for object in removals.all.iter().map(|removal| removal.object) {
        match object {
            Object::Node(_) => effects.extend(on_node(case, &object.id())),
            Object::Workload(workload) if pods::workload_of(case, &workload.metadata).is_none() => {
                effects.extend(finalized_by(case, workload));
            }
            _ if removals.has_namespace_of(object) => {}
            _ => effects.extend(users_of(case, removals, object)),
        }
    }
    effects.extend(of_drivers(case, removals));
    // A pod with no controller is listed although it goes: that it does not come back is the point.
    let mut met = BTreeSet::new();
    effects.retain(|it| {
        (it.object.kind == kind::POD || !removals.has(&it.object)) && met.insert(it.object.clone())
    });
    effects
}

fn users_of(case: &Case, removals: &Removals, object: &Object) -> Vec<AffectedObject> {
    let id = object.id();
    let reason = match (id.kind, id.name.as_str()) {
        // The controller manager makes these again at once.
        (kind::CONFIG_MAP, "kube-root-ca.crt") | (kind::SERVICE_ACCOUNT, "default") => {
            return Vec::new();
        }
        (kind::SERVICE_ACCOUNT, _) => {
            format!("The pods run as {id}, so their tokens stop working and no new pod can start.")
        }
        (
            kind::SECRET
            | kind::CONFIG_MAP
            | kind::PVC
            | kind::PRIORITY_CLASS
            | kind::RUNTIME_CLASS,
            _,
        ) => {
            format!(
                "No new pod can start without {id}, and running pods may not survive a restart."
            )
        }
        (kind::STORAGE_CLASS, _) => format!("Cannot be provisioned without {id}."),
        (kind::ROLE | kind::CLUSTER_ROLE, _) => format!("Grants no permissions without {id}."),
        _ => return Vec::new(),
    };
    let is_affected = |user: &ObjectId| match user.kind {
        _ if removals.has(user) => false,
        kind::PVC => case
            .get::<Pvc>(user)
            .present()
            .is_some_and(|it| it.status.phase == ClaimPhase::Pending),
        kind::CLUSTER_ROLE_BINDING => id.kind == kind::CLUSTER_ROLE,
        _ => true,
    };
    let users = dependents::of(case, &id)
        .into_iter()
        .filter(is_affected)
        .map(|user| AffectedObject::new(user, &*reason));
    let pulling = pods::workloads_in(case, &id.namespace)
        .seen
        .into_iter()
        .filter(|workload| {
            id.kind == kind::SECRET
                && workload
                    .pod_spec()
                    .image_pull_secrets
                    .iter()
                    .any(|it| it.name == id.name)
        });
    users
        .chain(
            pulling.map(|it| {
                AffectedObject::new(it.metadata.id(), format!("Uses {id} to pull images."))
            }),
        )
        .collect()
}

fn on_node(case: &Case, node: &ObjectId) -> Vec<AffectedObject> {
    let pods = eviction::pods_on(case, &node.name).seen.into_iter();
    let bare = pods
        .filter(|pod| pod.is_active() && !pod.is_mirror() && pod.metadata.controller().is_none());
    let bare = bare.map(|pod| {
        AffectedObject::new(
            pod.metadata.id(),
            format!("Not managed by a controller, so not re-created after {node} is deleted."),
        )
    });
    let local = storage::pinned_to(case, &node.name).into_iter().map(|volume| {
        let of_claim = volume.claim().map(|claim| format!(" of PVC {}", claim.path())).unwrap_or_default();
        AffectedObject::new(
            volume.metadata.id(),
            format!("The data{of_claim} is on the disks of {node}, where no pod can reach it any more."),
        )
    });
    bare.chain(local).collect()
}

/// The objects that carry a finalizer which only this workload clears.
fn finalized_by(case: &Case, workload: &Workload) -> Vec<AffectedObject> {
    let id = workload.metadata.id();
    let identity =
        Identity::account(&id.sibling(kind::SERVICE_ACCOUNT, workload.pod_spec().account()));
    let roles = case.optionally(|| rbac::roles_of(case, &identity, "")).seen;
    let edits = |rule: &&PolicyRule| rule.verbs.covers("update") || rule.verbs.covers("patch");
    let rules: Vec<&PolicyRule> = roles
        .iter()
        .flat_map(|role| &role.rules)
        .filter(edits)
        .collect();
    let may_edit = |kind: &Kind| {
        let names = |plural: &Text| {
            rules
                .iter()
                .any(|it| it.api_groups.covers(kind.group) && it.resources.covers(plural))
        };
        case.resource(*kind)
            .is_some_and(|resource| names(&resource.plural))
    };
    let objects = contents::kinds(case)
        .into_iter()
        .filter(may_edit)
        .flat_map(|kind| case.all::<Object>(kind).seen);
    let mut is_its_own = BTreeMap::new();
    let held = |object: &Object| {
        let meta = object.meta();
        let name = meta.finalizers.iter().find(|name| {
            let look = || matches!(finalizers::controller_of(case, object, name), FinalizerController::Workload { id: found, .. } if found == id);
            *is_its_own.entry((meta.kind, (*name).clone(), meta.namespace.clone())).or_insert_with(|| case.optionally(look))
        })?;
        Some(AffectedObject::new(
            meta.id(),
            format!("Only {id} removes finalizer {name}, so a later deletion would never finish."),
        ))
    };
    objects.filter_map(held).collect()
}

/// The claims and volumes of each CSI driver that loses a part.
fn of_drivers(case: &Case, removals: &Removals) -> Vec<AffectedObject> {
    let is_part = |object: &Object| match object {
        Object::Workload(workload) => workload.pod_spec().containers.iter().any(|container| {
            SIDECARS
                .iter()
                .any(|(sidecar, _)| container.name == *sidecar || container.image.contains(sidecar))
        }),
        _ => object.meta().kind == kind::CSI_DRIVER,
    };
    if !removals.all.iter().any(|removal| is_part(removal.object)) {
        return Vec::new();
    }
    let trouble = |driver: &Text| {
        let lost = SIDECARS.iter().find_map(|(sidecar, what)| {
            let workloads = finalizers::driver_workloads(case, sidecar, driver);
            let first = workloads
                .first()
                .filter(|_| workloads.iter().all(|id| removals.has(id)))?;
            Some(format!(
                "The PV cannot be {what} without {first}, which is part of the driver {driver}."
            ))
        });
        let registration = ObjectId::cluster(kind::CSI_DRIVER, driver);
        lost.or_else(|| {
            removals
                .has(&registration)
                .then(|| format!("Without {registration}, the PV may no longer attach or mount."))
        })
    };
    let mut by_driver = BTreeMap::new();
    let effect = |volume: &Pv| {
        let driver = &volume.spec.csi.as_ref()?.driver;
        let reason = by_driver
            .entry(driver.clone())
            .or_insert_with(|| trouble(driver))
            .clone()?;
        Some(AffectedObject::new(
            volume.claim().unwrap_or_else(|| volume.metadata.id()),
            reason,
        ))
    };
    case.all::<Pv>(kind::PV)
        .seen
        .into_iter()
        .filter_map(effect)
        .collect()
}
