//! The cause graph: follows leads until none is left, then decides what counts.

pub mod annotate;
pub mod assemble;
pub mod cautions;
pub mod journal_phases;
pub mod phases;
pub mod risk;
pub mod silences;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use petgraph::Graph;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::knowledge::{Case, PATIENCE};
use super::vocabulary::{Cycle, Finding, FindingId, Judged, Lead, Nature, Severity};

/// A finding's place in one pass's graph.
pub type GraphNode = NodeIndex;

/// Leads followed in one pass, at most. It bounds the work on a cluster where everything is wrong.
const MOST_LEADS: usize = 50_000;

pub struct Causes<'a> {
    case: &'a Case<'a>,
    /// An edge runs from a finding to one that causes it.
    graph: DiGraph<Finding, ()>,
    nodes: BTreeMap<FindingId, GraphNode>,
    followed: BTreeMap<Lead, Followed>,
    open: VecDeque<(GraphNode, Lead)>,
    /// Findings that something still loading might explain. They are not yet called roots.
    provisional: BTreeSet<GraphNode>,
}

#[derive(Clone)]
struct Followed {
    found: Vec<GraphNode>,
    is_loading: bool,
}

impl<'a> Causes<'a> {
    pub fn new(case: &'a Case<'a>) -> Self {
        Self {
            case,
            graph: Graph::new(),
            nodes: BTreeMap::new(),
            followed: BTreeMap::new(),
            open: VecDeque::new(),
            provisional: BTreeSet::new(),
        }
    }

    /// Adds what `examine` finds, and everything that explains it.
    pub fn trace(&mut self, examine: impl FnOnce() -> Vec<Finding>) -> Vec<GraphNode> {
        let seeds = self.examine(examine).found;
        while let Some((node, lead)) = self.open.pop_front() {
            let followed = match self.followed.get(&lead) {
                Some(known) => known.clone(),
                None if self.followed.len() >= MOST_LEADS => continue,
                None => {
                    let case = self.case;
                    let followed = self.examine(|| case.follow(&lead));
                    self.followed.insert(lead, followed.clone());
                    followed
                }
            };
            if followed.is_loading {
                self.provisional.insert(node);
            }
            followed
                .found
                .into_iter()
                .for_each(|cause| self.link(node, cause));
        }
        seeds
    }

    fn examine(&mut self, examine: impl FnOnce() -> Vec<Finding>) -> Followed {
        let (findings, gaps) = self.case.tracking(examine);
        let is_loading =
            !self.case.profile_is_settled || gaps.iter().any(|(_, gap)| gap.is_passing());
        let mut found: Vec<GraphNode> = findings
            .into_iter()
            .map(|finding| self.insert(finding, is_loading))
            .collect();
        let mut met = BTreeSet::new();
        found.retain(|node| met.insert(*node));
        Followed { found, is_loading }
    }

    fn insert(&mut self, mut finding: Finding, is_loading: bool) -> GraphNode {
        let causes = std::mem::take(&mut finding.causes);
        let leads = std::mem::take(&mut finding.leads);
        let node = match self.nodes.get(&finding.id) {
            // One that an earlier examination settled stays settled.
            Some(&node) => {
                self.graph[node].absorb(finding);
                node
            }
            None => {
                let id = finding.id.clone();
                let node = self.graph.add_node(finding);
                self.nodes.insert(id, node);
                self.provisional.extend(is_loading.then_some(node));
                node
            }
        };
        for cause in causes {
            let cause = self.insert(cause, is_loading);
            self.link(node, cause);
        }
        self.open.extend(leads.into_iter().map(|lead| (node, lead)));
        node
    }

    fn link(&mut self, node: GraphNode, cause: GraphNode) {
        if node != cause && self.graph[cause].nature != Nature::Remark {
            self.graph.update_edge(node, cause, ());
        }
    }

    /// A chain is serious if it ends in a definite fault, in a loop, or in waiting that has lasted too long.
    pub fn weigh(self) -> Weighed {
        let mut serious = BTreeSet::new();
        // The groups come with causes before what they cause.
        for group in kosaraju_scc(&self.graph) {
            let members: BTreeSet<GraphNode> = group.iter().copied().collect();
            let mut exits = group
                .iter()
                .flat_map(|node| self.graph.neighbors(*node))
                .filter(|cause| !members.contains(cause))
                .peekable();
            let counts = match group[..] {
                // While a loop waits for something that is still making progress, that may yet undo it.
                _ if exits.peek().is_some() => exits.any(|cause| serious.contains(&cause)),
                _ if group.iter().any(|node| self.provisional.contains(node)) => false,
                [end] => self.counts_alone(&self.graph[end]),
                _ => true,
            };
            if counts {
                serious.extend(group);
            }
        }
        Weighed {
            graph: self.graph,
            serious,
            severities: BTreeMap::new(),
            order: Vec::new(),
        }
    }

    fn counts_alone(&self, finding: &Finding) -> bool {
        match finding.nature {
            Nature::Remark => false,
            Nature::Waiting => finding
                .since
                .is_some_and(|since| self.case.has_lasted(since, PATIENCE)),
            Nature::Fault | Nature::Overdue => true,
        }
    }
}

pub struct Weighed {
    graph: DiGraph<Finding, ()>,
    serious: BTreeSet<GraphNode>,
    severities: BTreeMap<GraphNode, Severity>,
    order: Vec<GraphNode>,
}

impl Weighed {
    pub fn finding(&self, node: GraphNode) -> &Finding {
        &self.graph[node]
    }

    pub fn is_serious(&self, node: GraphNode) -> bool {
        self.serious.contains(&node)
    }

    pub fn severity(&self, node: GraphNode) -> Option<Severity> {
        self.severities.get(&node).copied()
    }

    /// Beside a serious cause, what merely awaits its turn explains nothing.
    fn explanations(&self, node: GraphNode) -> Vec<GraphNode> {
        let mut causes: Vec<GraphNode> = self.graph.neighbors(node).collect();
        if causes.iter().any(|cause| self.is_serious(*cause)) {
            causes.retain(|cause| self.is_serious(*cause));
        }
        causes.sort_by_key(|cause| &self.graph[*cause].id);
        causes
    }

    /// Puts a finding and its chain in the report, with at least this severity.
    pub fn report(&mut self, seed: GraphNode, severity: Severity) {
        let mut stack = vec![seed];
        while let Some(node) = stack.pop() {
            match self.severity(node) {
                Some(known) if known >= severity => continue,
                Some(_) => {}
                None => self.order.push(node),
            }
            self.severities.insert(node, severity);
            stack.extend(self.explanations(node).into_iter().rev());
        }
    }

    /// The reported findings, gravest first, and the loops among those that are more than notes.
    pub fn finish(self) -> (Vec<Judged>, Vec<Cycle>) {
        let mut findings: Vec<Judged> = self
            .order
            .iter()
            .map(|node| Judged {
                severity: self.severities[node],
                silence: None,
                blocked_by: self
                    .explanations(*node)
                    .into_iter()
                    .map(|cause| self.graph[cause].id.clone())
                    .collect(),
                finding: self.graph[*node].clone(),
            })
            .collect();
        findings.sort_by_key(|judged| std::cmp::Reverse(judged.severity));

        let mut reported = self.graph.map(|_, _| (), |_, _| ());
        reported.clear_edges();
        for node in self
            .order
            .iter()
            .filter(|node| self.severities[node] > Severity::Note)
        {
            reported.extend_with_edges(
                self.explanations(*node)
                    .into_iter()
                    .map(|cause| (*node, cause)),
            );
        }
        let loops = kosaraju_scc(&reported)
            .into_iter()
            .filter(|group| group.len() > 1);
        let cycles = loops.filter_map(|group| self.cycle(group)).collect();
        (findings, cycles)
    }

    /// Walks a loop from the member where it is cheapest to cut.
    fn cycle(&self, group: Vec<GraphNode>) -> Option<Cycle> {
        let cost = |node: &GraphNode| {
            let finding = &self.graph[*node];
            let cuts = finding.remedies.iter().filter(|remedy| remedy.cuts_loop);
            let cheapest = cuts
                .map(|remedy| (remedy.risk, remedy.repair.is_none()))
                .min();
            (cheapest.is_none(), cheapest, &finding.id)
        };
        let mut queue = VecDeque::from([group.iter().copied().min_by_key(cost)?]);
        let mut left: BTreeSet<GraphNode> = group.into_iter().collect();
        let mut members = Vec::new();
        while let Some(node) = queue.pop_front() {
            if left.remove(&node) {
                members.push(self.graph[node].id.clone());
                queue.extend(self.explanations(node));
            }
        }
        Some(Cycle { members })
    }
}

/// Outside the startup phases, what may yet pass by itself is not worth a word.
pub fn warn_of(graph: &mut Weighed, node: GraphNode) -> bool {
    match graph.finding(node).nature {
        Nature::Remark => graph.report(node, Severity::Note),
        Nature::Overdue => graph.report(node, Severity::Warning),
        _ if graph.is_serious(node) => graph.report(node, Severity::Warning),
        _ => return false,
    }
    true
}
