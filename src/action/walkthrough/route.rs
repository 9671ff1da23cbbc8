//! What the cluster's present state still asks for each goal.

use serde::Serialize;

use super::goal::Goal;
use super::step::{self, RecoveryStep, RemedyChoices, StepKind};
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
    pub stages: Vec<RecoveryStep>,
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

    fn add(&mut self, stages: impl IntoIterator<Item = RecoveryStep>) {
        for stage in stages {
            if self.stages.iter().all(|known| {
                known.what != stage.what || (known.intent().is_none() && known.why != stage.why)
            }) {
                self.stages.push(stage);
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
            self.doubt = Some(words::some_of(
                report
                    .unseen
                    .iter()
                    .map(|it| format!("{} ({})", it.resource, it.gap)),
            ));
        }
    }

    fn startup(&mut self, case: &Case, choices: &RemedyChoices) {
        let report = check(case, Depth::Startup);
        let is_up = |state: PhaseState| {
            state.is_up()
                || (state == PhaseState::Unknown
                    && report.verdict != Verdict::Unknown
                    && report.verdict != Verdict::Blocked)
        };
        self.goal(
            "Every startup phase is up",
            report.phases.iter().all(|phase| is_up(phase.state)),
        );
        let of_phases = |wanted: &dyn Fn(PhaseState) -> bool| {
            let tops = report
                .phases
                .iter()
                .filter(|phase| wanted(phase.state))
                .flat_map(|phase| &phase.findings);
            step::along(&report, tops, choices)
        };
        self.add(of_phases(&|state| !state.is_up()));
        self.note_doubt(&report);

        let is_repair = |stage: &RecoveryStep| {
            stage
                .intent()
                .is_some_and(|intent| intent.action() != "nudge")
        };
        let mut repairs: Vec<RecoveryStep> = of_phases(&|state| state == PhaseState::Degraded)
            .into_iter()
            .filter(is_repair)
            .collect();
        let is_due = |id: &ObjectId| {
            id.namespace_id().is_none_or(|it| {
                case.object(&it)
                    .present()
                    .is_some_and(|it| !it.meta().is_terminating())
            })
        };
        let lacking = restore::lacking(case).into_iter().filter(is_due);
        repairs.extend(lacking.map(|id| {
            RecoveryStep::act(
                Repair::Restore(id),
                "The system needs it, at the latest when it next starts.",
            )
        }));
        self.goal(
            "No part of the system lacks what a repair can give it",
            repairs.is_empty(),
        );
        self.add(repairs);
    }

    /// An application's trouble has to be named to be acted on. In a file nothing is acted on, so all is spelled out.
    fn warnings(&mut self, case: &Case, is_file: bool, choices: &RemedyChoices) {
        let report = check(case, Depth::Watched);
        let tops = report
            .phases
            .iter()
            .flat_map(|phase| &phase.findings)
            .chain(&report.others);
        let warned = tops
            .filter_map(|top| report.get(top))
            .filter(|it| it.severity == Severity::Warning);
        if is_file {
            return self.add(step::along(&report, warned.map(|it| &it.id), choices));
        }
        self.add(warned.map(|it| RecoveryStep {
            command: Some(shell_line([
                "unwedge",
                "recover",
                &protection::spell(it.object()),
            ])),
            ..RecoveryStep::new(
                StepKind::Aside,
                it.object().to_string(),
                it.summary.as_str(),
            )
        }));
    }

    fn working(&mut self, case: &Case, id: &ObjectId, choices: &RemedyChoices) {
        let verdict = self.follow(case, id, choices);
        self.goal(format!("Nothing holds up {id}"), verdict == Verdict::Ready);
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
        self.goal(format!("{id} is active, with its accounts"), is_whole);
        let restore = RecoveryStep::act(
            Repair::Restore(id.clone()),
            "Controllers act as the accounts in it.",
        );
        let protect = if protection::is_impossible(case) {
            RecoveryStep::new(
                StepKind::Aside,
                format!("{id} cannot be protected"),
                protection::IMPOSSIBLE,
            )
        } else {
            self.goal(format!("{id} is protected"), is_protected);
            let protect = RecoveryStep::act(
                Repair::Protect(id.clone()),
                "So that the same accident cannot happen again.",
            );
            if is_whole { protect } else { protect.later() }
        };
        match known {
            Known::Unseen(_) => {}
            Known::Present(_) if active.is_none() => {
                self.follow(case, id, choices);
                let finish = RecoveryStep::new(
                    StepKind::Wait,
                    format!("Let {id} finish"),
                    "Nothing can be created in it until it has gone.",
                );
                self.add([finish, restore.later(), protect]);
            }
            _ if !is_whole => self.add([restore, protect]),
            _ => self.add((!is_protected).then_some(protect)),
        }
    }

    fn rescued(&mut self, case: &Case, claim: &ObjectId, choices: &RemedyChoices) {
        let found = rescue::find(case, claim);
        let is_alive = case
            .object(claim)
            .present()
            .is_some_and(|claim| !claim.meta().is_terminating());
        self.goal(
            format!("{claim} is bound to its data again"),
            is_alive && matches!(found, Ok(None)),
        );
        let rescue = match found {
            Ok(Some(rescue)) => rescue,
            Ok(None) => return,
            Err(CannotPlan(why)) => {
                return self.add([RecoveryStep::new(
                    StepKind::Manual,
                    format!("Find the volume of {claim}"),
                    why,
                )]);
            }
        };
        let (volume, progress) = (&rescue.volume.metadata.name, rescue.progress);
        let act = |what: String, why: &str| RecoveryStep {
            what,
            ..RecoveryStep::act(Repair::RescueClaim(claim.clone()), why)
        };
        let secure = act(
            format!("Switch {volume} to Retain"),
            "Otherwise the data goes as soon as the claim does.",
        );
        let warning = " Pause whatever would make it again, empty, such as a GitOps tool.";
        let leave = RecoveryStep::new(
            StepKind::Wait,
            format!("Let {claim} go"),
            RescueProgress::ClaimLeaving.awaits(claim) + warning,
        );
        let bind = act(
            format!("Bind a new {claim} to {volume}"),
            "Pods find their data by the claim's name.",
        );
        let finish = act(
            format!("Give {volume} its reclaim policy again"),
            "That is safe once it is bound.",
        );
        match progress {
            RescueProgress::Unsecured => {
                self.add([secure, leave.later(), bind.later(), finish.later()])
            }
            RescueProgress::ClaimLeaving => {
                self.follow(case, claim, choices);
                self.add([leave, bind.later(), finish.later()]);
            }
            RescueProgress::Homeless | RescueProgress::NameTaken => {
                let mut by_hand = RecoveryStep::new(
                    StepKind::Manual,
                    format!("Make room for {claim}"),
                    progress.awaits(claim),
                );
                if let Some(namespace) = claim
                    .namespace_id()
                    .filter(|_| progress == RescueProgress::Homeless)
                {
                    self.follow(case, &namespace, choices);
                    by_hand.command = Some(kubectl(&["create", "namespace", &namespace.name]));
                }
                self.add([by_hand, bind.later(), finish.later()]);
            }
            RescueProgress::Unbound => self.add([bind, finish.later()]),
            RescueProgress::Binding => self.add([
                RecoveryStep::new(
                    StepKind::Wait,
                    format!("Wait for {claim}"),
                    progress.awaits(claim),
                ),
                finish.later(),
            ]),
            RescueProgress::Bound => self.add([finish]),
        }
    }

    /// Comes last: a webhook that is put back too early stops what it was cut out for.
    fn put_back(&mut self, case: &Case, choices: &RemedyChoices) {
        let is_due = self.is_done();
        let (mut owing, gaps) =
            case.optionally(|| case.tracking(|| notes::owing(case, Depth::Watched)));
        owing.retain(|object| rescue::claim_awaited_by(object).is_none());
        let caveat = if gaps.is_empty() {
            ""
        } else {
            ", among what could be read"
        };
        self.goal(
            format!("Nothing is left to put back{caveat}"),
            owing.is_empty(),
        );
        for object in owing {
            self.put_back_on(case, object, is_due, choices);
        }
    }

    fn put_back_on(&mut self, case: &Case, object: &Object, is_due: bool, choices: &RemedyChoices) {
        let temporary_changes = notes::temporary_changes(object.meta()).unwrap_or_default();
        let why: Vec<String> = temporary_changes
            .iter()
            .map(|temporary| temporary.describe())
            .collect();
        let stage = RecoveryStep::act(
            Repair::PutBack(object.id()),
            format!("For now, {}.", why.join(", and ")),
        );
        // Offering the step lifts no guard: its plan objects all the same.
        if choices.preferred.iter().any(|action| action == "put-back") {
            return self.add([stage]);
        }
        if !is_due {
            return self.add([stage.later()]);
        }
        match temporary_changes
            .iter()
            .find_map(|temporary| put_back::blocker(case, object, temporary))
        {
            None
            | Some(PutBackBlocker {
                until: Until::Accepted,
                ..
            }) => self.add([stage]),
            Some(_) if choices.accepted.contains(&Guard::BackendDown) => self.add([stage]),
            Some(PutBackBlocker { why, until }) => {
                if let Until::Working(backend) = &until {
                    self.follow(case, backend, choices);
                }
                let what = format!("Wait until {} can be put back", object.id());
                let why = format!(
                    "{why} --accept {} puts it back all the same.",
                    Guard::BackendDown
                );
                self.add([RecoveryStep::new(StepKind::Wait, what, why), stage.later()]);
            }
        }
    }
}
