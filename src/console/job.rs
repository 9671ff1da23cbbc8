//! Work that a view has running in the background.

use std::sync::Arc;

use tokio::sync::{Notify, oneshot};
use tokio::task::AbortHandle;

/// Dropping it stops the work, so a newer job replaces an older one.
pub struct Job<T> {
    result: oneshot::Receiver<T>,
    task: AbortHandle,
}

impl<T: Send + 'static> Job<T> {
    /// `wake` is notified when the result can be taken.
    pub fn start(wake: &Arc<Notify>, work: impl Future<Output = T> + Send + 'static) -> Self {
        let ((done, result), wake) = (oneshot::channel(), wake.clone());
        let task = tokio::spawn(async move {
            if done.send(work.await).is_ok() {
                wake.notify_one();
            }
        });
        Self {
            result,
            task: task.abort_handle(),
        }
    }

    /// The result, once.
    pub fn take(&mut self) -> Option<T> {
        self.result.try_recv().ok()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Reads from the disk, off the runtime's threads.
pub async fn read_blocking<T: Send + 'static, E: ToString + 'static>(
    read: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, String> {
    let read = move || read().map_err(|error| error.to_string());
    let joined = tokio::task::spawn_blocking(read).await;
    joined.map_err(|error| error.to_string())?
}
