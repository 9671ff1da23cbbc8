//! What is read only when someone opens it: a whole object.

use serde_json::Value;

use super::cluster::Cluster;
use super::connect::{ApiResult, ApiSession, Call, shape};
use super::discovery::object_path;
use crate::model::ObjectId;

impl Cluster {
    /// The object's path on the API server, such as `/api/v1/namespaces/shop/pods/web`.
    pub async fn path(&self, id: &ObjectId) -> ApiResult<String> {
        object_path(&self.session, id).await
    }

    /// The object as etcd has it now, or `None` if there is none. Pass it through `redact` before showing it.
    pub async fn object(&self, id: &ObjectId) -> ApiResult<Option<Value>> {
        match read(&self.session, id).await {
            Err(error) if error.is_not_found() => Ok(None),
            read => read.map(Some),
        }
    }
}

pub(super) async fn read(session: &ApiSession, id: &ObjectId) -> ApiResult<Value> {
    let call = Call::get(object_path(session, id).await?);
    let whole = session.json(&call).await?;
    shape::object(&whole, id).map(|()| whole)
}

/// Hides a Secret's values, and the annotations that hold a copy of an object or a token.
pub fn redact(object: &mut Value) {
    const COPIES: [&str; 3] = [
        "last-applied",
        "kapp.k14s.io/original",
        "openshift.io/token-secret.value",
    ];
    let is_secret = object["kind"] == "Secret";
    let mut hide = |pointer: &str, is_hidden: &dyn Fn(&str) -> bool| {
        let entries = object.pointer_mut(pointer).and_then(Value::as_object_mut);
        entries
            .into_iter()
            .flatten()
            .filter(|(key, _)| is_hidden(key))
            .for_each(|(_, value)| *value = "(hidden)".into());
    };
    hide("/metadata/annotations", &|key| {
        COPIES.iter().any(|part| key.contains(part))
    });
    hide("/data", &|_| is_secret);
    hide("/stringData", &|_| is_secret);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_keeps_its_keys_and_loses_its_values() {
        let applied =
            json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "team": "shop"});
        let mut secret = json!({"kind": "Secret", "metadata": {"annotations": applied}, "data": {"pass": "hunter2"}});
        redact(&mut secret);
        assert!(!secret.to_string().contains("hunter2"));
        assert_eq!(secret["data"], json!({"pass": "(hidden)"}));
        assert_eq!(secret["metadata"]["annotations"]["team"], "shop");
    }
}
