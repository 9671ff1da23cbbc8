//! The two MicroShift services that wait for each other when a namespace has no UID range.

use crate::diagnose::facts::journal::{ServiceProgress, Start};
use crate::diagnose::facts::uid_ranges::RANGE;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::MicroShiftRelease;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl_on, words};
use crate::model::journal::Ending;
use crate::model::{ObjectId, Text, kind};

pub const RULE: Rule = Rule {
    id: "microshift-deadlock",
    description: "`infrastructure-services-manager` creates Deployments, admission blocks them until their \
        namespace has a UID range, and `cluster-policy-controller`, which writes the range, starts only after \
        it. The order comes from the release, or from the journal where the release is unknown. Needs `--journal`.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub const INSTALLER: &str = "infrastructure-services-manager";
const ALLOCATOR: &str = "cluster-policy-controller";
/// Of the namespaces that the installer deploys to, the one that Pod Security does not wave through.
const EXPOSED: &str = "openshift-service-ca";
/// What the installer fails with if admission held it, rather than something else going wrong.
const HELD: [&str; 5] = [
    "deadline exceeded",
    "timeout",
    "timed out",
    "context canceled",
    "sa.scc.",
];

pub struct Deadlock<'a> {
    start: &'a Start<'a>,
    /// Those that the cluster shows to be without a range now.
    lacking: Vec<ObjectId>,
    namespaces: Vec<Text>,
}

/// The releases whose order this run has, if that order puts the allocator behind the installer.
fn affected_releases(
    start: &Start,
) -> Option<(Option<MicroShiftRelease>, Option<MicroShiftRelease>)> {
    let allocator = start.step(ALLOCATOR)?.service?;
    allocator
        .needs
        .iter()
        .any(|need| need == INSTALLER)
        .then_some((allocator.from, allocator.before))
}

pub fn can_happen(start: &Start) -> bool {
    affected_releases(start).is_some()
}

impl<'a> Deadlock<'a> {
    /// A first boot logs the same complaints and gets through, so the installer must also have failed or stalled.
    pub fn in_run(case: &Case, start: &'a Start<'a>) -> Option<Self> {
        let is_held = match (start.progress(INSTALLER), start.run.ending()) {
            (ServiceProgress::Failed, Some(Ending::ServiceFailed { error, .. })) => HELD
                .iter()
                .any(|words| error.to_lowercase().contains(words)),
            (ServiceProgress::Starting, _) => start.is_stalled(),
            _ => false,
        };
        if !is_held || !can_happen(start) {
            return None;
        }
        let logged = start
            .run
            .range_wait
            .iter()
            .flat_map(|wait| wait.namespaces.clone())
            .collect::<Vec<_>>();
        let namespaces = if logged.is_empty() {
            vec![EXPOSED.into()]
        } else {
            logged
        };
        let lacks_range = |id: &ObjectId| {
            case.object(id)
                .present()
                .is_some_and(|it| !it.meta().annotations.has(RANGE))
        };
        let ids = namespaces
            .iter()
            .map(|name| ObjectId::cluster(kind::NAMESPACE, name));
        let lacking: Vec<ObjectId> = case.optionally(|| ids.filter(lacks_range).collect());
        (start.run.range_wait.is_some() || !lacking.is_empty()).then_some(Self {
            start,
            lacking,
            namespaces,
        })
    }

    pub fn member(&self, name: &str) -> Option<Finding> {
        match name {
            INSTALLER => Some(self.installer()),
            ALLOCATOR => Some(self.allocator()),
            _ => None,
        }
    }

    fn installer(&self) -> Finding {
        let run = self.start.run;
        let summary = format!(
            "The Deployments of {INSTALLER} are blocked until {} has a UID range, which only {ALLOCATOR} writes.",
            words::some_of(&self.namespaces)
        );
        let failure = match run.ending() {
            Some(Ending::ServiceFailed { error, .. }) => Some(format!(
                "{INSTALLER} failed in run {}: {error}",
                self.start.number()
            )),
            _ => None,
        };
        let finding = RULE
            .fault(
                ObjectId::component(INSTALLER),
                if failure.is_some() {
                    "failed"
                } else {
                    "stalled"
                },
                summary,
            )
            .since(run.service(INSTALLER).and_then(|service| service.started))
            .observed_all(
                run.range_wait
                    .iter()
                    .map(|wait| format!("Admission logged: {}", wait.first_message)),
            )
            .observed_all(failure)
            .remedy(self.upgrade().cutting_loop());
        // Where the cluster shows the namespace, the loop runs through that as well.
        let finding = finding.suspects(self.lacking.iter().cloned().map(Lead::Working));
        finding
            .remedies(self.namespaces.iter().map(|name| let_through(name)))
            .needs(ObjectId::component(ALLOCATOR))
    }

    fn allocator(&self) -> Finding {
        let summary = format!(
            "{ALLOCATOR} writes the UID ranges, but starts only after {INSTALLER} is ready."
        );
        let finding = RULE
            .fault(ObjectId::component(ALLOCATOR), "queued", summary)
            .needs(ObjectId::component(INSTALLER));
        let range = match affected_releases(self.start) {
            Some((Some(from), Some(before))) => {
                format!("the releases from {from} and before {before}")
            }
            _ => "the affected releases".to_owned(),
        };
        match &self.start.release {
            Some(release) => finding.observed(format!(
                "MicroShift {release} starts its services in this order, like {range}."
            )),
            None => finding.inferred(format!(
                "The release is unknown. {INSTALLER} started first, as in {range}."
            )),
        }
    }

    fn upgrade(&self) -> Remedy {
        let fixed = affected_releases(self.start).and_then(|(_, fixed)| fixed);
        let target = fixed.map_or("a later release".to_owned(), |fixed| {
            format!("{fixed} or later")
        });
        Remedy::irreversible(format!(
            "Upgrade MicroShift to {target}, where {ALLOCATOR} starts first"
        ))
    }
}

/// Pod Security does not look at a Deployment's template where it would neither warn nor audit.
fn let_through(namespace: &str) -> Remedy {
    let summary = format!(
        "While the API server is up, let Deployments in {namespace} skip the wait for a UID range. Pods are still checked. \
         Remove the labels once MicroShift is ready"
    );
    let labels = [
        "pod-security.kubernetes.io/warn=privileged",
        "pod-security.kubernetes.io/audit=privileged",
    ];
    Remedy::reversible(summary)
        .command(kubectl_on(
            "label",
            &ObjectId::cluster(kind::NAMESPACE, namespace),
            &labels,
        ))
        .cutting_loop()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::facts::journal::tests::log;
    use crate::diagnose::vocabulary::Report;

    pub fn fixtures() -> [Report; 2] {
        [log().deadlocks().alone(), log().comes_up().alone()]
    }
}
