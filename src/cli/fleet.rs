//! `--contexts`: the same question of many clusters, each with its own connection and thread.

use std::time::Duration;

use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout};
use wildmatch::WildMatch;

use super::exit::{Exit, Failure};
use super::input;
use super::invocation::Invocation;
use crate::diagnose::vocabulary::{Fleet, words};
use crate::diagnose::{Case, Depth, Report};
use crate::engine::{self, Engine};
use crate::model::{Connection, Inquiry, Observation, Origin, Outage, SourceId, Text};
use crate::source::{self, Mode};

/// Clusters that are read at one time, which bounds memory. One that takes longer than `TURN` makes room.
const AT_ONCE: usize = 48;
const TURN: Duration = Duration::from_secs(4);
const BETWEEN_PASSES: Duration = Duration::from_millis(150);

/// One for each context that the patterns match.
pub fn members(invocation: &Invocation) -> Result<Vec<Invocation>, Failure> {
    let (known, patterns) = (
        source::contexts(&invocation.target())?,
        &invocation.flags.contexts,
    );
    let fits = |pattern: &str, name: &str| WildMatch::new(pattern).matches(name);
    // A mistyped pattern would leave clusters out, and nobody would be told.
    if let Some(idle) = patterns
        .iter()
        .find(|pattern| !known.iter().any(|name| fits(pattern, name)))
    {
        let known = if known.is_empty() {
            "none".into()
        } else {
            words::some_of(&known)
        };
        return Err(Failure::usage(format!(
            "no context matches \"{idle}\". The kubeconfig has {known}."
        )));
    }
    // Each watch holds a connection, and the usual soft limit is 1,024 files.
    drop(rlimit::increase_nofile_limit(u64::MAX));
    let chosen = known
        .iter()
        .filter(|name| patterns.iter().any(|pattern| fits(pattern, name)));
    Ok(chosen.map(|name| invocation.for_context(name)).collect())
}

pub fn context(member: &Invocation) -> Text {
    member.flags.context.as_deref().unwrap_or_default().into()
}

/// No plugin may prompt, and a context that cannot be used is a cluster that cannot be judged.
pub fn open(member: &Invocation, mode: Mode) -> Engine {
    member.reach().map_or_else(
        |error| {
            let origin = Origin {
                context: context(member),
                ..Origin::default()
            };
            let down = Connection::down(Outage::NoCredentials, error.to_string());
            let observations = [
                Observation::Origin(origin),
                Observation::Connection(SourceId::Api, down),
            ];
            Engine::still(observations.map(|it| it.at(Timestamp::now())))
        },
        |reach| {
            let mut link = reach.link(mode);
            link.announce([Observation::Origin(reach.origin())]);
            Engine::running(link).paced(BETWEEN_PASSES)
        },
    )
}

/// Does the work for all of them side by side.
pub fn each<T: Send>(
    members: &[Invocation],
    work: impl AsyncFn(&Invocation) -> T + Sync,
) -> Vec<T> {
    let (runtime, work) = (&Handle::current(), &work);
    std::thread::scope(|scope| {
        let threads: Vec<_> = members
            .iter()
            .map(|member| scope.spawn(move || runtime.block_on(work(member))))
            .collect();
        threads
            .into_iter()
            .map(|it| {
                it.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}

pub fn of(reports: impl IntoIterator<Item = Report>) -> Fleet {
    Fleet(
        reports
            .into_iter()
            .map(|report| (report.origin.context.clone(), Some(report.into())))
            .collect(),
    )
}

/// Asks once, and prints the answers. One timeout covers them all.
pub fn ask(
    invocation: &Invocation,
    question: impl Fn(&Case) -> Report + Sync,
) -> Result<Exit, Failure> {
    let (deadline, turns) = (Instant::now() + invocation.limit(), Semaphore::new(AT_ONCE));
    let left = || deadline.saturating_duration_since(Instant::now());
    let reports = each(&members(invocation)?, async |member| {
        let mut engine = open(member, Mode::Once);
        let analysis = |inquiry: &Inquiry| question(&Case::open(inquiry, &member.knowledge));
        // Only a cluster that answers takes a turn, so the silent ones all run out their time together.
        engine
            .settle(left(), |inquiry| drop(inquiry.version()))
            .await;
        if !engine.snapshot().connection().is_down() {
            let _turn = timeout(left() / 2, turns.acquire()).await;
            let settled = timeout(TURN, engine.settle(left(), analysis)).await;
            if let Ok(report) = settled {
                return report;
            }
        }
        engine.settle(left(), analysis).await
    });
    invocation.show_fleet(&of(reports))
}

/// The reports of the fleet, or of the one cluster or file that the flags name, as they change.
pub async fn follow(
    invocation: &Invocation,
    depth: Depth,
) -> Result<watch::Receiver<Fleet>, Failure> {
    let clusters = if invocation.is_fleet() {
        members(invocation)?
            .into_iter()
            .map(|it| (context(&it), open(&it, Mode::Follow), it.knowledge))
            .collect()
    } else {
        let input = input::Input::open(invocation, Mode::Follow).await?;
        let Some(reach) = input.reach else {
            return Err(Failure::usage(
                "only a running cluster or host can be followed, not a file",
            ));
        };
        vec![(
            reach.origin().context,
            input.engine,
            invocation.knowledge.clone(),
        )]
    };
    Ok(engine::follow(clusters, depth))
}
