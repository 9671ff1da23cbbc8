//! OpenShift's ClusterOperators, followed through their messages and related objects.

use super::{applications, node};
use crate::diagnose::facts::pods;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Phase;
use crate::diagnose::vocabulary::{Examined, Finding, Lead, Nature, Remedy, Rule};
use crate::model::objects::{ClusterOperator, RelatedObject, Workload};
use crate::model::{Condition, Known, ObjectId, Text, Truth, kind};

pub const RULE: Rule = Rule {
    id: "operator",
    description: "A ClusterOperator is unavailable or degraded. The nodes and operators in its message, and its \
        related objects, are checked next. If such a node cannot be read, its state is inferred from the message.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn phase(case: &Case, phase: &Phase) -> Examined {
    phase.operators.iter().map(|it| named(case, it)).collect()
}

fn named(case: &Case, name: &Text) -> Examined {
    let all = case.all::<ClusterOperator>(kind::CLUSTER_OPERATOR);
    let Some(operator) = all
        .seen
        .iter()
        .find(|operator| operator.metadata.name == *name)
    else {
        return all.gap.map(Examined::unseen).unwrap_or_default();
    };
    let unavailable = operator.status.conditions.when("Available", Truth::False);
    Examined::present([]).with(unavailable.is_none(), examine(case, operator))
}

/// The cluster starts without these, so they only degrade it.
pub fn others(case: &Case) -> Examined {
    let is_named = |name: &Text| {
        case.profile
            .phases
            .iter()
            .any(|phase| phase.operators.contains(name))
    };
    let mut all = case.all::<ClusterOperator>(kind::CLUSTER_OPERATOR);
    all.seen
        .retain(|operator| !is_named(&operator.metadata.name));
    Examined {
        is_present: !all.seen.is_empty(),
        gap: all.gap,
        ..Examined::impaired(all.seen.iter().filter_map(|it| examine(case, it)))
    }
}

pub fn examine(case: &Case, operator: &ClusterOperator) -> Option<Finding> {
    let id = Some(operator.metadata.id()).filter(|id| id.kind == kind::CLUSTER_OPERATOR)?;
    let conditions = &operator.status.conditions;
    let unavailable = conditions.when("Available", Truth::False);
    let degraded = conditions.when("Degraded", Truth::True);
    // An operator turns Degraded only after a wait of its own.
    let (nature, state, condition) = match (unavailable, degraded) {
        (Some(condition), None) => (Nature::Waiting, "unavailable", condition),
        (Some(condition), Some(_)) => (Nature::Fault, "unavailable", condition),
        (None, condition) => (Nature::Overdue, "degraded", condition?),
    };
    let summary = format!("{id} reports that it is {state}.");
    let mut finding = RULE
        .fault(id.clone(), state, summary)
        .of_nature(nature)
        .since(condition.last_transition_time)
        .remedy(Remedy::describe(
            "Read the ClusterOperator's conditions and related objects",
            &id,
        ));
    for condition in unavailable.into_iter().chain(degraded) {
        finding = with_blamed(case, condition, finding.quoting(condition));
        if id.name == "machine-config" {
            finding = finding.caused_by(node::machine_config::behind(case, condition));
        }
    }
    let related = operator
        .status
        .related_objects
        .iter()
        .flat_map(|related| failing_among(case, related));
    Some(finding.suspects(case.optionally(|| related.collect::<Vec<_>>())))
}

fn with_blamed(case: &Case, condition: &Condition, mut finding: Finding) -> Finding {
    if [
        "OAuthServerRouteEndpointAccessible",
        "ReadyIngressNodes",
        "RouteHealth",
    ]
    .iter()
    .any(|part| condition.reason.contains(part))
    {
        finding = finding.needs(ObjectId::cluster(kind::CLUSTER_OPERATOR, "ingress"));
    }
    // library-go's node controller writes: node "NAME" not ready since TIME because REASON (MESSAGE)
    let mentions = condition
        .message
        .split("node \"")
        .skip(1)
        .filter_map(|rest| rest.split_once("\" not ready"));
    for (name, rest) in mentions {
        let id = ObjectId::cluster(kind::NODE, name);
        finding = match case.object(&id) {
            Known::Unseen(gap) => {
                let state = if rest.contains("NetworkReady=false") {
                    "no network"
                } else {
                    "not ready"
                };
                let reason = rest.split_inclusive(')').next().unwrap_or(rest);
                let node = node::NOT_READY
                    .fault(
                        id.clone(),
                        format!("{state} (inferred)"),
                        format!(
                            "A ClusterOperator reports that {id} is not ready. Nodes could not be read ({gap})."
                        ),
                    )
                    .inferred(format!("A ClusterOperator says that the node is not ready{reason}"));
                finding.caused_by([node.remedy(Remedy::describe("Look at the node itself", &id))])
            }
            _ => finding.needs(id),
        };
    }
    finding
}

/// Related objects are often absent by design, so only workloads and namespaces are looked into.
fn failing_among(case: &Case, related: &RelatedObject) -> Vec<Lead> {
    let known = kind::well_known().iter().find(|resource| {
        resource.plural == related.resource && related.group == resource.kind.group
    });
    let Some(id) = known
        .filter(|_| !related.name.is_empty())
        .map(|resource| ObjectId::new(resource.kind, &related.namespace, &related.name))
    else {
        return Vec::new();
    };
    let present = (id.kind.is_workload() || matches!(id.kind, kind::NAMESPACE | kind::API_SERVICE))
        .then(|| case.object(&id).present())
        .flatten();
    let mut suspects: Vec<ObjectId> = present.map(|object| object.id()).into_iter().collect();
    if id.kind == kind::NAMESPACE
        && present.is_none_or(|namespace| !namespace.meta().is_terminating())
    {
        let workloads = pods::workloads_in(case, &id.name).seen.into_iter();
        let is_suspect = |workload: &&Workload| {
            workload.reported_ready() < workload.desired() || workload.spec.replicas == Some(0)
        };
        suspects.extend(
            workloads
                .filter(is_suspect)
                .map(|workload| workload.metadata.id()),
        );
        let pods = applications::troubled_pods(case, &id.name).seen.into_iter();
        suspects.extend(pods.map(|pod| {
            pods::workload_of(case, &pod.metadata).unwrap_or_else(|| pod.metadata.id())
        }));
    }
    suspects.into_iter().map(Lead::Working).collect()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::model::kind;

    pub fn fixtures() -> [Report; 2] {
        ["Degraded", "Progressing"].map(|it| {
            let status = format!("status: {{conditions: [{{type: {it}, status: 'True'}}]}}");
            Fixture::healthy()
                .set("ClusterOperator/dns", &status)
                .check()
        })
    }

    #[test]
    fn an_unavailable_operator_is_followed_into_its_namespace() {
        let cluster = Fixture::healthy().with("
            id: ClusterOperator/console
            status:
              conditions: [{type: Available, status: 'False', lastTransitionTime: -5s}]
              relatedObjects: [{resource: namespaces, name: shop}, {resource: secrets, namespace: shop, name: never-made}]");
        cluster.assert_check("starting");
        let broken = cluster.with(
            "
            id: Deployment/shop/console
            spec: {selector: {matchLabels: {app: console}}, template: {spec: {serviceAccountName: console}}}",
        );
        broken.assert_check("blocked account-missing:ServiceAccount/shop/console");
    }

    #[test]
    fn operators_that_blame_one_unseen_node_have_one_root() {
        let degraded = |name| {
            format!("
            id: ClusterOperator/{name}
            status: {{conditions: [{{type: Degraded, status: 'True', message: 'nodes not ready: node \"m-2\" not ready since noon'}}]}}")
        };
        let cluster = Fixture::healthy()
            .with(&degraded("etcd"))
            .with(&degraded("kube-scheduler"))
            .forbidding(kind::NODE);
        cluster.assert_check("degraded node-not-ready:Node/m-2");
    }

    #[test]
    fn an_operator_that_is_only_progressing_is_fine() {
        let [_, report] = fixtures();
        assert_eq!(
            (report.gist().as_str(), report.profile.as_str()),
            ("ready", "openshift")
        );
    }
}
