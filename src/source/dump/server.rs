//! What a support bundle kept of the API server's own answers: its version and its discovery.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::model::{ApiResource, Discovery, Kind, List, ServerVersion, Text};

#[derive(Deserialize)]
pub struct ClusterVersion {
    pub info: ServerVersion,
}

#[derive(Deserialize)]
pub struct DumpedGroup {
    #[serde(default)]
    versions: List<GroupVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupVersion {
    group_version: Text,
    #[serde(default)]
    resources: List<DumpedResource>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct DumpedResource {
    name: Text,
    kind: Text,
    namespaced: bool,
    short_names: List<Text>,
    verbs: List<Text>,
}

/// A version that its group announces and that lists no resources did not answer.
pub fn discovery(groups: &[DumpedGroup], answered: &[GroupVersion]) -> Discovery {
    let (mut discovery, mut kinds) = (Discovery::default(), BTreeSet::new());
    // A group announces its preferred version first.
    for GroupVersion { group_version, .. } in groups.iter().flat_map(|group| &group.versions) {
        let is_its_list = |list: &&GroupVersion| list.group_version == *group_version;
        let Some(list) = answered.iter().find(is_its_list) else {
            discovery.broken.push(group_version.clone());
            continue;
        };
        for resource in list.resources.iter().filter(|it| !it.name.contains('/')) {
            let kind = Kind::of(group_version, &resource.kind);
            if kinds.insert(kind) {
                discovery.resources.push(ApiResource {
                    kind,
                    version: group_version.rsplit('/').next().unwrap_or_default().into(),
                    plural: resource.name.clone(),
                    short_names: resource.short_names.clone(),
                    namespaced: resource.namespaced,
                    verbs: resource.verbs.clone(),
                });
            }
        }
    }
    discovery
}
