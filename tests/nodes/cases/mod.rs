//! One incident a file: its answers, a test that brings it about, and a test that replays its fixture.

mod applications;
mod corefile_typo;
mod healthy;
mod power_returns;
mod proxy_config_deleted;
mod proxy_wrong_port;
mod scheduler_flag;
mod worker_stays_off;
