//! What unwedge's own writes leave behind, and must not be forgotten.

pub mod left_over;
pub mod protection;
