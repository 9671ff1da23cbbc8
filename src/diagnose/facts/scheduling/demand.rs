//! What a pod takes of a node.

use std::collections::BTreeMap;

use crate::diagnose::facts::quantity;
use crate::model::objects::{Container, Node, PodSpec};

/// Sums of quantities are not exact.
const ROUNDING: f64 = 1e-6;

/// By the name of the resource.
#[derive(Clone, Default)]
pub struct Demand<'a>(BTreeMap<&'a str, f64>);

impl<'a> Demand<'a> {
    /// Init containers run one at a time, before the others.
    pub fn of(spec: &'a PodSpec) -> Self {
        let requests = |container: &'a Container| {
            let all = container.resources.requests.iter();
            all.filter_map(|(name, amount)| Some((name.as_str(), quantity::parse(amount)?)))
        };
        let mut demand = BTreeMap::from([("pods", 1.0)]);
        for (name, amount) in spec.containers.iter().flat_map(requests) {
            *demand.entry(name).or_default() += amount;
        }
        for (name, amount) in spec.init_containers.iter().flat_map(requests) {
            let known = demand.entry(name).or_default();
            *known = amount.max(*known);
        }
        Self(demand)
    }

    pub fn add(&mut self, other: &Self) {
        for (name, amount) in &other.0 {
            *self.0.entry(name).or_default() += amount;
        }
    }

    pub fn amount(&self, resource: &str) -> f64 {
        self.0.get(resource).copied().unwrap_or_default()
    }

    /// The share of the node's fullest resource that is taken with this too, or a resource that runs out.
    pub fn fullness(&self, taken: &Self, node: &Node) -> Result<f64, &'a str> {
        let mut fullest: f64 = 0.0;
        for (name, amount) in self.0.iter().filter(|(_, amount)| **amount > 0.0) {
            let room = node
                .status
                .allocatable
                .get(name)
                .and_then(|it| quantity::parse(it));
            let share = (taken.amount(name) + amount) / room.unwrap_or_default();
            if share > 1.0 + ROUNDING {
                return Err(name);
            }
            fullest = fullest.max(share);
        }
        Ok(fullest)
    }
}
