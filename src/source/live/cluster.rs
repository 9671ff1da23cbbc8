//! One context of a kubeconfig, and the ways in which it is read.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use kube::client::Body;

use super::connect::{ApiResult, ApiSession, KubeconfigError, Target};
use super::slots::Slots;
use crate::model::Origin;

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
    pub(super) session: Arc<ApiSession>,
    pub(super) lists: Arc<Slots>,
    pub(super) reads_logs: bool,
    pub(super) is_one_of_many: bool,
}

impl Cluster {
    /// Reads the kubeconfig, and nothing else: no request is made and no plugin is run.
    pub fn open(target: &Target) -> Result<Self, KubeconfigError> {
        Ok(Self {
            session: Arc::new(ApiSession::open(target)?),
            lists: Arc::new(if target.is_one_of_many {
                Slots::few()
            } else {
                Slots::default()
            }),
            reads_logs: !target.no_logs,
            is_one_of_many: target.is_one_of_many,
        })
    }

    pub fn origin(&self) -> Origin {
        self.session.origin.clone()
    }

    /// The certificates that the server is trusted by, in DER.
    pub fn authorities(&self) -> &[Vec<u8>] {
        &self.session.authorities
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

    /// Sends it once, and never again. The patience is for the head of the answer.
    pub async fn send(
        &self,
        request: Request<Body>,
        patience: Duration,
    ) -> ApiResult<Response<Body>> {
        self.session.traced(request, patience).await
    }
}
