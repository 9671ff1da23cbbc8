//! A plan's question to the user. No single key writes: every consent is a word typed and then entered.

use ratatui::text::Line;

use super::script::UserReply;
use crate::action::{Consent, Guard, NextConsent, Offer, Plan};
use crate::console::keys::Command;
use crate::console::prompt::entry;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::cursor::moved;
use crate::console::widgets::document::Document;
use crate::console::widgets::signs;
use crate::model::Text;
use crate::output::only_if;

pub struct ConsentQuestion {
    pub plan: Plan,
    consent: Consent,
    stage: ConsentStage,
    typed: String,
    is_mistyped: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ConsentStage {
    /// Among the safer ways, or after the last of them, going on with the plan.
    Choosing(usize),
    Asking,
    Overriding(Guard),
}

impl ConsentQuestion {
    pub fn new(plan: Plan) -> Self {
        let mut question = Self {
            plan,
            consent: Consent::default(),
            stage: ConsentStage::Asking,
            typed: String::new(),
            is_mistyped: false,
        };
        if question.safer().next().is_some() && question.need() != NextConsent::Nothing {
            question.stage = ConsentStage::Choosing(0);
        }
        question
    }

    fn need(&self) -> NextConsent {
        self.plan.need(&self.consent)
    }

    fn safer(&self) -> impl Iterator<Item = &Offer> {
        self.plan
            .safer
            .iter()
            .filter(|offer| offer.disabled.is_none())
    }

    pub fn is_choosing(&self) -> bool {
        matches!(self.stage, ConsentStage::Choosing(_))
    }

    pub fn move_choice(&mut self, command: Command) {
        if let ConsentStage::Choosing(index) = self.stage {
            self.stage = ConsentStage::Choosing(moved(index, command, 1).min(self.safer().count()));
        }
    }

    pub fn is_typed_for(&self) -> bool {
        match self.stage {
            ConsentStage::Choosing(_) => false,
            ConsentStage::Asking => matches!(self.need(), NextConsent::Yes | NextConsent::Name(_)),
            ConsentStage::Overriding(_) => true,
        }
    }

    pub fn field(&mut self) -> Option<&mut String> {
        self.is_typed_for().then_some(&mut self.typed)
    }

    /// The first guard in the way, if overriding guards could let the plan go ahead at all.
    pub fn overridable(&self) -> Option<Guard> {
        let guards: Option<Vec<Guard>> = self
            .plan
            .standing_objections(&self.consent)
            .map(|objection| objection.guard)
            .collect();
        guards?
            .first()
            .copied()
            .filter(|_| self.stage == ConsentStage::Asking && self.plan.read_only().is_none())
    }

    pub fn begin_override(&mut self) {
        self.stage = self
            .overridable()
            .map_or(self.stage, ConsentStage::Overriding);
    }

    /// Takes Enter, and gives the reply if that was the last thing to ask.
    pub fn enter(&mut self) -> Option<UserReply> {
        let typed = std::mem::take(&mut self.typed).trim().to_owned();
        let before = (self.need(), self.stage);
        match (self.stage, self.need()) {
            (ConsentStage::Choosing(index), _) => {
                if let Some(offer) = self.safer().nth(index) {
                    return Some(UserReply::Instead(offer.intent.clone()));
                }
                self.stage = ConsentStage::Asking;
                self.is_mistyped = false;
                return None;
            }
            (ConsentStage::Overriding(guard), _) if typed == guard.to_string() => {
                self.consent.accepted.push(guard);
                self.stage = ConsentStage::Asking;
            }
            (ConsentStage::Overriding(_), _) => {}
            (ConsentStage::Asking, NextConsent::Yes) => {
                self.consent.yes = matches!(typed.to_lowercase().as_str(), "y" | "yes")
            }
            (ConsentStage::Asking, NextConsent::Name(_)) => {
                // A name counts only for the question that it answers.
                self.consent.confirmed.push(typed);
                if self.need() == before.0 {
                    self.consent.confirmed.pop();
                }
            }
            (
                ConsentStage::Asking,
                NextConsent::Nothing | NextConsent::Refused | NextConsent::Ready,
            ) => return Some(UserReply::Skip),
        }
        self.is_mistyped = before == (self.need(), self.stage);
        self.plan
            .consent(&self.consent)
            .map(|consented| UserReply::Apply(Box::new(consented)))
    }

    fn refusal(&self, text: &mut Document) {
        let objection = self
            .plan
            .standing_objections(&self.consent)
            .next()
            .map(|objection| objection.text.as_str());
        if let Some(why) = objection.or(self.plan.read_only()) {
            text.labelled(ThemeRole::Bad, "✗ Refused: ", Text::new(why));
        }
    }

    /// What stands below the plan.
    pub fn lines(&self, width: usize, scene: &Scene) -> Vec<Line<'_>> {
        let mut text = Document::default();
        let wanted = match (self.stage, self.need()) {
            (ConsentStage::Choosing(chosen), need) => {
                self.refusal(&mut text);
                text.line(ThemeRole::Heading, "There is a safer way.");
                let safer = self
                    .safer()
                    .map(|offer| format!("{} ({})", offer.title, signs::risk(offer.risk).1));
                let last = if need == NextConsent::Refused {
                    "Stay on the refused plan"
                } else {
                    "Continue with this plan anyway"
                };
                for (index, choice) in safer.chain([last.into()]).enumerate() {
                    let (pointer, role) = if index == chosen {
                        ("› ", ThemeRole::Selection)
                    } else {
                        ("  ", ThemeRole::Text)
                    };
                    text.led(ThemeRole::Text, pointer, role, Text::from(choice));
                }
                None
            }
            (ConsentStage::Overriding(guard), _) => {
                text.line(
                    ThemeRole::Bad,
                    "Overriding a safety check can lose data. The override is recorded in the history.",
                );
                Some(guard.to_string())
            }
            (ConsentStage::Asking, NextConsent::Yes) => Some("yes".into()),
            (ConsentStage::Asking, NextConsent::Name(confirmation)) => {
                let why = Text::new(&confirmation.why);
                text.led(ThemeRole::Bad, "! ", ThemeRole::Bad, why);
                Some(confirmation.word)
            }
            (ConsentStage::Asking, NextConsent::Nothing | NextConsent::Ready) => {
                text.labelled(ThemeRole::Good, "✓ ", "There is nothing to change.");
                None
            }
            (ConsentStage::Asking, NextConsent::Refused) => {
                self.refusal(&mut text);
                None
            }
        };
        if let Some(word) = &wanted {
            let place = self.plan.place();
            let user = only_if(!place.user.is_empty(), format!(" as {}", place.user));
            let again = only_if(self.is_mistyped, "That did not match. ");
            text.text(format!(
                "{again}To continue on {}{user}, type {word} and press Enter.",
                place.context
            ));
        }
        let mut lines = text.wrap(width, &scene.theme);
        lines.extend(wanted.map(|_| entry("> ", &self.typed, &scene.theme)));
        lines
    }
}
