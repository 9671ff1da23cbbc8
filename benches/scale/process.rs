//! What a process costs, and what the machine had to give, as Linux reports it.

use std::{
    fs,
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub time: Duration,
    pub peak_mib: f64,
}

/// Runs the commands one after the other. Their memory is sampled, so its peak may be a little low.
pub fn run(commands: impl IntoIterator<Item = Command>, exit_code: i32) -> Cost {
    let (started, mut peak_mib) = (Instant::now(), 0.0_f64);
    for mut command in commands {
        let mut child = command
            .stdout(Stdio::null())
            .spawn()
            .expect("the program starts");
        let status = loop {
            peak_mib = peak_mib.max(memory_mib(child.id(), "VmHWM:").unwrap_or_default());
            match child.try_wait().expect("a child can be waited for") {
                Some(status) => break status,
                None => sleep(Duration::from_millis(2)),
            }
        };
        assert_eq!(status.code(), Some(exit_code), "{command:?}");
    }
    Cost {
        time: started.elapsed(),
        peak_mib,
    }
}

/// The run with the median time.
pub fn median_of(runs: usize, mut run: impl FnMut() -> Cost) -> Cost {
    let mut costs: Vec<Cost> = (0..runs).map(|_| run()).collect();
    costs.sort_by_key(|cost| cost.time);
    costs[runs / 2]
}

pub fn peak_mib(id: u32) -> f64 {
    memory_mib(id, "VmHWM:").expect("the process runs")
}

pub fn resident_mib(id: u32) -> f64 {
    memory_mib(id, "VmRSS:").expect("the process runs")
}

fn memory_mib(id: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let kib: f64 = status
        .split_once(field)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kib / 1024.0)
}

/// The share of one core, in percent, that the process uses over the next while.
pub fn cpu_percent(id: u32, period: Duration) -> f64 {
    let used = || {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).expect("the process runs");
        let after_name = stat
            .rsplit_once(')')
            .expect("a name in brackets")
            .1
            .split_whitespace();
        TICK * after_name
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<u32>().expect("a count"))
            .sum::<u32>()
    };
    let before = used();
    sleep(period);
    100.0 * (used() - before).div_duration_f64(period)
}

/// Runs `work`, and gives the share of all cores' time, in percent, that a virtual machine's host kept meanwhile.
pub fn stolen_percent(work: impl FnOnce()) -> f64 {
    let stolen_and_total = || {
        let stat = fs::read_to_string("/proc/stat").expect("Linux");
        // Stolen time is the eighth column. The two after it repeat time that is counted before.
        let ticks: Vec<f64> = stat
            .split_whitespace()
            .skip(1)
            .take(8)
            .map(|ticks| ticks.parse().expect("a count"))
            .collect();
        (ticks[7], ticks.iter().sum::<f64>())
    };
    let before = stolen_and_total();
    work();
    let after = stolen_and_total();
    100.0 * (after.0 - before.0) / (after.1 - before.1)
}

/// The CPU time of the children that have ended.
pub fn children_cpu() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").expect("Linux");
    let after_name = stat
        .rsplit_once(')')
        .expect("a name in brackets")
        .1
        .split_whitespace();
    TICK * after_name
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<u32>().expect("a count"))
        .sum::<u32>()
}
