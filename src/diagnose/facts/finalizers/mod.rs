//! Who clears a finalizer, whether they can, and what removing it by hand would cost.

mod controller;
mod controller_state;
mod inference;
mod opt_out;
pub mod teardown;

pub use self::controller::{FinalizerController, controller_of, creator_of, driver_workloads};
pub use self::controller_state::{ControllerState, controller_state, may, state_of};
pub use self::opt_out::with_spec;
