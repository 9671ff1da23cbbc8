//! The questions that come before a change, on a healthy cluster.

use std::time::Duration;

use crate::harness::NODES;
use crate::sheet::Figure::{Mebibytes, Time};
use crate::sheet::{row, row_with_limit};
use crate::{Stage, process, projects};

pub fn measure(stage: &Stage, floor: Duration) {
    let (product, project) = (stage.product(), projects::name(0));
    let manifest = |kind, name| {
        format!(
            "---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: {project}}}\n"
        )
    };
    product.write(
        "old.yaml",
        manifest("ReplicationController", "web") + &manifest("PersistentVolumeClaim", "data"),
    );
    let mut most_memory: f64 = 0.0;
    for line in [
        "preflight restart",
        &format!("preflight drain {}", NODES[0]),
        "preflight upgrade",
        "impact -f old.yaml --fail-on data-loss",
    ] {
        // Whether both DNS pods are on the drained node is the scheduler's choice.
        let warns = product.run(line).stdout.starts_with("DEGRADED");
        let cost = process::median_of(3, || process::run([product.command(line)], warns.into()));
        row_with_limit(&format!("`{line}`"), Time(cost.time), Time(floor));
        most_memory = most_memory.max(cost.peak_mib);
    }
    row(
        "The most memory that any of these takes",
        &[Mebibytes(most_memory)],
    );
}
