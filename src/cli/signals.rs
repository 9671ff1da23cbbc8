//! The end of a command that runs until it is stopped.

use tokio::signal::unix::{SignalKind, signal};

use super::exit::Failure;

/// Listens from now on. As a container's first process, the program would otherwise ignore these.
pub fn stop_request() -> Result<impl Future<Output = ()>, Failure> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Failure::failed)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::failed)?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
