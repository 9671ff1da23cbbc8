//! A system workload that runs now, and whose pods could not be made or started again.

use super::{admission, missing, workload};
use crate::diagnose::facts::daemons;
use crate::diagnose::facts::{dependents, quantity, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Phase;
use crate::diagnose::vocabulary::{Finding, Rule};
use crate::model::objects::Workload;
use crate::model::{Probe, ProbeOutcome, kind};

pub const RULE: Rule = Rule {
    id: "next-restart",
    description: "A workload is running, but its ServiceAccount, PriorityClass, RuntimeClass, ConfigMap, Secret or PVC is \
        missing, or admission would now refuse its pods. `check` looks at the workloads of the startup phases, and \
        `preflight` at all that the work touches.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn survey(case: &Case) -> Vec<Finding> {
    system::workloads(case)
        .into_iter()
        .filter_map(|(phase, workload)| examine(case, phase, workload))
        .collect()
}

fn examine(case: &Case, phase: &Phase, workload: &Workload) -> Option<Finding> {
    if !daemons::is_taken_at_its_word(workload) {
        let assessed = workload::assess(case, workload);
        if assessed.ready == 0 || assessed.ready < assessed.desired {
            return None;
        }
    }
    replacement(case, Some(phase), workload, Admission::DryRun)
}

/// How far admission is asked.
#[derive(Clone, Copy, PartialEq)]
pub enum Admission {
    DryRun,
    /// Only what the objects show is judged.
    Read,
}

/// What would keep a new pod of a running workload from being created or started.
pub fn replacement(
    case: &Case,
    phase: Option<&Phase>,
    workload: &Workload,
    admission: Admission,
) -> Option<Finding> {
    let id = workload.metadata.id();
    let mounted = dependents::needs_of(workload.pod_spec(), &id.namespace);
    let mounted = mounted
        .iter()
        .filter(|needed| matches!(needed.kind, kind::CONFIG_MAP | kind::SECRET | kind::PVC));
    let mut causes: Vec<Finding> = mounted
        .filter_map(|needed| missing::if_absent(case, needed))
        .collect();
    let mut refusals = admission::persistent_refusals(case, workload);
    let mut dry_run = None;
    if admission == Admission::DryRun
        && case.optionally(|| admission::needs_dry_run(case, workload))
    {
        match case.optionally(|| case.probe(Probe::CreatePod(id.clone()))) {
            // The API server's configuration can exempt a namespace, and match conditions a request.
            Ok(ProbeOutcome::Admitted) => {
                refusals.retain(|refusal| refusal.id.rule == admission::scc::RULE.id)
            }
            Ok(outcome) if admission::is_meant_for_users(case, workload, outcome) => {}
            Ok(ProbeOutcome::Refused(message)) if refusals.is_empty() && !is_only_full(message) => {
                refusals.extend(admission::named_in(case, workload, message));
                dry_run = Some(format!(
                    "A dry run of creating a pod of {id} was refused: {message}"
                ));
            }
            _ => {}
        }
    }
    causes.extend(refusals);
    causes.first()?;
    Some(
        finding(phase, workload)
            .observed_all(dry_run)
            .caused_by(causes),
    )
}

pub fn finding(phase: Option<&Phase>, workload: &Workload) -> Finding {
    let id = workload.metadata.id();
    let effect = phase.map(|phase| {
        format!(
            " After a restart, the phase \"{}\" would not come up.",
            phase.title
        )
    });
    let summary = format!(
        "{id} runs now, but its pods could not be replaced.{}",
        effect.unwrap_or_default()
    );
    RULE.fault(id, "would not restart", summary)
}

/// A replacement takes the room of the pod that it replaces, unless the quota is already overdrawn.
fn is_only_full(message: &str) -> bool {
    let figures = |opening| {
        message
            .split_once(opening)
            .map(|(_, rest): (&str, &str)| rest.split(", ").next().unwrap_or(rest))
    };
    let amounts = |list: Option<&str>| -> Vec<f64> {
        list.into_iter()
            .flat_map(|list| list.split(','))
            .filter_map(|pair| quantity::parse(pair.split_once('=')?.1))
            .collect()
    };
    let (used, limited) = (amounts(figures("used: ")), amounts(figures("limited: ")));
    message.contains("exceeded quota")
        && used.iter().zip(&limited).all(|(used, limit)| used <= limit)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::diagnose::rules::startup::admission::tests::refused;

    pub fn fixtures() -> [Report; 2] {
        [
            "ServiceAccount/kube-system/coredns",
            "ServiceAccount/shop/default",
        ]
        .map(|id| Fixture::healthy().without(id).check())
    }

    #[test]
    fn what_running_pods_no_longer_have_is_a_warning() {
        let [without_account, _] = fixtures();
        without_account.assert_outline(
            "
            degraded
            next-restart:Deployment/kube-system/coredns
              account-missing:ServiceAccount/kube-system/coredns",
        );
        let unconfigured = Fixture::healthy().with(
            "
            id: Deployment/kube-system/coredns
            spec: {template: {spec: {volumes: [{configMap: {name: corefile}}]}}}",
        );
        unconfigured.assert_check("degraded object-missing:ConfigMap/kube-system/corefile");
    }

    #[test]
    fn a_quota_that_is_just_full_is_fine_and_an_overdrawn_one_is_not() {
        let gist = |limit: u32| {
            let message = format!(
                "exceeded quota: q, requested: pods=1, used: pods=2, limited: pods={limit}"
            );
            refused(
                Fixture::healthy().with("id: ResourceQuota/kube-system/q"),
                &message,
            )
            .check()
            .gist()
        };
        assert_eq!(
            [gist(2), gist(0)],
            ["ready", "degraded quota:ResourceQuota/kube-system/q"]
        );
    }
}
