//! The note that sums up a mass delete of namespaces.

use crate::diagnose::vocabulary::{Finding, Remedy, Rule, Teardown, kubectl, words};

pub const RULE: Rule = Rule {
    id: "namespaces-terminating",
    description: "Many namespaces are Terminating at once. The rule groups them by what blocks them, with the \
                  system namespaces first.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const MOST_CAUSES: usize = 6;

pub fn sum_up(all: &Teardown) -> Option<Finding> {
    let first = all.groups.iter().flat_map(|it| &it.namespaces).next()?;
    let lines = all.groups.iter().map(|group| {
        let names = words::some_of(group.namespaces.iter().map(|namespace| &namespace.name));
        let system = if group.has_system {
            ", with system namespaces"
        } else {
            ""
        };
        format!(
            "{}: {}{system} ({names})",
            group.title,
            words::count(group.namespaces.len(), "namespace")
        )
    });
    let causes: Vec<_> = all
        .groups
        .iter()
        .take(MOST_CAUSES)
        .map(|group| format!("{} ({})", group.title, group.namespaces.len()))
        .collect();
    let rest = all
        .groups
        .len()
        .checked_sub(MOST_CAUSES)
        .filter(|rest| *rest > 0)
        .map(|rest| format!("; {rest} more"));
    let summary = format!(
        "{} namespaces are Terminating. By cause: {}{}. The console shows the rate and the time left.",
        all.total(),
        causes.join("; "),
        rest.unwrap_or_default()
    );
    let finding = RULE
        .remark(first.clone(), format!("1 of {}", all.total()), summary)
        .observed_all(lines);
    Some(finding.remedy(Remedy::look(
        "List the Terminating namespaces",
        kubectl(&[
            "get",
            "namespaces",
            "--field-selector=status.phase=Terminating",
        ]),
    )))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use crate::diagnose::questions::teardown;
    use crate::diagnose::rules::deletion::scenes::*;

    fn mass_delete(count: usize) -> Fixture {
        (0..count).fold(Fixture::healthy(), |cluster, n| {
            let cluster = cluster.set(
                &format!("Namespace/n{n}"),
                "metadata: {deletionTimestamp: -9s}, spec: {finalizers: [kubernetes]}",
            );
            if n % 3 == 0 {
                cluster.deleting(&format!("Widget.example.com/n{n}/w"), "example.com/cleanup")
            } else {
                cluster
            }
        })
    }

    pub fn fixtures() -> [Report; 2] {
        [30, 5].map(|count| mass_delete(count).check())
    }

    #[test]
    fn a_mass_delete_is_one_note_with_a_line_for_each_cause() {
        let [report, few] = fixtures();
        report.assert_gist("ready");
        assert!(report.says("Finalizer example.com/cleanup: no controller: 10 namespaces"));
        assert!(report.says("Waiting for the namespace controller: 20 namespaces"));
        assert!(!few.says("namespaces are Terminating"));
    }

    #[test]
    fn system_namespaces_come_first() {
        let all = mass_delete(30)
            .deleting("Namespace/kube-node-lease", "")
            .deleting(
                "Widget.example.com/kube-node-lease/w",
                "example.com/cleanup",
            );
        let groups = all.examine(teardown::teardown).groups.clone();
        let shape: Vec<_> = groups
            .iter()
            .map(|group| {
                (
                    group.namespaces[0].name.as_str(),
                    group.namespaces.len(),
                    group.is_stuck,
                )
            })
            .collect();
        assert_eq!(shape, [("kube-node-lease", 11, true), ("n1", 20, false)]);
    }

    #[test]
    fn the_time_left_counts_only_those_that_move() {
        let before = mass_delete(30).examine(teardown::teardown);
        let after = mass_delete(24).examine(teardown::teardown);
        let start = before.report.at;
        let mut pace = crate::diagnose::vocabulary::Pace::default();
        assert_eq!(pace.observe(&before, start), None);
        let rate = pace
            .observe(&after, start + SignedDuration::from_secs(30))
            .unwrap();
        assert_eq!(
            (rate.per_minute, rate.time_left),
            (12.0, Some(SignedDuration::from_secs(80)))
        );
    }

    #[test]
    fn one_pod_stands_for_its_like_but_not_for_one_on_a_node_that_is_not_ready() {
        let going = "metadata: {deletionTimestamp: -9s, deletionGracePeriodSeconds: 30}";
        let followed = |cluster: Fixture| {
            let pods = [("a", "node-a"), ("b", "node-b")];
            let cluster = pods.iter().fold(cluster, |cluster, (pod, node)| {
                cluster
                    .running(&format!("n1/{pod}"), node)
                    .set(&format!("Pod/n1/{pod}"), going)
            });
            let all = cluster.examine(teardown::teardown);
            let objects = all.report.findings.iter().map(|it| it.object());
            let pods = objects.filter(|it| it.kind == crate::model::kind::POD);
            pods.map(|it| it.name.as_str()).collect::<String>()
        };
        assert_eq!(followed(mass_delete(5)), "ab");
        assert_eq!(followed(mass_delete(30)), "a");
        let not_ready = "status: {conditions: [{type: Ready, status: Unknown}]}";
        assert_eq!(followed(mass_delete(30).set("Node/node-b", not_ready)), "b");
    }
}
