//! The marks that protection leaves on objects.

use crate::model::Meta;

/// Of both the admission policy and its binding.
pub const POLICY_NAME: &str = "unwedge-protect";

/// In its own right or as a guard.
pub fn is_protected(meta: &Meta) -> bool {
    meta.labels.has("unwedge/protected")
}
