//! Turns the warnings that somebody has accepted into notes. Blockers and pending losses of data stay as they are.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use wildmatch::WildMatch;

use crate::diagnose::consequences::{self, Reach};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{FindingId, Judged, PhaseState, Report, Severity, Silence};
use crate::model::{ObjectId, Text};
use crate::settings::{SilenceConfig, end_of_silence};

/// The ids of rules, with commas between them.
const RULES: &str = "unwedge/silence";
const REASON: &str = "unwedge/silence-reason";
const UNTIL: &str = "unwedge/silence-until";

/// How the id of every rule about a loss of data begins.
const DATA_LOSS: &str = "data-loss-";

pub fn apply(case: &Case, report: &mut Report) {
    let mut silences: BTreeMap<FindingId, Silence> = BTreeMap::new();
    for judged in report
        .findings
        .iter_mut()
        .filter(|it| it.severity == Severity::Warning)
    {
        match configured(case, judged).map_or_else(|| annotated(case, judged), |it| Ok(Some(it))) {
            Ok(silence) => silences.extend(silence.map(|it| (judged.id.clone(), it))),
            Err(flaw) => explain(
                judged,
                format!("The annotation {RULES} is ignored, because {flaw}."),
            ),
        }
    }
    if silences.is_empty() {
        return;
    }
    let exempt = about_losses(case, report);
    for judged in report
        .findings
        .iter_mut()
        .filter(|it| exempt.contains(&it.id))
    {
        if silences.remove(&judged.id).is_some() {
            explain(
                judged,
                "A silence matches this finding, but a pending loss of data cannot be silenced."
                    .into(),
            );
        }
    }
    spread(report, &exempt, &mut silences);
    for judged in &mut report.findings {
        judged.silence = silences.get(&judged.id).cloned();
        judged.severity = if judged.silence.is_some() {
            Severity::Note
        } else {
            judged.severity
        };
    }
    report
        .cycles
        .retain(|cycle| !cycle.members.iter().all(|id| silences.contains_key(id)));
    report
        .findings
        .sort_by_key(|judged| std::cmp::Reverse(judged.severity));
    report.index = report
        .findings
        .iter()
        .enumerate()
        .map(|(index, it)| (it.id.clone(), index))
        .collect();
    let is_quiet = |id: &FindingId| {
        report
            .index
            .get(id)
            .is_none_or(|at| report.findings[*at].severity == Severity::Note)
    };
    for phase in report
        .phases
        .iter_mut()
        .filter(|it| it.state == PhaseState::Degraded && it.findings.iter().all(is_quiet))
    {
        phase.gap = phase.hidden_gap.take();
        phase.state = if phase.gap.is_some() {
            PhaseState::Unknown
        } else {
            PhaseState::Ready
        };
    }
}

fn explain(judged: &mut Judged, text: String) {
    judged.finding = judged.finding.clone().observed(text);
}

fn is_current(case: &Case, until: Option<Timestamp>) -> bool {
    until.is_none_or(|end| !case.has_reached(end))
}

fn configured(case: &Case, judged: &Judged) -> Option<Silence> {
    let fits = |entry: &&SilenceConfig| {
        WildMatch::new(&entry.rule).matches(judged.id.rule)
            && WildMatch::new(&entry.context).matches(&case.snapshot.origin.context)
            && names(&entry.object, judged.object())
            && is_current(case, entry.until)
    };
    let entry = case.knowledge.silences.iter().find(fits)?;
    Some(Silence {
        reason: entry.reason.as_str().into(),
        until: entry.until,
    })
}

/// The kind may be spelled as `kubectl` takes it.
fn names(pattern: &str, id: &ObjectId) -> bool {
    let (kind, path) = pattern.split_once('/').unwrap_or((pattern, "*"));
    let is_kind = WildMatch::new_case_insensitive(kind).matches(id.kind.name)
        || id.kind.well_known().is_some_and(|it| it.is_spelled(kind));
    is_kind && WildMatch::new(path).matches(&id.path())
}

fn annotated(case: &Case, judged: &Judged) -> Result<Option<Silence>, String> {
    let object = judged
        .object()
        .kind
        .is_api_object()
        .then(|| case.peek(judged.object()))
        .flatten();
    let Some(annotations) = object.map(|it| &it.meta().annotations) else {
        return Ok(None);
    };
    let mut rules = annotations
        .get(RULES)
        .into_iter()
        .flat_map(|all| all.split(','));
    if !rules.any(|rule| WildMatch::new(rule.trim()).matches(judged.id.rule)) {
        return Ok(None);
    }
    let reason = annotations
        .get(REASON)
        .and_then(Text::non_empty)
        .ok_or(format!("{REASON} is not set"))?;
    let until = annotations
        .get(UNTIL)
        .map(|it| end_of_silence(it).ok_or(format!("{UNTIL} is no date such as 2030-01-31")))
        .transpose()?;
    Ok(is_current(case, until).then(|| Silence {
        reason: reason.clone(),
        until,
    }))
}

/// The findings about what is due to be destroyed. A terminating PVC has one under another rule.
fn about_losses(case: &Case, report: &Report) -> BTreeSet<FindingId> {
    let pending = case.optionally(|| consequences::pending(case, Reach::Everything));
    let doomed: BTreeSet<&ObjectId> = pending
        .losses
        .iter()
        .flat_map(|loss| loss.chain.iter().chain([&loss.object]))
        .collect();
    let is_loss = |it: &&Judged| it.id.rule.starts_with(DATA_LOSS) || doomed.contains(it.object());
    let mut open: Vec<&FindingId> = report
        .findings
        .iter()
        .filter(is_loss)
        .map(|it| &it.id)
        .collect();
    let mut exempt = BTreeSet::new();
    while let Some(id) = open.pop() {
        if exempt.insert(id.clone()) {
            open.extend(report.get(id).into_iter().flat_map(|it| &it.blocked_by));
        }
    }
    exempt
}

/// A silence also covers what only silenced findings cause, and what is reported only to explain them.
fn spread(
    report: &Report,
    exempt: &BTreeSet<FindingId>,
    silences: &mut BTreeMap<FindingId, Silence>,
) {
    let tops: BTreeSet<&FindingId> = report
        .phases
        .iter()
        .flat_map(|it| &it.findings)
        .chain(&report.others)
        .collect();
    let mut effects: BTreeMap<&FindingId, Vec<FindingId>> = BTreeMap::new();
    for judged in &report.findings {
        judged
            .blocked_by
            .iter()
            .for_each(|cause| effects.entry(cause).or_default().push(judged.id.clone()));
    }
    let warnings = report
        .findings
        .iter()
        .filter(|it| it.severity == Severity::Warning && !exempt.contains(&it.id));
    loop {
        let shared = |ids: &[FindingId]| {
            silences
                .get(ids.first()?)
                .filter(|_| ids.iter().all(|id| silences.contains_key(id)))
                .cloned()
        };
        let covered = |it: &Judged| {
            let by_effects = || shared(effects.get(&it.id).filter(|_| !tops.contains(&it.id))?);
            Some((it.id.clone(), shared(&it.blocked_by).or_else(by_effects)?))
        };
        let more: Vec<_> = warnings
            .clone()
            .filter(|it| !silences.contains_key(&it.id))
            .filter_map(covered)
            .collect();
        if more.is_empty() {
            return;
        }
        silences.extend(more);
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, KNOWLEDGE, NOW, Report};
    use crate::diagnose::{Case, Depth, Knowledge, check};
    use crate::model::Inquiry;
    use crate::settings::{Config, TomlFile};

    fn silenced(cluster: &Fixture, keys: &str) -> Report {
        let config: Config = TomlFile::new(
            "config.toml",
            format!("[[silence]]\nreason = 'known'\n{keys}"),
        )
        .parse()
        .unwrap();
        let (knowledge, snapshot) = (
            Knowledge {
                silences: config.silence,
                ..KNOWLEDGE.clone()
            },
            cluster.snapshot(),
        );
        check(
            &Case::open(&Inquiry::new(&snapshot, NOW), &knowledge),
            Depth::Watched,
        )
    }

    fn warned() -> Fixture {
        Fixture::healthy().without("ServiceAccount/kube-system/coredns")
    }

    #[test]
    fn either_end_of_a_chain_silences_it_and_it_is_still_listed() {
        for keys in [
            "rule = 'account-missing'\nobject = 'sa/kube-system/*'",
            "rule = 'next-*'\nuntil = 2027-01-15",
        ] {
            let report = silenced(&warned(), keys);
            report.assert_gist("ready");
            assert_eq!(
                report
                    .findings
                    .iter()
                    .filter(|it| it.silence.is_some())
                    .count(),
                2
            );
        }
    }

    #[test]
    fn a_silence_that_has_ended_or_names_something_else_does_nothing() {
        for keys in [
            "until = '2027-01-14'",
            "object = 'Deployment/shop/*'",
            "context = 'edge-*'",
        ] {
            silenced(&warned(), &format!("rule = '*'\n{keys}"))
                .assert_gist(warned().check().gist());
        }
    }

    #[test]
    fn an_annotation_needs_a_reason() {
        let annotated = |more| {
            warned().with(&format!("id: Deployment/kube-system/coredns\nmetadata: {{annotations: {{unwedge/silence: 'x, next-restart', {more}}}}}")).check()
        };
        annotated("unwedge/silence-reason: known").assert_gist("ready");
        assert!(annotated("").says("unwedge/silence-reason is not set"));
        assert!(
            annotated("unwedge/silence-reason: known, unwedge/silence-until: soon")
                .says("is no date")
        );
    }

    #[test]
    fn neither_a_blocker_nor_a_pending_loss_can_be_silenced() {
        let doomed = Fixture::healthy().with("
            id: PersistentVolumeClaim/shop/data
            metadata: {deletionTimestamp: -1h, finalizers: [example.com/hold]}
            spec: {volumeName: pv-data}
            ---
            id: PersistentVolume/pv-data
            spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data, uid: data}}");
        for cluster in [warned().without("Pod/kube-system/coredns-*"), doomed] {
            let gist = cluster.check().gist();
            assert_ne!(gist, "ready");
            silenced(&cluster, "rule = '*'").assert_gist(gist);
        }
    }
}
