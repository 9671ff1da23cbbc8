//! The last discovery, shared by all who need it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::error::ApiResult;
use crate::model::Discovery;

const KEPT_FOR: Duration = Duration::from_secs(20);

/// So that sixty kinds that wait for one failing discovery do not each repeat it.
const FAILURE_KEPT_FOR: Duration = Duration::from_millis(400);

type Discovered = ApiResult<Arc<Discovery>>;

#[derive(Default)]
pub struct DiscoveryCache {
    last: Mutex<Option<(Instant, Discovered)>>,
    outdated: AtomicBool,
}

impl DiscoveryCache {
    pub fn invalidate(&self) {
        self.outdated.store(true, Ordering::Relaxed);
    }

    pub async fn get_or(&self, fetch: impl Future<Output = ApiResult<Discovery>>) -> Discovered {
        let mut last = self.last.lock().await;
        let outdated = self.outdated.swap(false, Ordering::Relaxed);
        last.take_if(|(expiry, _)| outdated || *expiry <= Instant::now());
        if let Some((_, outcome)) = &*last {
            return outcome.clone();
        }
        let outcome = fetch.await.map(Arc::new);
        let life = if outcome.is_ok() {
            KEPT_FOR
        } else {
            FAILURE_KEPT_FOR
        };
        last.insert((Instant::now() + life, outcome)).1.clone()
    }
}
