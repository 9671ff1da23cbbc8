//! A plan's question to the user. No single key writes: every consent is a word typed and then entered.

use ratatui::text::Line;

use super::script::Reply;
use crate::{
    action::{Consent, Guard, Need, Offer, Plan},
    console::{
        keys::Command,
        prompt::entry,
        scene::Scene,
        theme::Role,
        widgets::{cursor::moved, document::Document, signs},
    },
    model::Text,
};

pub struct Question {
    pub plan: Plan,
    consent: Consent,
    stage: Stage,
    typed: String,
    is_mistyped: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Among the safer ways, or after the last of them, going on with the plan.
    Choosing(usize),
    Asking,
    Overriding(Guard),
}

impl Question {
    pub fn new(plan: Plan) -> Self {
        let mut question = Self {
            plan,
            consent: Consent::default(),
            stage: Stage::Asking,
            typed: String::new(),
            is_mistyped: false,
        };
        if question.safer().next().is_some() && question.need() != Need::Nothing {
            question.stage = Stage::Choosing(0);
        }
        question
    }

    fn need(&self) -> Need {
        self.plan.need(&self.consent)
    }

    fn safer(&self) -> impl Iterator<Item = &Offer> {
        self.plan.safer.iter().filter(|offer| offer.disabled.is_none())
    }

    pub fn is_choosing(&self) -> bool {
        matches!(self.stage, Stage::Choosing(_))
    }

    pub fn move_choice(&mut self, command: Command) {
        if let Stage::Choosing(index) = self.stage {
            self.stage = Stage::Choosing(moved(index, command, 1).min(self.safer().count()));
        }
    }

    pub fn is_typed_for(&self) -> bool {
        match self.stage {
            Stage::Choosing(_) => false,
            Stage::Asking => matches!(self.need(), Need::Yes | Need::Name(_)),
            Stage::Overriding(_) => true,
        }
    }

    pub fn field(&mut self) -> Option<&mut String> {
        self.is_typed_for().then_some(&mut self.typed)
    }

    /// The first guard in the way, if overriding guards could let the plan go ahead at all.
    pub fn overridable(&self) -> Option<Guard> {
        let guards: Option<Vec<Guard>> =
            self.plan.standing_objections(&self.consent).map(|objection| objection.guard).collect();
        guards?.first().copied().filter(|_| self.stage == Stage::Asking && self.plan.read_only().is_none())
    }

    pub fn begin_override(&mut self) {
        self.stage = self.overridable().map_or(self.stage, Stage::Overriding);
    }

    /// Takes Enter, and gives the reply if that was the last thing to ask.
    pub fn enter(&mut self) -> Option<Reply> {
        let typed = std::mem::take(&mut self.typed).trim().to_owned();
        let before = (self.need(), self.stage);
        match (self.stage, self.need()) {
            (Stage::Choosing(index), _) => {
                if let Some(offer) = self.safer().nth(index) {
                    return Some(Reply::Instead(offer.intent.clone()));
                }
                self.stage = Stage::Asking;
                self.is_mistyped = false;
                return None;
            }
            (Stage::Overriding(guard), _) if typed == guard.to_string() => {
                self.consent.accepted.push(guard);
                self.stage = Stage::Asking;
            }
            (Stage::Overriding(_), _) => {}
            (Stage::Asking, Need::Yes) => {
                self.consent.yes = matches!(typed.to_lowercase().as_str(), "y" | "yes")
            }
            (Stage::Asking, Need::Name(_)) => {
                // A name counts only for the question that it answers.
                self.consent.confirmed.push(typed);
                if self.need() == before.0 {
                    self.consent.confirmed.pop();
                }
            }
            (Stage::Asking, Need::Nothing | Need::Refused | Need::Ready) => return Some(Reply::Skip),
        }
        self.is_mistyped = before == (self.need(), self.stage);
        self.plan.consent(&self.consent).map(|consented| Reply::Apply(Box::new(consented)))
    }

    fn refusal(&self, text: &mut Document) {
        let objection =
            self.plan.standing_objections(&self.consent).next().map(|objection| objection.text.as_str());
        if let Some(why) = objection.or(self.plan.read_only()) {
            text.led(Role::Bad, "✗ Refused: ", Role::Text, Text::new(why));
        }
    }

    /// What stands below the plan.
    pub fn lines(&self, width: usize, scene: &Scene) -> Vec<Line<'_>> {
        let mut text = Document::default();
        let wanted = match (self.stage, self.need()) {
            (Stage::Choosing(chosen), need) => {
                self.refusal(&mut text);
                text.line(Role::Heading, "There is a safer way.");
                let safer =
                    self.safer().map(|offer| format!("{} ({})", offer.title, signs::risk(offer.risk).1));
                let last = if need == Need::Refused {
                    "Stay with the refusal"
                } else {
                    "Go on with this plan all the same"
                };
                for (index, choice) in safer.chain([last.into()]).enumerate() {
                    let (pointer, role) =
                        if index == chosen { ("› ", Role::Selection) } else { ("  ", Role::Text) };
                    text.led(Role::Text, pointer, role, Text::from(choice));
                }
                None
            }
            (Stage::Overriding(guard), _) => {
                text.line(Role::Bad, "Overriding a guard can lose data. It is recorded in the history.");
                Some(guard.to_string())
            }
            (Stage::Asking, Need::Yes) => Some("yes".into()),
            (Stage::Asking, Need::Name(confirmation)) => {
                text.led(Role::Bad, "! ", Role::Bad, Text::new(&confirmation.why));
                Some(confirmation.word)
            }
            (Stage::Asking, Need::Nothing | Need::Ready) => {
                text.led(Role::Good, "✓ ", Role::Text, "There is nothing to change.");
                None
            }
            (Stage::Asking, Need::Refused) => {
                self.refusal(&mut text);
                None
            }
        };
        if let Some(word) = &wanted {
            let place = self.plan.place();
            let user = place.user.non_empty().map(|user| format!(" as {user}")).unwrap_or_default();
            let again = if self.is_mistyped { "That was not it. " } else { "" };
            text.text(format!("{again}To go ahead on {}{user}, type {word} and press Enter.", place.context));
        }
        let mut lines = text.wrap(width, &scene.theme);
        lines.extend(wanted.map(|_| entry("> ", &self.typed, &scene.theme)));
        lines
    }
}
