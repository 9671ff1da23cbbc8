//! Whether a webhook answers the API server. One that fails open shows its failure only in `/metrics`.

use http::Method;
use serde_json::{Value, json};

use super::metrics;
use super::probe::{dry_run, local_path};
use crate::model::{Labels, Metrics, ObjectId, ProbeOutcome, Text, Trial, kind};
use crate::source::live::connect::{ApiResult, ApiSession, Call, RequestError};
use crate::source::live::discovery::resolve;
use crate::source::live::whole;

pub async fn call(session: &ApiSession, name: &Text, trials: &[Trial]) -> ApiResult<ProbeOutcome> {
    let mut before = metrics::read(session).await;
    for trial in trials {
        let sent = async {
            let call = request(session, trial).await?;
            session.send(&call).await?.bytes().await
        };
        match sent.await {
            Err(RequestError::Status { message, .. })
                if message.contains(&format!("calling webhook \"{name}\"")) =>
            {
                return Ok(ProbeOutcome::Refused(message));
            }
            Err(RequestError::Status { message, .. })
                if message.contains(&format!("webhook \"{name}\" denied")) =>
            {
                return Ok(ProbeOutcome::Admitted);
            }
            Ok(_) | Err(RequestError::Status { .. } | RequestError::Aggregated(_)) => {}
            // The server counts a call that its client gave up on, but not as a failure.
            Err(error) => return Err(error),
        }
        let Ok(earlier) = &before else { continue };
        let later = metrics::read(session).await?;
        if let Some(outcome) = between(earlier, &later, name) {
            return Ok(outcome);
        }
        before = Ok(later);
    }
    Err(before.err().unwrap_or(RequestError::NotCalled))
}

/// `None` if the webhook was not called, or the counts are those of two servers.
fn between(earlier: &Metrics, later: &Metrics, name: &Text) -> Option<ProbeOutcome> {
    let [(calls, failures), (later_calls, later_failures)] = [earlier, later].map(|metrics| {
        let counted = metrics.webhooks.iter().find(|it| it.name == *name);
        counted.map_or((0, 0), |it| (it.calls, it.failed_open + it.failed_closed))
    });
    if earlier.process_start != later.process_start {
        None
    } else if later_failures > failures {
        Some(ProbeOutcome::Refused(
            "/metrics counted a failed call during a dry run".into(),
        ))
    } else {
        (later_calls > calls).then_some(ProbeOutcome::Admitted)
    }
}

async fn request(session: &ApiSession, trial: &Trial) -> ApiResult<Call> {
    let (Trial::CreateBare(id, _) | Trial::CreateAgain(id) | Trial::Update(id) | Trial::Delete(id)) =
        trial;
    let path = local_path(session, id).await?;
    let collection = path
        .rsplit_once('/')
        .map_or("", |(collection, _)| collection);
    Ok(match trial {
        Trial::CreateBare(_, labels) => {
            let api_version = resolve(session, id.kind).await?.api_version();
            dry_run(Method::POST, collection, bare(id, &api_version, labels))
        }
        Trial::CreateAgain(_) => {
            let mut copy = whole::read(session, id).await?;
            let meta = &copy["metadata"];
            copy["metadata"] = json!({"name": id.name, "labels": meta["labels"], "annotations": meta["annotations"]});
            dry_run(Method::POST, collection, copy)
        }
        Trial::Update(_) => dry_run(Method::PATCH, &path, json!({})),
        Trial::Delete(_) => dry_run(Method::DELETE, &path, json!({})),
    })
}

fn bare(id: &ObjectId, api_version: &str, labels: &Labels) -> Value {
    let metadata = json!({"name": id.name, "labels": labels});
    let mut object = json!({"apiVersion": api_version, "kind": id.kind.name, "metadata": metadata});
    // A validating webhook is called only for what is valid.
    if id.kind == kind::POD {
        object["spec"] =
            json!({"containers": [{"name": "main", "image": "registry.k8s.io/pause"}]});
    }
    object
}
