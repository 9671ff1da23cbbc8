//! What a file's path says of its content, in the layouts of the tools that write dumps.

use crate::model::{ContainerLog, ContainerRun};
use crate::model::{Kind, ObjectId, Text, kind};

#[derive(Clone, Debug, PartialEq)]
pub enum FileRole {
    Objects(FileScope),
    /// The container is empty where the file has a section for each.
    Log(ContainerLog),
    /// A must-gather's note of when it ran.
    Timestamp,
    /// A must-gather's note of the image that made it.
    GatherImage,
    /// A support bundle's copies of `/version` and of discovery.
    ServerVersion,
    ApiGroups,
    ApiResources,
    Archive,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileScope {
    /// Where `oc adm inspect` writes a whole list. The namespace is empty for the cluster's own kinds.
    InspectList {
        namespace: Text,
    },
    /// Where troubleshoot.sh does. Its older bundles name a kind only by the path.
    BundleList {
        namespace: Text,
        kind: Option<Kind>,
    },
    Elsewhere,
}

pub fn role(path: &str) -> FileRole {
    let parts: Vec<&str> = path.split('/').collect();
    let (file, folders) = parts.split_last().unwrap_or((&"", &[]));
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    let log = |namespace: &str, pod: &str, container: &str, previous| {
        FileRole::Log(ContainerLog {
            pod: ObjectId::new(kind::POD, namespace, pod),
            container: container.into(),
            run: if previous {
                ContainerRun::Previous
            } else {
                ContainerRun::Current
            },
        })
    };
    match (folders, stem, extension.to_ascii_lowercase().as_str()) {
        _ if path.is_empty() => FileRole::Objects(FileScope::Elsewhere),
        // The attributes that macOS stores beside each file that it archives.
        _ if file.starts_with("._") => FileRole::Other,
        (
            [
                ..,
                "namespaces",
                namespace,
                "pods",
                pod,
                container,
                _,
                "logs",
            ],
            "current" | "previous" | "current.insecure" | "previous.insecure",
            "log",
        ) => log(namespace, pod, container, stem.starts_with("previous")),
        ([.., "cluster-resources", "pods", "logs", namespace, pod], _, "log") => {
            let previous = stem.strip_suffix("-previous");
            log(namespace, pod, previous.unwrap_or(stem), previous.is_some())
        }
        ([.., namespace, pod], "logs", "txt") => log(namespace, pod, "", false),
        (_, "timestamp", "") => FileRole::Timestamp,
        (_, "version", "") => FileRole::GatherImage,
        ([.., "cluster-info"], "cluster_version", "json") => FileRole::ServerVersion,
        ([.., "cluster-resources"], "groups", "json") => FileRole::ApiGroups,
        ([.., "cluster-resources"], "resources", "json") => FileRole::ApiResources,
        ([.., "cluster-resources"], _, "json") => bundle_list("", stem),
        ([.., "cluster-resources", "custom-resources"], _, "json") => bundle_list("", ""),
        ([.., "cluster-resources", "custom-resources", _], _, "json") => bundle_list(stem, ""),
        ([.., "cluster-resources", resource], _, "json") => bundle_list(stem, resource),
        ([.., "cluster-scoped-resources", _], _, "yaml") => inspect_list(""),
        ([.., "namespaces", namespace, _], _, "yaml") => inspect_list(namespace),
        (_, _, "yaml" | "yml" | "json") => FileRole::Objects(FileScope::Elsewhere),
        (_, _, "tar" | "tgz" | "gz" | "xz" | "zip") => FileRole::Archive,
        _ => FileRole::Other,
    }
}

fn inspect_list(namespace: &str) -> FileRole {
    FileRole::Objects(FileScope::InspectList {
        namespace: namespace.into(),
    })
}

/// A bundle spells kinds loosely: `storage-classes`, `pvcs`, `resource-quota`.
fn bundle_list(namespace: &str, resource: &str) -> FileRole {
    let spelling = resource.replace('-', "");
    let singular = spelling.strip_suffix('s').unwrap_or(&spelling);
    let known = kind::well_known()
        .iter()
        .find(|known| known.is_spelled(&spelling) || known.is_spelled(singular));
    FileRole::Objects(FileScope::BundleList {
        namespace: namespace.into(),
        kind: known.map(|known| known.kind),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_names_kinds_by_path() {
        for (path, namespace, kind) in [
            ("pvs.json", "", Some(kind::PV)),
            ("storage-classes.json", "", Some(kind::STORAGE_CLASS)),
            ("resource-quota/shop.json", "shop", Some(kind::QUOTA)),
            ("pods-errors.json", "", None),
            ("auth-cani-list/shop.json", "shop", None),
        ] {
            let namespace = namespace.into();
            let expected = FileRole::Objects(FileScope::BundleList { namespace, kind });
            assert_eq!(role(&format!("b/cluster-resources/{path}")), expected);
        }
    }

    #[test]
    fn a_file_of_one_object_is_no_list() {
        for path in [
            "namespaces/shop/pods/web/web.yaml",
            "cluster-scoped-resources/core/nodes/a.yaml",
        ] {
            assert_eq!(role(path), FileRole::Objects(FileScope::Elsewhere));
        }
    }
}
