//! Many clusters at a glance: a line for each, and one for all that share their roots.

use itertools::Itertools;
use serde::Serialize;

use super::json::{self, API_VERSION, ReportJson};
use super::style::{Emphasis, Style, TextPage, only_if};
use super::{markdown, outline};
use crate::diagnose::vocabulary::fleet::Alike;
use crate::diagnose::vocabulary::shell::aimed;
use crate::diagnose::vocabulary::{Fleet, words};
use crate::diagnose::{Report, Verdict};
use crate::model::Text;

/// `40 clusters: 2 blocked, 38 ready`.
pub fn tally(fleet: &Fleet) -> String {
    let counts = fleet
        .reports()
        .map(|it| it.verdict)
        .sorted()
        .rev()
        .dedup_with_count();
    let pending = fleet.0.len() - fleet.reports().count();
    let mut counts = counts
        .map(|(count, verdict)| format!("{count} {verdict}"))
        .chain((pending > 0).then(|| format!("{pending} checking")));
    format!(
        "{}: {}",
        words::count(fleet.0.len(), "cluster"),
        counts.join(", ")
    )
}

/// The first root and its state, or what could not be judged.
pub fn cause(report: &Report) -> String {
    match &report.headline_findings()[..] {
        [] => {
            let unjudged = report
                .phases
                .iter()
                .find(|it| it.gap.is_some())
                .map(|it| format!("{}: {}", it.title, it.detail));
            let reason = unjudged.or_else(|| report.origin.remarks.last().map(ToString::to_string));
            reason
                .filter(|_| report.verdict == Verdict::Unknown)
                .unwrap_or_default()
        }
        // Here the state alone does not say what to do.
        [root]
            if report.verdict == Verdict::Unknown
                && let Some(first) = root.evidence.first() =>
        {
            format!("{}: {}", root.state, first.text)
        }
        [root, more @ ..] => format!(
            "{}: {}{}",
            root.object(),
            root.state,
            only_if(!more.is_empty(), format!(", and {} more", more.len()))
        ),
    }
}

pub fn name(alike: &Alike) -> String {
    match &alike.contexts[..] {
        [context] => context.to_string(),
        contexts => words::count(contexts.len(), "cluster"),
    }
}

fn members(alike: &Alike, verbose: bool) -> String {
    if verbose {
        alike.contexts.iter().join(", ")
    } else {
        words::some_of(&alike.contexts)
    }
}

pub fn text(fleet: &Fleet, style: Style) -> String {
    let mut page = TextPage::new(style);
    let word = |verdict: Verdict, width| {
        style.paint(
            outline::verdict_tone(verdict),
            &format!("{:width$}", verdict.to_string().to_uppercase()),
        )
    };
    page.line(format!(
        "{}{}{}",
        word(fleet.verdict(), 0),
        style.glyph(" · ", " - "),
        tally(fleet)
    ));
    page.line("");
    let groups = fleet.folded();
    let width = groups
        .iter()
        .map(|it| name(it).chars().count())
        .max()
        .unwrap_or_default()
        .min(30);
    for (alike, report) in groups.iter().filter_map(|it| Some((it, it.report?))) {
        let members = only_if(
            alike.contexts.len() > 1,
            format!("({})", members(alike, style.verbose)),
        );
        let rest = [cause(report), members]
            .iter()
            .filter(|it| !it.is_empty())
            .join(" ");
        page.prose(
            &format!("{}  {:width$}  ", word(report.verdict, 8), name(alike)),
            Emphasis::Plain,
            &rest,
        );
    }
    if let Some(report) = groups
        .first()
        .and_then(|it| it.report)
        .filter(|it| it.verdict != Verdict::Ready)
    {
        let asked = report
            .preflight
            .as_ref()
            .map_or("check".to_owned(), |it| it.maintenance.command());
        let line = aimed(
            &format!("unwedge {asked}"),
            &[format!("--context={}", report.origin.context)],
        );
        page.line(format!("\nNext: {}", style.paint(Emphasis::Command, &line)));
    }
    page.finish()
}

pub fn markdown(fleet: &Fleet) -> String {
    let row = |alike: &Alike| {
        let report = alike.report?;
        let cause = Some(cause(report))
            .filter(|it| !it.is_empty())
            .map(|it| format!(" {it}."));
        Some(format!(
            "{}: {}.{}",
            words::capitalized(&report.verdict.to_string()),
            members(alike, true),
            cause.unwrap_or_default()
        ))
    };
    format!(
        "# {}\n\n{}\n",
        tally(fleet),
        markdown::list(fleet.folded().iter().filter_map(row))
    )
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FleetJson<'a> {
    api_version: &'static str,
    verdict: Verdict,
    clusters: Vec<ClusterJson<'a>>,
    /// The contexts that have no report yet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending: Vec<&'a Text>,
}

#[derive(Serialize)]
struct ClusterJson<'a> {
    context: &'a Text,
    #[serde(flatten)]
    report: ReportJson<'a>,
}

pub fn fields(fleet: &Fleet) -> FleetJson<'_> {
    let worst_first = fleet
        .reports()
        .sorted_by_key(|it| std::cmp::Reverse(it.verdict));
    FleetJson {
        api_version: API_VERSION,
        verdict: fleet.verdict(),
        clusters: worst_first
            .map(|it| ClusterJson {
                context: &it.origin.context,
                report: json::report(it),
            })
            .collect(),
        pending: fleet
            .0
            .iter()
            .filter(|(_, report)| report.is_none())
            .map(|(context, _)| context)
            .collect(),
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::diagnose::fixture::Fixture;

    pub fn fleet() -> Fleet {
        let warned = Fixture::healthy().without("ServiceAccount/kube-system/coredns");
        let blocked = warned.clone().without("Pod/kube-system/coredns-*");
        let clusters = [
            ("a", Fixture::healthy()),
            ("b", blocked.clone()),
            ("c", warned),
            ("d", blocked),
        ];
        Fleet(
            clusters
                .into_iter()
                .map(|(name, cluster)| {
                    let mut report = cluster.check();
                    report.origin.context = format!("edge-{name}").into();
                    (report.origin.context.clone(), Some(report.into()))
                })
                .collect(),
        )
    }

    #[test]
    fn the_worst_come_first_and_like_ones_share_a_line() {
        assert_eq!(
            text(&fleet(), Style::default()),
            "\
BLOCKED · 4 clusters: 2 blocked, 1 degraded, 1 ready

BLOCKED   2 clusters  ServiceAccount kube-system/coredns: missing (edge-b and edge-d)
DEGRADED  edge-c      ServiceAccount kube-system/coredns: missing
READY     edge-a

Next: unwedge --context=edge-b check
"
        );
    }
}
