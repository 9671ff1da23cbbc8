//! Measures `unwedge` on real control planes full of projects. `docs/performance.md` has the method and figures.
//!
//! `cargo bench --bench scale -- [PROJECTS|largest|fleet|soak]... [PART]...` runs all of `PARTS` on 500 and on 5,000 projects
//! and on the largest cluster that Kubernetes supports, or only those named. It needs Linux, curl, and what the end-to-end tests need.

#[path = "../../tests/harness/mod.rs"]
pub mod harness;

mod console;
mod faults;
mod fleet;
mod largest;
mod must_gather;
mod preflight;
mod process;
mod projects;
mod rivals;
mod sheet;
mod steady;

use harness::{ControlPlane, Product, Programs};
use rivals::Rivals;
use sheet::{Figure::*, heading, row};

const PARTS: [&str; 10] = [
    "rivals",
    "verdicts",
    "preflight",
    "session",
    "dump",
    "line",
    "restarts",
    "storm",
    "delete",
    "silence",
];
/// Above this many projects, the parts that would take many minutes are left out.
const SMALL: usize = 1000;

struct Stage {
    plane: ControlPlane,
    projects: usize,
    size: Size,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Projects(usize),
    Largest,
}

impl Stage {
    fn product(&self) -> Product {
        Product::offline().on(&self.plane)
    }
}

fn main() {
    let (mut sizes, mut parts, mut fleets) = (Vec::new(), Vec::new(), Vec::new());
    for argument in std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
    {
        match argument.parse() {
            Ok(projects) => sizes.push(Size::Projects(projects)),
            Err(_) if argument == "fleet" || argument == "soak" => fleets.push(argument),
            Err(_) if argument == "largest" => sizes.push(Size::Largest),
            Err(_) if PARTS.contains(&argument.as_str()) => parts.push(argument),
            Err(_) => panic!("{argument} is neither a number of projects nor one of {PARTS:?}"),
        }
    }
    let programs = Programs::for_tests().expect("a control plane to measure on");
    let runs_all = sizes.is_empty() && fleets.is_empty();
    if fleets.iter().any(|it| it == "fleet") || (runs_all && parts.is_empty()) {
        fleet::check(programs);
    }
    // It takes an hour, so it runs only when it is named.
    if fleets.iter().any(|it| it == "soak") {
        fleet::soak(programs);
    }
    if runs_all {
        sizes = vec![Size::Projects(500), Size::Projects(5000), Size::Largest];
    }
    for size in sizes {
        let (plane, projects) = match size {
            Size::Projects(count) => (
                projects::start(programs, &format!("projects-{count}"), || {
                    projects::fill(programs, count)
                }),
                count,
            ),
            Size::Largest => (
                projects::start(programs, "largest", || largest::fill(programs)),
                largest::PROJECTS,
            ),
        };
        let stage = Stage {
            plane,
            projects,
            size,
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
    let (is_small, is_largest) = (stage.projects <= SMALL, stage.size == Size::Largest);
    let name = if is_largest {
        "5,000 nodes and 150,000 pods".into()
    } else {
        format!("{} projects", stage.projects)
    };
    heading(&format!("{name}, healthy"));
    // The API server cannot read 150,000 pods from etcd within the minute that it gives a request.
    let (query, runs_of_floor) = if is_largest {
        ("?pretty=false&resourceVersion=0", 1)
    } else {
        ("", 3)
    };
    let floor = rivals::floor(&stage.plane, query, runs_of_floor);
    row("The floor", &[Time(floor)]);
    if runs("rivals") && !is_largest {
        Rivals::install().measure(&stage.plane);
    }
    if runs("verdicts") {
        steady::verdicts(stage, floor, false);
    }
    if runs("preflight") && !is_small && !is_largest {
        preflight::measure(stage, floor);
    }
    if runs("session") {
        steady::session(stage);
    }
    if runs("dump") && is_small {
        steady::dump(stage, &Rivals::install());
    }
    if runs("line") && !is_largest {
        faults::bad_line(stage);
    }
    if runs("restarts") && is_small {
        faults::restarts(stage);
    }

    heading(&format!(
        "{name}, DNS without its account and one pod crashing"
    ));
    projects::break_dns(&stage.plane.api);
    projects::crash(&stage.plane.api, &projects::name(stage.projects / 2), true);
    if runs("verdicts") {
        steady::verdicts(stage, floor, true);
    }
    if runs("dump") && is_small {
        must_gather::measure(stage);
    }
    if runs("storm") && !is_largest {
        faults::storm(stage);
    }
    if runs("delete") && !is_small {
        faults::mass_delete(stage);
    }
    if runs("silence") && is_largest {
        largest::nodes_fall_silent(stage);
    }
}
