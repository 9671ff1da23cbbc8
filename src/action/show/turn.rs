//! Where a walkthrough stands: its goals, and the steps that lead to them.

use super::section;
use crate::action::plan::{Line, Tone};
use crate::action::walkthrough::{RecoveryStep, StepKind, Turn};
use crate::diagnose::Risk;

/// Beyond these, steps are only counted.
const MOST_SHOWN: usize = 12;

impl Turn {
    pub fn lines(&self) -> Vec<Line> {
        self.told(false)
    }

    /// With the flag that chooses each alternative.
    pub fn lines_with_flags(&self) -> Vec<Line> {
        self.told(true)
    }

    fn told(&self, with_flags: bool) -> Vec<Line> {
        let goals = self.goals.iter().map(|goal| match goal.holds {
            true => Line::new(Tone::Good, format!("[x] {}", goal.text)),
            false => Line::new(Tone::Plain, format!("[ ] {}", goal.text)),
        });
        let steps = self
            .stages
            .iter()
            .take(MOST_SHOWN)
            .zip(1..)
            .flat_map(|(stage, number)| stage.lines(number, with_flags));
        let more = self
            .stages
            .len()
            .checked_sub(MOST_SHOWN)
            .filter(|more| *more > 0);
        let more = more.map(|more| Line::new(Tone::Quiet, format!("and {more} more")));
        let cleared = self
            .cleared
            .iter()
            .map(|step| Line::new(Tone::Good, format!("Cleared: {step}")));
        let lines = [
            cleared.collect(),
            section("Goals", goals),
            section("Steps", steps.chain(more)),
        ]
        .concat();
        lines
            .into_iter()
            .skip_while(|line| line.text.is_empty())
            .collect()
    }
}

impl RecoveryStep {
    fn lines(&self, number: usize, with_flags: bool) -> Vec<Line> {
        let risk = match self.risk {
            Risk::ReadOnly => "changes nothing",
            Risk::Reversible => "reversible",
            Risk::Irreversible => "irreversible",
        };
        let (tone, manner) = match self.work {
            StepKind::Act(_) => (Tone::Plain, format!(" ({risk})")),
            StepKind::Manual => (Tone::Warning, format!(" (by hand, {risk})")),
            StepKind::Wait => (Tone::Plain, String::new()),
            StepKind::Aside => (Tone::Quiet, " (a warning, and no goal here)".into()),
            StepKind::Later => (Tone::Quiet, " (later)".into()),
        };
        let mut lines = vec![Line::new(tone, format!("{number}. {}{manner}", self.what))];
        let why =
            (!self.why.is_empty()).then(|| Line::new(Tone::Quiet, format!("   {}", self.why)));
        let command = self
            .command
            .iter()
            .map(|command| Line::new(Tone::Command, format!("   {command}")));
        let others = self.alternatives.iter().map(|other| {
            let flag = other
                .action
                .filter(|_| with_flags)
                .map(|action| format!(" (--with {action})"));
            Line::new(
                Tone::Quiet,
                format!("   Or: {}{}", other.what, flag.unwrap_or_default()),
            )
        });
        let destroys = self
            .destroys
            .iter()
            .map(|text| Line::new(Tone::Bad, format!("   {text}")));
        lines.extend(why.into_iter().chain(destroys).chain(command).chain(others));
        lines
    }
}
