//! Waiting for conditions, and telling the time as Kubernetes writes it.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long any wait may take. Only a failing test pays for it, so it suits a badly overloaded machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

fn poll<T>(limit: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = attempt();
        if found.is_some() || start.elapsed() > limit {
            return found;
        }
        sleep((start.elapsed() / 5).clamp(Duration::from_millis(10), Duration::from_millis(400)));
    }
}

/// Whether the condition came true in time.
pub fn holds_within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    poll(limit, || holds().then_some(())).is_some()
}

/// The first value that `attempt` gives.
#[track_caller]
pub fn eventually<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    match poll(PATIENCE, attempt) {
        Some(found) => found,
        None => panic!("gave up after {PATIENCE:?} of waiting until {what}"),
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// Now plus `offset_seconds`, with the six decimals that a Lease demands and other kinds accept.
pub fn timestamp(offset_seconds: i64) -> String {
    format!(
        "{:.6}",
        jiff::Timestamp::now() + jiff::SignedDuration::from_secs(offset_seconds)
    )
}
