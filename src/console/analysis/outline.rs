//! A report as a tree: phases, the chains below them, and what belongs to no phase.

use std::collections::BTreeSet;

use crate::diagnose::{
    Branch, FindingId, Judged, Mark, PhaseReport, PhaseState, Report, Severity, Verdict,
};
use crate::model::{Gap, Kind, Text};

/// With more chains than this in one place, only the first starts unfolded.
const MOST_UNFOLDED: usize = 6;

/// Stable from pass to pass, so that the selection and the folds stay where they are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Remarks,
    Phase(Text),
    Finding(FindingId),
    /// Like findings in one row. It is named by what they share, because each of them may go.
    Alike {
        rule: &'static str,
        kind: Kind,
        state: Text,
        causes: Vec<FindingId>,
    },
    Members,
    Warnings,
    Notes,
    Unseen,
    /// Of a preview: what it covers, and the steps of a restart.
    Forecast,
}

#[derive(Clone, Debug)]
pub struct OutlineNode {
    pub id: Id,
    /// The findings that the row stands for.
    pub findings: Vec<FindingId>,
    pub mark: Mark,
    pub starts_open: bool,
    pub children: Vec<OutlineNode>,
}

pub struct Outline {
    pub report: Report,
    pub nodes: Vec<OutlineNode>,
    /// The path to each end of a chain, gravest first.
    pub roots: Vec<Vec<Id>>,
}

impl OutlineNode {
    fn new(id: Id, starts_open: bool, children: Vec<Self>) -> Self {
        Self {
            id,
            findings: Vec::new(),
            mark: Mark::Link,
            starts_open,
            children,
        }
    }

    fn of(finding: &Judged, mark: Mark) -> Self {
        Self {
            findings: vec![finding.id.clone()],
            mark,
            ..Self::new(Id::Finding(finding.id.clone()), true, Vec::new())
        }
    }

    fn chains(branches: Vec<Branch>) -> Vec<Self> {
        let is_crowded = branches.len() > MOST_UNFOLDED;
        let mut nodes: Vec<Self> = Vec::new();
        let mut taken = std::collections::HashSet::new();
        for Branch {
            finding,
            alike,
            mark,
            causes,
        } in branches
        {
            let mut node = Self {
                children: Self::chains(causes),
                starts_open: nodes.is_empty() || !is_crowded,
                ..Self::of(finding, mark)
            };
            if !alike.is_empty() {
                let members: Vec<Self> = [finding]
                    .into_iter()
                    .chain(alike)
                    .map(|member| Self::of(member, Mark::Link))
                    .collect();
                let (rule, kind) = (finding.id.rule, finding.object().kind);
                node.id = Id::Alike {
                    rule,
                    kind,
                    state: finding.state.clone(),
                    causes: finding.blocked_by.clone(),
                };
                node.findings = members
                    .iter()
                    .flat_map(|member| member.findings.clone())
                    .collect();
                if mark != Mark::Loop {
                    node.children.push(Self {
                        findings: node.findings.clone(),
                        ..Self::new(Id::Members, false, members)
                    });
                }
            }
            // Siblings need ids of their own, and a phase may name a finding twice.
            if taken.insert(node.id.clone()) {
                nodes.push(node);
            }
        }
        nodes
    }
}

impl Outline {
    pub fn of(report: Report) -> Self {
        let mut shown = BTreeSet::new();
        let mut chains = |tops: &[FindingId]| OutlineNode::chains(report.chains(tops, &mut shown));
        let mut nodes = Vec::new();
        if report.subject.is_some() {
            nodes = chains(&report.others);
        } else {
            if report.preflight.is_some() {
                nodes.push(OutlineNode::new(Id::Forecast, false, Vec::new()));
            } else if !report.origin.remarks.is_empty() {
                nodes.push(OutlineNode::new(Id::Remarks, false, Vec::new()));
            }
            for phase in &report.phases {
                let is_open = is_awaited(phase)
                    || matches!(phase.state, PhaseState::Blocked | PhaseState::Degraded);
                let (id, findings) = (Id::Phase(phase.id.clone()), phase.findings.clone());
                let node = OutlineNode::new(id, is_open, chains(&findings));
                nodes.push(OutlineNode { findings, ..node });
            }
            let is_note = |id: &FindingId| {
                report
                    .get(id)
                    .is_none_or(|judged| judged.severity == Severity::Note)
            };
            let (notes, warnings): (Vec<_>, Vec<_>) =
                report.others.iter().cloned().partition(is_note);
            for (id, is_open, findings) in
                [(Id::Warnings, true, warnings), (Id::Notes, false, notes)]
            {
                if !findings.is_empty() {
                    let node = OutlineNode::new(id, is_open, chains(&findings));
                    nodes.push(OutlineNode { findings, ..node });
                }
            }
        }
        if report.unseen.iter().any(|unseen| !unseen.gap.is_passing()) {
            nodes.push(OutlineNode::new(Id::Unseen, false, Vec::new()));
        }
        let (mut path, mut met, mut roots) = (Vec::new(), BTreeSet::new(), Vec::new());
        find_roots(&report, &nodes, &mut path, &mut met, &mut roots);
        roots.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
        Self {
            roots: roots.into_iter().map(|(_, path)| path).collect(),
            report,
            nodes,
        }
    }

    pub fn node(&self, path: &[Id]) -> Option<&OutlineNode> {
        let (first, rest) = path.split_first()?;
        let top = self.nodes.iter().find(|node| node.id == *first)?;
        rest.iter().try_fold(top, |node, id| {
            node.children.iter().find(|child| child.id == *id)
        })
    }

    /// Where to look first: the first root, or else what is still awaited, or what is unseen, or the top.
    pub fn focal_point(&self) -> Vec<Id> {
        let is_starting = |node: &&OutlineNode| {
            self.report
                .phases
                .iter()
                .any(|phase| is_awaited(phase) && node.id == Id::Phase(phase.id.clone()))
        };
        let is_blocked = self.report.has(Severity::Blocker);
        let starting = self.nodes.iter().find(is_starting).filter(|_| !is_blocked);
        let is_unknown = self.report.verdict == Verdict::Unknown;
        match (starting, self.roots.first()) {
            (Some(phase), _) => std::iter::successors(Some(phase), |node| {
                node.children
                    .first()
                    .filter(|child| child.id != Id::Members && child.mark != Mark::Loop)
            })
            .map(|node| node.id.clone())
            .collect(),
            (None, Some(root)) => root.clone(),
            (None, None) if is_unknown && self.node(&[Id::Unseen]).is_some() => vec![Id::Unseen],
            (None, None) => Vec::from_iter(self.nodes.first().map(|node| node.id.clone())),
        }
    }
}

pub fn phase_of<'a>(report: &'a Report, id: &Text) -> Option<&'a PhaseReport> {
    report.phases.iter().find(|phase| phase.id == *id)
}

/// Whether it is starting, or has a finding that says why it cannot be judged, as rejected credentials do.
fn is_awaited(phase: &PhaseReport) -> bool {
    phase.state == PhaseState::Starting
        || (phase.state == PhaseState::Unknown && !phase.findings.is_empty())
}

fn find_roots<'a>(
    report: &Report,
    nodes: &'a [OutlineNode],
    path: &mut Vec<Id>,
    met: &mut BTreeSet<&'a FindingId>,
    roots: &mut Vec<(Severity, Vec<Id>)>,
) {
    for node in nodes.iter().filter(|node| node.id != Id::Members) {
        path.push(node.id.clone());
        if let (Id::Finding(_) | Id::Alike { .. }, Some(id)) = (&node.id, node.findings.first())
            && let Some(finding) = report.get(id).filter(|finding| is_root(report, finding))
            && met.insert(id)
        {
            roots.push((finding.severity, path.clone()));
        }
        find_roots(report, &node.children, path, met, roots);
        path.pop();
    }
}

/// The end of a chain, or the place at which to cut a loop.
pub fn is_root(report: &Report, finding: &Judged) -> bool {
    // An overdue deletion is a warning even while what explains it is still being read.
    let is_loading = || report.unseen.iter().any(|it| it.gap == Gap::Loading);
    let mut cuts = report.cycles.iter().map(|cycle| cycle.members.first());
    finding.severity > Severity::Note
        && (finding.severity == Severity::Blocker || !is_loading())
        && (finding.blocked_by.is_empty() || cuts.any(|cut| cut == Some(&finding.id)))
}
