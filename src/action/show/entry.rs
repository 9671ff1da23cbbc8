//! A history entry in full.

use itertools::Itertools;

use super::{fact, section};
use crate::action::history::{EntryState, HistoryEntry, WriteResult};
use crate::action::plan::{Line, Tone};

impl HistoryEntry {
    pub fn lines(&self) -> Vec<Line> {
        let heading = Line::new(Tone::Heading, format!("{} {}", self.id, self.title));
        let mut facts = vec![heading, fact("when", &format!("{:.0}", self.at))];
        facts.extend(self.place.lines());
        facts.push(fact("by", &self.local_user));
        facts.push(Line {
            tone: self.state().tone(),
            ..fact("outcome", &self.outcome_in_words())
        });
        if !self.overridden.is_empty() {
            facts.push(Line {
                tone: Tone::Warning,
                ..fact("accepted", &self.overridden.join(", "))
            });
        }
        let writes = self.writes.iter().enumerate().flat_map(|(index, write)| {
            let result = match self.results.get(index) {
                Some(WriteResult::Applied) => "Applied.".into(),
                Some(WriteResult::ReadBack) => {
                    "Applied. The response was lost, so unwedge read the object back to check."
                        .into()
                }
                Some(WriteResult::Conflict) => "Not applied: the object had changed.".into(),
                Some(WriteResult::Rejected(why)) => format!("Not applied: {why}."),
                Some(WriteResult::Unknown(why)) => format!("Unknown: {why}."),
                None if index < self.landed().count() => "This write may have been sent.".into(),
                None => "Not sent.".into(),
            };
            [write.lines(), vec![Line::quiet(result).indented()]].concat()
        });
        let priors = self.writes.iter().filter_map(|write| write.prior.as_ref());
        let priors = priors.flat_map(serde_saphyr::to_string).join("---\n");
        let priors = section("Prior state", priors.lines().map(Line::quiet));
        [facts, section("Writes", writes), priors].concat()
    }

    pub fn outcome_in_words(&self) -> String {
        let undone = self
            .undone_by
            .map(|undo| format!(", and undone by entry {undo}"))
            .unwrap_or_default();
        let detail = match self.state() {
            EntryState::Interrupted if self.undone_by.is_none() => format!(
                " after {} of {} writes. Repeat the command to finish it, or revert it with `unwedge undo {}`",
                self.results.len(),
                self.writes.len(),
                self.id
            ),
            _ if self.detail.is_empty() => String::new(),
            _ => format!(": {}", self.detail),
        };
        format!("{}{undone}{detail}", self.state())
    }
}

impl EntryState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Done => Tone::Good,
            Self::Running | Self::Refused => Tone::Warning,
            Self::Failed | Self::Unknown | Self::Interrupted => Tone::Bad,
        }
    }
}
