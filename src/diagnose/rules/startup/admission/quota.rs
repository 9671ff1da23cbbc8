//! A quota that has no room for a pod, or a priority class that needs a quota and has none.

use super::denial::between;
use crate::diagnose::facts::quantity;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl};
use crate::model::objects::{Container, Other, PodSpec, Quota, Workload};
use crate::model::{ObjectId, Requirement, Text, kind};

pub const RULE: Rule = Rule {
    id: "quota",
    description: "A ResourceQuota has no room for the pod, requires requests that the pod does not set, or has no \
        usage calculated yet. Also finds a critical PriorityClass that needs a ResourceQuota in a namespace that has \
        none, and a LimitRange that the pod violates.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

fn quotas<'a>(case: &Case<'a>, workload: &Workload) -> Vec<&'a Quota> {
    let mut quotas = case.optionally(|| {
        case.all_in::<Quota>(kind::QUOTA, &workload.metadata.namespace)
            .seen
    });
    quotas.retain(|quota| is_in_scope(quota, workload.pod_spec()));
    quotas
}

pub fn applies(case: &Case, workload: &Workload) -> bool {
    !quotas(case, workload).is_empty()
}

/// Only the priority class scope is evaluated. A quota with any other is left to the dry run.
fn is_in_scope(quota: &Quota, spec: &PodSpec) -> bool {
    quota.spec.scopes.is_empty()
        && quota
            .spec
            .scope_selector
            .match_expressions
            .iter()
            .all(|scope| {
                let requirement = scope.operator.map(|operator| Requirement {
                    key: Text::default(),
                    operator,
                    values: scope.values.clone(),
                });
                scope.scope_name == "PriorityClass"
                    && requirement
                        .is_some_and(|wanted| wanted.accepts(spec.priority_class_name.non_empty()))
            })
}

/// What one more pod adds to a resource that a quota counts.
fn demand(spec: &PodSpec, resource: &str) -> f64 {
    let amount = |container: &Container| {
        let resources = &container.resources;
        let found = match resource.strip_prefix("limits.") {
            Some(name) => resources.limits.get(name),
            None => {
                let name = resource.strip_prefix("requests.").unwrap_or(resource);
                resources.requests.get(name).or(resources.limits.get(name))
            }
        };
        found
            .and_then(|amount| quantity::parse(amount))
            .unwrap_or_default()
    };
    match resource {
        "pods" | "count/pods" => 1.0,
        _ => spec
            .init_containers
            .iter()
            .map(amount)
            .fold(spec.containers.iter().map(amount).sum(), f64::max),
    }
}

pub fn exceeded(case: &Case, workload: &Workload) -> Vec<Finding> {
    let full = |quota: &Quota| {
        quota.status.hard.iter().find_map(|(resource, hard)| {
            let used = quota.status.used.get(resource)?;
            let more = demand(workload.pod_spec(), resource);
            // Sums of thousandths are not exact in binary.
            let is_over =
                more > 0.0 && quantity::parse(used)? + more > quantity::parse(hard)? * (1.0 + 1e-9);
            is_over.then(|| {
                without_room(quota.metadata.id(), &workload.metadata.id())
                    .observed(format!("{resource}: {used} used of {hard}."))
            })
        })
    };
    quotas(case, workload)
        .into_iter()
        .filter_map(full)
        .collect()
}

fn without_room(quota: ObjectId, workload: &ObjectId) -> Finding {
    let summary = format!("{quota} has no room for another pod of {workload}.");
    refusing(quota, "exceeded", summary)
}

fn refusing(id: ObjectId, state: &str, summary: String) -> Finding {
    let advice = format!("Change the {}, or the pod's requests and limits", id.kind);
    RULE.fault(id.clone(), state, summary)
        .remedy(Remedy::edit(advice, &id))
}

pub fn named_in(case: &Case, workload: &Workload, message: &Text) -> Option<Finding> {
    let id = workload.metadata.id();
    let named =
        |opening, end| between(message, opening, end).map(|name| id.sibling(kind::QUOTA, name));
    let finding = if let Some(quota) = named("exceeded quota: ", ',') {
        without_room(quota, &id)
    } else if let Some(quota) = named("failed quota: ", ':') {
        let summary =
            format!("{quota} requires requests or limits that the pods of {id} do not set.");
        refusing(quota, "not met", summary)
    } else if let Some(quota) = named("status unknown for quota: ", ',') {
        let made = case
            .object(&quota)
            .present()
            .and_then(|quota| quota.meta().creation_timestamp);
        let summary = format!("{quota} denies every pod until its usage has been calculated.");
        RULE.waiting(quota, "not counted", summary)
            .since(made)
            .suspects([Lead::Controller("resourcequota-controller".into())])
    } else if message.contains("insufficient quota to match these scopes") {
        return Some(lacking(workload).observed(message));
    } else if message.contains(" usage per ") || message.contains("limit to request ratio") {
        let range = case
            .all_in::<Other>(kind::LIMIT_RANGE, &id.namespace)
            .seen
            .first()?
            .metadata
            .id();
        refusing(
            range,
            "not met",
            format!("The pods of {id} violate a LimitRange of their namespace."),
        )
    } else {
        return None;
    };
    (!case.optionally(|| case.object(finding.object()).is_absent()))
        .then(|| finding.observed(message))
}

fn lacking(workload: &Workload) -> Finding {
    let class = &workload.pod_spec().priority_class_name;
    let id = workload.metadata.id().sibling(kind::QUOTA, "critical-pods");
    let create = kubectl(&[
        "create",
        "quota",
        &id.name,
        "-n",
        &id.namespace,
        "--hard=pods=1000",
        "--scopes=PriorityClass",
    ]);
    let summary = format!(
        "PriorityClass {class} needs a ResourceQuota scoped to it in this cluster, and the namespace has none."
    );
    RULE.fault(id, "missing", summary).remedy(
        Remedy::reversible("Create a ResourceQuota for the PriorityClass, with any name")
            .command(create),
    )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::admission::tests::{dns_without_pods, refused};
    use crate::diagnose::vocabulary::Report;

    fn full_for(class: &str) -> Report {
        let yaml = format!("
                id: ResourceQuota/kube-system/tight
                spec: {{scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, operator: In, values: [{class}]}}]}}}}
                status: {{hard: {{pods: '3'}}, used: {{pods: '3'}}}}");
        dns_without_pods().with(&yaml).check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["system-cluster-critical", "batch"].map(full_for)
    }

    #[test]
    fn a_full_quota_is_the_root_unless_it_is_for_another_class() {
        let [own_class, other_class] = fixtures();
        own_class.assert_gist("blocked quota:ResourceQuota/kube-system/tight");
        other_class.assert_gist("starting");
    }

    #[test]
    fn a_critical_class_without_its_quota_is_named() {
        refused(
            dns_without_pods(),
            "insufficient quota to match these scopes: [{PriorityClass In [x]}]",
        )
        .assert_check("blocked quota:ResourceQuota/kube-system/critical-pods");
    }
}
