//! Prints what an action does: as text while it happens, or as one document at its end.

use serde::Serialize;
use serde_json::{Value, json};

use super::args::Format;
use super::exit::tell;
use super::exit::{Exit, Failure};
use super::invocation::{Invocation, print};
use crate::action::{ApplyOutcome, Line, Plan, Tone, Turn};
use crate::output::{self, Style, TextPage, markdown};

pub struct Transcript<'a> {
    invocation: &'a Invocation,
    lines: Vec<Line>,
    document: TranscriptJson,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct TranscriptJson {
    api_version: &'static str,
    outcome: &'static str,
    /// The last thing that was said.
    message: String,
    plans: Vec<Value>,
    /// The ids of the history entries that were completed.
    entries: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goals: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Value>,
}

impl<'a> Transcript<'a> {
    pub fn new(invocation: &'a Invocation) -> Self {
        Self {
            invocation,
            lines: Vec::new(),
            document: TranscriptJson {
                api_version: "unwedge/v1",
                ..TranscriptJson::default()
            },
        }
    }

    pub fn say(&mut self, line: Line) {
        self.document.message.clone_from(&line.text);
        let last = self.lines.last();
        let follows_block = last.is_some_and(|last| last.text.starts_with(' '));
        self.add(follows_block, vec![line]);
    }

    pub fn plan(&mut self, plan: &Plan) {
        self.block(plan.scrolling_lines());
        self.document.plans.push(json!({
            "action": plan.intent().action(),
            "title": plan.title,
            "cluster": plan.place(),
            "writes": plan.writes().collect::<Vec<_>>(),
            "notes": plan.notes().iter().map(|note| &note.text).collect::<Vec<_>>(),
            "leftOut": plan.left_out(),
            "confirmations": plan.confirmations(),
            "objections": plan.objections(),
        }));
    }

    pub fn turn(&mut self, turn: &Turn) {
        let (goals, steps) = (Some(json!(turn.goals)), Some(json!(turn.steps)));
        if (&goals, &steps) != (&self.document.goals, &self.document.steps) {
            self.block(turn.lines_with_flags());
        }
        (self.document.goals, self.document.steps) = (goals, steps);
    }

    pub fn outcome(&mut self, outcome: &ApplyOutcome) {
        if let ApplyOutcome::Done(entry) = outcome {
            self.document.entries.push(*entry);
        }
        self.say(outcome.line());
    }

    fn block(&mut self, lines: Vec<Line>) {
        self.add(!self.lines.is_empty(), lines);
    }

    /// A closed pipe must not stop an action half-way, so failing to print is not an error here.
    fn add(&mut self, after_blank: bool, mut lines: Vec<Line>) {
        if after_blank {
            lines.insert(0, Line::blank());
        }
        match self.invocation.flags.output {
            Format::Text => drop(print(&text(&lines, self.invocation.style()))),
            // Whoever is asked for consent has to see the plan, wherever the document goes.
            _ if super::consent::is_attended() => tell(text(&lines, Style::default()).trim_end()),
            _ => {}
        }
        self.lines.extend(lines);
    }

    pub fn finish(mut self, exit: Exit) -> Result<Exit, Failure> {
        self.document.outcome = match exit {
            Exit::Done if self.invocation.flags.dry_run || self.invocation.flags.from.is_some() => {
                "planned"
            }
            Exit::Done => "done",
            Exit::Refused => "refused",
            Exit::NotWell | Exit::Usage | Exit::CouldNotTell => "failed",
        };
        self.invocation.show(
            |_| String::new(),
            || &self.document,
            || as_markdown(&self.lines),
        )?;
        Ok(exit)
    }
}

pub fn text(lines: &[Line], style: Style) -> String {
    let mut page = TextPage::new(style);
    for Line { tone, text } in lines {
        let shown = match tone {
            Tone::Heading => output::Emphasis::Heading,
            Tone::Plain => output::Emphasis::Plain,
            Tone::Quiet => output::Emphasis::Quiet,
            Tone::Command => output::Emphasis::Command,
            Tone::Added | Tone::Good => output::Emphasis::Good,
            Tone::Warning => output::Emphasis::Warning,
            Tone::Removed | Tone::Bad => output::Emphasis::Bad,
        };
        let (lead, prose) = text.split_at(text.len() - text.trim_start().len());
        match tone {
            Tone::Command | Tone::Added | Tone::Removed => page.line(style.paint(shown, text)),
            _ => page.prose(lead, shown, prose),
        }
    }
    page.finish()
}

pub fn as_markdown(lines: &[Line]) -> String {
    markdown::fenced("text", text(lines, Style::default()).trim_end()) + "\n"
}
