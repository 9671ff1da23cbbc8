//! A namespace has no UID range, so SCC admission refuses its pods.

use jiff::SignedDuration;

use crate::diagnose::facts::uid_ranges::{LEVEL, RANGE, is_enforced, lacking};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::{controller, service_order};
use crate::diagnose::vocabulary::{Examined, Finding, Lead, Nature, Remedy, Rule, kubectl_on};
use crate::model::kind;
use crate::model::objects::Namespace;

pub const RULE: Rule = Rule {
    id: "uid-range-missing",
    description: "A namespace is missing the annotations that SCC admission needs. The controller that allocates \
        them is checked next. UID ranges on other namespaces may be from an earlier boot, so they do not prove that \
        it works.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub const ALLOCATOR: &str = "namespace-security-allocation-controller";

/// A working allocator annotates a new namespace well within this.
const ALLOCATION: SignedDuration = SignedDuration::from_secs(10);

pub fn phase(case: &Case) -> Examined {
    let namespaces = case.all::<Namespace>(kind::NAMESPACE);
    let mut examined = Examined {
        is_present: is_enforced(case),
        gap: namespaces.gap,
        ..Examined::default()
    };
    if examined.is_present {
        let is_denied = || {
            case.profile
                .controller(ALLOCATOR)
                .is_some_and(|allocator| !controller::permissions(case, allocator).is_empty())
        };
        let is_new = |finding: &Finding| {
            finding
                .since
                .is_some_and(|made| !case.has_lasted(made, ALLOCATION))
        };
        let matters = |finding: &Finding| {
            case.profile.is_system_namespace(&finding.object().name)
                || !is_new(finding)
                || is_denied()
        };
        examined.stopping = namespaces
            .seen
            .iter()
            .filter_map(|namespace| finding(case, namespace))
            .filter(matters)
            .collect();
    }
    examined
}

pub fn examine(case: &Case, namespace: &Namespace) -> Option<Finding> {
    lacking(namespace)
        .filter(|_| is_enforced(case))
        .and_then(|_| finding(case, namespace))
}

fn finding(case: &Case, namespace: &Namespace) -> Option<Finding> {
    let (id, key) = (namespace.metadata.id(), lacking(namespace)?);
    let summary = format!("{id} has no {key} annotation, so SCC admission denies its pods.");
    let finding = RULE
        .waiting(id.clone(), "no UID range", summary)
        .since(namespace.metadata.creation_timestamp);
    if key == LEVEL {
        let clear = kubectl_on("annotate", &id, &[&format!("{RANGE}-")]);
        let remedy = Remedy::irreversible(
            "Remove the UID range annotation, so that all SCC annotations are allocated again. Files on the namespace's PVs keep their old owner",
        );
        return Some(
            finding
                .of_nature(Nature::Fault)
                .observed("The namespace already has a UID range, so the allocator skips it.")
                .remedy(remedy.command(clear)),
        );
    }
    let finding = finding
        .observed(format!(
            "Only {ALLOCATOR}, in cluster-policy-controller, writes this annotation."
        ))
        .remedy(Remedy::look(
            "Fix the UID range allocator. A range set by hand can overlap that of another namespace",
            kubectl_on("get", &id, &["-o", "yaml"]),
        ))
        .suspects([Lead::Controller(ALLOCATOR.into())]);
    Some(finding.observed_all(service_order::known_defect(case)))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::service_order::tests::microshift;
    use crate::diagnose::vocabulary::Report;

    pub fn fixtures() -> [Report; 2] {
        let ranged = microshift(21, 0);
        [ranged.clone().with("id: Namespace/new"), ranged].map(|it| it.check())
    }
}
