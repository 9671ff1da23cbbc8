//! An aggregated API that is unavailable.

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Repair, Rule, kubectl_on};
use crate::model::ObjectId;
use crate::model::objects::ApiService;
use crate::model::{Condition, Known};
use crate::model::{Truth, kind};

pub const RULE: Rule = Rule {
    id: "api-unavailable",
    description: "An aggregated API is unavailable. That breaks discovery and blocks every namespace deletion. Its \
        Service is checked next.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn phase(case: &Case) -> Examined {
    let apis = case.all::<ApiService>(kind::API_SERVICE);
    Examined {
        is_present: apis.gap.is_none(),
        gap: apis.gap,
        ..Examined::stopped(apis.seen.into_iter().filter_map(examine))
    }
}

pub fn examine(api: &ApiService) -> Option<Finding> {
    let (id, service) = (api.metadata.id(), api.spec.service.as_ref()?.id());
    let condition = api.status.conditions.when("Available", Truth::False)?;
    let summary = format!(
        "APIService {} is unavailable. Until it is back, no namespace can finish deleting.",
        id.name
    );
    let mut finding = RULE
        .waiting(id.clone(), "unavailable", summary)
        .since(condition.last_transition_time)
        .quoting(condition);
    if condition.reason == "ServiceNotFound" {
        let delete = Remedy::irreversible(
            "If the add-on was uninstalled permanently, delete its leftover APIService",
        );
        finding = finding.remedy(
            delete
                .command(kubectl_on("delete", &id, &[]))
                .repair(Repair::DeleteApiService(id)),
        );
    }
    Some(finding.needs(service))
}

/// The APIs that a namespace's report of failed discovery names, where their APIServices are unseen.
pub fn named_in(case: &Case, failure: &Condition) -> Vec<Finding> {
    let listed = failure
        .message
        .split_once("server APIs: ")
        .map_or("", |(_, listed)| listed);
    let apis = listed
        .split(", ")
        .filter_map(|entry| entry.split_once(": ")?.0.split_once('/'));
    let unseen = |(group, version): (&str, &str)| {
        let id = ObjectId::cluster(kind::API_SERVICE, format!("{version}.{group}"));
        let Known::Unseen(gap) = case.object(&id) else {
            return None;
        };
        let summary = format!(
            "The namespace controller reports that the API {group}/{version} does not answer."
        );
        let finding = RULE
            .fault(id.clone(), "unavailable (inferred)", summary)
            .since(failure.last_transition_time);
        Some(
            finding
                .inferred(format!("APIServices could not be read ({gap})."))
                .remedy(Remedy::describe(
                    "Find the Service behind the APIService. Fix that Service, or delete the APIService",
                    &id,
                )),
        )
    };
    apis.filter(|(group, _)| !group.contains(' '))
        .filter_map(unseen)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn metrics(available: &str) -> Fixture {
        Fixture::healthy().with(&format!(
            "
            id: APIService/v1beta1.metrics.k8s.io
            spec: {{service: {{namespace: kube-system, name: metrics}}}}
            status: {{conditions: [{{type: Available, status: '{available}'}}]}}
            ---
            id: Service/kube-system/metrics
            spec: {{selector: {{app: metrics}}}}
            ---
            id: Deployment/kube-system/metrics
            spec: {{replicas: 0, template: {{metadata: {{labels: {{app: metrics}}}}}}}}"
        ))
    }

    pub fn fixtures() -> [Report; 2] {
        ["False", "True"].map(|available| metrics(available).check())
    }

    #[test]
    fn it_is_followed_to_the_workload_behind_its_service() {
        metrics("False").check().assert_outline(
            "
            blocked
            api-unavailable:APIService/v1beta1.metrics.k8s.io
              service-no-endpoints:Service/kube-system/metrics
                scaled-to-zero:Deployment/kube-system/metrics",
        );
        metrics("True").assert_check("ready");
    }
}
