//! A finding as a rule writes it: one object in one bad state, and where to look for its cause.

use std::fmt;

use jiff::Timestamp;

use super::remedy::Remedy;
use super::words;
use crate::model::{Condition, LogId, ObjectId, Text};

/// Stable from pass to pass.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FindingId {
    pub rule: &'static str,
    pub object: ObjectId,
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}/{}",
            self.rule,
            self.object.kind,
            self.object.path()
        )
    }
}

/// What a finding amounts to if nothing deeper explains it. Rules do not set severity: the graph does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// Needs no action.
    Remark,
    /// May pass by itself. It counts once it has made no progress for two minutes.
    Waiting,
    /// Will not pass by itself.
    Fault,
    /// Has already taken too long, so it counts whatever explains it.
    Overdue,
}

/// Something that would explain a finding if it were at fault. Leads are followed once each, so loops end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lead {
    /// This object or component must exist and work.
    Working(ObjectId),
    /// This object's deletion must finish.
    Gone(ObjectId),
    /// The profile's controller of this name must run and have its permissions.
    Controller(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Observed,
    Inferred,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub basis: Basis,
    pub text: Text,
}

/// A line that a finding rests on, and the log in which the console finds it again.
#[derive(Clone, Debug, PartialEq)]
pub struct Quote {
    pub log: LogId,
    pub line: Text,
}

impl Quote {
    /// `when` follows the name of the log, as in `, 4m ago`.
    pub fn as_evidence(&self, when: &str) -> String {
        format!("{}{when}: {}", self.log, self.line.trim_start())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub id: FindingId,
    pub nature: Nature,
    /// A word or two for a row of a tree: `missing`, `0/2`.
    pub state: Text,
    /// A sentence or two, read under the object's name.
    pub summary: Text,
    /// When it began, or for mere waiting, its last progress.
    pub since: Option<Timestamp>,
    pub evidence: Vec<Evidence>,
    pub quotes: Vec<Quote>,
    /// The best first.
    pub remedies: Vec<Remedy>,
    /// What to know before repairing any of its causes, so the report repeats it at each root.
    pub cautions: Vec<Evidence>,
    pub causes: Vec<Finding>,
    pub leads: Vec<Lead>,
}

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    /// What it finds and how, for `unwedge rules` and the manual.
    pub description: &'static str,
    /// A report in which it fires, and one of a near miss in which it does not.
    #[cfg(test)]
    pub fixtures: fn() -> [super::report::Report; 2],
}

impl Rule {
    pub fn fault(
        &self,
        object: ObjectId,
        state: impl Into<Text>,
        summary: impl Into<Text>,
    ) -> Finding {
        Finding {
            id: FindingId {
                rule: self.id,
                object,
            },
            nature: Nature::Fault,
            state: state.into(),
            summary: summary.into(),
            since: None,
            evidence: Vec::new(),
            quotes: Vec::new(),
            remedies: Vec::new(),
            cautions: Vec::new(),
            causes: Vec::new(),
            leads: Vec::new(),
        }
    }

    pub fn waiting(
        &self,
        object: ObjectId,
        state: impl Into<Text>,
        summary: impl Into<Text>,
    ) -> Finding {
        self.fault(object, state, summary)
            .of_nature(Nature::Waiting)
    }

    pub fn remark(
        &self,
        object: ObjectId,
        state: impl Into<Text>,
        summary: impl Into<Text>,
    ) -> Finding {
        self.fault(object, state, summary).of_nature(Nature::Remark)
    }
}

impl Finding {
    pub fn object(&self) -> &ObjectId {
        &self.id.object
    }

    /// The summary, for a place where the object is not named above it.
    pub fn sentence(&self) -> String {
        match self.summary.contains(self.object().name.as_str()) {
            true => self.summary.to_string(),
            false => format!("{}: {}", self.object(), self.summary),
        }
    }

    pub fn of_nature(self, nature: Nature) -> Self {
        Self { nature, ..self }
    }

    /// Mere waiting if this holds, and a fault otherwise.
    pub fn waiting_if(self, may_pass: bool) -> Self {
        self.of_nature(if may_pass {
            Nature::Waiting
        } else {
            Nature::Fault
        })
    }

    pub fn since(self, moment: impl Into<Option<Timestamp>>) -> Self {
        Self {
            since: moment.into(),
            ..self
        }
    }

    pub fn observed(self, text: impl Into<Text>) -> Self {
        self.with_evidence(Basis::Observed, text.into())
    }

    pub fn observed_all(self, texts: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        texts.into_iter().fold(self, Self::observed)
    }

    pub fn inferred(self, text: impl Into<Text>) -> Self {
        self.with_evidence(Basis::Inferred, text.into())
    }

    /// Evidence that is also shown at the roots of this finding. It must read well there.
    pub fn caution(mut self, basis: Basis, text: impl Into<Text>) -> Self {
        let text = text.into();
        self.cautions.push(Evidence {
            basis,
            text: text.clone(),
        });
        self.with_evidence(basis, text)
    }

    /// Quotes a status condition as evidence.
    pub fn quoting(self, condition: &Condition) -> Self {
        self.observed(words::condition(condition))
    }

    pub fn quoting_all<'a>(self, conditions: impl IntoIterator<Item = &'a Condition>) -> Self {
        conditions.into_iter().fold(self, Self::quoting)
    }

    pub fn quoting_log(mut self, quote: Quote, when: &str) -> Self {
        let text = quote.as_evidence(when);
        self.quotes.push(quote);
        self.observed(text)
    }

    fn with_evidence(mut self, basis: Basis, text: Text) -> Self {
        self.evidence.push(Evidence { basis, text });
        self
    }

    pub fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }

    pub fn remedies(mut self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        self.remedies.extend(remedies);
        self
    }

    /// Causes that the rule has established itself.
    pub fn caused_by(mut self, causes: impl IntoIterator<Item = Finding>) -> Self {
        self.causes.extend(causes);
        self
    }

    /// Whatever is wrong with these explains this finding. Name only what it really depends on.
    pub fn suspects(mut self, leads: impl IntoIterator<Item = Lead>) -> Self {
        self.leads.extend(leads);
        self
    }

    /// Shorthand for suspecting that an object or component does not work.
    pub fn needs(self, object: ObjectId) -> Self {
        self.suspects([Lead::Working(object)])
    }

    /// Takes in another finding with the same id, as when like pods fold into their workload.
    pub fn absorb(&mut self, other: Finding) {
        const MOST_EVIDENCE: usize = 12;
        const MOST_REMEDIES: usize = 8;
        self.nature = self.nature.max(other.nature);
        self.since = self.since.max(other.since);
        if self.quotes.is_empty() {
            self.quotes = other.quotes;
        }
        for evidence in other.evidence {
            if self.evidence.len() < MOST_EVIDENCE && !self.evidence.contains(&evidence) {
                self.evidence.push(evidence);
            }
        }
        for remedy in other.remedies {
            if self.remedies.len() < MOST_REMEDIES
                && self
                    .remedies
                    .iter()
                    .all(|known| known.summary != remedy.summary)
            {
                self.remedies.push(remedy);
            }
        }
    }
}
