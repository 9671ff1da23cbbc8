//! A `kubectl drain` that does not finish. It leaves no trace but the cordon, so the rest is worked out.

use super::drain::pod;
use crate::diagnose::facts::{eviction, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::machine::drain;
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, Rule, kubectl_on};
use crate::model::objects::Node;
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "drain-stuck",
    description: "`why` on a cordoned node that still has pods: an eviction is refused, an evicted pod does not go, or \
        `kubectl drain` needs a flag for a pod.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, id: &ObjectId) -> Option<Finding> {
    let node = (id.kind == kind::NODE)
        .then(|| case.get::<Node>(id).present())
        .flatten()?;
    if !node.spec.unschedulable || node.metadata.is_terminating() {
        return None;
    }
    let mut hold = drain::hold(case, node);
    // Which flags were given is not known. Where something else holds the drain, it has most likely got past these.
    if !hold.blocks() {
        let left = eviction::pods_on(case, &id.name)
            .seen
            .into_iter()
            .filter(|pod| pod.is_active() && eviction::is_drained(pod));
        let refused = left.filter_map(|it| {
            let subject = pods::workload_of(case, &it.metadata).unwrap_or_else(|| it.metadata.id());
            pod::unmanaged(it).or_else(|| pod::local_data(it, &subject))
        });
        hold.causes
            .extend(refused.filter(|it| it.nature != Nature::Remark));
    }
    hold.blocks().then(|| {
        let summary = format!("{id} is cordoned, and a drain cannot remove all its pods.");
        let give_up = Remedy::reversible("To give up the drain, uncordon the node")
            .command(kubectl_on("uncordon", id, &[]));
        hold.onto(
            RULE.fault(id.clone(), "drain stuck", summary)
                .remedy(give_up),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::fixture::{Fixture, Report};

    fn cordoned(cluster: Fixture) -> Report {
        cluster
            .with("id: Node/node-a\nspec: {unschedulable: true}")
            .why("node/node-a")
    }

    pub fn fixtures() -> [Report; 2] {
        [2, 1].map(|least| cordoned(budget(db(""), 2, least)))
    }

    #[test]
    fn the_root_is_the_budget_or_else_the_pod_that_needs_a_flag() {
        let cluster = db("volumes: [{name: cache, emptyDir: {}}]");
        cordoned(budget(cluster.clone(), 2, 2))
            .assert_gist("blocked budget-refuses-eviction:PodDisruptionBudget/shop/db");
        cordoned(cluster).assert_gist("blocked local-data:StatefulSet/shop/db");
    }
}
