//! Data that is kept only because the garbage collector cannot look up the kind of its owner.

use super::simulation::{Assumption, Simulation};
use super::{Loss, Reach, charged, holders, pending, remedies};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::Stake;
use crate::diagnose::vocabulary::{Change, Finding, Rule};

/// A warning under `rule` for each thing that installing a CRD would destroy.
pub fn findings(case: &Case, reach: Reach, rule: &Rule) -> Vec<Finding> {
    let pending = case.optionally(|| pending(case, reach));
    if !pending.has_unserved_owners {
        return Vec::new();
    }
    let changes = [Change::Define(None)];
    let mut simulation = Simulation::new(case, &changes, Assumption::Eventual);
    let losses = charged(case.optionally(|| simulation.losses(&holders::find(case, reach))));
    let is_news = |loss: &&Loss| {
        loss.stake == Stake::Data && pending.losses.iter().all(|it| it.object != loss.object)
    };
    let finding = |loss: &Loss| {
        let [.., dependent, owner] = &loss.chain[..] else {
            return None;
        };
        let summary = format!(
            "{dependent} is owned by {} {}, a kind that is not served. If its CRD is installed, the garbage collector finds no such owner, and then {}.",
            owner.kind, owner.name, loss.fate
        );
        let finding = rule.fault(
            loss.chain.first()?.clone(),
            "owner's CRD is missing",
            summary,
        );
        Some(
            remedies::keep(case, loss)
                .into_iter()
                .fold(finding, Finding::remedy),
        )
    };
    losses.iter().filter(is_news).filter_map(finding).collect()
}
