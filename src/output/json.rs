//! A report as scripts read it. Fields may be added here, and never changed or taken away.

use jiff::Timestamp;
use serde::Serialize;

use crate::diagnose::vocabulary::Silence;
use crate::diagnose::{
    Basis, Comparison, DifferenceKind, FindingId, Judged, PhaseReport, PhaseState, Report, Risk,
    Severity, Verdict,
};
use crate::model::kind;
use crate::model::{Gap, Medium, ObjectId, Text};

pub const API_VERSION: &str = "unwedge/v1";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportJson<'a> {
    api_version: &'static str,
    profile: &'a Text,
    verdict: Verdict,
    time: Timestamp,
    source: SourceJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<ObjectJson<'a>>,
    phases: Vec<PhaseJson<'a>>,
    findings: Vec<FindingJson<'a>>,
    cycles: Vec<Vec<String>>,
    unseen: Vec<UnseenJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<BaselineJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preflight: Option<PreflightJson<'a>>,
    scope: &'a Text,
}

#[derive(Serialize)]
struct PreflightJson<'a> {
    action: &'static str,
    nodes: &'a [Text],
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<PlanJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanJson<'a> {
    stop: &'a [Text],
    start: &'a [Text],
    off_until: Option<Timestamp>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BaselineJson<'a> {
    file: &'a Text,
    time: Timestamp,
    another_cluster: bool,
    differences: Vec<DifferenceJson<'a>>,
}

#[derive(Serialize)]
struct DifferenceJson<'a> {
    object: ObjectJson<'a>,
    change: DifferenceKind,
    details: &'a [Text],
}

#[derive(Serialize)]
struct SourceJson<'a> {
    medium: Medium,
    context: &'a Text,
    distribution: &'a Text,
    remarks: &'a [Text],
}

#[derive(Serialize)]
pub struct ObjectJson<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a Text>,
    name: &'a Text,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhaseJson<'a> {
    id: &'a Text,
    title: &'a Text,
    state: PhaseState,
    detail: &'a Text,
    needs: &'a [Text],
    blocked_by: Vec<String>,
    findings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<TimingJson>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TimingJson {
    ready_after_seconds: f64,
    took_seconds: f64,
    critical: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FindingJson<'a> {
    id: String,
    rule: &'static str,
    severity: Severity,
    object: ObjectJson<'a>,
    state: &'a Text,
    summary: &'a Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    blocked_by: Vec<String>,
    evidence: Vec<EvidenceJson<'a>>,
    remedies: Vec<RemedyJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    silenced: Option<&'a Silence>,
}

#[derive(Serialize)]
struct EvidenceJson<'a> {
    text: &'a Text,
    inferred: bool,
}

#[derive(Serialize)]
struct RemedyJson<'a> {
    summary: &'a Text,
    risk: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    destroys: &'a [Text],
    #[serde(skip_serializing_if = "Option::is_none")]
    kubectl: Option<&'a str>,
}

#[derive(Serialize)]
pub struct UnseenJson<'a> {
    resource: &'a Text,
    reason: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    namespaces: &'a [Text],
}

pub fn report(report: &Report) -> ReportJson<'_> {
    let origin = &report.origin;
    let phases = report.phases.iter().map(|each| phase(report, each));
    let cycles = report.cycles.iter().map(|cycle| ids(&cycle.members));
    ReportJson {
        api_version: API_VERSION,
        profile: &report.profile,
        verdict: report.verdict,
        time: report.at,
        source: SourceJson {
            medium: origin.medium,
            context: &origin.context,
            distribution: &report.distribution,
            remarks: &origin.remarks,
        },
        subject: report.subject.as_ref().map(reference),
        phases: phases.collect(),
        findings: report.findings.iter().map(finding).collect(),
        cycles: cycles.collect(),
        unseen: report.unseen.iter().map(unseen).collect(),
        baseline: report.baseline.as_ref().map(baseline),
        preflight: report.preflight.as_ref().map(|it| PreflightJson {
            action: it.maintenance.action(),
            nodes: it.maintenance.nodes(),
            plan: it.plan.as_ref().map(|plan| PlanJson {
                stop: &plan.stop,
                start: &plan.start,
                off_until: plan.off_until.as_ref().map(|(at, _)| *at),
            }),
        }),
        scope: &report.scope,
    }
}

fn baseline(comparison: &Comparison) -> BaselineJson<'_> {
    let differences = comparison.differences.iter().map(|each| DifferenceJson {
        object: reference(&each.object),
        change: each.change,
        details: &each.details,
    });
    BaselineJson {
        file: &comparison.name,
        time: comparison.at,
        another_cluster: comparison.is_of_another_cluster,
        differences: differences.collect(),
    }
}

pub fn reference(id: &ObjectId) -> ObjectJson<'_> {
    let group = Some(id.kind.group).filter(|group| id.kind.is_api_object() && !group.is_empty());
    ObjectJson {
        kind: id.kind.name,
        group,
        namespace: id.namespace.non_empty().filter(|_| id.kind.is_api_object()),
        host: id.host().or((id.kind == kind::HOST).then_some(&id.name)),
        name: &id.name,
    }
}

pub fn unseen(unseen: &crate::diagnose::Unseen) -> UnseenJson<'_> {
    let (reason, detail) = match &unseen.gap {
        Gap::Loading => ("loading", None),
        Gap::Stale => ("stale", None),
        Gap::Forbidden => ("forbidden", None),
        Gap::TimedOut => ("timed-out", None),
        Gap::Failed(error) => ("failed", Some(error.as_str())),
        Gap::Unreadable => (
            "failed",
            Some("some are not in the form that their kind has"),
        ),
        Gap::NotCaptured => ("not-captured", None),
    };
    UnseenJson {
        resource: &unseen.resource,
        reason,
        detail,
        namespaces: &unseen.namespaces,
    }
}

fn ids<'a>(ids: impl IntoIterator<Item = &'a FindingId>) -> Vec<String> {
    ids.into_iter().map(ToString::to_string).collect()
}

fn phase<'a>(report: &Report, phase: &'a PhaseReport) -> PhaseJson<'a> {
    let blocks = |id: &&FindingId| {
        phase.state == PhaseState::Blocked
            && report
                .get(id)
                .is_some_and(|judged| judged.severity == Severity::Blocker)
    };
    PhaseJson {
        id: &phase.id,
        title: &phase.title,
        state: phase.state,
        detail: &phase.detail,
        needs: &phase.needs,
        blocked_by: ids(phase.findings.iter().filter(blocks)),
        findings: ids(&phase.findings),
        timing: phase.timing.map(|timing| TimingJson {
            ready_after_seconds: timing.ready_after.as_secs_f64(),
            took_seconds: timing.took.as_secs_f64(),
            critical: timing.critical,
        }),
    }
}

pub fn finding(judged: &Judged) -> FindingJson<'_> {
    let risk = |risk| match risk {
        Risk::ReadOnly => "none",
        Risk::Reversible => "reversible",
        Risk::Irreversible => "irreversible",
    };
    let evidence = judged.evidence.iter().map(|each| EvidenceJson {
        text: &each.text,
        inferred: each.basis == Basis::Inferred,
    });
    let remedies = judged.remedies.iter().map(|each| RemedyJson {
        summary: &each.summary,
        risk: risk(each.risk),
        command: each.command.as_deref(),
        destroys: &each.destroys,
        kubectl: each.unguarded.as_deref(),
    });
    FindingJson {
        id: judged.id.to_string(),
        rule: judged.id.rule,
        severity: judged.severity,
        object: reference(judged.object()),
        state: &judged.state,
        summary: &judged.summary,
        since: judged.since,
        blocked_by: ids(&judged.blocked_by),
        evidence: evidence.collect(),
        remedies: remedies.collect(),
        silenced: judged.silence.as_ref(),
    }
}
