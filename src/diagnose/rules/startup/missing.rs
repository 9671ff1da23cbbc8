//! An object that something needs does not exist. It is named as itself.

use crate::diagnose::facts::system;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Repair, Rule, kubectl};
use crate::model::objects::Service;
use crate::model::{Known, ObjectId, kind};

pub const ACCOUNT: Rule = Rule {
    id: "account-missing",
    description: "A ServiceAccount that pods or a controller need is missing. A controller creates its own \
        ServiceAccount at its next API call, so that one is a fault only while its namespace is terminating or \
        missing.",
    #[cfg(test)]
    fixtures: tests::account_fixtures,
};

pub const OBJECT: Rule = Rule {
    id: "object-missing",
    description: "Any other object that something needs is missing: a Namespace, ConfigMap, Secret, PVC, \
        StorageClass, PriorityClass, RuntimeClass, Service or Node. An object that a controller is about to create \
        counts as still starting.",
    #[cfg(test)]
    fixtures: tests::object_fixtures,
};

pub fn if_absent(case: &Case, id: &ObjectId) -> Option<Finding> {
    case.object(id).is_absent().then(|| finding(case, id))
}

/// For an object that has been seen to be absent.
pub fn examine(case: &Case, id: &ObjectId) -> Vec<Finding> {
    vec![finding(case, id)]
}

pub fn takes_no_objects(case: &Case, namespace: &ObjectId) -> bool {
    match case.object(namespace) {
        Known::Present(namespace) => namespace.meta().is_terminating(),
        Known::Absent => true,
        Known::Unseen(_) => false,
    }
}

fn finding(case: &Case, id: &ObjectId) -> Finding {
    let rule = if id.kind == kind::SERVICE_ACCOUNT {
        &ACCOUNT
    } else {
        &OBJECT
    };
    let place = id
        .namespace
        .non_empty()
        .map(|namespace| format!(" in {namespace}"))
        .unwrap_or_default();
    let looked = format!(
        "The API server has no {} named {}{place}.",
        id.kind, id.name
    );
    let found = |summary: String| {
        rule.fault(id.clone(), "missing", summary)
            .observed(looked.as_str())
    };
    let consequence = consequence(case, id);
    match (id.namespace_id(), maker(case, id)) {
        (Some(namespace), _) if case.optionally(|| takes_no_objects(case, &namespace)) => {
            let obstacle = if case.object(&namespace).is_absent() {
                "is missing too"
            } else {
                "is terminating"
            };
            let summary = format!(
                "{id} is missing{consequence}. Re-creating it is not possible while its namespace {obstacle}."
            );
            found(summary).remedy(remedy(id)).needs(namespace)
        }
        _ if id.kind == kind::SERVICE_ACCOUNT && case.profile.controller_using(id).is_some() => {
            found(format!(
                "{id} does not exist, which is normal: \
                 its controller creates it at its next API call."
            ))
            .of_nature(Nature::Remark)
        }
        (namespace, Some(makers)) => found(format!("{id} has not been created yet{consequence}."))
            .of_nature(Nature::Waiting)
            .since(namespace.and_then(|namespace| case.peek(&namespace)?.meta().creation_timestamp))
            .suspects(makers),
        _ => found(format!("{id} is missing{consequence}.")).remedy(remedy(id)),
    }
}

fn consequence(case: &Case, id: &ObjectId) -> &'static str {
    match id.kind {
        kind::SERVICE_ACCOUNT if case.profile.controller_using(id).is_some() => {
            ", so its controller has no credentials"
        }
        kind::SERVICE_ACCOUNT | kind::PRIORITY_CLASS | kind::RUNTIME_CLASS => {
            ", so no pod that uses it can be created"
        }
        kind::CONFIG_MAP | kind::SECRET => ", so no pod that needs it can start",
        kind::PVC => ", so no pod that mounts it can be scheduled",
        kind::STORAGE_CLASS => ", so no PV is provisioned for PVCs that use it",
        kind::SERVICE => ", so calls to it fail",
        kind::NAMESPACE => ", so nothing can be created in it",
        _ => "",
    }
}

/// Who makes this object without being asked, if anyone does.
fn maker(case: &Case, id: &ObjectId) -> Option<Vec<Lead>> {
    let service_ca = || {
        let issuers = system::workloads(case)
            .into_iter()
            .filter(|(_, workload)| workload.metadata.name == "service-ca");
        issuers
            .map(|(_, workload)| Lead::Working(workload.metadata.id()))
            .collect()
    };
    let is_serving_certificate = || {
        let services =
            case.optionally(|| case.all_in::<Service>(kind::SERVICE, &id.namespace).seen);
        let mut annotations = services
            .iter()
            .flat_map(|service| service.metadata.annotations.iter());
        annotations
            .any(|(key, value)| key.ends_with("/serving-cert-secret-name") && *value == id.name)
    };
    match (id.kind, id.name.as_str()) {
        (kind::SERVICE_ACCOUNT, "default") => {
            Some(vec![Lead::Controller("service-account-controller".into())])
        }
        (kind::CONFIG_MAP, "kube-root-ca.crt") => {
            Some(vec![Lead::Controller("root-ca-cert-publisher".into())])
        }
        (kind::CONFIG_MAP, "openshift-service-ca.crt") => Some(vec![Lead::Working(
            ObjectId::component(system::CONTROLLER_MANAGER),
        )]),
        (kind::SECRET, _) if is_serving_certificate() => Some(service_ca()),
        _ => None,
    }
}

fn remedy(id: &ObjectId) -> Remedy {
    let restore = |summary: &str, line| {
        Remedy::reversible(summary)
            .command(line)
            .repair(Repair::Restore(id.clone()))
    };
    match id.kind {
        kind::SERVICE_ACCOUNT => restore(
            "Re-create the ServiceAccount",
            kubectl(&["create", "serviceaccount", &id.name, "-n", &id.namespace]),
        ),
        kind::NAMESPACE => restore(
            "Re-create the namespace",
            kubectl(&["create", "namespace", &id.name]),
        ),
        kind::NODE => Remedy::look(
            "Start the node's kubelet, which registers the node again",
            kubectl(&["get", "nodes"]),
        ),
        _ => Remedy::reversible(
            "Apply the object again from its source: a chart, a Git repository or a backup",
        )
        .command(kubectl(&["apply", "-f", &format!("./{}.yaml", id.name)])),
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::diagnose::rules::startup::admission::tests::dns_without_pods;

    pub fn account_fixtures() -> [Report; 2] {
        let lost = Fixture::healthy().without("ServiceAccount/kube-system/coredns");
        let unseen = Fixture::healthy().forbidding(crate::model::kind::SERVICE_ACCOUNT);
        [lost.check(), unseen.check()]
    }

    pub fn object_fixtures() -> [Report; 2] {
        ["Namespace/kube-public", "Namespace/shop"].map(|id| Fixture::healthy().without(id).check())
    }

    #[test]
    fn a_missing_account_is_the_root_of_a_workload_without_pods() {
        let report = dns_without_pods()
            .without("ServiceAccount/kube-system/coredns")
            .check();
        report.assert_outline(
            "
            blocked
            workload-short:Deployment/kube-system/coredns
              account-missing:ServiceAccount/kube-system/coredns",
        );
        assert!(report.says("status shows 2/2"));
    }

    #[test]
    fn an_idle_controllers_absent_account_is_no_fault() {
        let report = Fixture::healthy().why("sa/kube-system/job-controller");
        report.assert_gist("ready");
        assert!(report.says("which is normal"));
    }

    #[test]
    fn a_forbidden_account_is_not_a_missing_one() {
        let cluster = dns_without_pods().forbidding(crate::model::kind::SERVICE_ACCOUNT);
        cluster.assert_check("starting");
    }
}
