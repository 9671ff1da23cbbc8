//! Bounds what is asked of a server that is already suffering.

use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::model::Urgency;

const IN_FLIGHT: usize = 8;
const BACKGROUND_IN_FLIGHT: usize = 5;

/// Background work queues apart, so urgent work finds a free slot however much of it waits.
pub struct Slots {
    all: Semaphore,
    background: Semaphore,
}

/// Frees its slot when dropped.
pub struct Slot<'a> {
    _permits: [Option<SemaphorePermit<'a>>; 2],
}

impl Default for Slots {
    fn default() -> Self {
        Self {
            all: Semaphore::new(IN_FLIGHT),
            background: Semaphore::new(BACKGROUND_IN_FLIGHT),
        }
    }
}

impl Slots {
    /// Each request in flight takes a connection, and its handshake costs more than the request.
    pub fn few() -> Self {
        Self {
            all: Semaphore::new(4),
            background: Semaphore::new(3),
        }
    }

    /// Work that turns urgent while it waits changes queues.
    pub async fn take(&self, mut urgency: watch::Receiver<Urgency>) -> Slot<'_> {
        let background = tokio::select! {
            biased;
            _ = urgency.wait_for(|urgency| *urgency == Urgency::Startup) => None,
            permit = self.background.acquire() => permit.ok(),
        };
        Slot {
            _permits: [background, self.all.acquire().await.ok()],
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn background_work_leaves_slots_for_urgent_work() {
        let slots = Slots::default();
        let fill = |urgency| {
            let (_sender, urgency) = watch::channel(urgency);
            (0..20)
                .filter_map(|_| slots.take(urgency.clone()).now_or_never())
                .collect::<Vec<_>>()
        };
        let (background, urgent) = (fill(Urgency::Background), fill(Urgency::Startup));
        assert_eq!((background.len(), urgent.len()), (5, 3));
    }
}
