//! End-to-end tests: the real `unwedge` program against real control planes. One binary, so they can share them.

#[path = "../harness/mod.rs"]
pub mod harness;

mod actions;
mod commands;
mod connecting;
mod consequences;
mod console;
mod console_terminal;
mod deletion;
mod demos;
mod dice;
mod drains;
mod faults;
mod files;
mod fleet;
mod gate;
mod habits;
mod harness_checks;
mod hosts;
mod impact;
mod load;
mod manual;
mod outages;
mod recordings;
mod released;
mod serve;
mod startup;
