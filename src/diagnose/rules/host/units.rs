//! A systemd unit of the node that is down, keeps exiting, or would not start at the next boot.

use jiff::SignedDuration;

use super::{files, on_host, trail};
use crate::diagnose::facts::clues::Clue;
use crate::diagnose::facts::hosts::Site;
use crate::diagnose::facts::hosts::is_api_ready;
use crate::diagnose::facts::units::Unit;
use crate::diagnose::knowledge::signatures::Next;
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::{
    Examined, Finding, HostRepair, Remedy, Repair, Rule, shell_line, words,
};
use crate::model::SourceId;
use crate::model::host::{Activity, Enablement, SystemdUnit, UnitRole};

pub const RULE: Rule = Rule {
    id: "unit-down",
    description: "The systemd unit of a node's runtime, datastore or kubelet is masked, disabled, stopped or \
        restarting, or logs an error that stops the node. A unit that is running but not enabled is a warning.",
    #[cfg(test)]
    fixtures: super::tests::unit_fixtures,
};

/// A unit in a loop reads active for a moment after each start.
const JUST_STARTED: SignedDuration = SignedDuration::from_secs(10);
/// systemd's status for a program that could not be executed.
const NOT_EXECUTED: i32 = 203;

pub fn examine(case: &Case, site: &Site, unit: &SystemdUnit) -> Examined {
    // A datastore's unit may be installed and unused, so one that is merely inactive counts only as a cause.
    if unit.role == UnitRole::Datastore
        && (unit.activity == Activity::Inactive || !is_needed(site, unit))
    {
        return Examined::default();
    }
    if let Some(down) = down(case, site, unit) {
        return Examined::present([down]);
    }
    let resolver = files::resolver(site).filter(|_| unit.role == UnitRole::Node);
    let summary = format!(
        "{}.service is running, but is {}, so it will not start at the next boot.",
        unit.name, unit.enablement
    );
    let latent = (unit.enablement != Enablement::Enabled).then(|| {
        RULE.fault(site.component_id(unit.program()), "not enabled", summary)
            .remedy(start(site, unit))
    });
    Examined {
        impairing: latent
            .into_iter()
            .chain(files::unparsed_of(site, unit.program()))
            .collect(),
        ..Examined::present(resolver)
    }
}

/// The kubelet's own finding, which leads to the others, or else the first of those.
pub fn first_down(case: &Case, site: &Site) -> Option<Finding> {
    site.units
        .iter()
        .rev()
        .filter(|unit| is_needed(site, unit))
        .find_map(|unit| down(case, site, unit))
}

fn start(site: &Site, unit: &SystemdUnit) -> Remedy {
    let repair = Repair::Host(site.id(), HostRepair::StartUnit(unit.name.clone()));
    Remedy::reversible(format!("Enable and start {}", unit.name)).repair(repair)
}

fn down(case: &Case, site: &Site, unit: &SystemdUnit) -> Option<Finding> {
    let program = unit.program();
    let id = site.component_id(program);
    let service = format!("{}.service", unit.name);
    let journal = Unit::in_journal(
        case,
        SourceId::Host(site.target.clone()),
        site.host.unit(unit.role)?.program(),
    );
    let exits = journal.as_ref().and_then(|it| it.exits(case));
    let upstream = || {
        site.units
            .iter()
            .filter(|it| {
                it.role < unit.role
                    && is_needed(site, it)
                    && (it.role == UnitRole::Runtime || program != "kubelet")
            })
            .find_map(|it| down(case, site, it))
    };
    let has_just_started = unit
        .changed
        .is_some_and(|at| site.age_of(at) < JUST_STARTED);
    let is_looping = (unit.activity == Activity::Activating || has_just_started)
        && exits.as_ref().is_some_and(|it| it.count > 1);
    let state = format!(
        "systemd reports {service} as {} and {}, with {}.",
        unit.activity,
        unit.enablement,
        words::count(unit.restarts as usize, "restart")
    );

    let (finding, clue) = match (unit.activity, unit.enablement) {
        (Activity::Inactive, Enablement::Masked | Enablement::Disabled) => {
            let summary = format!(
                "{service} is {}, so it was not started at boot.",
                unit.enablement
            );
            return Some(
                RULE.fault(id, "not enabled", summary)
                    .observed(state)
                    .remedy(start(site, unit)),
            );
        }
        (Activity::Inactive, _) => {
            let is_due = site.is_early() && unit.changed.is_none();
            let finding = RULE.fault(
                id,
                "stopped",
                if is_due {
                    format!("{service} has not been started yet.")
                } else {
                    format!("{service} is stopped.")
                },
            );
            return Some(
                finding
                    .waiting_if(is_due)
                    .observed(state)
                    .remedy(start(site, unit))
                    .caused_by(upstream()),
            );
        }
        (activity, _) if is_looping || activity < Activity::Activating => {
            let clue = exits.and_then(|it| it.clue);
            let what = if activity == Activity::Failed {
                "has failed"
            } else {
                "keeps exiting"
            };
            let because = clue
                .as_ref()
                .and_then(Clue::means)
                .map(|means| format!(", because {means}"))
                .unwrap_or_default();
            let may_pass = activity != Activity::Failed
                && site.is_early()
                && clue
                    .as_ref()
                    .and_then(Clue::next)
                    .is_some_and(Next::is_connection);
            let finding = RULE
                .fault(id, what, format!("{service} {what}{because}."))
                .waiting_if(may_pass);
            (
                finding.observed(format!(
                    "The last run of {service} ended with result {}, status {}.",
                    unit.result, unit.exit_status
                )),
                clue,
            )
        }
        (activity, _) => {
            let is_current = |clue: &Clue| {
                clue.line
                    .at
                    .is_some_and(|at| site.age_of(at) < PATIENCE / 2)
            };
            let clue = journal.and_then(|it| it.complaint(case)).filter(is_current);
            let clue = clue.filter(|clue| {
                activity == Activity::Activating || stops_the_node(case, site, program, clue)
            });
            let finding = match clue.as_ref().and_then(Clue::means) {
                Some(means) => {
                    RULE.fault(id, "failing", format!("{service} is running, but {means}."))
                }
                None if activity == Activity::Activating => {
                    RULE.waiting(id, "starting", format!("{service} is still starting."))
                }
                None => return None,
            };
            let may_pass = clue
                .as_ref()
                .is_none_or(|clue| site.is_early() && clue.next().is_none_or(Next::is_connection));
            (
                finding
                    .waiting_if(may_pass)
                    .since(site.moment(case, unit.changed)),
                clue,
            )
        }
    };
    let finding = finding.observed(state);
    if unit.exit_status == NOT_EXECUTED && site.lacks(&unit.executable) {
        return Some(finding.caused_by([files::missing(site, &unit.executable, &service)]));
    }
    let finding = trail::explain(case, site, program, clue.as_ref(), upstream, finding);
    let again = (unit.activity == Activity::Failed
        && clue.as_ref().is_none_or(|it| it.recognised.is_none()))
    .then(|| start(site, unit));
    let whole = on_host(site, &shell_line(["journalctl", "-b", "-u", &unit.name]));
    Some(
        finding
            .remedies(again)
            .remedy(Remedy::look("Read the unit's full journal", whole)),
    )
}

/// A program that runs logs many errors and gets over them. These it does not.
fn stops_the_node(case: &Case, site: &Site, program: &str, clue: &Clue) -> bool {
    let is_confirmed = || {
        clue.recognised
            .as_ref()
            .is_some_and(|known| trail::confirmed(site, program, known).is_some())
    };
    match clue.next() {
        Some(Next::Runtime | Next::Datastore | Next::HostName | Next::HostAddress) => true,
        Some(Next::Quorum) => !is_api_ready(case),
        Some(Next::Cgroups | Next::Resolver) => is_confirmed(),
        _ => false,
    }
}

fn is_needed(site: &Site, unit: &SystemdUnit) -> bool {
    unit.role != UnitRole::Datastore || (site.is_control_plane() && site.manifest("etcd").is_none())
}
