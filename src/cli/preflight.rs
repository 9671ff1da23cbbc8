//! `unwedge preflight`.

use itertools::Itertools;

use super::args::PreflightCommand;
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use super::{fleet, input};
use crate::diagnose::{Case, Maintenance, Verdict, preflight};
use crate::model::{Inquiry, Object, ObjectId, Text, kind};
use crate::settings::nearest;
use crate::source::Mode;

pub async fn run(invocation: &Invocation, command: &PreflightCommand) -> Result<Exit, Failure> {
    let maintenance = match command {
        PreflightCommand::Restart { nodes } => Maintenance::Restart(names(nodes)),
        PreflightCommand::Drain { nodes } => Maintenance::Drain(names(nodes)),
        PreflightCommand::Upgrade { to } => Maintenance::Upgrade(*to),
    };
    if invocation.is_fleet() {
        return fleet::ask(invocation, |case| {
            let mut report = preflight(case, &maintenance);
            if let Some(mistake) = absent_node(case, &maintenance) {
                report.verdict = report.verdict.max(Verdict::Unknown);
                report.origin.remarks.push(mistake.into());
            }
            report
        });
    }
    let foresee = |inquiry: &Inquiry| {
        let case = Case::open(inquiry, &invocation.knowledge);
        absent_node(&case, &maintenance).map_or_else(|| Ok(preflight(&case, &maintenance)), Err)
    };
    let report = input::open(invocation, Mode::Once)
        .await?
        .settle(invocation.limit(), foresee)
        .await;
    invocation.show_report(&report.map_err(Failure::usage)?)
}

/// Takes `NAME`, `node/NAME` and `node NAME…`, as `kubectl` does.
fn names(typed: &[String]) -> Vec<Text> {
    let is_kind = |word: &str| {
        kind::NODE
            .well_known()
            .is_some_and(|it| it.is_spelled(word))
    };
    let typed = match typed {
        [kind, names @ ..] if is_kind(kind) && !names.is_empty() => names,
        all => all,
    };
    let name = |word: &String| {
        Text::new(
            word.split_once('/')
                .filter(|(kind, _)| is_kind(kind))
                .map_or(word.as_str(), |(_, name)| name),
        )
    };
    typed.iter().map(name).unique().collect()
}

/// A node that does not exist has no pods, so work on it would look harmless.
fn absent_node(case: &Case, maintenance: &Maintenance) -> Option<String> {
    let mut ids = maintenance
        .nodes()
        .iter()
        .map(|name| ObjectId::cluster(kind::NODE, name));
    let absent = ids.find(|id| case.object(id).is_absent())?;
    let nodes = case.all::<Object>(kind::NODE).seen;
    let advice = match &nearest(&absent.name, nodes.iter().map(|it| it.meta().name.as_str()))[..] {
        [] => "`kubectl get nodes` lists them.".to_owned(),
        near => format!("Did you mean {}?", near.join(" or ")),
    };
    Some(format!("{absent} does not exist. {advice}"))
}
