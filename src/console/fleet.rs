//! The list of a fleet: a row for each cluster, and one for all that share their roots.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use tokio::sync::watch;
use tokio::time::sleep;

use super::keys::Command;
use super::prompt;
use super::session::Appearance;
use super::terminal::{self, Endings, Terminal};
use super::theme::{ThemeRole, make_ascii};
use super::widgets::cursor::{Cursor, MOVES};
use super::widgets::document::Document;
use super::widgets::signs::{self, Sign};
use super::widgets::text::{abridge, clip, pad, spread};
use crate::diagnose::Report;
use crate::diagnose::vocabulary::{Fleet, words};
use crate::model::Text;
use crate::output::fleet;
use crate::settings::Config;

/// Hundreds of clusters report more often than anyone can read.
const PACE: Duration = Duration::from_millis(250);
const DETAIL_LINES: u16 = 6;

pub struct FleetList {
    reports: watch::Receiver<Fleet>,
    look: Appearance,
    is_ascii: bool,
    cursor: Cursor,
    /// The selected row, as [`Row::key`] gives it. Until the user moves, that is the first, where the worst is.
    selected: Option<(Text, bool)>,
    /// The clusters whose groups are unfolded.
    unfolded: BTreeSet<Text>,
    filter: String,
    is_typing: bool,
    notice: Option<Text>,
}

struct Row<'a> {
    contexts: Vec<&'a Text>,
    report: Option<&'a Report>,
    is_member: bool,
}

impl Row<'_> {
    fn key(&self) -> (Text, bool) {
        (self.contexts[0].clone(), self.contexts.len() > 1)
    }

    fn name(&self) -> String {
        match self.contexts[..] {
            [context] if self.is_member => format!("└ {context}"),
            [context] => context.to_string(),
            _ => words::count(self.contexts.len(), "cluster"),
        }
    }
}

enum Choice {
    Quit,
    Cluster(String),
}

impl FleetList {
    pub fn new(reports: watch::Receiver<Fleet>, look: Appearance, config: &Config) -> Self {
        Self {
            reports,
            look,
            is_ascii: config.ascii,
            cursor: Cursor::default(),
            selected: None,
            unfolded: BTreeSet::new(),
            filter: String::new(),
            is_typing: false,
            notice: None,
        }
    }

    /// Shown until the next key.
    pub fn say(&mut self, text: impl Into<Text>) {
        self.notice = Some(text.into());
    }

    /// Runs until the user opens a cluster, or quits.
    pub async fn choose(&mut self) -> io::Result<Option<String>> {
        let (mut endings, mut terminal, mut events) = (
            Endings::listen()?,
            Terminal::enter(false)?,
            terminal::events(),
        );
        loop {
            let fleet = self.reports.borrow_and_update().clone();
            terminal.show(self.draw(&fleet, terminal.area()))?;
            let event = tokio::select! {
                () = endings.any() => None,
                event = events.recv() => event,
                Ok(()) = async { sleep(PACE).await; self.reports.changed().await } => continue,
            };
            match event.transpose()? {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                    match self.look.keymap.command(key) {
                        Some(Command::Suspend) => terminal.suspend()?,
                        Some(Command::Redraw) => terminal.forget(),
                        _ => match self.press(key, &fleet) {
                            Some(Choice::Cluster(context)) => return Ok(Some(context)),
                            Some(Choice::Quit) => return Ok(None),
                            None => {}
                        },
                    }
                }
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    fn rows<'a>(&self, fleet: &'a Fleet) -> Vec<Row<'a>> {
        let (mut rows, filter) = (Vec::new(), self.filter.to_lowercase());
        for mut alike in fleet.folded() {
            if !alike
                .report
                .is_some_and(|it| fleet::cause(it).to_lowercase().contains(&filter))
            {
                alike
                    .contexts
                    .retain(|context| context.to_lowercase().contains(&filter));
            }
            let is_open = alike.contexts.len() > 1
                && alike.contexts.iter().any(|it| self.unfolded.contains(*it));
            let member = |context: &&'a Text| Row {
                contexts: vec![*context],
                report: fleet.0.get(*context).and_then(Option::as_deref),
                is_member: true,
            };
            let members: Vec<Row> = alike
                .contexts
                .iter()
                .filter(|_| is_open)
                .map(member)
                .collect();
            let group = Row {
                contexts: alike.contexts,
                report: alike.report,
                is_member: false,
            };
            rows.extend(
                Some(group)
                    .filter(|it| !it.contexts.is_empty())
                    .into_iter()
                    .chain(members),
            );
        }
        rows
    }

    fn press(&mut self, key: KeyEvent, fleet: &Fleet) -> Option<Choice> {
        self.notice = None;
        if self.is_typing {
            if prompt::cancels(key) {
                self.filter.clear();
            }
            self.is_typing = !prompt::cancels(key) && key.code != KeyCode::Enter;
            prompt::edit(&mut self.filter, key);
            self.selected = None;
            return None;
        }
        let rows = self.rows(fleet);
        match (
            self.look.keymap.command(key)?,
            rows.get(self.cursor.index).map(|row| &row.contexts[..]),
        ) {
            (Command::Quit, _) => return Some(Choice::Quit),
            (Command::Filter, _) => self.is_typing = true,
            (Command::Back, _) => self.filter.clear(),
            (Command::Open, Some([context])) => return Some(Choice::Cluster(context.to_string())),
            (
                Command::Open | Command::Fold | Command::Unfold | Command::ToggleFold,
                Some(contexts @ [_, _, ..]),
            ) => {
                let before = self.unfolded.len();
                self.unfolded.retain(|it| !contexts.contains(&it));
                if self.unfolded.len() == before {
                    self.unfolded.extend(contexts.iter().copied().cloned());
                }
            }
            (command, _) if MOVES.contains(&command) => self.cursor.go(command, rows.len()),
            _ => return None,
        }
        self.selected = rows.get(self.cursor.index).map(Row::key);
        None
    }

    fn draw(&mut self, fleet: &Fleet, area: Rect) -> Buffer {
        let (rows, theme, width) = (self.rows(fleet), &self.look.theme, usize::from(area.width));
        let mut frame = Buffer::empty(area);
        frame.set_style(area, theme.style(ThemeRole::Text));
        let [one, rest] = [Constraint::Length(1), Constraint::Fill(1)];
        let [top, _, list, rule, detail, bottom] =
            Layout::vertical([one, one, rest, one, Constraint::Length(DETAIL_LINES), one])
                .areas(area);
        let sign = Sign::from(fleet.verdict());
        let badge = Span::styled(
            format!(
                " {} {} ",
                sign.glyph,
                fleet.verdict().to_string().to_uppercase()
            ),
            theme.badge(sign.role),
        );
        spread(
            vec![
                theme.span(ThemeRole::Key, " unwedge  "),
                Span::raw(fleet::tally(fleet)),
            ],
            vec![badge],
            width,
        )
        .render(top, &mut frame);
        let index = self
            .selected
            .as_ref()
            .map_or(Some(0), |key| rows.iter().position(|row| row.key() == *key));
        self.cursor.follow(index.unwrap_or(self.cursor.index));
        self.cursor.fit(rows.len(), list);
        let names = rows
            .iter()
            .map(|row| row.name().chars().count())
            .max()
            .unwrap_or_default()
            .min(width / 4);
        self.cursor
            .draw(rows.len(), &mut frame, theme, |index, pointer| {
                let row = &rows[index];
                let (sign, word) = row
                    .report
                    .map_or((signs::WAITING, "checking".into()), |it| {
                        (it.verdict.into(), it.verdict.to_string())
                    });
                let cause = row
                    .report
                    .filter(|_| !row.is_member)
                    .map(fleet::cause)
                    .unwrap_or_default();
                Line::from(vec![
                    pointer,
                    theme.span(sign.role, format!("{} {word:9}", sign.glyph)),
                    Span::raw(pad(abridge(&row.name(), names), names + 2)),
                    Span::raw(clip(&cause, width.saturating_sub(names + 15))),
                ])
            });
        Line::from(theme.span(ThemeRole::Border, "─".repeat(width))).render(rule, &mut frame);
        let selected = rows.get(self.cursor.index);
        let lines = selected
            .map_or_else(
                || Document::placeholder("No cluster matches the filter."),
                describe,
            )
            .wrap(width.saturating_sub(2), theme);
        ratatui::text::Text::from(lines)
            .render(detail.inner(ratatui::layout::Margin::new(1, 0)), &mut frame);
        self.footer(selected, width).render(bottom, &mut frame);
        if self.is_ascii {
            make_ascii(&mut frame);
        }
        frame
    }

    fn footer(&self, selected: Option<&Row>, width: usize) -> Line<'_> {
        let (theme, keymap) = (&self.look.theme, &self.look.keymap);
        let hint = |(command, label): (Command, &str)| {
            [
                theme.span(ThemeRole::Key, format!(" {}", keymap.label(command))),
                theme.muted(format!(" {label} ")),
            ]
        };
        let open = if selected.is_some_and(|row| row.contexts.len() > 1) {
            "show or hide clusters"
        } else {
            "open cluster"
        };
        let filter = if self.filter.is_empty() {
            (Command::Filter, "filter")
        } else {
            (Command::Back, "clear filter")
        };
        match &self.notice {
            _ if self.is_typing => prompt::entry("/", &self.filter, theme),
            Some(notice) => {
                Line::from(theme.span(ThemeRole::Warning, clip(&format!(" {notice}"), width)))
            }
            None => spread(
                [(Command::Open, open), filter]
                    .into_iter()
                    .flat_map(hint)
                    .collect(),
                hint((Command::Quit, "quit")).into(),
                width,
            ),
        }
    }
}

fn describe(row: &Row) -> Document {
    let mut document = Document::saying(ThemeRole::Heading, words::some_of(&row.contexts));
    for finding in row.report.iter().flat_map(|it| it.headline_findings()) {
        document.signed(finding.severity.into(), finding.sentence());
    }
    document
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::console::tests::text_of;
    use crate::output::fleet::tests::fleet;
    use crate::settings::Folders;

    #[test]
    fn enter_unfolds_a_group_and_opens_a_cluster() {
        let (home, fleet) = (tempfile::tempdir().unwrap(), fleet());
        let folders = Folders {
            config: home.path().into(),
            state: home.path().into(),
        };
        let look = Appearance::load(&Config::default(), &folders).unwrap();
        let mut list = FleetList::new(watch::channel(fleet.clone()).1, look, &Config::default());
        let area = Rect::new(0, 0, 80, 24);
        for key in [KeyCode::Enter, KeyCode::Down, KeyCode::Down] {
            list.draw(&fleet, area);
            assert!(list.press(key.into(), &fleet).is_none());
        }
        insta::assert_snapshot!(text_of(&list.draw(&fleet, area)));
        assert!(
            matches!(list.press(KeyCode::Enter.into(), &fleet), Some(Choice::Cluster(name)) if name == "edge-d")
        );
    }
}
