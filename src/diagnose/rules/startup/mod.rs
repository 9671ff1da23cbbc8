//! Why a cluster does not come up, and what will stop it next time.

pub mod admission;
pub mod api_server;
pub mod api_service;
pub mod applications;
#[cfg(test)]
mod as_run;
pub mod bootstrap;
pub mod claim;
pub mod clue;
pub mod component;
pub mod controller;
pub mod etcd;
pub mod health;
pub mod microshift;
pub mod missing;
pub mod next_restart;
pub mod node;
pub mod operator;
pub mod pod;
pub mod resource;
pub mod service;
pub mod service_order;
pub mod system_workloads;
pub mod unit;
pub mod webhook;
pub mod workload;
