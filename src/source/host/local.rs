//! Whether this machine is a node, and of which cluster.

use std::fs;
use std::path::{Path, PathBuf};

use x509_cert::der::Encode;

use crate::model::host::Layout;
use crate::source::live::Cluster;

/// Those that this machine has traces of. A reading makes sure.
pub fn layouts(all: &[Layout]) -> impl Iterator<Item = &Layout> {
    all.iter().filter(|layout| {
        layout
            .markers
            .iter()
            .any(|path| Path::new(path.as_str()).exists())
    })
}

pub fn admin_kubeconfigs(all: &[Layout]) -> Vec<PathBuf> {
    layouts(all)
        .flat_map(|layout| &layout.admin_kubeconfig)
        .map(|path| path.as_str().into())
        .collect()
}

/// By the authority that the cluster is trusted with, or by the server that one of the node's own kubeconfigs names.
pub fn is_node_of(layout: &Layout, cluster: &Cluster) -> bool {
    let authority = layout
        .authority
        .as_ref()
        .and_then(|path| fs::read(path.as_str()).ok())
        .filter(|pem| !pem.is_empty());
    let own = authority
        .and_then(|pem| x509_cert::Certificate::load_pem_chain(&pem).ok())
        .unwrap_or_default();
    if !own.is_empty() && !cluster.authorities().is_empty() {
        return own
            .iter()
            .filter_map(|it| it.to_der().ok())
            .any(|der| cluster.authorities().contains(&der));
    }
    let server = cluster.origin().server;
    let names_it = |line: &str| {
        line.trim()
            .strip_prefix("server: ")
            .is_some_and(|it| it.trim_end_matches('/') == server.trim_end_matches('/'))
    };
    layout
        .kubeconfigs
        .iter()
        .filter_map(|path| fs::read_to_string(path.as_str()).ok())
        .any(|text| text.lines().any(names_it))
}
