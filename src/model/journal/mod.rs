//! MicroShift's journal, folded line by line into its runs.

mod event;
mod fold;
mod klog;
mod run;

pub use self::fold::Fold;
pub use self::klog::Klog;
pub use self::run::{Ending, Journal, Run};
