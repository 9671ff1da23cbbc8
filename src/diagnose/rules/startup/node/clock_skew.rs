//! A node's clock disagrees with the API server's.

use jiff::SignedDuration;

use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::{leases, nodes};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Rule, words};
use crate::model::kind;
use crate::model::objects::Node;

pub const RULE: Rule = Rule {
    id: "clock-skew",
    description: "The time that a kubelet wrote into its lease is more than 30 s from the time at which the API \
                  server stored it.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const TOLERATED: SignedDuration = SignedDuration::from_secs(30);

pub fn check(case: &Case) -> Examined {
    let nodes = case.all::<Node>(kind::NODE).seen;
    Examined::impaired(nodes.into_iter().filter_map(|node| examine(case, node)))
}

fn examine(case: &Case, node: &Node) -> Option<Finding> {
    let lease = nodes::lease(case, node)?;
    let skew = leases::skew(lease).filter(|skew| {
        skew.abs() > TOLERATED && leases::lease_state(case, lease) == LeaseState::Fresh
    })?;
    let amount = format!(
        "{} {}",
        words::span(skew.abs()),
        if skew.is_positive() {
            "ahead"
        } else {
            "behind"
        }
    );
    let summary = format!(
        "The clock of {} is {amount}, so new certificates and tokens can look expired or not yet valid there.",
        node.metadata.id()
    );
    let finding = RULE
        .fault(node.metadata.id(), format!("clock {amount}"), summary)
        .observed(format!(
            "The node's Lease has renewTime {:.0}, but the API server stored it at {}.",
            lease.spec.renew_time?,
            lease.written()?
        ));
    Some(finding.remedy(Remedy::look(
        "On the node, check time synchronisation",
        "timedatectl".into(),
    )))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn renewed(renewed: &str) -> Report {
        let lease = format!(
            "id: Lease/kube-node-lease/node-a\nmetadata: {{managedFields: [{{time: -2s}}]}}\nspec: {{renewTime: {renewed}}}"
        );
        Fixture::healthy().with(&lease).check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["-10m", "-9s"].map(renewed)
    }

    #[test]
    fn a_late_clock_is_a_warning_and_not_a_silent_node() {
        let [late, on_time] = fixtures();
        late.assert_gist("degraded clock-skew:Node/node-a");
        on_time.assert_gist("ready");
    }
}
