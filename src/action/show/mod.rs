//! Plans, history entries and walkthroughs as lines, for the command line and the console alike.

mod entry;
mod manifests;
mod plan;
mod turn;
mod write;

use super::plan::{Line, Tone};

/// A heading and its lines, or nothing if there are none.
fn section(title: &str, lines: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let body: Vec<Line> = lines.into_iter().map(Line::indented).collect();
    if body.is_empty() {
        body
    } else {
        [vec![Line::blank(), Line::new(Tone::Heading, title)], body].concat()
    }
}

fn fact(name: &str, value: &str) -> Line {
    let value = if value.is_empty() { "unknown" } else { value };
    Line::quiet(format!("  {name:<9}{value}"))
}
