//! Dry runs, which meet admission as a real write would and store nothing.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::webhook;
use crate::model::{ObjectId, Probe, ProbeOutcome, kind};
use crate::source::live::connect::{ApiResult, ApiSession, Call, RequestError, shape};
use crate::source::live::discovery::{escape, object_path, resolve};
use crate::source::live::whole;

const PATIENCE: Duration = Duration::from_secs(5);

pub async fn run(session: &ApiSession, probe: &Probe) -> ApiResult<ProbeOutcome> {
    let call = match probe {
        Probe::CreatePod(workload) => {
            let whole = whole::read(session, workload).await?;
            let path = format!("/api/v1/namespaces/{}/pods", escape(&workload.namespace));
            dry_run(Method::POST, &path, pod_from(workload, &whole))
        }
        Probe::Webhook { name, trials } => return webhook::call(session, name, trials).await,
        Probe::Delete(id) => dry_run(Method::DELETE, &local_path(session, id).await?, json!({})),
        Probe::SetFinalizers(id, left) => dry_run(
            Method::PATCH,
            &local_path(session, id).await?,
            json!({"metadata": {"finalizers": left}}),
        ),
    };
    match session.json(&call).await {
        Ok(answer) => {
            shape::receipt(&answer, call.method.as_str()).map(|()| ProbeOutcome::Admitted)
        }
        Err(RequestError::Status { code, message }) if is_refusal(code, &message) => {
            Ok(ProbeOutcome::Refused(message))
        }
        Err(error) => Err(error),
    }
}

/// Every probe is made here. The server ignores the query of a DELETE that has a body, and the audit log shows
/// only the query, so a DELETE says it in both.
pub(super) fn dry_run(method: Method, path: &str, mut body: Value) -> Call {
    if method == Method::DELETE {
        body = json!({"apiVersion": "v1", "kind": "DeleteOptions", "dryRun": ["All"]});
    }
    Call::with_body(method, format!("{path}?dryRun=All"), body).with_patience(PATIENCE)
}

/// The path of an object that the API server stores itself. An aggregated API may take a dry run for real.
pub(super) async fn local_path(session: &ApiSession, id: &ObjectId) -> ApiResult<String> {
    if !id.kind.is_built_in() {
        let version = resolve(session, id.kind).await?.version;
        let api = ObjectId::cluster(kind::API_SERVICE, format!("{version}.{}", id.kind.group));
        let api = whole::read(session, &api).await?;
        if !api["spec"].is_object() || !api["spec"]["service"].is_null() {
            return Err(RequestError::Aggregated(id.kind));
        }
    }
    object_path(session, id).await
}

/// Whether admission said no, as opposed to the user's permissions or a server in trouble.
fn is_refusal(code: u16, message: &str) -> bool {
    let is_authorizer = message.contains("forbidden: User \"") && message.contains("\" cannot ");
    let is_webhook = ["admission webhook", "calling webhook", "conversion webhook"]
        .iter()
        .any(|it| message.contains(it));
    !is_authorizer
        && !message.contains("does not support dry run")
        && (is_webhook || matches!(code, 400 | 403 | 422))
}

/// The pod that the workload's controller would create.
fn pod_from(id: &ObjectId, workload: &Value) -> Value {
    let template = match id.kind {
        kind::CRON_JOB => &workload["spec"]["jobTemplate"]["spec"]["template"],
        _ => &workload["spec"]["template"],
    };
    let mut spec = template["spec"].as_object().cloned().unwrap_or_default();
    let array = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut volumes = array(&template["spec"]["volumes"]);
    // A StatefulSet's containers mount volumes that its controller adds.
    for claim in array(&workload["spec"]["volumeClaimTemplates"]) {
        let name = claim["metadata"]["name"].as_str().unwrap_or_default();
        volumes.retain(|volume| volume["name"] != name);
        volumes.push(
            json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{}-0", id.name)}}),
        );
    }
    spec.insert("volumes".into(), volumes.into());
    // A fixed name keeps a refusal's words the same from one probe to the next.
    let metadata = json!({
        "name": format!("{}-dry-run", id.name),
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
    });
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delete_is_a_dry_run_in_both_query_and_body() {
        let call = dry_run(Method::DELETE, "/api/v1/namespaces/shop", json!({}));
        assert_eq!(call.path, "/api/v1/namespaces/shop?dryRun=All");
        assert_eq!(call.body.unwrap()["dryRun"], json!(["All"]));
    }

    #[test]
    fn a_lack_of_permission_is_no_refusal() {
        let denied =
            r#"pods is forbidden: User "eve" cannot create resource "pods" in API group """#;
        let over_quota = r#"pods "web-dry-run" is forbidden: exceeded quota: compute"#;
        let webhook_down = r#"Internal error occurred: failed calling webhook "a.example""#;
        let no_dry_run = r#"admission webhook "a.example" does not support dry run"#;
        assert!(!is_refusal(403, denied));
        assert!(is_refusal(403, over_quota));
        assert!(is_refusal(500, webhook_down));
        assert!(!is_refusal(500, "etcdserver: request timed out"));
        assert!(!is_refusal(400, no_dry_run));
    }
}
