//! The lines above the namespaces during a mass delete: how fast it goes, and what holds how many.

use crate::console::widgets::signs::{self, Sign};
use crate::diagnose::questions::inventory::Table;
use crate::diagnose::vocabulary::{Rate, words};

/// With more groups than `most_groups`, the last line counts the rest.
pub fn summary(table: &Table, most_groups: usize) -> Vec<(Sign, String)> {
    let Some(teardown) = table
        .teardown
        .as_ref()
        .filter(|teardown| teardown.total() > 1)
    else {
        return Vec::new();
    };
    let pace = match table.rate {
        None => String::new(),
        Some(Rate { per_minute, .. }) if per_minute < 0.5 => {
            ", and none has finished lately".into()
        }
        Some(Rate {
            per_minute,
            time_left: None,
        }) => format!(", {per_minute:.0} finish a minute"),
        Some(Rate {
            per_minute,
            time_left: Some(left),
        }) => {
            format!(
                ", {per_minute:.0} finish a minute, about {} left",
                words::span(left)
            )
        }
    };
    let mut lines = vec![(
        signs::BUSY,
        format!("{} terminating{pace}", teardown.total()),
    )];
    let shown = if teardown.groups.len() > most_groups {
        most_groups.saturating_sub(1)
    } else {
        most_groups
    };
    for group in teardown.groups.iter().take(shown) {
        let system = if group.has_system {
            " (with system namespaces)"
        } else {
            ""
        };
        let sign = if group.is_stuck {
            signs::WARNING
        } else {
            signs::WAITING
        };
        lines.push((
            sign,
            format!("  {}{system} · {}", group.namespaces.len(), group.title),
        ));
    }
    if let rest @ [_, ..] = teardown.groups.get(shown..).unwrap_or_default() {
        let count: usize = rest.iter().map(|group| group.namespaces.len()).sum();
        lines.push((
            signs::NOTE,
            format!("  {count} · {}", words::count(rest.len(), "other cause")),
        ));
    }
    lines
}
