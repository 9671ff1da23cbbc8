//! Claims, volumes, attachments and snapshots that do not go.

pub mod attachment;
pub mod claim;
pub mod copy;
pub mod holder;
pub mod reclaim;
pub mod volume;
