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
    /// That of MicroShift, in a sos report.
    Journal,
    /// Its content may show that it holds objects.
    Unknown,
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
    /// Where the Insights operator writes one object, often without its kind.
    Insights(Kind),
    Elsewhere,
}

impl FileScope {
    pub fn implied_kind(&self) -> Option<Kind> {
        match self {
            Self::BundleList { kind, .. } => *kind,
            Self::Insights(kind) => Some(*kind),
            Self::InspectList { .. } | Self::Elsewhere => None,
        }
    }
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
        ([.., "sos_commands", _], "journalctl_--no-pager_--unit_microshift", _) => {
            FileRole::Journal
        }
        _ if is_copied_from_host(folders) => FileRole::Other,
        ([.., "config", "pod", namespace, "logs", pod], _, "log") => match stem.rsplit_once('_') {
            Some((container, run @ ("current" | "previous"))) => {
                log(namespace, pod, container, run == "previous")
            }
            _ => FileRole::Other,
        },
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
        ([.., "config"], "version", "json") => insights("clusterversions"),
        (
            [.., "config", resource]
            | [.., "config", "storage", resource]
            | [.., "config", resource, _],
            _,
            "json",
        ) => insights(resource),
        ([.., "conditional", "namespaces", _, resource], _, "json") => insights(resource),
        (_, _, "yaml" | "yml" | "json") => FileRole::Objects(FileScope::Elsewhere),
        (_, _, "log") => FileRole::Other,
        _ => FileRole::Unknown,
    }
}

/// The manifests on a host's disk say what should be, and are no objects of the cluster.
fn is_copied_from_host(folders: &[&str]) -> bool {
    let in_report = folders
        .iter()
        .rposition(|folder| folder.starts_with("sosreport"))
        .and_then(|top| folders.get(top + 1));
    in_report.is_some_and(|folder| *folder != "sos_commands")
        || folders.windows(2).any(|pair| {
            matches!(
                pair,
                [
                    "etc" | "lib",
                    "kubernetes" | "microshift" | "rancher" | "k0s"
                ]
            )
        })
}

fn insights(resource: &str) -> FileRole {
    FileRole::Objects(kind_spelled(resource).map_or(FileScope::Elsewhere, FileScope::Insights))
}

fn inspect_list(namespace: &str) -> FileRole {
    FileRole::Objects(FileScope::InspectList {
        namespace: namespace.into(),
    })
}

/// A bundle spells kinds loosely: `storage-classes`, `pvcs`, `resource-quota`.
fn kind_spelled(resource: &str) -> Option<Kind> {
    let spelling = resource.replace('-', "");
    let singular = spelling.strip_suffix('s').unwrap_or(&spelling);
    let known = kind::well_known()
        .iter()
        .find(|known| known.is_spelled(&spelling) || known.is_spelled(singular));
    known.map(|known| known.kind)
}

fn bundle_list(namespace: &str, resource: &str) -> FileRole {
    FileRole::Objects(FileScope::BundleList {
        namespace: namespace.into(),
        kind: kind_spelled(resource),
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
