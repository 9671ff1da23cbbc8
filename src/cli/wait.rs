//! `unwedge wait`.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::args::WaitArgs;
use super::exit::tell;
use super::exit::{Exit, Failure};
use super::fleet;
use super::input;
use super::invocation::Invocation;
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, Depth, PhaseReport, PhaseState, Report, Severity, Timeline, check};
use crate::engine::Engine;
use crate::model::{Inquiry, Medium};
use crate::source::Mode;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

pub async fn run(invocation: &Invocation, wait: &WaitArgs) -> Result<Exit, Failure> {
    let phase = wait.phase.as_deref();
    if let Some(unknown) = phase.filter(|id| !invocation.knowledge.profiles.has_phase(id)) {
        return Err(Failure::usage(format!(
            "no profile has a phase \"{unknown}\". `unwedge check -o json` lists this cluster's."
        )));
    }
    if invocation.is_fleet() {
        return for_fleet(invocation, wait);
    }
    let engine = input::open(invocation, Mode::Follow).await?;
    let (report, outcome) = until_up(invocation, engine, wait, "").await;
    invocation.show_report(&report)?;
    outcome.map(|()| Exit::Done)
}

fn for_fleet(invocation: &Invocation, wait: &WaitArgs) -> Result<Exit, Failure> {
    let outcomes = fleet::each(&fleet::members(invocation)?, async |member| {
        until_up(
            member,
            fleet::open(member, Mode::Follow),
            wait,
            &format!("{}: ", fleet::context(member)),
        )
        .await
    });
    let (reports, outcomes): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
    invocation.show_fleet(&fleet::of(reports))?;
    let failures = outcomes.into_iter().filter_map(Result::err);
    // That a cluster is down outweighs that another cannot be judged.
    Ok(failures
        .map(Failure::announce)
        .min_by_key(|exit| *exit as u8)
        .unwrap_or(Exit::Done))
}

/// The last report, and why it is not up. `label` stands before each line of progress.
async fn until_up(
    invocation: &Invocation,
    mut engine: Engine,
    wait: &WaitArgs,
    label: &str,
) -> (Report, Result<(), Failure>) {
    let (started, phase) = (Instant::now(), wait.phase.as_deref());
    let deadline = started + invocation.flags.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let analysis =
        |inquiry: &Inquiry| check(&Case::open(inquiry, &invocation.knowledge), Depth::Startup);
    if !engine.is_running() {
        // A dump has logs to read.
        engine.settle(invocation.limit(), analysis).await;
    }
    let (mut timeline, mut told, mut up_since) = (Timeline::default(), String::new(), None);
    loop {
        // On a first boot, the distribution writes its kubeconfig after this has started.
        let awaits_kubeconfig = engine.is_running() && engine.snapshot().origin.hosts_only;
        if awaits_kubeconfig
            && invocation
                .reach()
                .is_ok_and(|reach| reach.cluster.is_some())
            && let Ok(reopened) = input::open(invocation, Mode::Follow).await
        {
            (engine, up_since) = (reopened, None);
        }
        let pass = engine.pass(analysis);
        let mut report = pass.result;
        timeline.follow(&mut report);
        let awaited = awaited(&report, phase);
        let is_up = !awaited.is_empty() && awaited.iter().all(|phase| phase.state.is_up());
        let is_file = !engine.is_running();
        let none_is_down = awaited
            .iter()
            .all(|phase| phase.state.is_up() || phase.state == PhaseState::Unknown);
        // A pass that is still loading interrupts nothing, unless it already shows a phase that is down.
        let is_loading = !pass.settled && none_is_down;
        up_since = if is_up && pass.settled {
            up_since.or(Some(Instant::now()))
        } else {
            up_since.filter(|_| is_loading || is_up)
        };
        let stable_at = up_since.map(|since| since + wait.stable_for);
        if is_up && (is_file || stable_at.is_some_and(|at| at <= Instant::now())) {
            return (report, Ok(()));
        }
        let line = status(&report, &awaited, wait);
        if is_file || Instant::now() >= deadline {
            let message = format!("{label}gave up after {}: {line}", elapsed(started));
            let exit = if !is_up && none_is_down {
                Exit::CouldNotTell
            } else {
                Exit::NotWell
            };
            return (report, Err(Failure::new(exit, message)));
        }
        if pass.settled && line != told {
            tell(format_args!("{:>5}  {label}{line}", elapsed(started)));
            told = line;
        }
        let wake = stable_at
            .filter(|at| *at > Instant::now())
            .map_or(deadline, |at| at.min(deadline));
        timeout_at(wake, engine.changed()).await.ok();
    }
}

pub fn elapsed(started: Instant) -> String {
    words::span(started.elapsed().try_into().unwrap_or_default())
}

/// The phase asked for and those that it needs, or all. Empty if this cluster's profile has no such phase.
fn awaited<'a>(report: &'a Report, goal: Option<&str>) -> Vec<&'a PhaseReport> {
    // A journal never tells of the workloads.
    let can_be_seen =
        |phase: &&PhaseReport| report.origin.medium != Medium::Journal || phase.id != "workloads";
    let Some(goal) = goal else {
        return report.phases.iter().filter(can_be_seen).collect();
    };
    let mut needed = vec![goal];
    let mut phases: Vec<&PhaseReport> = Vec::new();
    for phase in report.phases.iter().rev() {
        if needed.contains(&phase.id.as_str()) {
            needed.extend(phase.needs.iter().map(|need| need.as_str()));
            phases.insert(0, phase);
        }
    }
    phases
}

fn status(report: &Report, awaited: &[&PhaseReport], wait: &WaitArgs) -> String {
    let holding = awaited
        .iter()
        .filter(|phase| !phase.state.is_up() && phase.state != PhaseState::Waiting);
    let holding = words::some_of(holding.map(|phase| format!("{} ({})", phase.title, phase.state)));
    let root = report.roots(Severity::Blocker).first().map(|root| {
        let (object, state) = (root.finding.object(), &root.finding.state);
        format!("; root cause: {object}, {state}")
    });
    match awaited {
        [] => format!("the profile {} has no such phase", report.profile),
        _ if holding.is_empty() => {
            format!("up; it must stay so for {}s", wait.stable_for.as_secs())
        }
        _ => format!("waiting for {holding}{}", root.unwrap_or_default()),
    }
}
