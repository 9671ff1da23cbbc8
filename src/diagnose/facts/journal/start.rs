//! How far each service came in one run.

use jiff::Timestamp;

use super::order::{self, StartupStep};
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::report::MICROSHIFT;
use crate::model::Text;
use crate::model::journal::{Ending, Journal, Run};

pub struct Start<'a> {
    pub journal: &'a Journal,
    pub run: &'a Run,
    /// The run's own word, or else the cluster's.
    pub release: Option<Text>,
    pub steps: Vec<StartupStep<'a>>,
    index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServiceProgress {
    /// Without a time where it only follows from what came next.
    Ready(Option<Timestamp>),
    Starting,
    Failed,
    Queued,
    /// Its lines are not in the journal.
    Unseen,
}

impl<'a> Start<'a> {
    pub fn latest(case: &Case<'a>) -> Option<Self> {
        let journal = case.journal()?;
        Self::numbered(case, journal, journal.runs.len().checked_sub(1)?)
    }

    pub fn previous(&self, case: &Case<'a>) -> Option<Self> {
        Self::numbered(case, self.journal, self.index.checked_sub(1)?)
    }

    fn numbered(case: &Case<'a>, journal: &'a Journal, index: usize) -> Option<Self> {
        let run = journal.runs.get(index)?;
        let profile = case.knowledge.profiles.named(MICROSHIFT)?;
        let published = || {
            case.optionally(|| {
                profile
                    .release(case)
                    .filter(|_| case.profile.name == MICROSHIFT)
            })
        };
        let release = run.release.non_empty().cloned().or_else(published);
        let services = if case.profile.services.is_empty() {
            &profile.services
        } else {
            &case.profile.services
        };
        let steps = order::of(
            services,
            run,
            release.as_ref().and_then(|release| release.parse().ok()),
        );
        Some(Self {
            journal,
            run,
            release,
            steps,
            index,
        })
    }

    /// Counted from 1.
    pub fn number(&self) -> usize {
        self.journal.earlier_runs + self.index + 1
    }

    /// How many runs in a row, up to this one, ended as it did.
    pub fn repeats(&self) -> usize {
        let is_alike = |other: &&Run| match (self.run.ending(), other.ending()) {
            (
                Some(Ending::ServiceFailed { service, .. }),
                Some(Ending::ServiceFailed { service: other, .. }),
            ) => service == other,
            (Some(Ending::Died(_)), Some(Ending::Died(_)))
            | (Some(Ending::TimedOut), Some(Ending::TimedOut)) => true,
            _ => false,
        };
        self.journal.runs[..=self.index]
            .iter()
            .rev()
            .take_while(is_alike)
            .count()
    }

    /// The process and its services.
    pub fn components(self) -> impl Iterator<Item = &'a str> {
        self.steps
            .into_iter()
            .map(|step| step.name.as_str())
            .chain([MICROSHIFT])
    }

    pub fn step(&self, name: &str) -> Option<&StartupStep<'a>> {
        self.steps.iter().find(|step| step.name == name)
    }

    pub fn progress(&self, name: &str) -> ServiceProgress {
        let (run, seen) = (self.run, self.run.service(name));
        let later = || {
            self.steps
                .iter()
                .skip_while(|step| step.name != name)
                .skip(1)
        };
        let mut started_later =
            later().filter(|step| step.service.is_some() && run.service(step.name).is_some());
        match (run.ending(), seen) {
            (Some(Ending::ServiceFailed { service, .. }), _) if service == name => {
                ServiceProgress::Failed
            }
            (_, Some(seen)) if seen.ready.is_some() => ServiceProgress::Ready(seen.ready),
            _ if run.ready.is_some() => ServiceProgress::Ready(None),
            _ if started_later
                .clone()
                .any(|step| step.gate.iter().any(|need| *need == name)) =>
            {
                ServiceProgress::Ready(None)
            }
            // These releases do not tell when most services are ready.
            (_, Some(_)) if run.has_old_wording && started_later.next().is_some() => {
                ServiceProgress::Unseen
            }
            (_, Some(_)) => ServiceProgress::Starting,
            (_, None)
                if run.is_partial
                    && (run.services.is_empty() || started_later.next().is_some()) =>
            {
                ServiceProgress::Unseen
            }
            (_, None) => ServiceProgress::Queued,
        }
    }

    pub fn in_state(&self, wanted: ServiceProgress) -> impl Iterator<Item = &'a Text> {
        self.steps
            .iter()
            .map(|step| step.name)
            .filter(move |name| self.progress(name) == wanted)
    }

    /// The services that have started and that keep this one queued.
    pub fn holders(&self, name: &str) -> Vec<&'a Text> {
        let gate = self
            .step(name)
            .into_iter()
            .flat_map(|step| step.gate.iter().copied());
        gate.filter(|need| {
            matches!(
                self.progress(need),
                ServiceProgress::Starting | ServiceProgress::Failed
            )
        })
        .collect()
    }

    /// By the journal's own clock.
    pub fn is_stalled(&self) -> bool {
        match self.run.ending() {
            Some(ending) => *ending == Ending::TimedOut,
            None => self.journal.until.duration_since(self.last_progress()) >= PATIENCE,
        }
    }

    fn last_progress(&self) -> Timestamp {
        let moments = self
            .run
            .services
            .iter()
            .flat_map(|service| service.started.max(service.ready));
        moments.max().unwrap_or(self.run.began)
    }
}
