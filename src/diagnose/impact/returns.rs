//! What would come back by itself.

use super::{
    Effect, How,
    closure::{Closure, Doomed},
};
use crate::{
    diagnose::{
        Case,
        facts::{
            gitops,
            owners::{self, Owner},
        },
    },
    model::{Object, ObjectId, kind},
};

pub fn of(case: &Case, closure: &Closure) -> Vec<Effect> {
    let mut reasons: Vec<Option<String>> = Vec::new();
    for doomed in &closure.all {
        let owner =
            doomed.routes.iter().find(|route| route.how == How::Owner).and_then(|route| route.after.first());
        let with_owner = owner.filter(|place| {
            reasons.get(**place).is_some_and(Option::is_some) && doomed.object.meta().controller().is_some()
        });
        let reason = match with_owner {
            _ if closure.has_namespace_of(doomed.object.meta()) || is_done(doomed.object) => None,
            Some(owner) => Some(format!("Its like comes back with {}.", closure.all[*owner].object.id())),
            None => by_itself(case, closure, doomed),
        };
        reasons.push(reason);
    }
    let effect = |(doomed, reason): (&Doomed, Option<String>)| {
        let empty = if matches!(doomed.object, Object::Claim(_) | Object::Namespace(_)) {
            " It comes back empty."
        } else {
            ""
        };
        Some(Effect::new(doomed.object.id(), reason? + empty))
    };
    closure.all.iter().zip(reasons).filter_map(effect).collect()
}

fn is_done(object: &Object) -> bool {
    matches!(object, Object::Pod(pod) if pod.is_finished())
}

fn by_itself(case: &Case, closure: &Closure, doomed: &Doomed) -> Option<String> {
    let (object, meta) = (doomed.object, doomed.object.meta());
    let with_node = |name| closure.has(&ObjectId::cluster(kind::NODE, name));
    let maker = match (object, meta.kind, meta.name.as_str()) {
        (Object::Pod(pod), ..)
            if with_node(&pod.spec.node_name) && !crate::diagnose::facts::eviction::is_drained(pod) =>
        {
            return None;
        }
        (Object::Pod(pod), ..) if pod.is_mirror() => {
            "The kubelet shows it again, and the static pod never stops"
        }
        (Object::Node(_), ..) if doomed.routes[0].how == How::Target => {
            "If the machine still runs, it registers again when its kubelet restarts"
        }
        (_, kind::NAMESPACE, "kube-node-lease") => "The API server makes it again",
        (_, kind::SERVICE_ACCOUNT, "default") | (_, kind::CONFIG_MAP, "kube-root-ca.crt") => {
            "The controller manager makes it again"
        }
        (_, kind::SERVICE_ACCOUNT, _)
            if case
                .profile
                .controller_using(&meta.id())
                .is_some_and(|it| it.host == "kube-controller-manager") =>
        {
            "The controller manager makes it again when it next needs a token"
        }
        _ if meta.labels.is("kubernetes.io/bootstrapping", "rbac-defaults") => {
            "The API server makes it again, but only when it next starts"
        }
        _ => {
            return by_controller(case, closure, object)
                .or_else(|| Some(format!("{} makes it again at its next sync.", gitops::manager(meta)?)));
        }
    };
    Some(format!("{maker}."))
}

fn by_controller(case: &Case, closure: &Closure, object: &Object) -> Option<String> {
    let Owner::Present(owner) =
        case.optionally(|| Some(owners::resolve(case, object.meta(), object.meta().controller()?)))?
    else {
        return None;
    };
    let id = owner.id();
    if closure.has(&id) || owner.meta().is_terminating() {
        return None;
    }
    match object {
        // An old revision, and a run that has had its time, are not made again.
        Object::Workload(workload) if workload.desired() == 0 => None,
        _ if id.kind.is_workload() || id.kind.name.ends_with("MachineSet") => {
            Some(format!("{id} replaces it."))
        }
        _ => Some(format!("{id} controls it, and probably makes it again.")),
    }
}
