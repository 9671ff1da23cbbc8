//! The tree of causes with its detail pane: the Startup view, and `why` for one object.

mod detail;
mod rows;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::text::Text;
use ratatui::widgets::{StatefulWidget, Widget};
use tui_tree_widget::{Tree, TreeState};

use self::rows::Rows;
use super::finding;
use crate::console::analysis::outline::{Id, Outline, OutlineNode};
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::view::{Selection, View, ViewEffect};
use crate::console::widgets::cursor::{MOVES, moved};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::diagnose::Severity;
use crate::model::ObjectId;
use crate::output::only_if;

#[derive(Default)]
pub struct Chains {
    /// `Nothing` for the whole cluster as it is.
    question: Focus,
    outline: Option<Arc<Outline>>,
    tree: TreeState<Id>,
    /// The rows that the user has folded or unfolded.
    folds: HashMap<Vec<Id>, bool>,
    /// Until the user moves it, the selection goes to wherever the trouble is.
    is_steered: bool,
    filter: String,
    /// The paths of the rows that were drawn last.
    rows: Vec<Vec<Id>>,
    page: usize,
    detail: Reader,
    /// Whether the detail has the whole screen.
    is_zoomed: bool,
}

impl Chains {
    pub fn why(subject: ObjectId) -> Self {
        Self::of(Focus::Why(subject))
    }

    pub fn of(question: Focus) -> Self {
        Self {
            question,
            ..Self::default()
        }
    }

    fn subject(&self) -> Option<&ObjectId> {
        if let Focus::Why(subject) = &self.question {
            Some(subject)
        } else {
            None
        }
    }

    fn title(&self) -> String {
        let verdict = self
            .outline
            .as_ref()
            .filter(|it| !it.report.unseen.iter().any(|it| it.gap.is_passing()))
            .map(|it| format!(": {}", it.report.verdict));
        match &self.question {
            Focus::Why(subject) => format!("Why {subject}"),
            Focus::Drain(node) => format!(
                "If {} were drained{}",
                node.name,
                verdict.unwrap_or_default()
            ),
            Focus::Restart => format!(
                "If the cluster were restarted{}",
                verdict.unwrap_or_default()
            ),
            _ => "Startup".into(),
        }
    }

    fn selected(&self) -> Option<(&Outline, &OutlineNode)> {
        let outline = self.outline.as_deref()?;
        Some((outline, outline.node(self.tree.selected())?))
    }

    fn select(&mut self, path: Vec<Id>) {
        if self.tree.selected() != path {
            self.detail.scroll(Command::Top);
        }
        self.tree.select(path);
    }

    fn steer(&mut self, path: Vec<Id>) {
        self.is_steered = true;
        self.select(path);
    }

    fn fold(&mut self, command: Command) {
        let path = self.tree.selected().to_vec();
        let is_open = self.tree.opened().contains(&path);
        match command {
            Command::Fold if !is_open && path.len() > 1 => {
                return self.steer(path[..path.len() - 1].to_vec());
            }
            Command::Fold => self.folds.insert(path, false),
            Command::Unfold => self.folds.insert(path, true),
            _ => self.folds.insert(path, !is_open),
        };
        self.is_steered = true;
    }

    fn go_to_root(&mut self, command: Command) -> Option<ViewEffect> {
        let roots = &self.outline.as_ref()?.roots;
        let index = match (
            roots.iter().position(|root| root == self.tree.selected()),
            command,
        ) {
            (Some(at), Command::Next) => (at + 1) % roots.len(),
            (Some(at), _) => (at + roots.len() - 1) % roots.len(),
            (None, _) => roots
                .iter()
                .position(|root| root.starts_with(self.tree.selected()))
                .unwrap_or(0),
        };
        self.filter.clear();
        self.steer(roots.get(index)?.clone());
        None
    }

    fn draw_tree(
        &mut self,
        outline: &Outline,
        area: Rect,
        frame: &mut Buffer,
        scene: &Scene,
    ) -> Pane {
        let width = Pane::list_and_detail(area, 1)[0].inner().width.into();
        let selected = self.tree.selected().to_vec();
        let mut rows = Rows::new(outline, &self.folds, &selected, &self.filter, width, scene);
        let items = rows.items();
        self.tree.close_all();
        for path in rows.opened {
            self.tree.open(path);
        }
        self.rows = rows.paths;
        if let Some(first) = self.rows.first().filter(|_| !self.rows.contains(&selected)) {
            self.select(first.clone());
        }

        let [pane, detail] = Pane::list_and_detail(area, self.rows.len().max(1));
        let inner = pane.inner();
        self.page = inner.height.into();
        // The widget would leave lines empty below the last row rather than scroll back.
        let last_top = self.rows.len().saturating_sub(self.page);
        let excess = self.tree.get_offset().saturating_sub(last_top);
        self.tree.scroll_up(excess);
        self.tree.scroll_selected_into_view();
        if let Ok(tree) = Tree::new(&items) {
            let tree = tree
                .node_open_symbol("")
                .node_closed_symbol("")
                .node_no_children_symbol("");
            let tree = tree
                .highlight_symbol("› ")
                .highlight_style(scene.theme.selection());
            StatefulWidget::render(tree, inner, frame, &mut self.tree);
        }
        let (above, shown) = (self.tree.get_offset(), self.rows.len());
        let below = shown.saturating_sub(above + self.page);
        let count = |arrow: char, rows: usize| only_if(rows > 0, format!("{arrow} {rows}"));
        let filter = &self.filter;
        let filter = only_if(!filter.is_empty(), format!("/{filter}: {shown} shown"));
        pane.titled(self.title())
            .noting(filter)
            .noting(count('↑', above))
            .noting(count('↓', below))
            .draw(frame, scene);
        detail
    }
}

/// What the source says of itself, such as a demo's story. Its row in the tree has what does not fit.
fn draw_remarks(area: Rect, frame: &mut Buffer, scene: &Scene) -> Rect {
    let mut remarks = Document::default();
    for remark in &scene.origin.remarks {
        remarks.line(ThemeRole::Busy, remark);
    }
    let mut lines = remarks.wrap(area.width.saturating_sub(4).into(), &scene.theme);
    let height = u16::try_from(lines.len())
        .unwrap_or(u16::MAX)
        .min(area.height / 8);
    if lines.drain(usize::from(height)..).next().is_some()
        && let Some(last) = lines.last_mut()
    {
        last.push_span(scene.theme.muted(" …"));
    }
    let [above, rest] =
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    Text::from(lines).render(above.inner(Margin::new(1, 0)), frame);
    rest
}

impl View for Chains {
    fn focus(&self, _: &Scene) -> Focus {
        self.question.clone()
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        let outline = match (&self.question, scene.result_for(&self.question)) {
            (Focus::Nothing, _) => &scene.analysis.as_ref()?.outline,
            (_, Some(FocusResult::Why(outline))) => outline,
            _ => return None,
        };
        self.outline = Some(outline.clone());
        self.is_steered &= self.selected().is_some();
        if !self.is_steered && self.filter.is_empty() {
            self.select(outline.focal_point());
        }
        None
    }

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        let mut hints = Vec::new();
        if self.is_zoomed {
            hints.push(Command::Back.hinted("back"));
        } else {
            hints.extend([Command::Open.hinted("open"), Command::Filter.into()]);
            hints.extend(unhinted(&[
                Command::Fold,
                Command::Unfold,
                Command::ToggleFold,
                Command::DetailDown,
                Command::DetailUp,
            ]));
        }
        match self
            .outline
            .as_ref()
            .map_or(&[][..], |outline| &outline.roots)
        {
            [] => {}
            [only] if only == self.tree.selected() => {
                hints.extend(unhinted(&[Command::Next, Command::Previous]))
            }
            _ => hints.extend([Command::Next.hinted("next root"), Command::Previous.into()]),
        }
        hints.extend(self.selection().map(|_| Command::Copy.hinted("copy")));
        hints.extend(
            (self.question == Focus::Nothing)
                .then(|| Command::PreviewRestart.hinted("preview restart")),
        );
        hints.extend(unhinted(MOVES));
        hints
    }

    fn handle(&mut self, command: Command, _: &Scene) -> Option<ViewEffect> {
        let is_group = self.selected().is_some_and(|(_, node)| {
            !node.children.is_empty() && !matches!(node.id, Id::Finding(_) | Id::Alike { .. })
        });
        match command {
            Command::Back => self.is_zoomed = false,
            Command::PreviewRestart => return ViewEffect::open(Self::of(Focus::Restart)),
            Command::Open if !is_group => (self.is_zoomed, self.is_steered) = (true, true),
            Command::Open | Command::Fold | Command::Unfold | Command::ToggleFold => {
                self.fold(command)
            }
            Command::Next | Command::Previous => return self.go_to_root(command),
            Command::Copy => return finding::copy(self.selection()?),
            Command::DetailDown | Command::DetailUp => self.detail.scroll(command),
            _ if self.is_zoomed => self.detail.scroll(command),
            _ => {
                let at = self.rows.iter().position(|it| it == self.tree.selected());
                let index = moved(at.unwrap_or(0), command, self.page);
                let path = self.rows.get(index).or(self.rows.last())?;
                self.steer(path.clone());
            }
        }
        None
    }

    fn selection(&self) -> Option<Selection> {
        let Some((outline, node)) = self.selected() else {
            return self.subject().map(Selection::from);
        };
        let finding = match node.id {
            Id::Finding(_) | Id::Alike { .. } => outline.report.get(node.findings.first()?),
            _ => outline.report.roots_behind(&node.findings).first().copied(),
        };
        finding
            .map(|finding| finding::selection(&outline.report, finding))
            .or(self.subject().map(Selection::from))
    }

    fn concern(&self) -> Option<ObjectId> {
        // The cluster's walkthrough is about startup, and would pass over a warning.
        let top_warning = || {
            let (outline, path) = (self.outline.as_ref()?, self.tree.selected());
            let top = outline.node(&path[..path.len().min(2)])?.findings.first()?;
            outline
                .report
                .get(top)
                .filter(|top| top.severity == Severity::Warning)
                .map(|top| top.object().clone())
        };
        self.subject()
            .cloned()
            .or_else(|| top_warning().filter(|_| self.question == Focus::Nothing))
    }

    fn filter(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str) {
        self.filter = text.to_owned();
    }

    fn click(&mut self, at: Position) {
        if let Some(path) = self.tree.rendered_at(at).filter(|_| !self.is_zoomed) {
            self.steer(path.to_vec());
        }
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let area = if self.question == Focus::Nothing && !self.is_zoomed {
            draw_remarks(area, frame, scene)
        } else {
            area
        };
        let mut pane = Pane::whole(area);
        let (title, document) = match self.outline.clone() {
            None => (self.title(), Document::placeholder("Looking…")),
            Some(outline) => {
                if !self.is_zoomed && !outline.nodes.is_empty() {
                    pane = self.draw_tree(&outline, area, frame, scene);
                }
                detail::of(&outline.report, outline.node(self.tree.selected()), scene)
            }
        };
        self.detail.set(document);
        let more = if self.is_zoomed {
            Command::Down
        } else {
            Command::DetailDown
        };
        self.detail.draw(pane.titled(title), more, frame, scene);
    }
}
