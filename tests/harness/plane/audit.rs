//! What `unwedge` asked of the API server, read from the server's own audit log.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use super::access::SEAT_PREFIX;

/// Leaves out the harness and the control plane, whose controllers have their accounts in `kube-system`.
pub const POLICY: &str = r#"
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: None, users: [harness, "system:apiserver"]}
- {level: None, userGroups: [control-plane, "system:serviceaccounts:kube-system"]}
- {level: Request, verbs: [create, update, patch, delete, deletecollection]}
- {level: Metadata}
"#;

#[derive(Clone, Debug)]
pub struct AuditedRequest {
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    pub uri: String,
    pub user: String,
    /// The plural, with any subresource, as in `namespaces/finalize`. Empty for paths such as `/readyz`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub body: Value,
    pub received: Timestamp,
    /// `None` until the server has logged its answer.
    pub code: Option<u64>,
}

impl AuditedRequest {
    pub fn is_read(&self) -> bool {
        matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    pub fn is_dry_run(&self) -> bool {
        // The server ignores the query of a delete that has a body.
        if self.verb.starts_with("delete") && !self.body.is_null() {
            return self.body["dryRun"][0] == "All";
        }
        self.uri.contains("dryRun=All")
    }

    /// Whether it would change the cluster, had it succeeded. Reviews are questions, although they are posted.
    pub fn is_write(&self) -> bool {
        let is_review = [
            "/apis/authorization.k8s.io/",
            "/apis/authentication.k8s.io/",
        ]
        .iter()
        .any(|group| self.uri.starts_with(group));
        !self.is_read() && !self.is_dry_run() && !is_review
    }

    fn from_event(event: &Value) -> Self {
        let text = |pointer| {
            event
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let resource = format!(
            "{}/{}",
            text("/objectRef/resource"),
            text("/objectRef/subresource")
        );
        Self {
            verb: text("/verb"),
            uri: text("/requestURI"),
            user: text("/user/username"),
            resource: resource.trim_end_matches('/').to_owned(),
            namespace: text("/objectRef/namespace"),
            name: text("/objectRef/name"),
            body: event["requestObject"].clone(),
            received: text("/requestReceivedTimestamp").parse().expect("a time"),
            code: event["responseStatus"]["code"].as_u64(),
        }
    }
}

/// The log from some moment on, without the requests of other seats.
pub struct AuditTrail {
    log: PathBuf,
    start: usize,
    seat: String,
}

impl AuditTrail {
    pub fn from_now(log: PathBuf, seat: String) -> Self {
        let start = log.metadata().map_or(0, |file| file.len() as usize);
        Self { log, start, seat }
    }

    /// In order of arrival. The server logs a request before serving it, so none that was answered is missing.
    pub fn requests(&self) -> Vec<AuditedRequest> {
        let log = std::fs::read(&self.log).expect("the API server keeps an audit log");
        // A line that does not parse is one that the server is still writing.
        let events = log[self.start..]
            .split(|&byte| byte == b'\n')
            .flat_map(serde_json::from_slice::<Value>);
        let mut requests = Vec::new();
        let mut positions = HashMap::new();
        for event in events.filter(|event| self.is_ours(event)) {
            let request = AuditedRequest::from_event(&event);
            if event["stage"] == "RequestReceived" {
                positions.insert(event["auditID"].to_string(), requests.len());
                requests.push(request);
            } else if let Some(&position) = positions.get(&event["auditID"].to_string()) {
                requests[position] = request;
            }
        }
        requests
    }

    fn is_ours(&self, event: &Value) -> bool {
        let uid = event["user"]["uid"].as_str().unwrap_or_default();
        let from_unwedge = event["userAgent"]
            .as_str()
            .is_some_and(|agent| agent.starts_with("unwedge"));
        uid == self.seat || (from_unwedge && !uid.starts_with(SEAT_PREFIX))
    }
}
