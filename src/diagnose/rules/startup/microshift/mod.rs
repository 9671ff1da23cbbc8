//! MicroShift's process and its services, from the journal.

pub mod deadlock;

use self::deadlock::Deadlock;
use crate::diagnose::facts::journal::{self, ServiceProgress, Start};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::report::MICROSHIFT;
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Rule, words};
use crate::model::journal::Ending;
use crate::model::{ObjectId, Text};

pub const PROCESS: Rule = Rule {
    id: "microshift-process",
    description: "The journal shows that MicroShift's last run has ended: a service failed, systemd timed it \
        out, it died, or it was stopped. Needs `--journal`.",
    #[cfg(test)]
    fixtures: tests::process_fixtures,
};

pub const RESTARTS: Rule = Rule {
    id: "microshift-restarts",
    description: "A note that says how often MicroShift restarted, and how the previous run ended. Needs \
        `--journal`.",
    #[cfg(test)]
    fixtures: tests::restarts_fixtures,
};

pub const SERVICE: Rule = Rule {
    id: "microshift-service",
    description: "One of MicroShift's services failed, or is not ready after two minutes without progress. \
        A failure that ended two runs in a row is reported until a later run gets past it. Needs `--journal`.",
    #[cfg(test)]
    fixtures: tests::service_fixtures,
};

/// What the journal has against a component. Nothing, if there is no journal.
pub fn examine(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let name = id.name.as_str();
    let Some(start) = Start::latest(case) else {
        return Vec::new();
    };
    if name == MICROSHIFT {
        let mut findings = examine_process(case, &start);
        if start.run.end.is_none()
            && matches!(
                start.progress("kube-apiserver"),
                ServiceProgress::Starting | ServiceProgress::Queued
            )
        {
            let summary = "MicroShift is starting, and its API server is not ready yet.";
            findings.push(
                PROCESS
                    .waiting(journal::process(), "starting", summary)
                    .suspects(leads(start.in_state(ServiceProgress::Starting))),
            );
        }
        return findings;
    }
    let held = || match start.progress(name) {
        _ if start.step(name).is_none() => None,
        _ if start.run.end.is_some() => {
            let summary = format!("{name} runs inside MicroShift, which has stopped.");
            let finding = SERVICE.fault(ObjectId::component(name), "stopped", summary);
            let holders = start.holders(name);
            Some(if holders.is_empty() {
                finding.needs(journal::process())
            } else {
                queued(name, holders)
            })
        }
        ServiceProgress::Queued => Some(queued(name, start.holders(name))),
        _ => None,
    };
    Vec::from_iter(own_trouble(case, &start, name).or_else(held))
}

/// What is wrong with the process or the service itself.
pub fn examine_own(case: &Case, name: &str) -> Vec<Finding> {
    match Start::latest(case) {
        Some(start) if name == MICROSHIFT => examine_process(case, &start),
        Some(start) => Vec::from_iter(own_trouble(case, &start, name)),
        None => Vec::new(),
    }
}

fn examine_process(case: &Case, start: &Start) -> Vec<Finding> {
    if start.run.end.is_some() {
        return ended(start).into_iter().collect();
    }
    let Some(previous) = start.previous(case) else {
        return Vec::new();
    };
    let has_come_further =
        start.run.ready.is_some() || start.run.services.len() > previous.run.services.len();
    if matches!(previous.run.ending(), Some(Ending::Died(_)))
        && previous.repeats() > 1
        && !has_come_further
    {
        return ended(&previous).into_iter().collect();
    }
    let summary = format!(
        "The journal shows {} of MicroShift.",
        words::count(start.journal.restarts(), "restart")
    );
    let finding = RESTARTS.remark(journal::process(), "restarted", summary);
    vec![finding.observed(format!(
        "MicroShift run {} {}.",
        previous.number(),
        ending(&previous)
    ))]
}

fn ended(start: &Start) -> Option<Finding> {
    let end = start.run.end.as_ref()?;
    let stopped = |state: &str| {
        let summary = format!("MicroShift run {} {}.", start.number(), ending(start));
        with_repeats(
            PROCESS
                .fault(journal::process(), state, summary)
                .since(end.at),
            start,
        )
    };
    Some(match &end.cause {
        Ending::ServiceFailed { service, .. } => {
            stopped("stopped").needs(ObjectId::component(service))
        }
        Ending::TimedOut => stopped("timed out")
            .suspects(leads(start.in_state(ServiceProgress::Starting)))
            .remedy(read_errors()),
        Ending::Died(_) => {
            let error = start
                .run
                .last_error
                .non_empty()
                .map(|error| format!("MicroShift's last error: {error}"));
            stopped("died").observed_all(error).remedy(read_errors())
        }
        Ending::Stopped => stopped("stopped")
            .observed("The journal shows no later run.")
            .remedy(
                Remedy::reversible("Start MicroShift on its host")
                    .command("systemctl start microshift"),
            ),
    })
}

fn ending(start: &Start) -> String {
    match start.run.ending() {
        Some(Ending::ServiceFailed { service, .. }) => format!("stopped because {service} failed"),
        Some(Ending::TimedOut) => "was not ready in time, so systemd stopped it".to_owned(),
        Some(Ending::Died(how)) => format!("died: {}", how.trim_end_matches('.')),
        Some(Ending::Stopped) => "was stopped cleanly".to_owned(),
        None => "ended without a shutdown message, as after a power loss".to_owned(),
    }
}

/// What is wrong with a service itself, rather than with those before it.
fn own_trouble(case: &Case, start: &Start, name: &str) -> Option<Finding> {
    // A journal of a device that keeps restarting most often ends early in a run.
    let is_undecided =
        start.run.end.is_none() && !matches!(start.progress(name), ServiceProgress::Ready(_));
    let unresolved = start.previous(case).filter(|previous| {
        let is_past_deadlock = matches!(
            start.progress(deadlock::INSTALLER),
            ServiceProgress::Ready(_)
        );
        let is_deadlock = Deadlock::in_run(case, previous).is_some();
        is_undecided
            && if is_deadlock {
                !is_past_deadlock && deadlock::can_happen(start)
            } else {
                previous.repeats() > 1
            }
    });
    unresolved
        .and_then(|previous| in_run(case, &previous, name))
        .or_else(|| in_run(case, start, name))
}

fn in_run(case: &Case, start: &Start, name: &str) -> Option<Finding> {
    if let Some(member) = Deadlock::in_run(case, start).and_then(|deadlock| deadlock.member(name)) {
        return Some(with_repeats(member, start));
    }
    let (object, service) = (ObjectId::component(name), start.run.service(name)?);
    let finding = match (start.progress(name), start.run.ending()) {
        (ServiceProgress::Failed, Some(Ending::ServiceFailed { error, .. })) => {
            let failed = SERVICE.fault(
                object,
                "failed",
                format!("{name} failed. One failed service stops all of MicroShift."),
            );
            failed
                .observed(format!("Run {}: {error}", start.number()))
                .since(start.run.end.as_ref().map(|end| end.at))
        }
        (ServiceProgress::Starting, None | Some(Ending::TimedOut)) => {
            let until = start
                .run
                .end
                .as_ref()
                .map_or(start.journal.until, |end| end.at);
            let waited = words::span(until.duration_since(service.started.unwrap_or(until)));
            let summary = format!(
                "{name} was not ready {waited} after it started, in run {}.",
                start.number()
            );
            let finding = SERVICE.waiting(object, "starting", summary);
            if start.is_stalled() {
                finding.of_nature(Nature::Fault).since(service.started)
            } else {
                finding
            }
        }
        _ => return None,
    };
    let error = service
        .last_error
        .non_empty()
        .map(|error| format!("The last error of {name}: {error}"));
    Some(with_repeats(finding.observed_all(error), start).remedy(read_errors()))
}

fn queued(name: &str, holders: Vec<&Text>) -> Finding {
    let turn = if holders.is_empty() {
        "its turn".to_owned()
    } else {
        words::some_of(&holders)
    };
    let summary = format!("{name} has not started: it is waiting for {turn}.");
    SERVICE
        .waiting(ObjectId::component(name), "queued", summary)
        .suspects(leads(holders))
}

fn leads<'a>(services: impl IntoIterator<Item = &'a Text>) -> impl Iterator<Item = Lead> {
    services
        .into_iter()
        .map(|name| Lead::Working(ObjectId::component(name)))
}

fn with_repeats(finding: Finding, start: &Start) -> Finding {
    let repeats = start.repeats();
    finding.observed_all((repeats > 1).then(|| format!("{repeats} runs in a row ended this way.")))
}

fn read_errors() -> Remedy {
    Remedy::look(
        "Read MicroShift's errors on its host",
        "journalctl -u microshift -b --grep ' [EF][0-9]{4} '".to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::facts::journal::tests::log;
    use crate::diagnose::vocabulary::Report;

    pub fn process_fixtures() -> [Report; 2] {
        let up = log().comes_up();
        [up.clone().says("MICROSHIFT STOPPING").alone(), up.alone()]
    }

    pub fn restarts_fixtures() -> [Report; 2] {
        [log().deadlocks(), log()].map(|it| it.comes_up().alone())
    }

    pub fn service_fixtures() -> [Report; 2] {
        let started = log().begins().starts("etcd");
        [
            started.clone().fails("etcd", "no space").alone(),
            log().comes_up().alone(),
        ]
    }
}
