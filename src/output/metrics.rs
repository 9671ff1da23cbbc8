//! Reports in Prometheus' text format. No sample has a timestamp, so node_exporter's textfile collector takes them.

use std::collections::BTreeSet;

use prometheus::{IntGaugeVec, Opts, Registry, TextEncoder};

use crate::diagnose::vocabulary::shell::aimed;
use crate::diagnose::vocabulary::{Fleet, why_line};
use crate::diagnose::{Judged, Report, Severity, Verdict, shell_line};
use crate::model::{Medium, kind};

/// The findings of one cluster that get a series.
const MOST_FINDINGS: usize = 50;

const VERDICTS: [Verdict; 5] = [
    Verdict::Ready,
    Verdict::Unknown,
    Verdict::Degraded,
    Verdict::Starting,
    Verdict::Blocked,
];
const OF_FINDING: [&str; 6] = ["context", "rule", "severity", "kind", "namespace", "name"];

/// `names_context` says whether a printed command needs `--context` to reach its cluster.
pub fn text(fleet: &Fleet, names_context: bool) -> prometheus::Result<String> {
    let registry = Registry::new();
    let gauge = |name: &str, help: &str, labels: &[&str]| {
        let gauge = IntGaugeVec::new(Opts::new(name, help).namespace("unwedge"), labels)?;
        registry.register(Box::new(gauge.clone())).map(|()| gauge)
    };
    let verdict = gauge(
        "verdict",
        "1 for the cluster's verdict, and 0 for the others.",
        &["context", "verdict"],
    )?;
    let phase = gauge(
        "phase",
        "1 for the state of each startup phase.",
        &["context", "phase", "state"],
    )?;
    let finding = gauge(
        "finding",
        "1 for each root cause and each warning.",
        &OF_FINDING,
    )?;
    let root = gauge(
        "root",
        "1 for each root, with the command that explains it.",
        &[&OF_FINDING[..], &["command"]].concat(),
    )?;
    let omitted = gauge(
        "findings_omitted",
        "Root causes and warnings beyond those that get a series.",
        &["context"],
    )?;
    let silenced = gauge(
        "findings_silenced",
        "Warnings that are silenced.",
        &["context"],
    )?;
    let time = gauge(
        "report_timestamp_seconds",
        "When the cluster was last judged, by its API server's clock.",
        &["context"],
    )?;
    for (context, current) in fleet.0.keys().zip(fleet.verdicts()) {
        for each in VERDICTS {
            verdict
                .get_metric_with_label_values(&[context.as_str(), &each.to_string()])?
                .set((each == current).into());
        }
    }
    for (context, report) in fleet
        .0
        .iter()
        .filter_map(|(context, it)| Some((context.as_str(), it.as_deref()?)))
    {
        for each in &report.phases {
            phase
                .get_metric_with_label_values(&[context, &each.id, &each.state.to_string()])?
                .set(1);
        }
        let roots: Vec<&Judged> = report.all_roots().map(|root| root.finding).collect();
        let root_ids: BTreeSet<_> = roots.iter().map(|it| &it.id).collect();
        let links = report
            .findings
            .iter()
            .filter(|it| it.severity == Severity::Warning && !root_ids.contains(&it.id));
        let mut all = roots.iter().copied().chain(links);
        for judged in all.by_ref().take(MOST_FINDINGS) {
            let (object, severity) = (judged.object(), judged.severity.to_string());
            let labels = [
                context,
                judged.id.rule,
                &severity,
                object.kind.name,
                &object.namespace,
                &object.name,
            ];
            finding.get_metric_with_label_values(&labels)?.set(1);
            if root_ids.contains(&judged.id) {
                let command = command(report, judged, names_context);
                root.get_metric_with_label_values(&[&labels[..], &[&command]].concat())?
                    .set(1);
            }
        }
        let counts = [
            (&omitted, all.count()),
            (
                &silenced,
                report
                    .findings
                    .iter()
                    .filter(|it| it.silence.is_some())
                    .count(),
            ),
        ];
        for (gauge, count) in counts {
            gauge
                .get_metric_with_label_values(&[context])?
                .set(count.try_into().unwrap_or(i64::MAX));
        }
        time.get_metric_with_label_values(&[context])?
            .set(report.at.as_second());
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

/// `why` takes API objects and components. What is on a host, and a finalizer, show in `check`.
fn command(report: &Report, root: &Judged, names_context: bool) -> String {
    let object = root.object();
    let line = match object
        .host()
        .or((object.kind == kind::HOST).then_some(&object.name))
    {
        Some(host) => shell_line(["unwedge", "check", &format!("--ssh={host}")]),
        None if object.kind.is_api_object() || object.kind == kind::COMPONENT => why_line(object),
        None => {
            let held = report
                .findings
                .iter()
                .find(|it| it.blocked_by.contains(&root.id) && it.object().kind.is_api_object());
            held.map_or("unwedge check".into(), |it| why_line(it.object()))
        }
    };
    let context = (names_context && report.origin.medium == Medium::Live)
        .then(|| format!("--context={}", report.origin.context));
    aimed(&line, context.as_slice())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::Fixture;
    use crate::output::fleet::tests::fleet;

    #[test]
    fn a_root_has_the_labels_of_the_contract_and_its_command() {
        let text = text(&fleet(), false).unwrap();
        let labels = r#"context="edge-b",kind="ServiceAccount",name="coredns",namespace="kube-system",rule="account-missing",severity="blocker"} 1"#;
        for line in [
            format!("unwedge_finding{{{labels}"),
            format!(
                r#"unwedge_root{{command="unwedge why serviceaccount/coredns -n kube-system",{labels}"#
            ),
            r#"unwedge_verdict{context="edge-b",verdict="blocked"} 1"#.into(),
            r#"unwedge_verdict{context="edge-b",verdict="ready"} 0"#.into(),
            r#"unwedge_phase{context="edge-b",phase="dns",state="blocked"} 1"#.into(),
        ] {
            assert!(
                text.lines().any(|it| it == line),
                "{line} is not in\n{text}"
            );
        }
    }

    #[test]
    fn series_are_bounded_and_names_stay_text() {
        let stuck = |index| {
            format!(
                "id: 'PersistentVolumeClaim/shop/a\"}} 1 \\{index}'\nstatus: {{phase: Lost}}\n---\n"
            )
        };
        let report = Fixture::healthy()
            .with(&(0..60).map(stuck).collect::<String>())
            .check();
        let text = text(&Fleet([("a\"b".into(), Some(report.into()))].into()), false).unwrap();
        let findings: Vec<&str> = text
            .lines()
            .filter(|it| it.starts_with("unwedge_finding{"))
            .collect();
        assert_eq!(findings.len(), MOST_FINDINGS);
        assert!(
            findings[0].contains(r#"name="a\"} 1 \\0""#),
            "{}",
            findings[0]
        );
        assert!(
            text.contains(r#"unwedge_findings_omitted{context="a\"b"} 10"#),
            "{text}"
        );
    }
}
