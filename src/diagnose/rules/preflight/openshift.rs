//! What holds back an upgrade of OpenShift.

use itertools::Itertools;

use super::skew::Step;
use super::with_specs;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{
    Examined, Finding, Maintenance, Release, Remedy, Rule, kubectl_on, words,
};
use crate::model::objects::{ClusterOperator, Other};
use crate::model::{Kind, ObjectId, Truth, kind};

pub const NOT_UPGRADEABLE: Rule = Rule {
    id: "not-upgradeable",
    description: "The ClusterVersion or a ClusterOperator reports Upgradeable=False, which stops a minor upgrade.",
    #[cfg(test)]
    fixtures: tests::upgradeable_fixtures,
};

pub const UNACKNOWLEDGED: Rule = Rule {
    id: "admin-ack-missing",
    description: "A gate of this release in the ConfigMap admin-gates has no key in admin-acks.",
    #[cfg(test)]
    fixtures: tests::ack_fixtures,
};

pub const POOL: Rule = Rule {
    id: "pool-would-not-update",
    description: "A MachineConfigPool is degraded, which stops an upgrade, or paused, which leaves its nodes behind.",
    #[cfg(test)]
    fixtures: tests::pool_fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    let Some(step) = Step::of(case, maintenance) else {
        return Examined::default();
    };
    let version = case.optionally(|| {
        case.get::<ClusterOperator>(&ObjectId::cluster(kind::CLUSTER_VERSION, "version"))
    });
    let Some(version) = version.present() else {
        return Examined::default();
    };
    let mut examined = pools(case);
    // Neither of these holds back a patch release.
    if step.to > step.from {
        let operators = case.all::<ClusterOperator>(kind::CLUSTER_OPERATOR).seen;
        let causes = operators
            .into_iter()
            .filter_map(not_upgradeable)
            .chain(unacknowledged(case, version))
            .collect_vec();
        match not_upgradeable(version) {
            Some(finding) => examined.stopping.push(finding.caused_by(causes)),
            None => examined.stopping.extend(causes),
        }
    }
    examined
}

fn not_upgradeable(operator: &ClusterOperator) -> Option<Finding> {
    let (id, condition) = (
        operator.metadata.id(),
        operator
            .status
            .conditions
            .when("Upgradeable", Truth::False)?,
    );
    let summary = format!(
        "{id} reports Upgradeable=False, so a minor upgrade does not start: {}",
        condition.message
    );
    Some(
        NOT_UPGRADEABLE
            .fault(id, "not upgradeable", summary)
            .since(condition.last_transition_time)
            .quoting(condition),
    )
}

/// The values of a ConfigMap are never read, so a key that is not "true" shows only in the ClusterVersion.
fn unacknowledged(case: &Case, version: &ClusterOperator) -> Option<Finding> {
    let release: Release = version.status.desired.version.parse().ok()?;
    let gates = case
        .object(&ObjectId::new(
            kind::CONFIG_MAP,
            "openshift-config-managed",
            "admin-gates",
        ))
        .present()?;
    let id = ObjectId::new(kind::CONFIG_MAP, "openshift-config", "admin-acks");
    let acks = case.object(&id).present()?;
    let prefix = format!("ack-{release}-");
    let is_open =
        |gate: &&str| gate.starts_with(&prefix) && !acks.meta().data_keys().contains(gate);
    let open = gates
        .meta()
        .data_keys()
        .filter(is_open)
        .sorted()
        .dedup()
        .collect_vec();
    open.first()?;
    let data: serde_json::Map<_, _> = open
        .iter()
        .map(|gate| ((*gate).to_owned(), "true".into()))
        .collect();
    let patch = serde_json::json!({"data": data}).to_string();
    let summary = format!(
        "{id} lacks {}, so a minor upgrade does not start.",
        words::some_of(&open)
    );
    Some(
        UNACKNOWLEDGED
            .fault(id.clone(), "not acknowledged", summary)
            .remedy(Remedy::look(
                "Read what each gate asks you to check",
                kubectl_on("get", &gates.id(), &["-o", "yaml"]),
            ))
            .remedy(
                Remedy::reversible("Then acknowledge the gates").command(kubectl_on(
                    "patch",
                    &id,
                    &["--type=merge", "-p", &patch],
                )),
            ),
    )
}

fn pools(case: &Case) -> Examined {
    let pools = Kind::new("machineconfiguration.openshift.io", "MachineConfigPool");
    // A hosted cluster has none.
    if case.optionally(|| case.resource(pools)).is_none() {
        return Examined::default();
    }
    let examine = |pool: &Other| {
        let id = pool.metadata.id();
        let conditions = pool.status.iter().flat_map(|it| &it.conditions);
        let degraded = conditions
            .filter(|it| it.name.ends_with("Degraded") && it.status == Truth::True)
            .collect_vec();
        if !degraded.is_empty() {
            let summary =
                format!("{id} is degraded, so the upgrade would not get through its nodes.");
            return Examined::stopped([POOL.fault(id, "degraded", summary).quoting_all(degraded)]);
        }
        let is_paused = pool
            .spec
            .iter()
            .any(|it| it.get("paused").is_some_and(|it| it == "true"));
        Examined::impaired(is_paused.then(|| {
            let resume = kubectl_on(
                "patch",
                &id,
                &["--type=merge", "-p", r#"{"spec":{"paused":false}}"#],
            );
            let summary = format!("{id} is paused, so its nodes would stay on the old release.");
            POOL.fault(id.clone(), "paused", summary).remedy(
                Remedy::reversible(
                    "Unless that is planned, unpause the pool. Its nodes may then reboot",
                )
                .command(resume),
            )
        }))
    };
    with_specs(case, pools).into_iter().map(examine).collect()
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::fixture::{Fixture, Report};

    fn openshift(more: &str) -> Report {
        upgrade(
            Fixture::healthy()
                .with("id: ClusterVersion/version\nstatus: {desired: {version: 4.21.3}}")
                .with(more),
        )
    }

    pub fn upgradeable_fixtures() -> [Report; 2] {
        ["False", "True"].map(|status| openshift(&format!("id: ClusterOperator/storage\nstatus: {{conditions: [{{type: Upgradeable, status: '{status}'}}]}}")))
    }

    pub fn ack_fixtures() -> [Report; 2] {
        ["ack-4.21-api-removals", "ack-4.20-api-removals"].map(|gate| {
            openshift(&format!(
                "
            id: ConfigMap/openshift-config/admin-acks
            ---
            id: ConfigMap/openshift-config-managed/admin-gates
            metadata: {{managedFields: [{{fieldsV1: {{'f:data': {{'f:{gate}': {{}}}}}}}}]}}"
            ))
        })
    }

    pub fn pool_fixtures() -> [Report; 2] {
        [true, false].map(|paused| openshift(&format!("id: MachineConfigPool.machineconfiguration.openshift.io/worker\nspec: {{paused: {paused}}}")))
    }
}
