//! A history entry in full.

use super::{fact, section};
use crate::action::history::{EntryState, HistoryEntry, WriteResult};
use crate::action::plan::{Line, Tone};

impl HistoryEntry {
    pub fn lines(&self) -> Vec<Line> {
        let mut facts = vec![Line::new(
            Tone::Heading,
            format!("{} {}", self.id, self.title),
        )];
        facts.push(fact("when", &format!("{:.0}", self.at)));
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
                    "Applied. The answer was lost, so it was read back.".into()
                }
                Some(WriteResult::Conflict) => "Not applied: the object had changed.".into(),
                Some(WriteResult::Rejected(why)) => format!("Not applied: {why}."),
                Some(WriteResult::Unknown(why)) => format!("Unknown: {why}."),
                None if index < self.landed().count() => "It may have been sent.".into(),
                None => "Not sent.".into(),
            };
            write
                .lines()
                .into_iter()
                .chain([Line::new(Tone::Quiet, result).indented()])
        });
        let priors = self
            .writes
            .iter()
            .filter_map(|write| serde_saphyr::to_string(write.prior.as_ref()?).ok());
        let priors = priors.collect::<Vec<_>>().join("---\n");
        [
            facts,
            section("Writes", writes),
            section(
                "Prior state",
                priors.lines().map(|line| Line::new(Tone::Quiet, line)),
            ),
        ]
        .concat()
    }

    pub fn outcome_in_words(&self) -> String {
        let undone = self
            .undone_by
            .map(|undo| format!(", and undone by entry {undo}"))
            .unwrap_or_default();
        let detail = match self.state() {
            EntryState::Interrupted if self.undone_by.is_none() => format!(
                " after {} of {} writes. Repeat the command to finish it, or take it back with `unwedge undo {}`",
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
