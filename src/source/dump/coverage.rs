//! Which lists a dump proves complete. Only in those does an object that is not there count as missing.

use std::collections::BTreeSet;

use super::ObjectFile;
use super::document::{Manifest, Shape};
use super::layout::FileScope;
use crate::model::{Kind, Query, kind};

/// What `kubectl cluster-info dump` prints for each namespace, in its order, with its file names.
const CLUSTER_INFO: [(Kind, &str); 7] = [
    (kind::EVENT, "events"),
    (kind::REPLICATION_CONTROLLER, "replication-controllers"),
    (kind::SERVICE, "services"),
    (kind::DAEMON_SET, "daemonsets"),
    (kind::DEPLOYMENT, "deployments"),
    (kind::REPLICA_SET, "replicasets"),
    (kind::POD, "pods"),
];

pub fn complete_lists(files: &[ObjectFile]) -> BTreeSet<Query> {
    let mut complete = BTreeSet::new();
    let node_folders: BTreeSet<&str> = files.iter().filter_map(cluster_info_root).collect();
    for file in files {
        match (&file.place, file.documents.as_slice()) {
            (FileScope::InspectList { namespace }, [list]) => {
                if let Shape::ListOf(kind) = list.shape {
                    complete.extend(proved(list, kind, namespace));
                }
            }
            (FileScope::BundleList { namespace, kind }, [list]) => {
                let kind = bundle_kind(list, *kind);
                complete.extend(kind.and_then(|kind| proved(list, kind, namespace)));
            }
            (_, [list]) => complete.extend(cluster_info_file(&file.path, list, &node_folders)),
            (_, lists) => complete.extend(cluster_info_stream(lists)),
        }
    }
    complete
}

/// The list's query, unless its content shows that it is not what its place suggests.
fn proved(list: &Manifest, kind: Kind, namespace: &str) -> Option<Query> {
    let scope_fits = kind
        .well_known()
        .is_none_or(|known| known.namespaced != namespace.is_empty());
    let all_fit = list
        .objects
        .iter()
        .all(|object| object.meta().kind == kind && object.meta().namespace == namespace);
    (scope_fits && all_fit).then(|| Query::within(kind, namespace))
}

fn bundle_kind(list: &Manifest, implied: Option<Kind>) -> Option<Kind> {
    match list.shape {
        Shape::ListOf(kind) => Some(kind),
        // A bundle of chosen namespaces writes just those, as an array.
        Shape::Array if implied == Some(kind::NAMESPACE) => None,
        Shape::Array => implied.or_else(|| Some(list.objects.first()?.meta().kind)),
        Shape::Loose => None,
    }
}

/// The folder and the name without its extension.
fn split(path: &str) -> (&str, &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    (folder, name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}

fn cluster_info_root(file: &ObjectFile) -> Option<&str> {
    let (folder, name) = split(&file.path);
    (name == "nodes" && file.documents.first()?.shape == Shape::ListOf(kind::NODE))
        .then_some(folder)
}

fn cluster_info_file(path: &str, list: &Manifest, roots: &BTreeSet<&str>) -> Option<Query> {
    let Shape::ListOf(kind) = list.shape else {
        return None;
    };
    let (folder, name) = split(path);
    let (root, namespace) = folder.rsplit_once('/').unwrap_or(("", folder));
    match kind {
        kind::NODE if name == "nodes" => proved(list, kind, ""),
        _ if roots.contains(root) && CLUSTER_INFO.contains(&(kind, name)) => {
            proved(list, kind, namespace)
        }
        _ => None,
    }
}

/// The stream does not name its namespaces, so one that is empty in all seven lists stays unseen.
fn cluster_info_stream(documents: &[Manifest]) -> Vec<Query> {
    let Some((nodes, lists)) = documents.split_first() else {
        return Vec::new();
    };
    let shapes = CLUSTER_INFO.map(|(kind, _)| Shape::ListOf(kind));
    let groups = lists.windows(shapes.len());
    let mut complete = Vec::new();
    for group in groups.filter(|group| group.iter().map(|list| list.shape).eq(shapes)) {
        let first = group.iter().flat_map(|list| &list.objects).next();
        let namespace = first.map_or("", |object| object.meta().namespace.as_str());
        for (list, (kind, _)) in group.iter().zip(CLUSTER_INFO) {
            complete.extend(proved(list, kind, namespace));
        }
    }
    let next = lists.first().map(|list| list.shape);
    if nodes.shape == Shape::ListOf(kind::NODE) && next == Some(Shape::ListOf(kind::EVENT)) {
        complete.push(Query::all(kind::NODE));
    }
    complete
}
