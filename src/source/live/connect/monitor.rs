//! Decides whether the API server is there. A failed request is only a suspicion: this has the last word.

use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep, sleep_until};

use super::error::RequestError;
use super::session::{ApiSession, Call};
use crate::model::{Connection, Outage};

/// After this long without a byte from the server, it is asked for a sign of life.
const QUIET: Duration = Duration::from_secs(4);
const PATIENCE: Duration = Duration::from_secs(5);
const SECOND_LOOK: Duration = Duration::from_millis(150);
const RETRY: Duration = Duration::from_millis(400);
/// Trying other credentials may run a plugin.
const RETRY_CREDENTIALS: Duration = Duration::from_secs(4);

/// Sends each change of the connection's state, until nobody listens.
pub async fn monitor(session: &ApiSession, suspicion: &Notify, changes: mpsc::Sender<Connection>) {
    let mut known = Connection::Unknown;
    loop {
        let mut found = ping(session).await;
        if found != known && found.outage() == Some(Outage::Other) {
            // One broken connection is no outage, and a server that was just killed will now refuse.
            sleep(SECOND_LOOK).await;
            found = ping(session).await;
        }
        if found != known && changes.send(found.clone()).await.is_err() {
            return;
        }
        known = found;
        match known.outage() {
            Some(Outage::TimedOut) => session.reconnect().await,
            Some(Outage::Refused | Outage::Other) => sleep(RETRY).await,
            Some(_) => {
                sleep(RETRY_CREDENTIALS).await;
                session.renew().await;
            }
            None => {
                tokio::select! {
                    () = suspicion.notified() => {}
                    () = silence(session) => {}
                }
            }
        }
    }
}

async fn silence(session: &ApiSession) {
    while session.last_heard().elapsed() < QUIET {
        sleep_until(session.last_heard() + QUIET).await;
    }
}

/// `/version` needs no etcd and no permission, and yet checks the credentials.
async fn ping(session: &ApiSession) -> Connection {
    let started = Instant::now();
    let call = Call::get("/version").with_patience(PATIENCE);
    match session.exchange(&call).await {
        // These come from a gateway that has no route, or no server behind it.
        Ok(reply) if matches!(reply.status().as_u16(), 404 | 502..=504) => {
            Connection::down(Outage::Other, reply.into_error().await.to_string())
        }
        Ok(reply) => {
            // Reading to the end returns the connection to the pool.
            drop(reply.bytes().await);
            Connection::Up
        }
        Err(RequestError::Unreachable { outage, detail }) => Connection::Down { outage, detail },
        // A slow line that is busy with other answers is not a dead one.
        Err(_) if session.last_heard() > started + PATIENCE / 2 => Connection::Up,
        Err(_) => {
            let detail = format!("no answer in {} s", PATIENCE.as_secs());
            Connection::down(Outage::TimedOut, detail)
        }
    }
}
