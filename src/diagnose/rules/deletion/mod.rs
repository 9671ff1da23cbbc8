//! Why a deletion does not finish, and what one could destroy.

pub mod conversion;
pub mod crowd;
pub mod dangling;
pub mod definition;
pub mod exposure;
pub mod finalizer;
pub mod forbidden;
pub mod foreground;
pub mod held;

pub mod machine;
pub mod namespace;
pub mod obstacle;
pub mod overdue;
pub mod pending_loss;
pub mod pod;
pub mod refill;
pub mod refused;
#[cfg(test)]
pub mod scenes;
pub mod storage;
pub mod stranded;

pub mod terminating;
