//! Reads all that a query matches.

use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::items::ItemSplitter;
use super::troubled;
use crate::model::{ApiResource, Filter, Object, ObjectId, Query, Text, kind};
use crate::source::live::cluster::Mode;
use crate::source::live::connect::{ApiResult, Call, RequestError, shape};
use crate::source::live::discovery::{collection_path, escape, look_up, object_path, resolve};
use crate::source::live::worker::Worker;

pub const WHOLE: &str = "application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

#[derive(Default)]
pub struct ListResult {
    pub objects: Vec<Object>,
    /// Items that do not fit their slim type.
    pub unreadable: usize,
    /// `None` if there is nothing to watch.
    pub resume: Option<Resume>,
}

/// Where a watch takes over from a list.
pub struct Resume {
    /// With its selectors, and ready for more parameters.
    pub path: String,
    pub accept: &'static str,
    pub version: Text,
    /// Whether most changes are to healthy pods, and of no interest.
    pub may_skim: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ListMeta {
    pub resource_version: Text,
}

pub async fn read(worker: &Worker, query: &Query) -> ApiResult<ListResult> {
    let session = worker.session();
    let outcome =
        match async { read_at(worker, query, resolve(session, query.kind).await?).await }.await {
            // A list is never "not found" for want of objects or of a namespace. A gateway without a route says the same
            // as a server without the kind, so only discovery can tell.
            Err(error) if error.is_not_found() => {
                if !query.kind.is_built_in() {
                    session.discovery.invalidate();
                }
                async { read_at(worker, query, look_up(session, query.kind).await?).await }.await
            }
            outcome => outcome,
        };
    match (outcome, &query.filter) {
        (Err(RequestError::NotServed(_)), _) => Ok(ListResult::default()),
        (Err(error), Filter::Name(name)) if error.is_forbidden() => {
            let is_namespaced = resolve(session, query.kind).await?.namespaced;
            if is_namespaced && query.namespace.is_empty() {
                Err(error)
            } else {
                get(worker, query, name).await
            }
        }
        (outcome, _) => outcome,
    }
}

async fn read_at(worker: &Worker, query: &Query, resource: ApiResource) -> ApiResult<ListResult> {
    let collection = collection_path(&resource, &query.namespace);
    if query.kind == kind::POD && query.filter == Filter::Troubled && query.namespace.is_empty() {
        return troubled::pods(worker, query).await;
    }
    let path = match &query.filter {
        Filter::All | Filter::Troubled | Filter::Specs => format!("{collection}?"),
        Filter::Labels(selector) => format!(
            "{collection}?labelSelector={}&",
            escape(&selector.to_string())
        ),
        Filter::Name(name) => selecting(&collection, &[("metadata.name=", name)]),
        Filter::OnNode(node) => selecting(&collection, &[("spec.nodeName=", node)]),
        Filter::Reason(reason) => selecting(&collection, &[("reason=", reason)]),
        Filter::About(name) => selecting(&collection, &[("involvedObject.name=", name)]),
    };
    objects(worker, query, path).await
}

/// A path with a field selector, each of whose terms is a field with its operator, and a value.
pub fn selecting(collection: &str, terms: &[(&str, &str)]) -> String {
    let quote = |value: &str| {
        value
            .replace('\\', "\\\\")
            .replace(',', "\\,")
            .replace('=', "\\=")
    };
    let terms = terms
        .iter()
        .map(|(field, value)| format!("{field}{}", quote(value)))
        .join(",");
    format!("{collection}?fieldSelector={}&", escape(&terms))
}

/// The objects at `path` that the query matches.
pub async fn objects(worker: &Worker, query: &Query, path: String) -> ApiResult<ListResult> {
    let (list_form, accept) = media_types(query);
    let mut listed = ListResult::default();
    let keep = |item: &[u8]| match Object::parse(query.kind, item) {
        Ok(object) if object.meta().name.is_empty() => listed.unreadable += 1,
        Ok(object) if query.matches(&object) => listed.objects.push(object),
        Ok(_) => {}
        Err(_) => listed.unreadable += 1,
    };
    let envelope = each_item(worker, &path, list_form, b"\"items\"", keep).await?;
    shape::list(&envelope, query.kind)?;
    let version = version_of(&envelope);
    listed.resume = (!version.is_empty()).then_some(Resume {
        path,
        accept,
        version,
        may_skim: false,
    });
    Ok(listed)
}

/// What to accept for a list, and for one object.
fn media_types(query: &Query) -> (&'static str, &'static str) {
    if query.needs_only_metadata() {
        (METADATA_LIST, METADATA)
    } else {
        (WHOLE, WHOLE)
    }
}

pub fn version_of(envelope: &Value) -> Text {
    envelope["metadata"]["resourceVersion"]
        .as_str()
        .unwrap_or_default()
        .into()
}

/// Makes one list request, in a slot, and returns the list without its items.
pub async fn each_item(
    worker: &Worker,
    path: &str,
    accept: &'static str,
    key: &'static [u8],
    mut each: impl FnMut(&[u8]),
) -> ApiResult<Value> {
    let _slot = worker.shared.lists.take(worker.urgency.clone()).await;
    let mut reply = worker
        .unless_hung(worker.session().send(&call(worker, path, accept)))
        .await?;
    let mut items = ItemSplitter::under(key);
    while let Some(chunk) = reply.chunk().await? {
        items.feed(&chunk, &mut each);
    }
    Ok(serde_json::from_slice(items.envelope())?)
}

fn call(worker: &Worker, path: &str, accept: &'static str) -> Call {
    let (version, seconds) = match worker.shared.mode {
        Mode::Once => ("resourceVersion=0", 12),
        Mode::Follow => ("resourceVersion=0", 30),
        Mode::Fresh => ("", 12),
    };
    Call::get(format!("{path}{version}"))
        .accepting(accept)
        .with_patience(Duration::from_secs(seconds))
}

/// For a user who may get an object but not list it.
async fn get(worker: &Worker, query: &Query, name: &Text) -> ApiResult<ListResult> {
    let _slot = worker.shared.lists.take(worker.urgency.clone()).await;
    let id = ObjectId::new(query.kind, &query.namespace, name);
    let read = async {
        let path = object_path(worker.session(), &id).await?;
        let call = call(worker, &format!("{path}?"), media_types(query).1);
        let whole: Value = worker.session().json(&call).await?;
        shape::object(&whole, &id).map(|()| whole)
    };
    match read.await {
        Ok(whole) => Ok(ListResult {
            objects: vec![Object::decode(query.kind, &whole)?],
            ..ListResult::default()
        }),
        Err(error) if error.is_not_found() => Ok(ListResult::default()),
        Err(error) => Err(error),
    }
}
