//! `unwedge` against real nodes, which need root and so run only with `--ignored`, and against what they recorded.

#[path = "../harness/mod.rs"]
pub mod harness;
pub mod rig;

mod capture;
mod case;
mod cases;
mod power_cycles;
mod repairs;
mod rig_checks;
mod scrub;
