//! The lines above the namespaces during a mass delete: how fast it goes, and what holds how many.

use crate::console::widgets::signs::{self, Sign};
use crate::diagnose::questions::inventory::Table;
use crate::diagnose::vocabulary::words;
use crate::output::only_if;

/// With more groups than `most_groups`, the last line counts the rest.
pub fn summary(table: &Table, most_groups: usize) -> Vec<(Sign, String)> {
    let Some(teardown) = table.teardown.as_ref().filter(|it| it.total() > 1) else {
        return Vec::new();
    };
    let pace = table.rate.as_ref().map_or_else(String::new, |rate| {
        let pace = format!(", {:.0} finish a minute", rate.per_minute);
        match rate.time_left {
            _ if rate.per_minute < 0.5 => ", and none has finished lately".into(),
            None => pace,
            Some(left) => format!("{pace}, about {} left", words::span(left)),
        }
    });
    let total = format!("{} terminating{pace}", teardown.total());
    let mut lines = vec![(signs::BUSY, total)];
    let shown = if teardown.groups.len() > most_groups {
        most_groups.saturating_sub(1)
    } else {
        most_groups
    };
    for group in teardown.groups.iter().take(shown) {
        let system = only_if(group.has_system, " (with system namespaces)");
        let sign = if group.is_stuck {
            signs::WARNING
        } else {
            signs::WAITING
        };
        let count = group.namespaces.len();
        lines.push((sign, format!("  {count}{system} · {}", group.title)));
    }
    if let rest @ [_, ..] = teardown.groups.get(shown..).unwrap_or_default() {
        let count: usize = rest.iter().map(|group| group.namespaces.len()).sum();
        let causes = words::count(rest.len(), "other cause");
        lines.push((signs::NOTE, format!("  {count} · {causes}")));
    }
    lines
}
