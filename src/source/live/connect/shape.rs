//! Whether a successful answer is what was asked for. A gateway may answer 200 with anything, which proves nothing.

use serde_json::Value;

use super::error::{ApiResult, RequestError};
use crate::model::{Kind, ObjectId};

pub fn unless(holds: bool, what: &str) -> ApiResult<()> {
    if holds {
        Ok(())
    } else {
        Err(RequestError::Unreadable(format!("it is not {what}").into()))
    }
}

pub fn object(answer: &Value, id: &ObjectId) -> ApiResult<()> {
    let is_of_kind = answer["kind"] == id.kind.name || answer["kind"] == "PartialObjectMetadata";
    let is_named = answer["metadata"]["name"] == id.name.as_str();
    unless(is_of_kind && is_named, &id.to_string())
}

pub fn list(envelope: &Value, kind: Kind) -> ApiResult<()> {
    let name = envelope["kind"].as_str().unwrap_or_default();
    // A CustomResourceDefinition may call its list what it likes.
    let is_of_kind = name
        .strip_suffix("List")
        .is_some_and(|of| of == kind.name || of == "PartialObjectMetadata")
        || !(kind.is_built_in() || matches!(name, "" | "Status"));
    let has_items = envelope
        .get("items")
        .is_some_and(|items| items.is_array() || items.is_null());
    unless(is_of_kind && has_items, &format!("a list of {kind}"))
}

/// A write is answered with its object, and a delete may be with a `Status` instead.
pub fn receipt(answer: &Value, method: &str) -> ApiResult<()> {
    let is_deleted =
        method == "DELETE" && answer["kind"] == "Status" && answer["status"] == "Success";
    let is_object = answer["metadata"]["name"].is_string();
    unless(is_deleted || is_object, "the object that was written")
}
