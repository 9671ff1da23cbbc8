//! What a restart, a drain or an upgrade would meet. These call the other rules wherever one has the answer.

pub mod drain;
pub mod openshift;
pub mod outage;
pub mod registry;
pub mod released;
pub mod replaceable;
pub mod skew;
pub mod stuck_drain;
pub mod versions;

use crate::diagnose::facts::eviction;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Maintenance, words};
use crate::model::objects::{Other, Pod};
use crate::model::{Filter, Kind, Query};

/// Findings of one rule that are told one by one.
const MOST_ALIKE: usize = 20;

/// The running pods of the nodes that were named.
fn named_pods<'a>(case: &Case<'a>, maintenance: &Maintenance) -> Vec<&'a Pod> {
    let pods = maintenance
        .nodes()
        .iter()
        .flat_map(|node| eviction::pods_on(case, node).seen);
    pods.filter(|pod| pod.is_active()).collect()
}

/// A file holds the specs and statuses of custom resources, where a live list has only their metadata.
fn with_specs<'a>(case: &Case<'a>, kind: Kind) -> Vec<&'a Other> {
    let listed = case.all::<Other>(kind).seen;
    match listed
        .iter()
        .all(|it| it.spec.is_some() || it.status.is_some())
    {
        true => listed,
        false => case.list(Query::all(kind).filtered(Filter::Specs)).seen,
    }
}

/// The last finding that is kept names the rest.
fn at_most_some(mut findings: Vec<Finding>) -> Vec<Finding> {
    if findings.len() > MOST_ALIKE {
        let rest = findings.split_off(MOST_ALIKE);
        let rest = format!(
            "The same goes for {}.",
            words::some_of(rest.iter().map(Finding::object))
        );
        let last = findings.pop();
        findings.extend(last.map(|finding| finding.observed(rest)));
    }
    findings
}

#[cfg(test)]
pub mod scenes {
    use crate::diagnose::Maintenance;
    use crate::diagnose::fixture::{Fixture, Report};

    /// Adds a ready StatefulSet `shop/NAME` with one pod on each of these nodes.
    pub fn running(cluster: Fixture, name: &str, nodes: &[&str], spec: &str) -> Fixture {
        let count = nodes.len();
        let cluster = cluster.with(&format!(
            "
            id: StatefulSet/shop/{name}
            spec:
              replicas: {count}
              selector: {{matchLabels: {{app: {name}}}}}
              template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{spec}}}}}
            status: {{replicas: {count}, readyReplicas: {count}}}"
        ));
        nodes.iter().enumerate().fold(cluster, |cluster, (index, node)| cluster.with(&format!("
            id: Pod/shop/{name}-{index}
            metadata:
              labels: {{app: {name}}}
              ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: {name}, uid: {name}, controller: true}}]
            spec: {{nodeName: {node}, {spec}}}
            status: {{phase: Running, conditions: [{{type: Ready, status: 'True'}}]}}")))
    }

    /// `shop/db`, with a pod on each node.
    pub fn db(spec: &str) -> Fixture {
        let labelled = |cluster: Fixture, node| {
            cluster.with(&format!(
                "id: Node/{node}\nmetadata: {{labels: {{kubernetes.io/hostname: {node}}}}}"
            ))
        };
        let nodes = ["node-a", "node-b"];
        running(
            nodes.into_iter().fold(Fixture::healthy(), labelled),
            "db",
            &nodes,
            spec,
        )
    }

    pub fn budget(cluster: Fixture, healthy: i32, least: i32) -> Fixture {
        cluster.with(&format!("
            id: PodDisruptionBudget/shop/db
            spec: {{minAvailable: {least}, selector: {{matchLabels: {{app: db}}}}}}
            status: {{disruptionsAllowed: {}, currentHealthy: {healthy}, desiredHealthy: {least}, expectedPods: {healthy}}}", healthy - least))
    }

    pub fn drain(cluster: Fixture) -> Report {
        cluster.preflight(Maintenance::Drain(vec!["node-a".into()]))
    }

    pub fn restart(cluster: Fixture) -> Report {
        cluster.preflight(Maintenance::Restart(Vec::new()))
    }

    pub fn upgrade(cluster: Fixture) -> Report {
        cluster
            .calling(Vec::new())
            .preflight(Maintenance::Upgrade(None))
    }
}
