//! A running cluster as a source: it answers wants with lists, watches and polls.

mod connect;
mod discovery;
mod objects;
mod plan;
mod questions;
mod slots;
mod supervisor;
mod whole;
mod worker;
mod workers;

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use self::connect::ApiSession;
use self::slots::Slots;
use self::supervisor::Supervisor;
use super::link::Link;
use crate::model::{Origin, Wants};

pub use self::connect::{KubeconfigError, RequestError, Target, shape};
pub use self::whole::{LogRequest, redact};

/// Observations that may wait for the engine. Beyond that the watches stop reading, so a storm queues in the server.
const BACKLOG: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Reads each want once, from the API server's cache, which answers even with etcd down.
    Once,
    /// Keeps each want current.
    Follow,
    /// Reads each want once, from etcd. For the guards of a write.
    Fresh,
}

/// One context of a kubeconfig. Clones share their credentials, their connections and the limit on lists.
#[derive(Clone)]
pub struct Cluster {
    session: Arc<ApiSession>,
    lists: Arc<Slots>,
}

impl Cluster {
    /// Reads the kubeconfig, and nothing else: no request is made and no plugin is run.
    pub fn open(target: &Target) -> Result<Self, KubeconfigError> {
        Ok(Self {
            session: Arc::new(ApiSession::open(target)?),
            lists: Arc::default(),
        })
    }

    pub fn origin(&self) -> Origin {
        self.session.origin.clone()
    }

    /// The name of every context in the kubeconfig, sorted.
    pub fn contexts(&self) -> &[String] {
        &self.session.contexts
    }

    /// Runs the context's exec plugin, if it has one, with the terminal at its disposal. No other call lets it
    /// prompt. A failure is reported by the next request.
    pub async fn sign_in(&self) {
        self.session.sign_in().await;
    }

    /// Starts a source on the current runtime.
    pub fn link(&self, mode: Mode) -> Link {
        let (wants, wanted) = watch::channel(Wants::new());
        let (observed, observations) = mpsc::channel(BACKLOG);
        tokio::spawn(Supervisor::run(self.clone(), mode, wanted, observed));
        Link {
            wants,
            observations,
            clock: self.session.clock.clone(),
        }
    }

    /// A client that never resends a request and has no deadline of its own.
    pub async fn client(&self) -> Result<kube::Client, RequestError> {
        self.session.client().await
    }
}
