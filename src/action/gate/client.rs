//! The only code that sends anything but a read. It never sends a request twice.

use std::time::Duration;

use http::{Request as HttpRequest, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::action::history::OpenEntry;
use crate::action::plan::WriteRequest;
use crate::model::{ObjectId, kind};
use crate::source::{Cluster, RequestError, shape};

/// Longer than a webhook's default timeout, so that its refusal is heard.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub(super) struct WriteClient<'a>(pub &'a Cluster);

impl WriteClient<'_> {
    /// Takes the history entry as proof that the prior state is on disk.
    pub async fn send(self, request: &WriteRequest, _: &OpenEntry) -> Result<Value, RequestError> {
        self.exchange(request, "").await
    }

    /// Returns false, having sent nothing, for an aggregated API, which may take a dry run for real.
    pub async fn rehearse(
        self,
        object: &ObjectId,
        request: &WriteRequest,
    ) -> Result<bool, RequestError> {
        if !object.kind.is_built_in() {
            let parts = request.path.split('/');
            let version = parts.skip_while(|part| *part != object.kind.group).nth(1);
            let name = format!("{}.{}", version.unwrap_or_default(), object.kind.group);
            let api_service = ObjectId::cluster(kind::API_SERVICE, name);
            let is_local = match self.0.object(&api_service).await {
                Ok(api) => api.is_some_and(|api| api["spec"]["service"].is_null()),
                Err(error) if error.is_forbidden() => false,
                Err(error) => return Err(error),
            };
            if !is_local {
                return Ok(false);
            }
        }
        self.exchange(&as_dry_run(request), "dryRun=All&").await?;
        Ok(true)
    }

    /// The object as etcd has it, or null.
    pub async fn read(self, object: &ObjectId) -> Result<Value, RequestError> {
        Ok(self.0.object(object).await?.unwrap_or_default())
    }

    async fn exchange(self, request: &WriteRequest, options: &str) -> Result<Value, RequestError> {
        let built = HttpRequest::builder()
            .method(request.method.as_str())
            .uri(format!("{}?{options}fieldManager=unwedge", request.path))
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_TYPE, &request.content_type)
            .body(Body::from(request.body.to_string().into_bytes()))
            .map_err(|error| RequestError::Unreadable(error.to_string().into()))?;

        let answer = async {
            let (head, body) = self.0.send(built, PATIENCE).await?.into_parts();
            Ok::<_, RequestError>((head.status, body.collect().await?.to_bytes()))
        };
        let (status, bytes) = timeout(PATIENCE * 2, answer)
            .await
            .map_err(|_| RequestError::TimedOut)??;
        let body = serde_json::from_slice::<Value>(&bytes);
        if status.is_success() {
            let body = body?;
            return shape::receipt(&body, &request.method).map(|()| body);
        }
        let message = body
            .ok()
            .and_then(|body| body["message"].as_str().map(String::from));
        let message = message.unwrap_or_else(|| status.to_string()).into();
        Err(RequestError::Status {
            code: status.as_u16(),
            message,
        })
    }
}

/// The server ignores the query of a DELETE that has a body, so there the body must say it too.
fn as_dry_run(request: &WriteRequest) -> WriteRequest {
    let mut request = request.clone();
    if request.method == "DELETE" {
        request.body["dryRun"] = json!(["All"]);
    }
    request
}

/// Whether the request may have taken effect in spite of this error.
pub(super) fn is_inconclusive(error: &RequestError) -> bool {
    match error {
        RequestError::Status { code, message } => *code >= 500 && !message.contains("webhook"),
        _ => true,
    }
}

/// Whether the object is no longer the one that the request names, or is there where none was expected.
pub(super) fn is_conflict(error: &RequestError) -> bool {
    matches!(error.code(), Some(404 | 409))
}
