//! One row of a table.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Display;

use jiff::Timestamp;

use crate::diagnose::facts::protection;
use crate::diagnose::vocabulary::{Judged, Nature, Remedy, Report, Severity, words};
use crate::model::{Gap, Meta, ObjectId, Text};

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub title: &'static str,
    /// A narrow screen leaves it to the detail pane.
    pub is_optional: bool,
}

pub(super) const fn column(title: &'static str) -> Column {
    Column {
        title,
        is_optional: false,
    }
}

pub(super) const fn optional(title: &'static str) -> Column {
    Column {
        title,
        is_optional: true,
    }
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowHealth {
    Blocked,
    Troubled,
    /// Starting or terminating, and not for too long.
    Changing,
    Unknown,
    Fine,
    /// Not there, and not needed.
    Idle,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Text(Text),
    /// The youngest sorts first.
    Age(Reverse<Timestamp>),
    TerminatingSince(Reverse<Timestamp>),
    /// Not looked up yet.
    Pending,
}

impl Cell {
    pub(super) fn of(text: impl Into<Text>) -> Self {
        Self::Text(text.into())
    }

    pub(super) fn flag(is_set: bool) -> Self {
        Self::of(if is_set { "yes" } else { "" })
    }

    pub(super) fn age(meta: &Meta) -> Self {
        meta.creation_timestamp
            .map_or(Self::of(""), |created| Self::Age(Reverse(created)))
    }

    pub(super) fn protected(meta: &Meta) -> Self {
        Self::of(match protection::Protection::of(meta) {
            Some(protection::Protection::Protected) => "yes",
            Some(protection::Protection::Guard) => "as a guard",
            None => "",
        })
    }

    /// `Terminating 4m`, or else the given state.
    pub(super) fn state(meta: &Meta, otherwise: impl Into<Text>) -> Self {
        meta.deletion_timestamp.map_or_else(
            || Self::of(otherwise),
            |since| Self::TerminatingSince(Reverse(since)),
        )
    }

    /// Says "none" only if it is known that there are none.
    pub(super) fn some_of(items: &[impl Display], gap: Option<Gap>) -> Self {
        match gap {
            _ if !items.is_empty() => Self::of(words::some_of(items)),
            None => Self::of("none"),
            Some(Gap::Loading) => Self::Pending,
            Some(gap) => Self::of(format!("unseen ({gap})")),
        }
    }
}

/// A line in a row's detail.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub health: Option<RowHealth>,
    pub text: Text,
}

/// What the rules found about a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub summary: Text,
    /// The end of the chain, if that is another finding.
    pub root: Option<Text>,
    /// The root's first.
    pub remedies: Vec<Remedy>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Stays the same while the row changes.
    pub id: ObjectId,
    /// The object to open for this row, if that is another. Few rows have one, and a table has thousands.
    pub(super) other_subject: Option<Box<ObjectId>>,
    pub health: RowHealth,
    pub is_system: bool,
    /// One for each column.
    pub cells: Vec<Cell>,
    pub reason: Text,
    pub cause: Option<Box<Cause>>,
    pub notes: Vec<Note>,
}

impl Row {
    pub(super) fn new(id: ObjectId, cells: Vec<Cell>) -> Self {
        Self {
            other_subject: None,
            id,
            health: RowHealth::Fine,
            is_system: false,
            cells,
            reason: Text::default(),
            cause: None,
            notes: Vec::new(),
        }
    }

    pub(super) fn of(meta: &Meta, cells: Vec<Cell>) -> Self {
        let mut row = Self::new(meta.id(), cells);
        if meta.is_terminating() && meta.finalizers.is_empty() {
            row.mark(RowHealth::Changing, "being deleted");
        } else if meta.is_terminating() {
            row.mark(
                RowHealth::Changing,
                format!("waits for {}", words::some_of(meta.finalizers.iter())),
            );
        }
        row
    }

    /// The object to open for this row.
    pub fn subject(&self) -> &ObjectId {
        self.other_subject.as_deref().unwrap_or(&self.id)
    }

    /// Takes this health and reason, unless it has a worse one.
    pub(super) fn mark(&mut self, health: RowHealth, reason: impl Into<Text>) {
        if health <= self.health || self.health == RowHealth::Fine {
            (self.health, self.reason) = (health, reason.into());
        }
    }

    pub(super) fn note(&mut self, health: impl Into<Option<RowHealth>>, text: impl Into<Text>) {
        self.notes.push(Note {
            health: health.into(),
            text: text.into(),
        });
    }

    /// The reason is the end of the finding's chain, which is where to act.
    pub(super) fn explain(&mut self, report: &Report, finding: &Judged, severity: Severity) {
        let health = match severity {
            Severity::Blocker => RowHealth::Blocked,
            Severity::Warning => RowHealth::Troubled,
            Severity::Note if finding.nature == Nature::Remark => {
                return self.note(None, &finding.summary);
            }
            Severity::Note => RowHealth::Changing,
        };
        if health > self.health {
            return;
        }
        let (mut root, mut passed) = (finding, BTreeSet::from([&finding.id]));
        while let Some(cause) = root
            .blocked_by
            .first()
            .and_then(|id| report.get(id))
            .filter(|cause| passed.insert(&cause.id))
        {
            root = cause;
        }
        match root.object() == &self.id {
            true => self.mark(health, &root.summary),
            false => self.mark(health, format!("{}: {}", root.object(), root.state)),
        }
        let deeper = (root.id != finding.id).then_some(root);
        self.cause = Some(Box::new(Cause {
            summary: finding.summary.clone(),
            root: deeper.map(|root| root.sentence().into()),
            remedies: deeper
                .into_iter()
                .chain([finding])
                .flat_map(|finding| finding.remedies.clone())
                .collect(),
        }));
    }

    /// What blocks startup comes first, then any trouble of the system's, then the rest, worst first.
    pub(super) fn urgency(&self) -> impl Ord + use<> {
        let is_system_trouble = self.is_system && self.health <= RowHealth::Changing;
        (
            self.health != RowHealth::Blocked,
            !is_system_trouble,
            self.health,
            !self.is_system,
        )
    }

    pub(super) fn searchable(&self) -> String {
        let words = self.cells.iter().map(|cell| match cell {
            Cell::Text(text) => text.as_str(),
            Cell::TerminatingSince(_) => "Terminating",
            Cell::Age(_) | Cell::Pending => "",
        });
        words
            .chain([self.reason.as_str()])
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
    }
}
