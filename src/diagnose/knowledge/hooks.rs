//! The points at which a rule can be called, and the calls. Nothing here knows any one rule.

use super::case::Case;
use super::profile::HostStage;
use super::profile::{Check, Phase};
use crate::diagnose::vocabulary::Maintenance;
use crate::diagnose::vocabulary::{Depth, Examined, Finding, Hold, Lead, Rule, Teardown};
use crate::model::objects::Pod;
use crate::model::{Gap, Known, Object, ObjectId, Text};

/// A rule, and the functions that make its findings.
pub type RuleRow = (&'static Rule, &'static [Hook]);

/// The rules, by topic.
pub type RuleTable = [(Topic, &'static [RuleRow])];

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Topic {
    Startup,
    Hosts,
    Deletion,
    Preflight,
    Upkeep,
}

/// When a function is called. Where only one answer is taken, it is that of the last row that has one, so
/// a particular rule is listed after the general one.
#[derive(Debug)]
pub enum Hook {
    /// By `check`, unprompted. What it finds are warnings and notes.
    Survey(Depth, fn(&Case) -> Vec<Finding>),
    /// By `check`, while many namespaces are terminating at once.
    MassDelete(fn(&Teardown) -> Option<Finding>),
    /// For a startup phase whose profile lists this check.
    Check(Check, fn(&Case) -> Examined),
    /// For every startup phase.
    Phase(fn(&Case, &Phase) -> Examined),
    /// For each service in MicroShift's journal, and for the process itself.
    Service(fn(&Case, &str) -> Vec<Finding>),
    /// For the profile's controller of this name.
    Controller(fn(&Case, &Text) -> Vec<Finding>),
    /// For a process that is no API object. One answer.
    Component(fn(&Case, &ObjectId) -> Vec<Finding>),
    /// For an object that exists and should work.
    Working(fn(&Case, &Object) -> Vec<Finding>),
    /// The same, for harm from another deletion. One answer, and `Working` is then not asked.
    Bystander(fn(&Case, &Object) -> Option<Finding>),
    /// For a pod that is not ready. The id is what the finding is about: the pod, or its workload. One answer.
    Pod(fn(&Case, &Pod, &ObjectId) -> Option<Finding>),
    /// For an object that is needed and does not exist. One answer.
    Absent(fn(&Case, &ObjectId) -> Vec<Finding>),
    /// For an object that is needed and cannot be read. One answer.
    Unreadable(fn(&Case, &ObjectId, &Gap) -> Option<Finding>),
    /// For an object that is terminating. One answer.
    Terminating(fn(&Case, &Object) -> Option<Finding>),
    /// For an object that must go, and has not been deleted. One answer.
    Undeleted(fn(&Case, &Object) -> Option<Finding>),
    /// For each finalizer of a terminating object: what its controller is right to wait for. One answer.
    Finalizer(fn(&Case, &Object, &str) -> Option<Hold>),
    /// For each phase of the hosts that are read.
    Host(fn(&Case, HostStage) -> Examined),
    /// By `why`, for the object that was named, whatever else is found.
    Asked(fn(&Case, &ObjectId) -> Option<Finding>),
    /// By `preflight`. What is stopping would stop the work or the way back, and what is impairing is lost on the way.
    Foresee(fn(&Case, &Maintenance) -> Examined),
    /// By the function of this other rule, which has the facts at hand.
    Within(#[cfg_attr(not(test), expect(dead_code))] &'static Rule),
}

/// Calls the functions at one hook, in the order of the table, and yields their answers.
macro_rules! answers {
    ($case:expr, $hook:pat $(if $guard:expr)? => $call:expr) => {
        $case.hooks().filter_map(|hook| match hook {
            $hook $(if $guard)? => Some($call),
            _ => None,
        })
    };
}

fn last_of(answers: impl DoubleEndedIterator<Item = Vec<Finding>>) -> Vec<Finding> {
    answers.rev().find(|it| !it.is_empty()).unwrap_or_default()
}

impl Case<'_> {
    fn hooks(&self) -> impl DoubleEndedIterator<Item = &'static Hook> + use<> {
        let rows = self.knowledge.rules.iter().flat_map(|(_, rows)| *rows);
        rows.flat_map(|(_, hooks)| *hooks)
    }

    /// What is wrong with what the lead names.
    pub fn follow(&self, lead: &Lead) -> Vec<Finding> {
        self.once_for(lead.clone(), || self.ask_hooks(lead))
    }

    fn ask_hooks(&self, lead: &Lead) -> Vec<Finding> {
        match lead {
            Lead::Controller(name) => answers!(self, Hook::Controller(run) => run(self, name))
                .flatten()
                .collect(),
            Lead::Working(id) if !id.kind.is_api_object() => {
                last_of(answers!(self, Hook::Component(run) => run(self, id)))
            }
            Lead::Working(id) => match self.object(id) {
                Known::Present(it) if it.meta().is_terminating() => self.why_not_gone(it),
                Known::Present(it) => {
                    let harm = answers!(self, Hook::Bystander(run) => run(self, it))
                        .flatten()
                        .next_back();
                    harm.map_or_else(|| self.why_not_working(it), |harm| vec![harm])
                }
                Known::Absent => last_of(answers!(self, Hook::Absent(run) => run(self, id))),
                Known::Unseen(gap) => Vec::from_iter(
                    answers!(self, Hook::Unreadable(run) => run(self, id, &gap))
                        .flatten()
                        .next_back(),
                ),
            },
            Lead::Gone(id) => {
                let object = self.object(id).present();
                object.map(|it| self.why_not_gone(it)).unwrap_or_default()
            }
        }
    }

    pub fn why_not_working(&self, object: &Object) -> Vec<Finding> {
        answers!(self, Hook::Working(run) => run(self, object))
            .flatten()
            .collect()
    }

    pub fn why_not_gone(&self, object: &Object) -> Vec<Finding> {
        let is_deleted = object.meta().is_terminating();
        let answer = self.once_about(object.meta(), || {
            self.hooks()
                .rev()
                .find_map(|hook| match (hook, is_deleted) {
                    (Hook::Terminating(run), true) | (Hook::Undeleted(run), false) => {
                        run(self, object)
                    }
                    _ => None,
                })
        });
        answer.into_iter().collect()
    }

    pub fn why_not_ready(&self, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
        answers!(self, Hook::Pod(run) => run(self, pod, subject))
            .flatten()
            .next_back()
    }

    pub fn awaited_by(&self, object: &Object, finalizer: &str) -> Option<Hold> {
        answers!(self, Hook::Finalizer(run) => run(self, object, finalizer))
            .flatten()
            .next_back()
    }

    pub fn examine_hosts(&self, stage: HostStage) -> Examined {
        answers!(self, Hook::Host(run) => run(self, stage)).collect()
    }

    pub fn foresee(&self, maintenance: &Maintenance) -> Examined {
        answers!(self, Hook::Foresee(run) => run(self, maintenance)).collect()
    }

    pub fn asked_about(&self, id: &ObjectId) -> Vec<Finding> {
        answers!(self, Hook::Asked(run) => run(self, id))
            .flatten()
            .collect()
    }

    pub fn examine_service(&self, name: &str) -> Vec<Finding> {
        answers!(self, Hook::Service(run) => run(self, name))
            .flatten()
            .collect()
    }

    pub fn examine_check(&self, check: &Check) -> Examined {
        answers!(self, Hook::Check(own, run) if own == check => run(self)).collect()
    }

    pub fn examine_phase(&self, phase: &Phase) -> Examined {
        self.once_for(phase.id.clone(), || {
            let checks = phase.checks.iter().map(|check| self.examine_check(check));
            checks
                .chain(answers!(self, Hook::Phase(run) => run(self, phase)))
                .collect()
        })
    }

    /// Those of exactly this depth, each ready to be run.
    pub fn surveys(&self, depth: Depth) -> impl Iterator<Item = impl FnOnce() -> Vec<Finding>> {
        let surveys: Vec<_> =
            answers!(self, Hook::Survey(own, run) if *own == depth => *run).collect();
        surveys
            .into_iter()
            .enumerate()
            .map(move |(place, run)| move || self.once_for((depth, place), || run(self)))
    }

    pub fn sum_up(&self, teardown: &Teardown) -> Vec<Finding> {
        answers!(self, Hook::MassDelete(run) => run(teardown))
            .flatten()
            .collect()
    }
}
