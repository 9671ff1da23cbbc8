//! The views that are always there, and the line that names them.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::console::keys::Command;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::View;
use crate::console::views::act::history::HistoryView;
use crate::console::views::chains::Chains;
use crate::console::views::hosts::Hosts;
use crate::console::views::page::Page;
use crate::console::views::table::TableView;
use crate::console::views::timeline::Timeline;
use crate::diagnose::questions::inventory::TableKind;

struct Tab {
    command: Command,
    title: &'static str,
    view: Box<dyn View>,
    /// Where its name was drawn.
    area: Rect,
}

impl Tab {
    /// With these, all fit in 80 columns.
    fn short_title(&self) -> &'static str {
        match self.command {
            Command::Namespaces => "NS",
            Command::Controllers => "Ctlrs",
            Command::Accounts => "SA",
            Command::Machines => "Nodes",
            Command::Volumes => "PVC",
            Command::Workloads => "Apps",
            _ => self.title,
        }
    }
}

pub struct Tabs {
    tabs: Vec<Tab>,
    open: usize,
}

impl Tabs {
    pub fn new() -> Self {
        let tab = |command, title, view: Box<dyn View>| Tab {
            command,
            title,
            view,
            area: Rect::default(),
        };
        let table = |command, title, subject| {
            // A narrow screen shows the short name, so the table's heading has that word too.
            let heading = match subject {
                TableKind::Machines => "Machines and nodes",
                TableKind::Workloads => "Workloads: failing apps, by root cause",
                _ => title,
            };
            tab(command, title, Box::new(TableView::new(subject, heading)))
        };
        let tabs = vec![
            tab(Command::Startup, "Startup", Box::<Chains>::default()),
            table(Command::Namespaces, "Namespaces", TableKind::Namespaces),
            table(Command::Controllers, "Controllers", TableKind::Controllers),
            table(Command::Accounts, "ServiceAccounts", TableKind::Accounts),
            table(Command::Machines, "Machines", TableKind::Machines),
            table(Command::Volumes, "Volumes", TableKind::Volumes),
            tab(Command::History, "History", Box::<HistoryView>::default()),
            tab(
                Command::Hosts,
                "Hosts",
                Box::new(Page::new(Hosts::default())),
            ),
            table(Command::Workloads, "Workloads", TableKind::Workloads),
            tab(
                Command::Timeline,
                "Timeline",
                Box::new(Page::new(Timeline::default())),
            ),
        ];
        Self { tabs, open: 0 }
    }

    pub fn view(&self) -> &dyn View {
        &*self.tabs[self.open].view
    }

    pub fn view_mut(&mut self) -> &mut Box<dyn View> {
        &mut self.tabs[self.open].view
    }

    pub fn commands(&self) -> impl Iterator<Item = Command> {
        self.tabs
            .iter()
            .map(|tab| tab.command)
            .chain([Command::NextView, Command::PreviousView])
    }

    pub fn switch(&mut self, command: Command) {
        let count = self.tabs.len();
        self.open = match command {
            Command::NextView => (self.open + 1) % count,
            Command::PreviousView => (self.open + count - 1) % count,
            _ => self
                .tabs
                .iter()
                .position(|tab| tab.command == command)
                .unwrap_or(self.open),
        };
    }

    pub fn command_at(&self, at: Position) -> Option<Command> {
        self.tabs
            .iter()
            .find(|tab| tab.area.contains(at))
            .map(|tab| tab.command)
    }

    pub fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let theme = &scene.theme;
        let key = |tab: &Tab| scene.keymap.label(tab.command);
        let whole: usize = self
            .tabs
            .iter()
            .map(|tab| key(tab).len() + 2 + tab.title.len())
            .sum();
        let title = |tab: &Tab| {
            if whole > usize::from(area.width) {
                tab.short_title()
            } else {
                tab.title
            }
        };
        let width = |tab: &Tab| key(tab).len() + 1 + title(tab).len();
        let labels: usize = self.tabs.iter().map(width).sum();
        // Space gives way first, then the long words, and then the names of the views that are not open.
        let spare = usize::from(area.width).checked_sub(labels + self.tabs.len());
        let is_roomy = spare.is_some_and(|spare| spare >= self.tabs.len());
        let margin = if is_roomy { " " } else { "" };
        let mut x = area.x;
        for (index, tab) in self.tabs.iter_mut().enumerate() {
            let key = key(tab);
            let line = Line::from(match spare {
                _ if index == self.open => {
                    vec![Span::styled(
                        format!(" {key} {}{margin}", title(tab)),
                        theme.style(ThemeRole::Tab),
                    )]
                }
                Some(_) => vec![
                    theme.span(ThemeRole::Key, format!(" {key}")),
                    theme.muted(format!(" {}{margin}", title(tab))),
                ],
                None => vec![theme.span(ThemeRole::Key, format!(" {key} "))],
            });
            let width = u16::try_from(line.width()).unwrap_or(0);
            tab.area = Rect { x, width, ..area }.intersection(area);
            x = x.saturating_add(tab.area.width);
            line.render(tab.area, frame);
        }
    }
}
