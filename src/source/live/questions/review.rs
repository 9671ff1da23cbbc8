//! Asks the server who the user is, and what someone may do. A review stores nothing.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Access, Identity, Text};
use crate::source::live::connect::{ApiSession, Call, RequestError, shape};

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
) -> Result<ReviewStatus, RequestError> {
    let path = format!("/apis/{group}/v1/{}s", kind.to_lowercase());
    let body = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "spec": spec});
    Ok(session
        .json::<Review>(&Call::with_body(Method::POST, path, body))
        .await?
        .status)
}

pub async fn identity(session: &ApiSession) -> Result<Identity, RequestError> {
    let user = review(
        session,
        "authentication.k8s.io",
        "SelfSubjectReview",
        Value::Null,
    )
    .await?
    .user_info;
    shape::unless(!user.username.is_empty(), "a review of the user")?;
    Ok(Identity {
        user: user.username,
        groups: user.groups,
    })
}

pub async fn allowed(session: &ApiSession, access: &Access) -> Result<bool, RequestError> {
    let Access {
        who,
        verb,
        group,
        resource,
        namespace,
        name,
    } = access;
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({
        "verb": verb, "group": group, "resource": resource, "subresource": subresource,
        "namespace": namespace, "name": name,
    });
    let (kind, spec) = match who {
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
