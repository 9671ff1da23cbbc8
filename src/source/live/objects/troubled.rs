//! Finds the troubled pods of a cluster without reading the healthy ones.
//!
//! A field selector finds those that are not running. Among the running ones, the rows that `kubectl get pods`
//! prints show the suspects at a fortieth of the size, and only those are then read.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::{
    key,
    list::{self, Listed, Resume, WHOLE, selecting},
};
use crate::{
    model::{Query, Text},
    source::live::{connect::RequestError, worker::Worker},
};

const PODS: &str = "/api/v1/pods";
const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
/// One request for a suspect costs about as much as reading this many pods in a list.
const PODS_PER_REQUEST: usize = 40;

#[derive(Deserialize)]
struct Row {
    cells: Vec<Text>,
}

pub async fn pods(worker: &Worker, query: &Query) -> Result<Listed, RequestError> {
    let everything = format!("{PODS}?");
    let mut listed = list::objects(worker, query, selecting(PODS, &[("status.phase!=", "Running")])).await?;
    let Some(paths) = suspects(worker).await? else { return list::objects(worker, query, everything).await };
    let mut found: BTreeMap<_, _> = listed.objects.drain(..).map(|pod| (key(&pod), pod)).collect();
    let mut reads = stream::iter(paths).map(|path| list::objects(worker, query, path)).buffer_unordered(4);
    while let Some(more) = reads.try_next().await? {
        listed.unreadable += more.unreadable;
        found.extend(more.objects.into_iter().map(|pod| (key(&pod), pod)));
    }
    // The watch starts from the first of these lists, and so makes up for whatever changed between them.
    let resume = listed.resume.map(|first| Resume { path: everything, accept: WHOLE, ..first });
    Ok(Listed { objects: found.into_values().collect(), resume, ..listed })
}

/// The lists that hold the running pods that may be troubled, or `None` if one list of all pods is the better way.
async fn suspects(worker: &Worker) -> Result<Option<BTreeSet<String>>, RequestError> {
    let (mut paths, mut running) = (BTreeSet::new(), 0);
    let running_pods = selecting(PODS, &[("status.phase=", "Running")]);
    let pods = rows(worker, &running_pods, |cells| {
        let [name, ready, status, _restarts, _age, _ip, node, _nominated, gates] = cells else {
            return false;
        };
        running += 1;
        if status != "Running" || !is_full(ready) || !(gates == "<none>" || is_full(gates)) {
            // A row has no namespace, but the server has an index of pods by node.
            let node = if node == "<none>" { "" } else { node };
            paths.insert(selecting(PODS, &[("spec.nodeName=", node), ("metadata.name=", name)]));
        }
        true
    });
    // The rows of a silent node's pods stay as its kubelet left them, though the pods are marked unready.
    let mut silent = Vec::new();
    let nodes = rows(worker, "/api/v1/nodes?", |cells| {
        let [name, status, ..] = cells else { return false };
        if !status.starts_with("Ready") {
            silent.push(selecting(PODS, &[("spec.nodeName=", name)]));
        }
        true
    });
    let understood = tokio::try_join!(pods, nodes)? == (true, true);
    paths.extend(silent);
    Ok((understood && paths.len() * PODS_PER_REQUEST <= running).then_some(paths))
}

/// Whether a cell such as `2/2` counts all.
fn is_full(cell: &str) -> bool {
    cell.split_once('/').is_some_and(|(some, all)| some == all)
}

/// Returns whether the table could be had, and `read` understood each of its rows.
async fn rows(
    worker: &Worker,
    path: &str,
    mut read: impl FnMut(&[Text]) -> bool,
) -> Result<bool, RequestError> {
    let mut understood = true;
    let each = |row: &[u8]| understood &= serde_json::from_slice(row).is_ok_and(|row: Row| read(&row.cells));
    match list::each_item(worker, &format!("{path}includeObject=None&"), TABLE, b"\"rows\"", each).await {
        Ok(_) => Ok(understood),
        Err(error) if matches!(error.code(), Some(403 | 406)) => Ok(false),
        Err(error) => Err(error),
    }
}
