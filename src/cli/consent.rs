//! Takes a plan from being shown to its outcome: consent comes from the flags, or is asked for on a terminal.

use std::io::{self, IsTerminal, Write};

use itertools::Itertools;

use super::exit::{Exit, Failure};
use super::input;
use super::invocation::Invocation;
use super::transcript::Transcript;
use crate::action::{
    Actor, ApplyOutcome, Consent, Consented, Intent, Line, NextConsent, Plan, Walkthrough,
};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, Repair, ResolveError, TypedName, resolve, shell_line};
use crate::model::ObjectId;
use crate::source::Mode;

/// A cluster that invalidates this many plans in a row is not going to hold still.
const MOST_PLANS: usize = 4;

pub struct WriteSession<'a> {
    pub invocation: &'a Invocation,
    pub actor: Actor,
    pub transcript: Transcript<'a>,
    /// Whether volumes that a plan would let be destroyed are to be switched to `Retain` first.
    retain: bool,
}

impl<'a> WriteSession<'a> {
    pub async fn open(invocation: &'a Invocation) -> Result<Self, Failure> {
        let (flags, knowledge) = (&invocation.flags, invocation.knowledge.clone());
        let (config, folders) = (&invocation.config, &invocation.folders);
        let actor = if flags.from.is_some() {
            let engine = input::open(invocation, Mode::Once).await?;
            let snapshot = engine.snapshot().clone();
            Actor::reading(snapshot, engine.now(), knowledge, config, folders)
        } else {
            Actor::live(
                invocation.connect().await?,
                knowledge,
                config,
                folders,
                flags.readonly,
            )
        };
        Ok(Self {
            invocation,
            actor,
            transcript: Transcript::new(invocation),
            retain: flags.retain,
        })
    }

    /// The object meant. `may_be_missing` says whether the command has a use for one that does not exist.
    pub async fn resolve(
        &self,
        spelled: &TypedName,
        may_be_missing: impl Fn(&Case, &ObjectId) -> bool,
    ) -> Result<ObjectId, Failure> {
        let spelled = self.invocation.qualify(spelled);
        let found = self.actor.study(|case| match resolve(case, &spelled) {
            Err(ResolveError::NotFound { object, .. }) if may_be_missing(case, &object) => {
                Ok(object)
            }
            resolved => resolved,
        });
        Ok(found.await?)
    }

    /// A whole command that is one action.
    pub async fn run(mut self, intent: Intent) -> Result<Exit, Failure> {
        let plan = self.actor.prepare(intent).await;
        let exit = self.conduct(plan, None).await;
        self.transcript.finish(exit)
    }

    pub async fn conduct(&mut self, mut plan: Plan, mut walk: Option<&mut Walkthrough>) -> Exit {
        for _ in 0..MOST_PLANS {
            self.transcript.plan(&plan);
            if self.should_retain(&plan).await {
                match self.retain_first(&plan).await {
                    Exit::Done => plan = self.actor.plan_again(&plan).await,
                    exit => return exit,
                }
                continue;
            }
            let consented = match self.obtain_consent(&plan).await {
                Ok(consented) => consented,
                Err(exit) => return exit,
            };
            let tell = |line| self.transcript.say(line);
            let outcome = match &mut walk {
                Some(walk) => walk.apply(consented, tell).await,
                None => self.actor.apply(consented, tell).await,
            };
            self.transcript.outcome(&outcome);
            match outcome {
                ApplyOutcome::Done(_) if plan.left_out().is_empty() => return Exit::Done,
                ApplyOutcome::Done(_) => {
                    return self
                        .refuse("part of the request was not done. See \"Left out\" in the plan");
                }
                ApplyOutcome::Failed(_) => return Exit::NotWell,
                ApplyOutcome::Refused(_) => return Exit::Refused,
                // Consent on the command line was given for the object that had this name then.
                ApplyOutcome::Changed(fresh) if fresh.meets_a_replacement(&plan) => {
                    self.transcript.plan(&fresh);
                    return self.refuse("the object has been replaced by another of the same name");
                }
                ApplyOutcome::Changed(fresh) => plan = *fresh,
            }
        }
        self.refuse("the cluster keeps changing before the plan can be applied")
    }

    fn volumes_at_stake(plan: &Plan) -> impl Iterator<Item = &Intent> {
        plan.safer
            .iter()
            .map(|offer| &offer.intent)
            .filter(|intent| matches!(intent, Intent::Repair(Repair::Retain(_))))
    }

    async fn should_retain(&mut self, plan: &Plan) -> bool {
        let volumes: Vec<_> = Self::volumes_at_stake(plan)
            .filter_map(Intent::object)
            .collect();
        if volumes.is_empty() || plan.read_only().is_some() || self.invocation.flags.dry_run {
            return false;
        }
        let is_answered = plan.need(&self.flags()) == NextConsent::Ready;
        let question = format!(
            "Switch {} to Retain first, and keep the data? Type yes or no: ",
            words::some_of(volumes)
        );
        self.retain || (!is_answered && ask(question).await.is_some_and(|answer| is_yes(&answer)))
    }

    /// Asking for it is the consent to it.
    async fn retain_first(&mut self, plan: &Plan) -> Exit {
        for intent in Self::volumes_at_stake(plan) {
            let retain = self.actor.prepare(intent.clone()).await;
            self.transcript.plan(&retain);
            let consent = Consent {
                yes: true,
                ..Consent::default()
            };
            match retain.consent(&consent) {
                Some(consented) => {
                    let tell = |line| self.transcript.say(line);
                    let outcome = self.actor.apply(consented, tell).await;
                    self.transcript.outcome(&outcome);
                    if let ApplyOutcome::Failed(_) | ApplyOutcome::Refused(_) = outcome {
                        return Exit::NotWell;
                    }
                }
                None if retain.need(&consent) == NextConsent::Nothing => {}
                None => return self.refuse("the PV cannot be switched to Retain"),
            }
        }
        Exit::Done
    }

    fn flags(&self) -> Consent {
        let flags = &self.invocation.flags;
        Consent {
            yes: flags.yes,
            confirmed: flags.confirm.clone(),
            accepted: flags.accept.clone(),
        }
    }

    /// What is typed at a prompt counts for this one plan. The error is how the command ends instead.
    async fn obtain_consent(&mut self, plan: &Plan) -> Result<Consented, Exit> {
        let mut consent = self.flags();
        if self.invocation.flags.dry_run
            && plan.writes().len() > 0
            && plan.standing_objections(&consent).next().is_none()
        {
            let needs = missing_flags(plan, &consent)
                .map(|flags| format!(" To apply the plan, use {flags}."))
                .unwrap_or_default();
            self.transcript.say(Line::good(format!(
                "This was a dry run, so nothing was written.{needs}"
            )));
            return Err(Exit::Done);
        }
        loop {
            let is_given = match plan.need(&consent) {
                NextConsent::Ready => return plan.consent(&consent).ok_or(Exit::Refused),
                NextConsent::Nothing if plan.left_out().is_empty() => {
                    self.transcript.say(Line::good("Nothing to do."));
                    return Err(Exit::Done);
                }
                NextConsent::Nothing => return Err(self.refuse(&plan.left_out().join(" "))),
                NextConsent::Refused => return Err(self.refuse(&refusal(plan, &consent))),
                NextConsent::Yes => {
                    let context = &plan.place().context;
                    let answer = ask(format!(
                        "{}. Apply this to {context}? Type yes: ",
                        plan.intent().title()
                    ))
                    .await;
                    consent.yes = answer.as_deref().is_some_and(is_yes);
                    consent.yes
                }
                NextConsent::Name(wanted) => {
                    let answer =
                        ask(format!("{} Type {} to continue: ", wanted.why, wanted.word)).await;
                    consent
                        .confirmed
                        .extend(answer.filter(|typed| *typed == wanted.word));
                    plan.need(&consent) != NextConsent::Name(wanted)
                }
            };
            if !is_given {
                let flags = missing_flags(plan, &consent).unwrap_or_default();
                return Err(self.refuse(&format!(
                    "this needs confirmation: {flags}{}",
                    retain_hint(plan)
                )));
            }
        }
    }

    fn refuse(&mut self, why: &str) -> Exit {
        self.transcript.say(Line::bad(format!(
            "Refused: {}.",
            why.trim_end_matches('.')
        )));
        Exit::Refused
    }
}

fn refusal(plan: &Plan, consent: &Consent) -> String {
    let objections = || plan.standing_objections(consent);
    let Some(first) = objections().min_by_key(|objection| objection.guard.is_some()) else {
        return plan.read_only().unwrap_or_default().into();
    };
    let guards = objections().map(|it| it.guard).sorted().dedup();
    let flags: Option<Vec<String>> = guards.map(|it| Some(format!("--accept {}", it?))).collect();
    let overrides = flags.map_or_else(String::new, |flags| {
        let flags = flags.join(" ");
        format!(
            " To override the safety check, add {flags}. The override is recorded in the history"
        )
    });
    format!("{}{overrides}{}", first.text, retain_hint(plan))
}

fn retain_hint(plan: &Plan) -> &'static str {
    if WriteSession::volumes_at_stake(plan).next().is_some() {
        ". Add --retain to switch the PVs to Retain first and keep the data"
    } else {
        ""
    }
}

fn missing_flags(plan: &Plan, consent: &Consent) -> Option<String> {
    let names = plan.unconfirmed(consent).map(|wanted| wanted.word.as_str());
    let names: Vec<&str> = names.dedup().collect();
    match names[..] {
        [] => (plan.confirmations().is_empty() && !consent.yes).then(|| "--yes".into()),
        _ => Some(shell_line(
            names.into_iter().flat_map(|name| ["--confirm", name]),
        )),
    }
}

fn is_yes(answer: &str) -> bool {
    ["y", "yes"].contains(&answer.to_lowercase().as_str())
}

pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// `None` if there is nobody to ask, or the input has ended.
async fn ask(question: String) -> Option<String> {
    let prompt = move || {
        write!(io::stderr(), "\n{}", Line::plain(question).text).ok()?;
        let answer = io::stdin().lines().next()?.ok()?;
        Some(answer.trim().to_owned())
    };
    if is_attended() {
        tokio::task::spawn_blocking(prompt).await.ok()?
    } else {
        None
    }
}
