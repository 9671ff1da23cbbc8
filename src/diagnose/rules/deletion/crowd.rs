//! The note that sums up a mass delete of namespaces.

use super::Rule;
use crate::diagnose::{Case, Finding, Remedy, kubectl, teardown, words};

pub const RULE: Rule = Rule {
    id: "namespaces-terminating",
    description: "Many namespaces are terminating at once. It groups them by what holds them, with the system \
                  namespaces first.",
};

pub fn survey(case: &Case) -> Vec<Finding> {
    if !teardown::is_crowded(case) {
        return Vec::new();
    }
    let all = teardown::teardown(case);
    let Some(first) = all.groups.iter().flat_map(|group| &group.namespaces).next() else { return Vec::new() };
    let lines = all.groups.iter().map(|group| {
        let names = words::some_of(group.namespaces.iter().map(|namespace| &namespace.name));
        let system = if group.has_system { ", with system namespaces" } else { "" };
        format!("{}: {}{system} ({names})", group.title, words::count(group.namespaces.len(), "namespace"))
    });
    let summary = format!(
        "It is one of {} namespaces that are terminating. The console's Namespaces view shows the rate and the time left.",
        all.total()
    );
    let finding = RULE.remark(first.clone(), format!("1 of {}", all.total()), summary).observed_all(lines);
    vec![finding.remedy(Remedy::look(
        "List them",
        kubectl(&["get", "namespaces", "--field-selector=status.phase=Terminating"]),
    ))]
}
