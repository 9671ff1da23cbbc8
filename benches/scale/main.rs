//! Measures `unwedge` on real control planes full of projects. `docs/performance.md` has the method and figures.
//!
//! `cargo bench --bench scale -- [PROJECTS]... [PART]...` runs all of `PARTS` on 500 and on 5,000 projects, or
//! only those named. It needs Linux, curl, and what the end-to-end tests need.

#[path = "../../tests/harness/mod.rs"]
pub mod harness;

mod console;
mod faults;
mod process;
mod projects;
mod rivals;
mod sheet;
mod steady;

use harness::{ControlPlane, Product, Programs};
use rivals::Rivals;
use sheet::{Figure::*, heading, row};

const PARTS: [&str; 8] = [
    "rivals", "verdicts", "session", "dump", "line", "restarts", "storm", "delete",
];
/// Above this many projects, the parts that would take many minutes are left out.
const SMALL: usize = 1000;

struct Stage {
    plane: ControlPlane,
    projects: usize,
}

impl Stage {
    fn product(&self) -> Product {
        Product::offline().on(&self.plane)
    }
}

fn main() {
    let (mut sizes, mut parts) = (Vec::new(), Vec::new());
    for argument in std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
    {
        match argument.parse() {
            Ok(projects) => sizes.push(projects),
            Err(_) if PARTS.contains(&argument.as_str()) => parts.push(argument),
            Err(_) => panic!("{argument} is neither a number of projects nor one of {PARTS:?}"),
        }
    }
    let programs = Programs::for_tests().expect("a control plane to measure on");
    for projects in if sizes.is_empty() {
        vec![500, 5000]
    } else {
        sizes
    } {
        let stage = Stage {
            plane: projects::start(programs, projects),
            projects,
        };
        let runs = |part: &str| parts.is_empty() || parts.iter().any(|asked| asked == part);
        let stolen = process::stolen_percent(|| measure(&stage, runs));
        row(
            "Time that the machine's host kept from its cores",
            &[Percent(stolen)],
        );
    }
}

fn measure(stage: &Stage, runs: impl Fn(&str) -> bool) {
    let is_small = stage.projects <= SMALL;
    heading(&format!("{} projects, healthy", stage.projects));
    let floor = rivals::floor(&stage.plane, "");
    row("The floor", &[Time(floor)]);
    if runs("rivals") {
        Rivals::install().measure(&stage.plane);
    }
    if runs("verdicts") {
        steady::verdicts(stage, floor, false);
    }
    if runs("session") {
        steady::session(stage);
    }
    if runs("dump") && is_small {
        steady::dump(stage, &Rivals::install());
    }
    if runs("line") {
        faults::bad_line(stage);
    }
    if runs("restarts") && is_small {
        faults::restarts(stage);
    }

    heading(&format!(
        "{} projects, DNS without its account and one pod crashing",
        stage.projects
    ));
    projects::break_dns(&stage.plane.api);
    projects::crash(&stage.plane.api, &projects::name(stage.projects / 2), true);
    if runs("verdicts") {
        steady::verdicts(stage, floor, true);
    }
    if runs("storm") {
        faults::storm(stage);
    }
    if runs("delete") && !is_small {
        faults::mass_delete(stage);
    }
}
