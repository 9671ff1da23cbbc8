//! Keeps the reports of clusters current for those who do not watch them load: `serve`, `check --watch`, a fleet's list.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Engine;
use crate::diagnose::vocabulary::Fleet;
use crate::diagnose::{Case, Depth, Knowledge, Report, Verdict, check};
use crate::model::{Inquiry, Text};

/// The least time between two passes once all has answered.
const PACE: Duration = Duration::from_millis(200);
/// How long a new blocker waits for the answers that may still explain it.
const URGENT: Duration = Duration::from_secs(1);
/// How long any other report waits for answers. What is missing then is unseen.
const PATIENCE: Duration = Duration::from_secs(15);

/// Each cluster has a thread, so that a long pass delays no other. They end when the last receiver is dropped.
pub fn follow(
    clusters: Vec<(Text, Engine, Arc<Knowledge>)>,
    depth: Depth,
) -> watch::Receiver<Fleet> {
    let (fleet, receiver) = watch::channel(Fleet(
        clusters
            .iter()
            .map(|(context, ..)| (context.clone(), None))
            .collect(),
    ));
    for (context, engine, knowledge) in clusters {
        let fleet = fleet.clone();
        on_own_thread(async move || {
            let publish = |report| {
                fleet.send_modify(|fleet| {
                    drop(fleet.0.insert(context.clone(), Some(Arc::new(report))))
                })
            };
            tokio::select! {
                () = fleet.closed() => {}
                () = keep_current(engine.incremental(), &knowledge, depth, publish) => {}
            }
        });
    }
    receiver
}

/// A report that still waits for answers lacks findings, so passing it on would clear an alert and raise it again.
async fn keep_current(
    mut engine: Engine,
    knowledge: &Knowledge,
    depth: Depth,
    publish: impl Fn(Report),
) {
    let analysis = |inquiry: &Inquiry| check(&Case::open(inquiry, knowledge), depth);
    let (mut was_blocked, mut waiting_since) = (false, None);
    loop {
        let (pass, now) = (engine.pass(analysis), Instant::now());
        let since = *waiting_since.get_or_insert(now);
        let is_urgent = pass.result.verdict == Verdict::Blocked && !was_blocked;
        let due = since + if is_urgent { URGENT } else { PATIENCE };
        if !pass.settled && now < due {
            timeout_at(due, engine.changed()).await.ok();
            continue;
        }
        let report = if pass.settled || is_urgent {
            pass.result
        } else {
            engine.out_of_time(analysis)
        };
        (was_blocked, waiting_since) = (report.verdict == Verdict::Blocked, None);
        publish(report);
        sleep_until(now + PACE).await;
        engine.changed().await;
        engine.catch_up();
    }
}

/// The thread has timers of its own. Those of the main runtime would panic in it as the program ends.
pub fn on_own_thread(work: impl AsyncFnOnce() + Send + 'static) {
    std::thread::spawn(
        move || match Builder::new_current_thread().enable_time().build() {
            Ok(runtime) => runtime.block_on(work()),
            Err(error) => tracing::error!(%error, "no timers for an analysis"),
        },
    );
}
