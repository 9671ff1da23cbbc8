//! What the task that serves one want has at hand.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::cluster::{Cluster, Mode};
use super::connect::{ApiResult, ApiSession, RequestError};
use super::slots::Slots;
use crate::model::{Gap, Observation, Urgency, Want};

/// Each watch holds a TLS connection. Feeds beyond this many are polled.
const WATCHES: usize = 100;
/// After a nudge the server gets a moment to act on the change, and nudges in a row cost one request.
const AFTER_NUDGE: Duration = Duration::from_millis(200);
const BETWEEN_NUDGES: Duration = Duration::from_secs(2);

const LONGEST_YIELD: Duration = Duration::from_secs(3);
const PATIENCE_WITHOUT_ETCD: Duration = Duration::from_secs(2);

/// Shared by the workers of one link.
pub struct Shared {
    pub session: Arc<ApiSession>,
    pub mode: Mode,
    pub lists: Arc<Slots>,
    /// Apart from the lists, because a probe can hang on a webhook.
    pub questions: Slots,
    /// Apart from both, because a log can hang on a kubelet.
    pub logs: Slots,
    pub reads_logs: bool,
    /// Nobody sees a part of the answer early.
    pub is_all_urgent: bool,
    pub watches: Semaphore,
    /// How many wants have a worker.
    pub served: AtomicUsize,
    /// Asks the monitor to check the connection now.
    pub suspicion: Notify,
    /// By the last health check.
    pub etcd_is_down: watch::Sender<bool>,
    /// While the startup verdict has the line to itself.
    pub in_head_start: watch::Sender<bool>,
}

impl Shared {
    pub fn new(
        Cluster {
            session,
            lists,
            reads_logs,
            is_one_of_many,
        }: Cluster,
        mode: Mode,
    ) -> Self {
        let (questions, suspicion, etcd_is_down, in_head_start) = Default::default();
        Self {
            session,
            mode,
            lists,
            questions,
            logs: Slots::default(),
            reads_logs,
            is_all_urgent: is_one_of_many && mode == Mode::Once,
            watches: Semaphore::new(WATCHES),
            served: AtomicUsize::new(0),
            suspicion,
            etcd_is_down,
            in_head_start,
        }
    }
}

/// An observation, and the worker that made it.
pub struct WorkerMessage {
    pub worker: tokio::task::Id,
    pub want: Arc<Want>,
    pub observation: Observation,
}

pub struct Worker {
    pub shared: Arc<Shared>,
    pub want: Arc<Want>,
    pub urgency: watch::Receiver<Urgency>,
    /// Something changed that could change this want's answer.
    pub nudge: Arc<Notify>,
    pub reports: mpsc::Sender<WorkerMessage>,
}

impl Worker {
    pub fn session(&self) -> &ApiSession {
        &self.shared.session
    }

    pub fn follows(&self) -> bool {
        self.shared.mode == Mode::Follow
    }

    pub async fn report(&self, observation: Observation) {
        let message = WorkerMessage {
            worker: tokio::task::id(),
            want: self.want.clone(),
            observation,
        };
        // Without a supervisor this task is about to be stopped.
        drop(self.reports.send(message).await);
    }

    pub async fn report_gap(&self, gap: Gap) {
        let want = Want::clone(&self.want);
        self.report(Observation::failed(want, gap)).await;
    }

    /// Repeats a read that lost its connection, which gives the monitor time to declare an outage. Then this
    /// task is stopped, and the outage is told once and not for each want.
    pub async fn persist<T, F: Future<Output = ApiResult<T>>>(
        &self,
        read: impl Fn() -> F,
    ) -> ApiResult<T> {
        for pause in [100, 500, 1500] {
            match read().await {
                Err(RequestError::Unreachable { .. }) => self.shared.suspicion.notify_one(),
                outcome => return outcome,
            }
            sleep(Duration::from_millis(pause)).await;
        }
        read().await
    }

    /// Without etcd, the server answers from memory at once or not at all. So this gives up early.
    pub async fn unless_hung<T>(&self, read: impl Future<Output = ApiResult<T>>) -> ApiResult<T> {
        let hung = async {
            let mut etcd_is_down = self.shared.etcd_is_down.subscribe();
            drop(etcd_is_down.wait_for(|is_down| *is_down).await);
            sleep(PATIENCE_WITHOUT_ETCD).await;
        };
        tokio::select! {
            outcome = read => outcome,
            () = hung => Err(RequestError::TimedOut),
        }
    }

    /// A watch keeps the connection that it opens on, so the next list would need a handshake of its own. It loses
    /// nothing by starting a little later.
    pub async fn yield_to_urgent_lists(&self) {
        let mut in_head_start = self.shared.in_head_start.subscribe();
        drop(timeout(LONGEST_YIELD, in_head_start.wait_for(|is_in| !is_in)).await);
    }

    /// Lengthens a pause between polls once there are many, so that their rate stays bounded.
    pub fn paced(&self, pause: Duration) -> Duration {
        pause.mul_f64((self.shared.served.load(Relaxed) as f64 / (2 * WATCHES) as f64).max(1.0))
    }

    /// Waits this long, or less if nudged.
    pub async fn rest(&self, duration: Duration) {
        let earliest = Instant::now() + BETWEEN_NUDGES;
        let nudged = async {
            self.nudge.notified().await;
            sleep_until(earliest.max(Instant::now() + AFTER_NUDGE)).await;
        };
        tokio::select! {
            () = sleep(duration) => {}
            () = nudged => {}
        }
    }
}

/// The pause after this many failures in a row.
pub fn backoff(failures: u32) -> Duration {
    (Duration::from_millis(250) * 3u32.pow(failures.min(5))).min(Duration::from_secs(60))
}
