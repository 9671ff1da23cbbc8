//! What would come back by itself.

use std::collections::BTreeSet;

use super::AffectedObject;
use crate::diagnose::consequences::{How, Removal, Removals};
use crate::diagnose::facts::owners::Owner;
use crate::diagnose::facts::{gitops, owners};
use crate::diagnose::knowledge::Case;
use crate::model::{Object, ObjectId, kind};

pub fn of(case: &Case, removals: &Removals) -> Vec<AffectedObject> {
    let (mut effects, mut returning) = (Vec::new(), BTreeSet::new());
    for removal in &removals.all {
        let object = removal.object;
        let owner = removal
            .through
            .as_ref()
            .filter(|_| removal.how == How::Owner && object.meta().controller().is_some());
        let reason = match owner.filter(|owner| returning.contains(*owner)) {
            _ if removals.has_namespace_of(object) || is_done(object) => None,
            Some(owner) => Some(format!("Replaced when {owner} is re-created.")),
            None => by_itself(case, removals, removal),
        };
        let Some(reason) = reason else { continue };
        let empty = if matches!(object, Object::Pvc(_) | Object::Namespace(_)) {
            " The new one is empty."
        } else {
            ""
        };
        returning.insert(object.id());
        effects.push(AffectedObject::new(object.id(), reason + empty));
    }
    effects
}

fn is_done(object: &Object) -> bool {
    matches!(object, Object::Pod(pod) if pod.is_finished())
}

fn by_itself(case: &Case, removals: &Removals, removal: &Removal) -> Option<String> {
    let (object, meta) = (removal.object, removal.object.meta());
    let with_node = |name| removals.has(&ObjectId::cluster(kind::NODE, name));
    let maker = match (object, meta.kind, meta.name.as_str()) {
        (Object::Pod(pod), ..)
            if with_node(&pod.spec.node_name)
                && !crate::diagnose::facts::eviction::is_drained(pod) =>
        {
            return None;
        }
        (Object::Pod(pod), ..) if pod.is_mirror() => {
            "Mirror pod re-created by the kubelet. The static pod never stops"
        }
        (Object::Node(_), ..) if removal.how == How::Target => {
            "Registered again when the kubelet restarts, if the machine is still running"
        }
        (_, kind::NAMESPACE, "kube-node-lease") => "Re-created by the API server",
        (_, kind::SERVICE_ACCOUNT, "default") | (_, kind::CONFIG_MAP, "kube-root-ca.crt") => {
            "Re-created by the controller manager"
        }
        (_, kind::SERVICE_ACCOUNT, _)
            if case
                .profile
                .controller_using(&meta.id())
                .is_some_and(|it| it.host == "kube-controller-manager") =>
        {
            "Re-created by the controller manager when it next needs a token"
        }
        _ if meta
            .labels
            .is("kubernetes.io/bootstrapping", "rbac-defaults") =>
        {
            "Re-created by the API server, but only when it next starts"
        }
        _ => {
            return by_controller(case, removals, object).or_else(|| {
                Some(format!(
                    "Re-created by {} at its next sync.",
                    gitops::manager(meta)?
                ))
            });
        }
    };
    Some(format!("{maker}."))
}

fn by_controller(case: &Case, removals: &Removals, object: &Object) -> Option<String> {
    let Owner::Present(owner) = case.optionally(|| {
        Some(owners::resolve(
            case,
            object.meta(),
            object.meta().controller()?,
        ))
    })?
    else {
        return None;
    };
    let id = owner.id();
    if removals.has(&id) || owner.meta().is_terminating() {
        return None;
    }
    match object {
        // An old revision, and a run that has had its time, are not made again.
        Object::Workload(workload) if workload.desired() == 0 => None,
        _ if matches!(owner, Object::Workload(job) if job.fails_after(1)) => None,
        _ if id.kind.is_workload() || id.kind.name.ends_with("MachineSet") => {
            Some(format!("Replaced by {id}."))
        }
        _ => Some(format!("Probably re-created by the owner, {id}.")),
    }
}
