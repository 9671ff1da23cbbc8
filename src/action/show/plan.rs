//! A plan as it is shown before consent.

use super::{fact, section};
use crate::action::gate::Plan;
use crate::action::plan::{ClusterIdentity, Line, Objection, Tone, Write};

impl Plan {
    /// For a screen that is read from the top: the risks come before the writes.
    pub fn lines(&self) -> Vec<Line> {
        [self.head(), self.risks(), self.body()].concat()
    }

    /// For a terminal that scrolls: the risks come last, next to the prompt.
    pub fn scrolling_lines(&self) -> Vec<Line> {
        [self.head(), self.body(), self.risks()].concat()
    }

    fn head(&self) -> Vec<Line> {
        [
            vec![Line::new(Tone::Heading, &self.title)],
            self.place().lines(),
        ]
        .concat()
    }

    fn body(&self) -> Vec<Line> {
        section("Writes", self.writes().flat_map(Write::lines))
    }

    fn risks(&self) -> Vec<Line> {
        let said = |tone| move |text: &String| Line::new(tone, text);
        let asked = self
            .confirmations()
            .iter()
            .map(|it| Line::new(Tone::Warning, format!("{}: {}", it.word, it.why)));
        let barred = self.read_only().filter(|_| self.writes().len() > 0);
        let barred =
            barred.map(|why| Line::new(Tone::Bad, format!("Nothing can be written: {why}.")));
        [
            section(
                "Against it",
                self.objections().iter().map(Objection::line).chain(barred),
            ),
            section("To be confirmed by name", asked),
            section(
                "Safer first",
                self.safer
                    .iter()
                    .map(|offer| &offer.title)
                    .map(said(Tone::Good)),
            ),
            section("Left out", self.left_out().iter().map(said(Tone::Warning))),
            section("Notes", self.notes().iter().cloned()),
        ]
        .concat()
    }

    /// What does the same by hand, one command a line.
    pub fn commands(&self) -> String {
        self.writes()
            .map(|write| Line::new(Tone::Command, &write.command).text)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl ClusterIdentity {
    pub(super) fn lines(&self) -> Vec<Line> {
        vec![
            fact("context", &self.context),
            fact("server", &self.server),
            fact("as", &self.user),
        ]
    }
}

impl Objection {
    fn line(&self) -> Line {
        let guard = self
            .guard
            .map(|guard| format!(" [guard {guard}]"))
            .unwrap_or_default();
        Line::new(Tone::Bad, format!("{}{guard}", self.text))
    }
}
