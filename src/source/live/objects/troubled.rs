//! Finds the troubled pods of a large cluster without reading the healthy ones.
//!
//! A field selector finds those that are not running. Among the running ones, the rows that `kubectl get pods`
//! prints show the suspects at a fraction of the size, and only those are then read.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};

use super::list;
use super::list::{ListResult, Resume, WHOLE, selecting};
use super::table::{TABLE, TableRow, WITHOUT_OBJECTS};
use crate::model::objects::CROWD_OF_NODES;
use crate::model::{Query, Text};
use crate::source::live::connect::ApiResult;
use crate::source::live::worker::Worker;

const PODS: &str = "/api/v1/pods";
/// One more request costs about as much as reading this many pods in a list.
const PODS_PER_REQUEST: usize = 40;

pub async fn pods(worker: &Worker, query: &Query) -> ApiResult<ListResult> {
    let everything = format!("{PODS}?");
    let Some((paths, version)) = suspects(worker).await? else {
        return list::objects(worker, query, everything).await;
    };
    let (mut found, mut unreadable) = (BTreeMap::new(), 0);
    let mut reads = stream::iter(paths)
        .map(|path| list::objects(worker, query, path))
        .buffer_unordered(4);
    while let Some(listed) = reads.try_next().await? {
        unreadable += listed.unreadable;
        found.extend(listed.objects.into_iter().map(|pod| (pod.key(), pod)));
    }
    // The watch starts from the table, and so makes up for whatever changed between these lists.
    let resume = Some(Resume {
        path: everything,
        accept: WHOLE,
        version,
        may_skim: true,
    });
    Ok(ListResult {
        objects: found.into_values().collect(),
        unreadable,
        resume,
    })
}

/// The lists that hold all pods that may be troubled, and the version at which that was so. `None` if one list
/// of all pods is the better way.
async fn suspects(worker: &Worker) -> ApiResult<Option<(BTreeSet<String>, Text)>> {
    let mut paths = BTreeSet::from([selecting(PODS, &[("status.phase!=", "Running")])]);
    let (running_pods, mut running) = (selecting(PODS, &[("status.phase=", "Running")]), 0);
    let mut unwell = Vec::new();
    let pods = rows(worker, &running_pods, |row| {
        let pod = row.of_pod()?;
        running += 1;
        unwell.extend((!pod.looks_well).then(|| (Text::new(pod.node), Text::new(pod.name))));
        Some(())
    });
    let mut silent = BTreeSet::new();
    let nodes = rows(worker, "/api/v1/nodes?", |row| {
        silent.extend(row.unready_node()?.map(Text::new));
        Some(())
    });
    let (Some(version), Some(_)) = tokio::try_join!(pods, nodes)? else {
        return Ok(None);
    };
    if silent.len() < CROWD_OF_NODES {
        paths.extend(
            silent
                .iter()
                .map(|node| selecting(PODS, &[("spec.nodeName=", node)])),
        );
    }
    // A row has no namespace, but the server has an index of pods by node.
    let elsewhere = unwell.iter().filter(|(node, _)| !silent.contains(node));
    paths.extend(elsewhere.map(|(node, name)| {
        selecting(PODS, &[("spec.nodeName=", node), ("metadata.name=", name)])
    }));
    Ok((paths.len() * PODS_PER_REQUEST <= running).then_some((paths, version)))
}

/// The table's version, if it could be had and `read` understood each of its rows.
async fn rows(
    worker: &Worker,
    path: &str,
    mut read: impl FnMut(TableRow) -> Option<()>,
) -> ApiResult<Option<Text>> {
    let mut understood = true;
    let each = |row: &[u8]| {
        understood &= serde_json::from_slice(row)
            .ok()
            .and_then(&mut read)
            .is_some()
    };
    let path = format!("{path}{WITHOUT_OBJECTS}");
    match list::each_item(worker, &path, TABLE, b"\"rows\"", each).await {
        Ok(table) => Ok((understood && table["kind"] == "Table").then(|| list::version_of(&table))),
        Err(error) if matches!(error.code(), Some(403 | 406)) => Ok(None),
        Err(error) => Err(error),
    }
}
