//! The line of a log that says why a program fails.

use std::sync::LazyLock;

use jiff::SignedDuration;
use regex::bytes::Regex;

use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Effect, Next, Recognised, recognise};
use crate::diagnose::vocabulary::{Finding, Quote};
use crate::model::{LogId, LogLine, pattern};

/// What any program may say counts only this near to its last line. Before that it has got over it.
const NEAR_THE_END: SignedDuration = SignedDuration::from_secs(90);
/// The same in lines, for a log without times.
const LAST_LINES: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    Exited,
    Running,
}

#[derive(Clone, Debug)]
pub struct Clue<'a> {
    pub log: LogId,
    pub line: &'a LogLine,
    pub recognised: Option<Recognised<'a>>,
    /// How bad the line sounds, whether or not it is recognised.
    pub tone: Tone,
    /// A later line that sounds fatal, and that no signature knows.
    pub last: Option<&'a LogLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    Complaint,
    Error,
    Fatal,
}

impl Tone {
    pub fn of(line: &str) -> Self {
        static WORDS: LazyLock<Vec<(Tone, Regex)>> = LazyLock::new(|| {
            let words = [
                // The frames of a stack, and lines that call themselves routine.
                (
                    Tone::Plain,
                    r#"^\s+(at |File "|/|\.\.\.)|^goroutine |^[\w./*()-]+\(.*\)$|^I\d{4} |level\W{1,4}(info|debug)|(?-i:\b(INFO|DEBUG)\b)"#,
                ),
                (
                    Tone::Fatal,
                    r"\b(fatal|panic|emerg|critical)\b|^F\d{4} |^Caused by: |^[\w.$]+(Error|Exception): |^error: |command failed",
                ),
                (Tone::Error, r"\berr(or)?\b|^E\d{4} |exception"),
                (
                    Tone::Complaint,
                    r"\b(fail(ed|ure|s)?|cannot|can't|could not|couldn't|unable|invalid|denied|refused|not found|no such|timed out|missing|required)\b",
                ),
            ];
            let compiled = words.map(|(tone, words)| Some((tone, pattern(words).ok()?)));
            compiled.into_iter().flatten().collect()
        });
        let found = WORDS
            .iter()
            .find(|(_, words)| words.is_match(line.as_bytes()));
        found.map_or(Self::Plain, |(tone, _)| *tone)
    }
}

/// The most telling of the lines of one run, which come oldest first: a known one, or else the likeliest to be fatal.
pub fn last_words<'a>(
    case: &Case<'a>,
    log: &LogId,
    programs: &[&str],
    lines: impl DoubleEndedIterator<Item = &'a LogLine>,
    ended: Ended,
) -> Option<Clue<'a>> {
    let mut lines = lines.rev().enumerate().peekable();
    let end = lines.peek()?.1.at;
    let rows = case.knowledge.signatures.of(programs);
    let (mut known, mut unknown) = (None::<(_, Clue)>, None::<Clue>);
    for (age, line) in lines {
        let is_near = match end.zip(line.at) {
            Some((end, at)) => end.duration_since(at) <= NEAR_THE_END,
            None => age < LAST_LINES,
        };
        let recognised = recognise(&rows, &line.message);
        let weight = recognised
            .as_ref()
            .map(|it| (it.signature.effect, !it.signature.is_general()));
        let clue = Clue {
            log: log.clone(),
            line,
            recognised,
            tone: Tone::of(&line.message),
            last: None,
        };
        match weight {
            Some((Effect::Started, _)) => break,
            Some((Effect::Harmless, _)) => {}
            Some(weight @ (_, is_its_own))
                if (is_near || is_its_own)
                    && known.as_ref().is_none_or(|(best, _)| weight > *best) =>
            {
                let later = unknown.as_ref().filter(|later| later.tone == Tone::Fatal);
                known = Some((
                    weight,
                    Clue {
                        last: later.map(|later| later.line),
                        ..clue
                    },
                ));
            }
            None if is_near && unknown.as_ref().is_none_or(|best| clue.tone > best.tone) => {
                unknown = Some(clue)
            }
            _ => {}
        }
    }
    // The last line of a program that still runs says nothing, unless it is an error.
    let unknown = unknown.filter(|clue| ended == Ended::Exited || clue.tone > Tone::Plain);
    let clue = known.map(|(_, clue)| clue).or(unknown)?;
    clue.last
        .into_iter()
        .chain([clue.line])
        .for_each(|line| case.keep(log, line));
    Some(clue)
}

impl Clue<'_> {
    pub fn next(&self) -> Option<Next> {
        self.recognised.as_ref()?.signature.next
    }

    /// A clause, if the line is known.
    pub fn means(&self) -> Option<String> {
        self.recognised.as_ref().map(Recognised::means)
    }

    pub fn remedy(&self) -> Option<String> {
        self.recognised.as_ref()?.remedy()
    }

    /// Adds its lines to the evidence.
    pub fn quoted_in(&self, case: &Case, finding: Finding) -> Finding {
        [self.line]
            .into_iter()
            .chain(self.last)
            .fold(finding, |finding, line| {
                let when = line
                    .at
                    .map(|at| format!(", {}", case.ago(at)))
                    .unwrap_or_default();
                finding.quoting_log(
                    Quote {
                        log: self.log.clone(),
                        line: line.message.clone(),
                    },
                    &when,
                )
            })
    }
}
