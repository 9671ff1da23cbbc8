//! The order in which to stop and start a whole cluster, and how long it can stay off.

use jiff::Timestamp;

use super::hosts;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{RestartPlan, words};
use crate::model::objects::Node;
use crate::model::{ObjectId, Text, kind};

pub fn of(case: &Case) -> RestartPlan {
    let nodes = case.optionally(|| case.all::<Node>(kind::NODE).seen);
    let (control_plane, workers): (Vec<&Node>, Vec<&Node>) =
        nodes.iter().partition(|node| node.is_control_plane());
    let named = |nodes: &[&Node]| {
        (!nodes.is_empty()).then(|| words::some_of(nodes.iter().map(|node| &node.metadata.name)))
    };
    let (control_plane, workers) = (named(&control_plane), named(&workers));
    let is_openshift = case
        .peek(&ObjectId::cluster(kind::CLUSTER_VERSION, "version"))
        .is_some();
    // With one node, or no control plane to keep running, a drain only adds a wait.
    let drains = control_plane.is_some() && workers.is_some();
    let backup = match is_openshift {
        true => {
            "Back up etcd: run `sudo /usr/local/bin/cluster-backup.sh FOLDER` on one control-plane node, and copy the folder off the node."
        }
        false => "Back up the cluster's datastore, and copy the backup off the node.",
    };
    let stop = [
        control_plane.as_ref().map(|_| backup.to_owned()),
        drains.then(|| "Cordon every node, so that no pod moves to a node that is about to stop.".to_owned()),
        drains.then(|| "Drain the workers, so that applications stop cleanly. A PodDisruptionBudget refuses that once no node is left, so add --disable-eviction.".to_owned()),
        workers.as_ref().map(|names| format!("Shut down the workers: {names}.")),
        control_plane.as_ref().map(|names| format!("Shut down the control plane: {names}.")),
        Some("Stop what the cluster uses from outside, such as storage, DNS and LDAP.".to_owned()),
    ];
    let start = [
        Some("Start what the cluster uses from outside, and check that the clocks are right.".to_owned()),
        control_plane.as_ref().map(|names| format!("Start all of the control plane at once, since etcd needs a majority: {names}.")),
        workers.as_ref().map(|names| format!("Start the workers: {names}.")),
        is_openshift.then(|| "Approve the kubelets' pending CertificateSigningRequests. `unwedge check` names them.".to_owned()),
        drains.then(|| "Uncordon every node.".to_owned()),
        Some("Run `unwedge wait`, which names the root cause if the start is blocked.".to_owned()),
    ];
    let steps = |steps: [Option<String>; 6]| steps.into_iter().flatten().map(Text::from).collect();
    RestartPlan {
        stop: steps(stop),
        start: steps(start),
        off_until: first_expiry(case),
    }
}

fn first_expiry(case: &Case) -> Option<(Timestamp, Text)> {
    let sites = case.optionally(|| hosts::all(case));
    let on_hosts = sites.iter().flat_map(|site| {
        // One that has expired on a running host is either unused or a finding of its own.
        let valid = site
            .host
            .certificates
            .iter()
            .filter(|it| it.not_after >= site.now);
        valid.map(|it| {
            (
                it.not_after,
                format!("the certificate {} on {}", it.path, site.name).into(),
            )
        })
    });
    on_hosts.chain(openshift_signer(case)).min()
}

fn openshift_signer(case: &Case) -> Option<(Timestamp, Text)> {
    case.peek(&ObjectId::cluster(kind::CLUSTER_VERSION, "version"))?;
    let id = ObjectId::new(
        kind::SECRET,
        "openshift-kube-apiserver-operator",
        "kube-apiserver-to-kubelet-signer",
    );
    let end = case
        .peek(&id)?
        .meta()
        .annotations
        .get("auth.openshift.io/certificate-not-after")?;
    Some((end.parse().ok()?, format!("the signer in {id}").into()))
}
