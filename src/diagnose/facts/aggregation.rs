//! The ClusterRoles that feed an aggregated one. Its own rules are only a copy, which may be out of date.

use super::definitions;
use super::rbac::lost_rules;
use crate::diagnose::knowledge::Case;
use crate::model::objects::Role;
use crate::model::{Access, Gap, kind};

/// The profile's name for what makes the copy.
pub const CONTROLLER: &str = "clusterrole-aggregation-controller";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Missing,
    /// It has lost the labels that it is selected by.
    Unselected,
    /// It has lost rules, or if it is defined as aggregated, selectors.
    Weakened,
}

/// A feeder that is not as it is defined.
pub struct Broken<'a> {
    pub defined: &'a Role,
    pub flaw: Flaw,
}

/// What an aggregated role is fed, and what it should be.
pub struct Supply<'a> {
    role: &'a Role,
    live: Vec<&'a Role>,
    defined: Vec<&'a Role>,
}

impl<'a> Supply<'a> {
    pub fn of(case: &Case<'a>, role: &'a Role) -> Result<Self, Gap> {
        let live = case.all::<Role>(kind::CLUSTER_ROLE).complete()?;
        Ok(Self {
            role,
            live,
            defined: case.optionally(|| definitions::cluster_roles(case)),
        })
    }

    /// The roles that it takes in, directly or not, which have rules of their own.
    pub fn feeders(&self) -> Vec<&'a Role> {
        sources(self.role, &self.live)
    }

    pub fn grants(&self, access: &Access) -> bool {
        self.feeders().iter().any(|feeder| feeder.allows(access))
    }

    /// Whether the feeders grant what the role has not been given yet.
    pub fn is_uncopied(&self) -> bool {
        self.feeders()
            .iter()
            .any(|feeder| !lost_rules(feeder, &[self.role]).is_empty())
    }

    /// Those whose loss the role would feel.
    pub fn broken(&self) -> Vec<Broken<'a>> {
        let (feeders, mut broken) = (self.feeders(), Vec::<Broken>::new());
        let is_felt = |defined| {
            sources(defined, &self.defined)
                .iter()
                .any(|it| !lost_rules(it, &feeders).is_empty())
        };
        for parent in reach(self.role, &self.live)
            .into_iter()
            .filter(|role| role.is_aggregated())
        {
            for &defined in self
                .defined
                .iter()
                .filter(|defined| parent.selects(defined) && is_felt(defined))
            {
                let flaw = match self
                    .live
                    .iter()
                    .find(|live| live.metadata.name == defined.metadata.name)
                {
                    None => Flaw::Missing,
                    Some(live) if !parent.selects(live) => Flaw::Unselected,
                    // What it lacks, its own feeders do.
                    Some(live) if live.is_aggregated() && !has_lost_selectors(live, defined) => {
                        continue;
                    }
                    Some(_) => Flaw::Weakened,
                };
                if broken
                    .iter()
                    .all(|known| known.defined.metadata.name != defined.metadata.name)
                {
                    broken.push(Broken { defined, flaw });
                }
            }
        }
        broken
    }

    /// Those that would grant one of these, if they were as defined.
    pub fn broken_for(&self, needs: &[&Access]) -> Vec<Broken<'a>> {
        let mut broken = self.broken();
        let is_needed = |role: &&Role| {
            needs
                .iter()
                .any(|need| role.allows(need) && !self.grants(need))
        };
        broken.retain(|it| sources(it.defined, &self.defined).iter().any(is_needed));
        broken
    }
}

pub fn has_lost_selectors(live: &Role, defined: &Role) -> bool {
    defined
        .selectors()
        .iter()
        .any(|selector| !live.selectors().contains(selector))
}

/// The aggregated roles that a role with these labels ends up in.
pub fn fed_by<'a>(case: &Case<'a>, feeder: &Role) -> Vec<&'a Role> {
    if feeder.metadata.kind != kind::CLUSTER_ROLE {
        return Vec::new();
    }
    let mut live = case.all::<Role>(kind::CLUSTER_ROLE).seen;
    live.retain(|role| role.is_aggregated());
    let is_fed = |role: &&Role| {
        reach(role, &live)
            .iter()
            .any(|parent| parent.selects(feeder))
    };
    live.iter().copied().filter(is_fed).collect()
}

/// The role and all that it takes in. Aggregation may be nested, and may loop.
fn reach<'a>(role: &'a Role, among: &[&'a Role]) -> Vec<&'a Role> {
    let (mut met, mut next) = (vec![role], 0);
    while let Some(&parent) = met.get(next) {
        let is_new = |it: &&Role| {
            parent.selects(it)
                && met
                    .iter()
                    .all(|known| known.metadata.name != it.metadata.name)
        };
        met.extend(among.iter().copied().filter(is_new).collect::<Vec<_>>());
        next += 1;
    }
    met
}

fn sources<'a>(role: &'a Role, among: &[&'a Role]) -> Vec<&'a Role> {
    reach(role, among)
        .into_iter()
        .filter(|role| !role.is_aggregated())
        .collect()
}
