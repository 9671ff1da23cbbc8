//! A plan as it is shown before consent.

use itertools::Itertools;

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
        let title = Line::new(Tone::Heading, &self.title);
        [vec![title], self.place().lines()].concat()
    }

    fn body(&self) -> Vec<Line> {
        section("Writes", self.writes().flat_map(Write::lines))
    }

    fn risks(&self) -> Vec<Line> {
        let safer = self.safer.iter().map(|offer| Line::good(&offer.title));
        let asked = self
            .confirmations()
            .iter()
            .map(|it| Line::warning(format!("{}: {}", it.word, it.why)));
        let barred = self.read_only().filter(|_| self.writes().len() > 0);
        let barred = barred.map(|why| Line::bad(format!("Nothing can be written: {why}.")));
        let against = self.objections().iter().map(Objection::line).chain(barred);
        [
            section("Blocked by safety check", against),
            section("Confirm by typing the name", asked),
            section("Safer options", safer),
            section("Left out", self.left_out().iter().map(Line::warning)),
            section("Notes", self.notes().iter().cloned()),
        ]
        .concat()
    }

    /// What does the same by hand, one command a line.
    pub fn commands(&self) -> String {
        self.writes()
            .map(|write| Line::new(Tone::Command, &write.command).text)
            .join("\n")
    }
}

impl ClusterIdentity {
    pub(super) fn lines(&self) -> Vec<Line> {
        vec![
            fact("context", &self.context),
            fact("server", &self.server),
            fact("user", &self.user),
        ]
    }
}

impl Objection {
    fn line(&self) -> Line {
        match self.guard {
            Some(guard) => Line::bad(format!("{} [guard {guard}]", self.text)),
            None => Line::bad(&self.text),
        }
    }
}
