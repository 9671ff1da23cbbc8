//! Asks the server who the user is, and what someone may do. A review stores nothing.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Access, Identity, Text};
use crate::source::live::connect::{ApiResult, ApiSession, Call, shape};

#[derive(Deserialize)]
struct Review {
    status: ReviewStatus,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ReviewStatus {
    allowed: Option<bool>,
    user_info: User,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: Text,
    groups: Vec<Text>,
}

async fn review(
    session: &ApiSession,
    group: &str,
    kind: &str,
    spec: Value,
) -> ApiResult<ReviewStatus> {
    let path = format!("/apis/{group}/v1/{}s", kind.to_lowercase());
    let body = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "spec": spec});
    let call = Call::with_body(Method::POST, path, body);
    Ok(session.json::<Review>(&call).await?.status)
}

pub async fn identity(session: &ApiSession) -> ApiResult<Identity> {
    let (group, kind) = ("authentication.k8s.io", "SelfSubjectReview");
    let user = review(session, group, kind, Value::Null).await?.user_info;
    shape::unless(!user.username.is_empty(), "a review of the user")?;
    Ok(Identity {
        user: user.username,
        groups: user.groups,
    })
}

pub async fn allowed(session: &ApiSession, access: &Access) -> ApiResult<bool> {
    let resource = access.resource.as_str();
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({
        "verb": access.verb, "group": access.group, "resource": resource, "subresource": subresource,
        "namespace": access.namespace, "name": access.name,
    });
    let (kind, spec) = match &access.who {
        Some(Identity { user, groups }) => (
            "SubjectAccessReview",
            json!({"resourceAttributes": attributes, "user": user, "groups": groups}),
        ),
        None => (
            "SelfSubjectAccessReview",
            json!({"resourceAttributes": attributes}),
        ),
    };
    let allowed = review(session, "authorization.k8s.io", kind, spec)
        .await?
        .allowed;
    shape::unless(allowed.is_some(), "an access review").map(|()| allowed == Some(true))
}
