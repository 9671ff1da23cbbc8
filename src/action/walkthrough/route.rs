//! What the cluster's present state still asks for each goal.

use itertools::Itertools;
use serde::Serialize;

use super::goal::Goal;
use super::step::{self, RecoveryStep, RemedyChoices, StepKind};
use crate::action::plan::Intent;
use crate::action::plan::{CannotPlan, Guard};
use crate::action::repairs::put_back::{PutBackBlocker, Until};
use crate::action::repairs::rescue::RescueProgress;
use crate::action::repairs::{put_back, rescue, restore};
use crate::diagnose::facts::{protection, put_back as notes};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{
    Case, Depth, PhaseState, Repair, Report, Severity, Verdict, check, kubectl, shell_line, why,
};
use crate::model::{Known, Medium, Object, ObjectId};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GoalState {
    pub text: String,
    pub holds: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecoveryPlan {
    pub goals: Vec<GoalState>,
    pub steps: Vec<RecoveryStep>,
    /// What was unseen, where that kept a goal from being judged.
    pub doubt: Option<String>,
}

impl RecoveryPlan {
    pub fn to(case: &Case, goals: &[Goal], choices: &RemedyChoices) -> Self {
        let mut route = Self::default();
        for goal in goals {
            match goal {
                Goal::Startup => route.startup(case, choices),
                Goal::Working(id) => route.working(case, id, choices),
                Goal::Gone(id) => route.gone(case, id, choices),
                Goal::SystemNamespace(id) => route.system_namespace(case, id, choices),
                Goal::Rescued(claim) => route.rescued(case, claim, choices),
            }
        }
        route.put_back(case, choices);
        let is_file = case.snapshot.origin.medium != Medium::Live;
        if goals.contains(&Goal::Startup) && (is_file || route.is_done()) {
            route.warnings(case, is_file, choices);
        }
        route
    }

    pub fn is_done(&self) -> bool {
        self.goals.iter().all(|goal| goal.holds)
    }

    fn goal(&mut self, text: impl Into<String>, holds: bool) {
        self.goals.push(GoalState {
            text: text.into(),
            holds,
        });
    }

    fn add(&mut self, steps: impl IntoIterator<Item = RecoveryStep>) {
        for step in steps {
            if self.steps.iter().all(|known| {
                known.what != step.what || (known.intent().is_none() && known.why != step.why)
            }) {
                self.steps.push(step);
            }
        }
    }

    fn follow(&mut self, case: &Case, id: &ObjectId, choices: &RemedyChoices) -> Verdict {
        let report = why(case, id);
        let tops = report.others.iter().filter(|top| {
            report
                .get(top)
                .is_some_and(|it| it.severity > Severity::Note)
        });
        self.add(step::along(&report, tops, choices));
        self.note_doubt(&report);
        report.verdict
    }

    fn note_doubt(&mut self, report: &Report) {
        if report.verdict == Verdict::Unknown {
            let unseen = report.unseen.iter();
            let unseen = unseen.map(|it| format!("{} ({})", it.resource, it.gap));
            self.doubt = Some(words::some_of(unseen));
        }
    }

    fn startup(&mut self, case: &Case, choices: &RemedyChoices) {
        let report = check(case, Depth::Startup);
        let may_be_up = !matches!(report.verdict, Verdict::Unknown | Verdict::Blocked);
        let is_up =
            |state: PhaseState| state.is_up() || (state == PhaseState::Unknown && may_be_up);
        self.goal(
            "Every startup phase is up",
            report.phases.iter().all(|phase| is_up(phase.state)),
        );
        let of_phases = |wanted: &dyn Fn(PhaseState) -> bool| {
            let phases = report.phases.iter().filter(|phase| wanted(phase.state));
            step::along(&report, phases.flat_map(|phase| &phase.findings), choices)
        };
        self.add(of_phases(&|state| !state.is_up()));
        self.note_doubt(&report);

        let mut repairs = of_phases(&|state| state == PhaseState::Degraded);
        repairs.retain(RecoveryStep::is_repair);
        let is_due = |id: &ObjectId| id.namespace_id().is_none_or(|it| is_alive(case, &it));
        let lacking = restore::lacking(case).into_iter().filter(is_due);
        let why = "The cluster needs this object, at the latest when it next starts.";
        repairs.extend(lacking.map(|id| RecoveryStep::act(Repair::Restore(id), why)));
        self.goal(
            "No system component needs a repair that unwedge can do",
            repairs.is_empty() && case.is_reachable(),
        );
        self.add(repairs);
    }

    /// An application's trouble has to be named to be acted on. In a file nothing is acted on, so all is spelled out.
    fn warnings(&mut self, case: &Case, is_file: bool, choices: &RemedyChoices) {
        let report = check(case, Depth::Watched);
        let of_phases = report.phases.iter().flat_map(|phase| &phase.findings);
        let tops = of_phases.chain(&report.others);
        let warned = tops
            .filter_map(|top| report.get(top))
            .filter(|it| it.severity == Severity::Warning);
        if is_file {
            return self.add(step::along(&report, warned.map(|it| &it.id), choices));
        }
        self.add(warned.map(|it| {
            let (object, why) = (it.object(), it.summary.as_str());
            let command = shell_line(["unwedge", "recover", &protection::spell(object)]);
            RecoveryStep {
                command: Some(command),
                ..RecoveryStep::new(StepKind::Aside, object.to_string(), why)
            }
        }));
    }

    fn working(&mut self, case: &Case, id: &ObjectId, choices: &RemedyChoices) {
        let verdict = self.follow(case, id, choices);
        self.goal(format!("Nothing blocks {id}"), verdict == Verdict::Ready);
    }

    fn gone(&mut self, case: &Case, id: &ObjectId, choices: &RemedyChoices) {
        let holds = match case.object(id) {
            Known::Present(object) => !object.meta().is_terminating(),
            known => known.is_absent(),
        };
        self.goal(format!("The deletion of {id} has finished"), holds);
        if !holds {
            self.follow(case, id, choices);
        }
    }

    fn system_namespace(&mut self, case: &Case, id: &ObjectId, choices: &RemedyChoices) {
        let known = case.object(id);
        let active = known
            .clone()
            .present()
            .filter(|namespace| !namespace.meta().is_terminating());
        let is_whole = active.is_some() && restore::lacking_in(case, id).is_empty();
        let is_protected = active.is_some_and(|namespace| {
            protection::Protection::of(namespace.meta()) == Some(protection::Protection::Protected)
        }) && protection::lapses(case).is_ok_and(|lapses| lapses.is_empty());
        self.goal(
            format!("{id} is active, with its ServiceAccounts"),
            is_whole,
        );
        let restore = RecoveryStep::act(
            Repair::Restore(id.clone()),
            "Controllers use the ServiceAccounts in this namespace.",
        );
        let protect = if protection::is_impossible(case) {
            let what = format!("{id} cannot be protected");
            RecoveryStep::new(StepKind::Aside, what, protection::IMPOSSIBLE)
        } else {
            self.goal(format!("{id} is protected"), is_protected);
            let protect = RecoveryStep::act(
                Repair::Protect(id.clone()),
                "Protection stops this namespace from being deleted by accident.",
            );
            if is_whole { protect } else { protect.later() }
        };
        match known {
            Known::Unseen(_) => {}
            Known::Present(_) if active.is_none() => {
                self.follow(case, id, choices);
                let finish = RecoveryStep::new(
                    StepKind::Wait,
                    format!("Wait for the deletion of {id} to finish"),
                    "Nothing can be created in this namespace while it is terminating.",
                );
                self.add([finish, restore.later(), protect]);
            }
            _ if !is_whole => self.add([restore, protect]),
            _ => self.add((!is_protected).then_some(protect)),
        }
    }

    fn rescued(&mut self, case: &Case, claim: &ObjectId, choices: &RemedyChoices) {
        let found = rescue::find(case, claim);
        let holds = is_alive(case, claim) && matches!(found, Ok(None));
        self.goal(format!("{claim} is bound to its data again"), holds);
        let rescue = match found {
            Ok(Some(rescue)) => rescue,
            Ok(None) => return,
            Err(CannotPlan(why)) => {
                let what = format!("Find the PV of {claim}");
                return self.add([RecoveryStep::new(StepKind::Manual, what, why)]);
            }
        };
        let (volume, progress) = (&rescue.volume.metadata.name, rescue.progress);
        let act = |what: String, why: &str| RecoveryStep {
            what,
            ..RecoveryStep::act(Repair::RescueClaim(claim.clone()), why)
        };
        let secure = act(
            format!("Switch PV {volume} to Retain"),
            "Without Retain, the data is destroyed as soon as the PVC is deleted.",
        );
        let warning = " Pause anything that would re-create the PVC empty, such as a GitOps tool.";
        let leave = RecoveryStep::new(
            StepKind::Wait,
            format!("Wait for the deletion of {claim} to finish"),
            RescueProgress::ClaimLeaving.awaits(claim) + warning,
        );
        let bind = act(
            format!("Bind a new {claim} to {volume}"),
            "Pods find their data by the PVC's name.",
        );
        let finish = act(
            format!("Restore the reclaim policy of PV {volume}"),
            "The original reclaim policy is safe once the PV is Bound.",
        );
        match progress {
            RescueProgress::Unsecured => {
                self.add([secure, leave.later(), bind.later(), finish.later()])
            }
            RescueProgress::ClaimLeaving => {
                let known = self.steps.len();
                self.follow(case, claim, choices);
                for step in &mut self.steps[known..] {
                    step.why = format!(
                        "The data is safe now, because PV {volume} is set to Retain. A new PVC can take the name once the old one is gone. {}",
                        step.why
                    );
                    step.alternatives.retain(|it| {
                        it.action != Some(Intent::from(Repair::RescueClaim(claim.clone())).action())
                    });
                }
                self.add([leave, bind.later(), finish.later()]);
            }
            RescueProgress::NamespaceGone | RescueProgress::NameTaken => {
                let what = format!("Prepare to re-create {claim}");
                let mut by_hand = RecoveryStep::new(StepKind::Manual, what, progress.awaits(claim));
                if progress == RescueProgress::NamespaceGone
                    && let Some(namespace) = claim.namespace_id()
                {
                    self.follow(case, &namespace, choices);
                    by_hand.command = Some(kubectl(&["create", "namespace", &namespace.name]));
                }
                self.add([by_hand, bind.later(), finish.later()]);
            }
            RescueProgress::Unbound => self.add([bind, finish.later()]),
            RescueProgress::Binding => {
                let what = format!("Wait for {claim}");
                let wait = RecoveryStep::new(StepKind::Wait, what, progress.awaits(claim));
                self.add([wait, finish.later()])
            }
            RescueProgress::Bound => self.add([finish]),
        }
    }

    /// Comes last: a webhook that is put back too early stops what it was cut out for.
    fn put_back(&mut self, case: &Case, choices: &RemedyChoices) {
        let is_due = self.is_done();
        let (mut changed, gaps) =
            case.optionally(|| case.tracking(|| notes::with_notes(case, Depth::Watched)));
        let rescues = changed
            .extract_if(.., |object| rescue::claim_awaited_by(object).is_some())
            .count();
        let other = if rescues > 0 { "other " } else { "" };
        let caveat = if gaps.is_empty() {
            ""
        } else {
            ", among what could be read"
        };
        self.goal(
            format!("No {other}temporary change is left to revert{caveat}"),
            changed.is_empty(),
        );
        for object in changed {
            self.put_back_on(case, object, is_due, choices);
        }
    }

    fn put_back_on(&mut self, case: &Case, object: &Object, is_due: bool, choices: &RemedyChoices) {
        let temporary_changes = notes::temporary_changes(object.meta()).unwrap_or_default();
        let mut why = temporary_changes.iter().map(|it| it.describe());
        let why = format!("For now, {}.", why.join(", and "));
        let step = RecoveryStep::act(Repair::PutBack(object.id()), why);
        // Offering the step lifts no guard: its plan objects all the same.
        if choices.preferred.iter().any(|action| action == "put-back") {
            return self.add([step]);
        }
        if !is_due {
            return self.add([step.later()]);
        }
        match temporary_changes
            .iter()
            .find_map(|temporary| put_back::blocker(case, object, temporary))
        {
            None => self.add([step]),
            Some(blocker) if matches!(blocker.until, Until::Accepted) => self.add([step]),
            Some(_) if choices.accepted.contains(&Guard::BackendDown) => self.add([step]),
            Some(PutBackBlocker { why, until }) => {
                if let Until::Working(backend) = &until {
                    self.follow(case, backend, choices);
                }
                let what = format!(
                    "Wait until the temporary change to {} can be reverted",
                    object.id()
                );
                let why = format!(
                    "{why} Add --accept {} to revert the change anyway.",
                    Guard::BackendDown
                );
                self.add([RecoveryStep::new(StepKind::Wait, what, why), step.later()]);
            }
        }
    }
}

fn is_alive(case: &Case, id: &ObjectId) -> bool {
    let object = case.object(id).present();
    object.is_some_and(|it| !it.meta().is_terminating())
}
