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
            true => Line::good(format!("[x] {}", goal.text)),
            false => Line::plain(format!("[ ] {}", goal.text)),
        });
        let shown = self.steps.iter().zip(1..=MOST_SHOWN);
        let steps = shown.flat_map(|(step, number)| step.lines(number, with_flags));
        let more = self.steps.len().saturating_sub(MOST_SHOWN);
        let more = (more > 0).then(|| Line::quiet(format!("and {more} more")));
        self.cleared
            .iter()
            .map(|step| Line::good(format!("Cleared: {step}")))
            .chain(section("Goals", goals))
            .chain(section("Steps", steps.chain(more)))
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
        let (tone, manner) = match self.kind {
            StepKind::Act(_) => (Tone::Plain, format!(" ({risk})")),
            StepKind::Manual => (Tone::Warning, format!(" (by hand, {risk})")),
            StepKind::Wait => (Tone::Plain, String::new()),
            StepKind::Aside => (Tone::Quiet, " (warning only, not part of the goals)".into()),
            StepKind::Later => (Tone::Quiet, " (later)".into()),
        };
        let mut lines = vec![Line::new(tone, format!("{number}. {}{manner}", self.what))];
        let mut detail = |tone, text: &str| lines.push(Line::new(tone, format!("   {text}")));
        if !self.why.is_empty() {
            detail(Tone::Quiet, &self.why);
        }
        self.destroys.iter().for_each(|it| detail(Tone::Bad, it));
        self.command.iter().for_each(|it| detail(Tone::Command, it));
        for other in &self.alternatives {
            let flag = match other.action {
                Some(action) if with_flags => format!(" (--with {action})"),
                _ => String::new(),
            };
            detail(Tone::Quiet, &format!("Or: {}{flag}", other.what));
        }
        lines
    }
}
