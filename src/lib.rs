//! The library behind the `unwedge` binary.

mod engine;
mod model;
mod source;
