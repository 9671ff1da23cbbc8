//! What can be done about an object. Choosing writes nothing: it opens the plan.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::dialogue::Dialogue;
use crate::action::Offer as Action;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::finding;
use crate::console::views::view::{Selection, View, ViewEffect};
use crate::console::widgets::cursor::{Cursor, list_keys};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs;
use crate::console::widgets::text::spread;
use crate::diagnose::{Remedy, Risk};
use crate::model::Text;

#[derive(Clone)]
enum Item {
    Action(Action),
    /// A remedy that only a person can carry out.
    ByHand(Remedy),
}

impl Item {
    fn title(&self) -> Text {
        match self {
            Self::Action(action) => Text::new(&action.title),
            Self::ByHand(remedy) => remedy.summary.clone(),
        }
    }
}

pub struct Menu {
    selection: Selection,
    /// `None` until the permissions have been checked.
    items: Option<Vec<Item>>,
    cursor: Cursor,
    detail: Reader,
}

impl Menu {
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            items: None,
            cursor: Cursor::default(),
            detail: Reader::default(),
        }
    }

    fn items(&self) -> &[Item] {
        self.items.as_deref().unwrap_or_default()
    }

    fn remedy_of(&self, action: &Action) -> Option<usize> {
        self.selection.remedies.iter().position(|remedy| {
            remedy
                .repair
                .clone()
                .is_some_and(|repair| action.intent == repair.into())
        })
    }

    /// The remedies in the rules' order, whoever carries them out, and then the other actions.
    fn arrange(&self, actions: &[Action]) -> Vec<Item> {
        let by_hand = self
            .selection
            .remedies
            .iter()
            .enumerate()
            .filter(|(_, remedy)| remedy.repair.is_none() && remedy.risk != Risk::ReadOnly);
        let mut items: Vec<(usize, Item)> = by_hand
            .map(|(index, remedy)| (index, Item::ByHand(remedy.clone())))
            .collect();
        items.extend(actions.iter().map(|action| {
            (
                self.remedy_of(action).unwrap_or(usize::MAX),
                Item::Action(action.clone()),
            )
        }));
        items.sort_by_key(|(index, _)| *index);
        items.into_iter().map(|(_, item)| item).collect()
    }

    fn describe(&self, item: &Item, scene: &Scene) -> Document {
        let mut document = Document::default();
        let remedy = match item {
            Item::ByHand(remedy) => Some(remedy),
            Item::Action(action) => self
                .remedy_of(action)
                .map(|index| &self.selection.remedies[index]),
        };
        document.text(remedy.map_or_else(|| item.title(), |remedy| remedy.summary.clone()));
        finding::details(&mut document, remedy.into_iter().flat_map(Remedy::details));
        document.gap();
        let enter = scene.keymap.label(Command::Open);
        match item {
            Item::Action(Action {
                disabled: Some(why),
                ..
            }) => document.labelled(ThemeRole::Warning, "Disabled: ", Text::new(why)),
            Item::Action(_) => document.muted(format!(
                "Press {enter} to see the plan. Nothing is written until you confirm it."
            )),
            Item::ByHand(_) => {
                document.muted("Do this step by hand: unwedge cannot do it for you.")
            }
        }
        document
    }
}

impl View for Menu {
    fn focus(&self, _: &Scene) -> Focus {
        Focus::Actions(
            self.selection.object.clone(),
            self.selection.remedies.clone(),
        )
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        if let Some(FocusResult::Actions(actions)) = scene.result_for(&self.focus(scene)) {
            let selected = self.items().get(self.cursor.index).map(Item::title);
            let items = self.arrange(actions);
            let index = items.iter().position(|item| Some(item.title()) == selected);
            self.cursor.follow(index.unwrap_or(0));
            self.items = Some(items);
        }
        None
    }

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        let open = match self.items().get(self.cursor.index) {
            Some(Item::Action(Action { disabled: None, .. })) => Some("see the plan"),
            Some(Item::ByHand(Remedy {
                command: Some(_), ..
            })) => Some("copy the command"),
            _ => None,
        };
        let open = open.map(|hint| Command::Open.hinted(hint));
        open.into_iter().chain(list_keys()).collect()
    }

    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect> {
        match (command, self.items().get(self.cursor.index)) {
            (Command::Open, Some(Item::Action(action))) => {
                let dialogue = Dialogue::action(action.intent.clone(), scene);
                return Some(ViewEffect::Replace(Box::new(dialogue)));
            }
            (Command::Open, Some(Item::ByHand(remedy))) => {
                let command = remedy.command.as_ref()?;
                return ViewEffect::copy(command.clone(), command);
            }
            (Command::DetailDown | Command::DetailUp, _) => self.detail.scroll(command),
            _ => self.cursor.go(command, self.items().len()),
        }
        None
    }

    fn click(&mut self, at: Position) {
        self.cursor.click(at, self.items().len());
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let theme = &scene.theme;
        let title = format!("Actions for {}", self.selection.object);
        let count = self.items().len();
        if count == 0 {
            let text = if self.items.is_some() {
                "unwedge has no action for this object."
            } else {
                "Checking your permissions…"
            };
            let (document, pane) = (Document::placeholder(text), Pane::whole(area).titled(title));
            return self.detail.show(document, pane, frame, scene);
        }
        let [pane, detail] = Pane::list_and_detail(area, count + 1);
        let list = pane.inner();
        pane.titled(title).draw(frame, scene);
        self.cursor.fit(count, list);
        self.cursor.draw(count, frame, theme, |index, pointer| {
            let item = &self.items()[index];
            let (role, (tag_role, tag)) = match item {
                Item::Action(Action {
                    disabled: Some(_), ..
                }) => (ThemeRole::Muted, (ThemeRole::Muted, "disabled")),
                Item::Action(action) => {
                    let of_remedy = self
                        .remedy_of(action)
                        .map(|index| self.selection.remedies[index].risk);
                    let risk = of_remedy.map_or(action.risk, |risk| risk.max(action.risk));
                    (ThemeRole::Text, signs::risk(risk))
                }
                Item::ByHand(_) => (ThemeRole::Text, (ThemeRole::Muted, "by hand")),
            };
            let left = vec![pointer, theme.span(role, item.title().to_string())];
            spread(left, vec![theme.span(tag_role, tag)], list.width.into())
        });
        let document = self.describe(&self.items()[self.cursor.index], scene);
        self.detail.show(document, detail, frame, scene);
    }
}
