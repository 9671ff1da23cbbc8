//! The rows of the tree, for the nodes that are unfolded and that pass the filter.

use std::collections::HashMap;

use ratatui::text::{Line, Span};
use tui_tree_widget::TreeItem;
use unicode_width::UnicodeWidthStr;

use crate::console::analysis::outline::{Id, Outline, OutlineNode, is_root, phase_of};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::signs::{self, Sign};
use crate::console::widgets::text::{abridge, clip, spread, width_of};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Judged, Mark, PhaseReport, PhaseState, Severity};
use crate::model::kind::COMPONENT;
use crate::model::{Gap, Medium};

/// The widget's pointer, and each level of its indent.
const STEP: usize = 2;

type Spans = Vec<Span<'static>>;

pub struct Rows<'a> {
    outline: &'a Outline,
    folds: &'a HashMap<Vec<Id>, bool>,
    selected: &'a [Id],
    filter: String,
    width: usize,
    scene: &'a Scene,
    /// Of each row, from the top.
    pub paths: Vec<Vec<Id>>,
    pub opened: Vec<Vec<Id>>,
}

impl<'a> Rows<'a> {
    pub fn new(
        outline: &'a Outline,
        folds: &'a HashMap<Vec<Id>, bool>,
        selected: &'a [Id],
        filter: &str,
        width: usize,
        scene: &'a Scene,
    ) -> Self {
        Self {
            outline,
            folds,
            selected,
            filter: filter.to_lowercase(),
            width,
            scene,
            paths: Vec::new(),
            opened: Vec::new(),
        }
    }

    pub fn items(&mut self) -> Vec<TreeItem<'static, Id>> {
        self.level(&self.outline.nodes, &[], self.filter.is_empty())
    }

    /// What lies below a match is shown with it.
    fn level(
        &mut self,
        nodes: &[OutlineNode],
        parent: &[Id],
        is_matched: bool,
    ) -> Vec<TreeItem<'static, Id>> {
        let mut items = Vec::new();
        for node in nodes {
            let is_matched = is_matched || self.matches(node);
            if !is_matched && !self.leads_to_match(node) {
                continue;
            }
            let path = [parent, std::slice::from_ref(&node.id)].concat();
            let holds_selection =
                self.selected.len() > path.len() && self.selected.starts_with(&path);
            let is_wanted = holds_selection
                || !is_matched
                || self.folds.get(&path).copied().unwrap_or(node.starts_open);
            let is_open = is_wanted && !node.children.is_empty();
            let line = self.line(node, parent.len(), !is_open && !node.children.is_empty());
            self.paths.push(path.clone());
            let children = if is_open {
                self.level(&node.children, &path, is_matched)
            } else {
                Vec::new()
            };
            self.opened.extend(is_open.then_some(path));
            items.extend(TreeItem::new(node.id.clone(), line, children));
        }
        items
    }

    fn matches(&self, node: &OutlineNode) -> bool {
        let report = &self.outline.report;
        let text = match &node.id {
            Id::Phase(id) => {
                phase_of(report, id).map(|phase| format!("{} {}", phase.title, phase.state))
            }
            Id::Finding(id) => report
                .get(id)
                .map(|finding| format!("{} {}", finding.object(), finding.state)),
            _ => None,
        };
        text.is_some_and(|text| text.to_lowercase().contains(&self.filter))
    }

    fn leads_to_match(&self, node: &OutlineNode) -> bool {
        node.children
            .iter()
            .any(|child| self.matches(child) || self.leads_to_match(child))
    }

    fn span(&self, role: ThemeRole, text: impl Into<String>) -> Span<'static> {
        self.scene.theme.span(role, text.into())
    }

    fn line(&self, node: &OutlineNode, depth: usize, is_folded: bool) -> Line<'static> {
        let report = &self.outline.report;
        let width = self.width.saturating_sub(STEP * (depth + 1));
        let signed = |sign: Sign, role, text: String| {
            let glyph = self.span(sign.role, format!("{} ", sign.glyph));
            (vec![glyph, self.span(role, text)], Vec::new())
        };
        let count = node.findings.len();
        let (mut left, right) = match &node.id {
            Id::Phase(id) => phase_of(report, id)
                .map(|phase| self.phase(phase))
                .unwrap_or_default(),
            Id::Finding(_) | Id::Alike { .. } => {
                let finding = node.findings.first().and_then(|id| report.get(id));
                let width = width.saturating_sub(2 * usize::from(is_folded));
                finding
                    .map(|finding| self.finding(node, finding, depth, width))
                    .unwrap_or_default()
            }
            Id::Members => (
                vec![self.span(ThemeRole::Muted, format!("· each of the {count}"))],
                Vec::new(),
            ),
            Id::Warnings
                if node
                    .findings
                    .iter()
                    .filter_map(|id| report.get(id))
                    .any(|it| it.severity == Severity::Blocker) =>
            {
                signed(signs::BAD, ThemeRole::Heading, "In the way".into())
            }
            Id::Forecast => signed(
                report.verdict.into(),
                ThemeRole::Text,
                "About this preview".into(),
            ),
            Id::Warnings => signed(
                signs::WARNING,
                ThemeRole::Text,
                words::count(count, "warning"),
            ),
            Id::Notes => signed(signs::NOTE, ThemeRole::Muted, words::count(count, "note")),
            Id::Remarks => {
                let what = match report.origin.medium {
                    Medium::Live => "connection",
                    Medium::Dump => "dump",
                    Medium::Recording | Medium::Journal => "recording",
                };
                signed(signs::NOTE, ThemeRole::Muted, format!("About this {what}"))
            }
            Id::Unseen => {
                let unseen = report.unseen.iter().filter(|it| !it.gap.is_passing());
                let names = words::some_of(unseen.map(|it| &it.resource));
                signed(signs::UNKNOWN, ThemeRole::Muted, format!("Unseen: {names}"))
            }
        };
        left.extend(is_folded.then(|| self.span(ThemeRole::Muted, " ▸")));
        spread(left, right, width)
    }

    fn phase(&self, phase: &PhaseReport) -> (Spans, Spans) {
        let is_loading = phase.gap == Some(Gap::Loading);
        let sign = if is_loading {
            signs::WAITING
        } else {
            Sign::from(phase.state)
        };
        let role = match phase.state {
            PhaseState::Blocked => ThemeRole::Heading,
            PhaseState::Waiting | PhaseState::Absent => ThemeRole::Muted,
            _ => ThemeRole::Text,
        };
        let mut left = vec![
            self.span(sign.role, format!("{} ", sign.glyph)),
            self.span(role, phase.title.as_str()),
        ];
        if matches!(phase.state, PhaseState::Waiting | PhaseState::Unknown) {
            let detail = clip(&phase.detail, self.width / 2);
            return (left, vec![self.span(sign.role, detail)]);
        }
        if !phase.detail.is_empty() {
            left.push(self.span(ThemeRole::Muted, format!(" {}", phase.detail)));
        }
        let since = phase
            .findings
            .iter()
            .filter_map(|id| self.outline.report.get(id)?.since)
            .min();
        let mut right = match (phase.state, since) {
            (PhaseState::Ready, _) => Vec::new(),
            (PhaseState::Absent, _) => vec![self.span(sign.role, "none here")],
            (PhaseState::Blocked, Some(since)) => {
                vec![self.span(sign.role, format!("blocked {}", self.scene.age(since)))]
            }
            (state, _) => vec![self.span(sign.role, state.to_string())],
        };
        if let Some(timing) = phase.timing {
            let [after, took] = [("@", timing.ready_after), ("+", timing.took)]
                .map(|(sign, span)| format!("{sign}{}", words::span(span)));
            let (role, mark) = if timing.critical {
                (ThemeRole::Warning, '*')
            } else {
                (ThemeRole::Muted, ' ')
            };
            right.push(self.span(role, format!(" {after:>5} {took:>5} {mark}")));
        }
        (left, right)
    }

    fn finding(
        &self,
        node: &OutlineNode,
        finding: &Judged,
        depth: usize,
        width: usize,
    ) -> (Spans, Spans) {
        let (sign, object) = (Sign::from(finding.severity), finding.object());
        let is_end = is_root(&self.outline.report, finding)
            && node.mark != Mark::Loop
            && (node.mark != Mark::Link || !finding.blocked_by.is_empty());
        let state_role = if is_end { sign.role } else { ThemeRole::Muted };
        let mut right = vec![self.span(state_role, clip(&finding.state, self.width / 3))];
        match node.mark {
            Mark::Loop => right = vec![self.span(sign.role, "closes the loop")],
            Mark::Repeat => right.push(self.span(ThemeRole::Muted, ", as above")),
            _ if !is_end => {}
            _ if !finding.blocked_by.is_empty() => right.push(self.span(sign.role, " ◀ cut here")),
            _ if finding.severity == Severity::Blocker => {
                right.push(self.span(sign.role, " ◀ root"))
            }
            _ => right.push(self.span(sign.role, " ◀")),
        }
        let lead = match node.mark {
            Mark::Loop => self.span(sign.role, "↺ "),
            Mark::Distant => self.span(ThemeRole::Muted, "… "),
            _ if depth == 0 => self.span(sign.role, format!("{} ", sign.glyph)),
            _ => self.span(ThemeRole::Muted, "└ "),
        };
        let room = width.saturating_sub(lead.width() + width_of(&right) + 1);
        let (kind, mut name) = match node.findings.len() {
            1 => (format!("{} ", object.kind), object.path()),
            count => (
                format!("{count} × {} ", object.kind),
                words::some_of(node.findings.iter().map(|id| &id.object.name)),
            ),
        };
        // The namespace goes first, then the end of a long kind, and the name last.
        let is_single = node.findings.len() == 1;
        if is_single && kind.width() + name.width() > room {
            name = object.name.to_string();
        }
        let kind = match room.saturating_sub(name.width()).max(room / 3) {
            spare if spare >= kind.width() => kind,
            _ if is_single && object.kind == COMPONENT => String::new(),
            spare => clip(kind.trim_end(), spare.saturating_sub(1)) + " ",
        };
        let fit = if is_single { abridge } else { clip };
        let name = fit(&name, room.saturating_sub(kind.width()));
        let (kind_role, name_role) = match is_end {
            true => (ThemeRole::Text, ThemeRole::Heading),
            false => (ThemeRole::Muted, ThemeRole::Text),
        };
        let left = vec![lead, self.span(kind_role, kind), self.span(name_role, name)];
        (left, right)
    }
}
