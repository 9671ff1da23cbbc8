//! A namespace's PodSecurity level refuses a pod.

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on, words};
use crate::model::Text;
use crate::model::objects::{PodSpec, Workload};

pub const RULE: Rule = Rule {
    id: "pod-security",
    description: "The namespace enforces a PodSecurity level that the pod violates. Host access and privileged \
        containers are read from the pod template. Other violations are found by a dry run.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

pub fn enforced_level<'a>(case: &Case<'a>, workload: &Workload) -> Option<&'a Text> {
    let namespace = case.optionally(|| {
        case.object(&workload.metadata.id().namespace_id()?)
            .present()
    })?;
    namespace
        .meta()
        .labels
        .get(ENFORCE)
        .filter(|level| *level != "privileged")
}

/// What a pod asks of its host.
#[derive(Clone, Copy, PartialEq, strum::EnumIter)]
pub enum HostAccess {
    Network,
    Pid,
    Ipc,
    Paths,
    Privileged,
}

impl HostAccess {
    pub fn of(spec: &PodSpec) -> Vec<Self> {
        let is_privileged = spec
            .all_containers()
            .flat_map(|container| &container.security_context)
            .any(|context| context.privileged == Some(true));
        let asked = [
            (spec.host_network, Self::Network),
            (spec.host_pid, Self::Pid),
            (spec.host_ipc, Self::Ipc),
            (
                spec.volumes.iter().any(|volume| volume.host_path.is_some()),
                Self::Paths,
            ),
            (is_privileged, Self::Privileged),
        ];
        asked
            .into_iter()
            .filter_map(|(is_asked, access)| is_asked.then_some(access))
            .collect()
    }

    pub fn list(all: &[Self]) -> String {
        words::some_of(all.iter().map(|access| match access {
            Self::Network => "hostNetwork",
            Self::Pid => "hostPID",
            Self::Ipc => "hostIPC",
            Self::Paths => "hostPath volumes",
            Self::Privileged => "a privileged container",
        }))
    }
}

pub fn refusing(case: &Case, workload: &Workload) -> Option<Finding> {
    let level = enforced_level(case, workload)?;
    let asked = HostAccess::of(workload.pod_spec());
    asked.first()?;
    Some(finding(workload, level)?.observed(format!(
        "The label {ENFORCE}={level} forbids {}.",
        HostAccess::list(&asked)
    )))
}

/// Without a label, the level is the default of the API server's admission configuration.
pub fn named_in(workload: &Workload, message: &Text) -> Option<Finding> {
    let level = super::denial::between(message, "violates PodSecurity \"", ':')?;
    Some(finding(workload, level)?.observed(message))
}

fn finding(workload: &Workload, level: &str) -> Option<Finding> {
    let id = workload.metadata.id();
    let namespace = id.namespace_id()?;
    let needed = if level == "restricted" && HostAccess::of(workload.pod_spec()).is_empty() {
        "baseline"
    } else {
        "privileged"
    };
    let relabel = kubectl_on(
        "label",
        &namespace,
        &[&format!("{ENFORCE}={needed}"), "--overwrite"],
    );
    let summary =
        format!("{namespace} enforces PodSecurity level {level}, which the pods of {id} violate.");
    let finding = RULE.fault(namespace, format!("enforces {level}"), summary);
    let allow =
        format!("If you trust these pods, set the namespace's PodSecurity level to {needed}");
    Some(finding.remedy(Remedy::reversible(allow).command(relabel)))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn enforcing(level: &str) -> Report {
        let label = format!(
            "id: Namespace/kube-flannel\nmetadata: {{labels: {{pod-security.kubernetes.io/enforce: {level}}}}}"
        );
        Fixture::healthy()
            .without("Pod/kube-flannel/flannel-*")
            .with(&label)
            .check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["baseline", "privileged"].map(enforcing)
    }

    #[test]
    fn the_namespace_that_holds_the_level_is_the_root() {
        let [baseline, privileged] = fixtures();
        baseline.assert_gist("blocked pod-security:Namespace/kube-flannel");
        privileged.assert_gist("starting");
    }
}
