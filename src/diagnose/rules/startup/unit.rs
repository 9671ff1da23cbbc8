//! A node's program that fails, by the journal that `--journal` gives.

use crate::diagnose::facts::clues::Clue;
use crate::diagnose::facts::journal;
use crate::diagnose::facts::units::{self, Unit};
use crate::diagnose::knowledge::signatures::Next;
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, words};
use crate::model::ObjectId;

pub const RULE: Rule = Rule {
    id: "unit-failing",
    description: "A node's journal shows that its kubelet, container runtime, etcd, k3s or RKE2 keeps exiting, or \
        logs a known error. This is assumed to be the cause when the API server or a node is down.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const RUNTIMES: [&str; 4] = ["containerd", "crio", "dockerd", "cri-dockerd"];

pub fn component(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let units = units::journalled(case);
    units
        .iter()
        .filter(|unit| id.name == unit.program)
        .filter_map(|unit| examine(case, unit))
        .collect()
}

/// What the journal blames. Its host is not known, so the caller decides whether it bears on a finding.
pub fn failing(case: &Case) -> Vec<Finding> {
    units::journalled(case)
        .iter()
        .filter_map(|unit| examine(case, unit))
        .collect()
}

/// Beside a cluster that answers, an old journal tells of the past.
pub fn survey(case: &Case) -> Vec<Finding> {
    let is_current = |unit: &&Unit| {
        unit.exits(case)
            .and_then(|exits| exits.last.at)
            .is_some_and(|at| !case.has_lasted(at, PATIENCE))
    };
    units::journalled(case)
        .iter()
        .filter(is_current)
        .filter_map(|unit| examine(case, unit))
        .collect()
}

fn examine(case: &Case, unit: &Unit) -> Option<Finding> {
    let id = ObjectId::component(unit.program);
    let because = |clue: Option<&Clue>| {
        clue.and_then(Clue::means)
            .map(|means| format!(", because {means}"))
            .unwrap_or_default()
    };
    let (finding, clue) = match unit.exits(case) {
        Some(exits) => {
            let what = if exits.count > 1 {
                "keeps exiting"
            } else {
                "has exited"
            };
            let finding = RULE.fault(
                id,
                what,
                format!("{} {what}{}.", unit.program, because(exits.clue.as_ref())),
            );
            let told = format!(
                "The journal has {}. The last one: {}",
                words::count(exits.count, "failed run"),
                exits.last.message
            );
            (finding.since(exits.last.at).observed(told), exits.clue)
        }
        None => {
            // That it cannot reach the API server is the effect, wherever that has been tried.
            let clue = unit.complaint(case).filter(|clue| {
                journal::is_alone(case)
                    || !matches!(clue.next(), Some(Next::ApiServer | Next::PodNetwork))
            })?;
            (
                RULE.fault(
                    id,
                    "failing",
                    format!("{} is running, but {}.", unit.program, clue.means()?),
                ),
                Some(clue),
            )
        }
    };
    let needed: &[&str] = match clue.as_ref().and_then(Clue::next) {
        Some(Next::Runtime) => &RUNTIMES,
        Some(Next::Etcd) => &["etcd"],
        _ => &[],
    };
    let finding = clue.iter().fold(finding, |finding, clue| {
        clue.quoted_in(case, finding)
            .remedies(clue.remedy().map(Remedy::reversible))
    });
    let whole = Remedy::look(
        "Read the program's full log on the node",
        format!("journalctl -b -t {}", unit.program),
    );
    Some(
        finding.remedy(whole).suspects(
            needed
                .iter()
                .map(|name| Lead::Working(ObjectId::component(*name))),
        ),
    )
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use crate::diagnose::fixture::{Fixture, NOW, Report};
    use crate::model::{Connection, Log, LogId, LogLine, Observation, Outage, SourceId};

    const SWAP: &str =
        "failed to run Kubelet: running with swap on is not supported, please disable swap";

    fn with_last_line(last: &str) -> Report {
        let mut log = Log::default();
        let exit = "kubelet.service: Main process exited, code=exited, status=1/FAILURE";
        for (program, message) in [("kubelet", SWAP), ("systemd", exit), ("kubelet", last)] {
            log.push(LogLine {
                program: program.into(),
                ..LogLine::new(Some(NOW - SignedDuration::from_secs(9)), message)
            });
        }
        let down = Connection::Down {
            outage: Outage::Refused,
            detail: "".into(),
        };
        let journal = Observation::Read {
            id: LogId::in_journal("kubelet"),
            log: log.into(),
        };
        Fixture::healthy()
            .observing(journal)
            .observing(Observation::Connection(SourceId::Api, down))
            .check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["Kubelet version", "Successfully registered node"].map(with_last_line)
    }

    #[test]
    fn a_kubelet_that_exits_explains_a_dead_api_server_until_it_gets_going() {
        let [exiting, recovered] = fixtures();
        exiting.assert_gist("blocked unit-failing:Component/kubelet");
        assert!(exiting.says("swap"));
        recovered.assert_gist("blocked api-server-unreachable:Component/kube-apiserver");
    }
}
