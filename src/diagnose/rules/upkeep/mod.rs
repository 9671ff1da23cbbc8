//! Advice that is about neither a start nor a deletion, such as what unwedge's own writes have left behind.

pub mod left_over;
pub mod protection;
