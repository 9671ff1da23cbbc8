//! `unwedge recover`.

use std::time::Duration;

use super::args::RecoverArgs;
use super::consent::{WriteSession, is_attended};
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use crate::action::{Aim, Line, Next, Walkthrough, can_be_rescued};
use crate::diagnose::{HostRepair, Repair};
use crate::model::kind;

/// How long a step may show no progress, with a person at the terminal and without.
const PATIENCE: [Duration; 2] = [Duration::from_secs(30 * 60), Duration::from_secs(75)];

pub async fn run(invocation: &Invocation, arguments: &RecoverArgs) -> Result<Exit, Failure> {
    let spelled = arguments.subject.typed()?;
    let mut session = WriteSession::open(invocation).await?;
    let aim = match &spelled {
        Some(spelled) => match session.resolve(spelled, can_be_rescued).await? {
            id if arguments.let_go => Aim::Deletion(id),
            id => Aim::Object(id),
        },
        None => Aim::Cluster,
    };
    // A volume needs no fault to be worth retaining.
    if let Aim::Object(volume) = &aim
        && volume.kind == kind::PV
        && arguments.with.iter().any(|action| action == "retain")
    {
        return session.run(Repair::Retain(volume.clone()).into()).await;
    }
    let walk = Walkthrough::new(session.actor.clone(), aim)
        .preferring(arguments.with.clone())
        .accepting(invocation.flags.accept.clone());
    let exit = follow(&mut session, walk).await;
    session.transcript.finish(exit)
}

async fn follow(session: &mut WriteSession<'_>, mut walk: Walkthrough) -> Exit {
    let flags = &session.invocation.flags;
    let patience = flags
        .timeout
        .unwrap_or(PATIENCE[usize::from(!is_attended())]);
    let (last_word, exit) = loop {
        let turn = walk.next().await;
        session.transcript.turn(&turn);
        let renews = matches!(&turn.next, Next::Act(plan) if plan.intent().action() == HostRepair::RenewCertificates.action());
        match turn.next {
            Next::Done => break (Line::good("Every goal is met."), Exit::Done),
            Next::Read if flags.dry_run || (!flags.yes && flags.confirm.is_empty()) => {
                let text = "This is a plan to read, made from a file.";
                break (Line::quiet(text), Exit::Done);
            }
            Next::Read => {
                let text = "Refused: a dump or a recording is never written to.";
                break (Line::bad(text), Exit::Refused);
            }
            Next::Stop(why) if walk.is_in_doubt() => break (Line::bad(why), Exit::CouldNotTell),
            Next::Stop(why) if walk.was_refused() => break (Line::bad(why), Exit::Refused),
            Next::Stop(why) => break (Line::bad(why), Exit::NotWell),
            // Each later step is planned from what the earlier ones leave, so only the first can be rehearsed.
            Next::Act(plan) if flags.dry_run => return session.conduct(*plan, None).await,
            Next::Act(plan) => match session.conduct(*plan, Some(&mut walk)).await {
                // New certificates may include the ones that this session logs in with.
                Exit::Done if renews => match WriteSession::open(session.invocation).await {
                    Ok(fresh) => {
                        walk.act_as(fresh.actor.clone());
                        session.actor = fresh.actor;
                    }
                    Err(failure) => break (Line::bad(failure.to_string()), Exit::CouldNotTell),
                },
                Exit::Done => {}
                Exit::Refused if session.actor.read_only().is_none() => walk.skip(),
                exit => return exit,
            },
            Next::Watch if flags.dry_run => {
                let text = "This was a dry run. No step is one that writes.";
                break (Line::good(text), Exit::Done);
            }
            Next::Watch => {
                let tell = |line| session.transcript.say(line);
                if !walk.watch(patience, tell).await {
                    let text = format!(
                        "Nothing has moved for {}s. The same command goes on from here.",
                        patience.as_secs()
                    );
                    break (Line::bad(text), Exit::NotWell);
                }
            }
        }
    };
    session.transcript.say(last_word);
    exit
}
