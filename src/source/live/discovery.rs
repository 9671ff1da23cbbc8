//! Finds out which kinds the cluster serves, and at which paths.

use std::sync::Arc;

use futures::{StreamExt, stream};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::connect::{ApiResult, ApiSession, Call, RequestError, shape};
use crate::model::{ApiResource, Discovery, Kind, List, ObjectId, Text};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
     application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

pub async fn discover(session: &ApiSession) -> ApiResult<Arc<Discovery>> {
    session.discovery.get_or(fetch(session)).await
}

pub async fn resolve(session: &ApiSession, kind: Kind) -> ApiResult<ApiResource> {
    match kind.well_known() {
        Some(resource) if kind.is_built_in() => Ok(resource.clone()),
        _ => look_up(session, kind).await,
    }
}

/// As this server serves it, whatever is usual.
pub async fn look_up(session: &ApiSession, kind: Kind) -> ApiResult<ApiResource> {
    let discovery = discover(session).await?;
    match discovery.find(kind) {
        Some(resource) => Ok(resource.clone()),
        None if discovery.is_broken(kind.group) => Err(RequestError::BrokenApi(kind.group)),
        None => Err(RequestError::NotServed(kind)),
    }
}

/// Makes text safe as one segment of a path or one value of a query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b':');
    utf8_percent_encode(text, RESERVED).to_string()
}

fn api_path(api_version: &str) -> String {
    if api_version.contains('/') {
        format!("/apis/{api_version}")
    } else {
        format!("/api/{api_version}")
    }
}

pub fn collection_path(resource: &ApiResource, namespace: &str) -> String {
    let api = api_path(&resource.api_version());
    if resource.namespaced && !namespace.is_empty() {
        format!("{api}/namespaces/{}/{}", escape(namespace), resource.plural)
    } else {
        format!("{api}/{}", resource.plural)
    }
}

pub async fn object_path(session: &ApiSession, id: &ObjectId) -> ApiResult<String> {
    // With such a name the path would be that of the whole collection, or of its namespace.
    if matches!(id.name.as_str(), "" | "." | "..") || id.name.contains('/') {
        return Err(RequestError::Status {
            code: 404,
            message: format!("{:?} is not a name", id.name).into(),
        });
    }
    let resource = resolve(session, id.kind).await?;
    let collection = collection_path(&resource, &id.namespace);
    Ok(format!("{collection}/{}", escape(&id.name)))
}

/// Both the aggregated document and the older ones, whose fields do not collide.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DiscoveryDocument {
    kind: Text,
    items: List<DiscoveredGroup>,
    groups: List<DiscoveredGroup>,
    resources: List<DiscoveredResource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DiscoveredGroup {
    metadata: Named,
    name: Text,
    /// The preferred one comes first.
    versions: List<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: Text,
    freshness: Text,
    resources: List<DiscoveredResource>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct DiscoveredResource {
    #[serde(alias = "name")]
    resource: Text,
    kind: Text,
    response_kind: Option<ResponseKind>,
    scope: Text,
    namespaced: bool,
    short_names: List<Text>,
    verbs: List<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: Text,
}

async fn fetch(session: &ApiSession) -> ApiResult<Discovery> {
    let [core, named] = ["/api", "/apis"].map(|path| Call::get(path).accepting(AGGREGATED));
    let (core, named) = tokio::try_join!(
        session.json::<DiscoveryDocument>(&core),
        session.json::<DiscoveryDocument>(&named)
    )?;
    // Every server has named groups. Without the core one, that is asked for by itself below.
    let has_groups = !named.groups.is_empty()
        || (named.kind == "APIGroupDiscoveryList" && !named.items.is_empty());
    shape::unless(has_groups, "a list of API groups")?;
    let mut discovery = Discovery::default();
    for group in core.items.iter().chain(&named.items) {
        let name = &group.metadata.name;
        for version in &group.versions {
            let resources = (version.freshness != "Stale").then_some(&version.resources);
            add(&mut discovery, name, &version.version, resources);
        }
    }
    // A server without aggregated discovery is asked group by group.
    let mut apis: Vec<(Text, Text)> = Vec::new();
    if core.items.iter().all(|group| group.versions.is_empty()) {
        apis.push((Text::default(), "v1".into()));
    }
    for group in &named.groups {
        for version in &group.versions {
            apis.push((group.name.clone(), version.version.clone()));
        }
    }
    let ask = |(group, version): (Text, Text)| async move {
        let path = api_path(format!("{group}/{version}").trim_start_matches('/'));
        let answer = session
            .json::<DiscoveryDocument>(&Call::get(path))
            .await
            .and_then(|document| {
                let is_list = document.kind == "APIResourceList" || !document.resources.is_empty();
                shape::unless(is_list, "a list of API resources").map(|()| document)
            });
        (group, version, answer)
    };
    let mut answers = stream::iter(apis).map(ask).buffered(4);
    while let Some((group, version, answer)) = answers.next().await {
        // Neither says that the group's own API is broken.
        if let Err(error) = &answer
            && (group.is_empty() || error.code() == Some(429))
        {
            return Err(error.clone());
        }
        let resources = answer.as_ref().ok().map(|document| &document.resources);
        add(&mut discovery, &group, &version, resources);
    }
    let resources = discovery.resources.into_iter();
    discovery.resources = resources.unique_by(|resource| resource.kind).collect();
    Ok(discovery)
}

fn add(
    discovery: &mut Discovery,
    group: &str,
    version: &Text,
    resources: Option<&List<DiscoveredResource>>,
) {
    let Some(resources) = resources else {
        return discovery.broken.push(format!("{group}/{version}").into());
    };
    for resource in resources.iter().filter(|it| !it.resource.contains('/')) {
        let kind = resource
            .response_kind
            .as_ref()
            .map_or(&resource.kind, |response| &response.kind);
        discovery
            .resources
            .extend(kind.non_empty().map(|kind| ApiResource {
                kind: Kind::new(group, kind),
                version: version.clone(),
                plural: resource.resource.clone(),
                short_names: resource.short_names.clone(),
                namespaced: resource.namespaced || resource.scope == "Namespaced",
                verbs: resource.verbs.clone(),
            }));
    }
}
