//! A node's journal: its programs, and MicroShift's lines folded into its runs.

mod event;
mod fold;
mod klog;
mod program;
mod run;

pub use self::fold::Fold;
pub use self::klog::{Klog, field};
pub use self::program::{NODE_PROGRAMS, node_program};
pub use self::run::{Ending, Journal, Run};
