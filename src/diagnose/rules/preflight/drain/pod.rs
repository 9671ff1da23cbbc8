//! What a drain does to one pod.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::diagnose::facts::scheduling::Misfit;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on, words};
use crate::model::ObjectId;
use crate::model::objects::Pod;

pub const UNMANAGED: Rule = Rule {
    id: "pod-not-replaced",
    description: "A pod has no controller. `kubectl drain` refuses it without --force, and nothing creates it again.",
    #[cfg(test)]
    fixtures: super::tests::unmanaged_fixtures,
};

pub const LOCAL_DATA: Rule = Rule {
    id: "local-data",
    description: "A pod keeps files on its node. An emptyDir is deleted with the pod, and `kubectl drain` refuses it \
        without --delete-emptydir-data. A hostPath stays behind, which is a note.",
    #[cfg(test)]
    fixtures: super::tests::local_data_fixtures,
};

pub const STRANDED: Rule = Rule {
    id: "nowhere-to-run",
    description: "No other node takes the replacement of an evicted pod, by selectors, affinity, taints, the node \
        affinity of a PV, topology spread, host ports or free room.",
    #[cfg(test)]
    fixtures: super::tests::stranded_fixtures,
};

pub fn unmanaged(pod: &Pod) -> Option<Finding> {
    let id = pod.metadata.id();
    pod.metadata.controller().is_none().then(|| {
        let summary = format!("{id} has no controller. `kubectl drain` stops at it without --force, and with --force it is gone for good.");
        let save = Remedy::look("Save the pod's manifest, to create it again on another node", kubectl_on("get", &id, &["-o", "yaml"]));
        UNMANAGED.fault(id, "no controller", summary).remedy(save)
    })
}

/// `subject` is the pod's workload, or the pod itself.
pub fn local_data(pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let (volumes, node) = (pod.spec.volumes.iter(), &pod.spec.node_name);
    let scratch = volumes
        .clone()
        .filter(|it| it.empty_dir.is_some())
        .map(|it| &it.name)
        .collect_vec();
    let paths = volumes
        .filter_map(|it| Some(&it.host_path.as_ref()?.path))
        .collect_vec();
    if !scratch.is_empty() {
        let summary = format!(
            "{subject} loses the files in its emptyDir {}. `kubectl drain` stops at it without --delete-emptydir-data.",
            words::some_of(scratch)
        );
        let copy = Remedy::reversible(
            "Copy out any file that matters, then drain with --delete-emptydir-data",
        );
        return Some(
            LOCAL_DATA
                .fault(subject.clone(), "emptyDir", summary)
                .observed(format!("Pod {} runs on {node}.", pod.metadata.name))
                .remedy(copy),
        );
    }
    paths.first()?;
    let summary = format!(
        "{subject} mounts the hostPath {}, whose files stay on {node}.",
        words::some_of(paths)
    );
    Some(LOCAL_DATA.remark(subject.clone(), "hostPath", summary))
}

pub fn stranded(pod: &Pod, subject: &ObjectId, misfits: &BTreeMap<Misfit, usize>) -> Finding {
    let node = &pod.spec.node_name;
    // The reason of the node that came closest.
    let nearest = misfits.keys().next_back();
    let reason = nearest.map_or("no other node is left".into(), reason);
    let summary = format!("{subject} has a pod on {node} that no other node would take: {reason}.");
    let mut finding = STRANDED
        .fault(subject.clone(), "nowhere to run", summary)
        .observed_all(misfits.iter().map(|(misfit, count)| {
            format!(
                "On {}, {}.",
                words::count(*count, "node"),
                self::reason(misfit)
            )
        }));
    if nearest.is_some_and(Misfit::is_estimate) {
        finding = finding.inferred("This is an estimate. The scheduler may place other pods differently or preempt some, and an autoscaler may add a node.");
    }
    finding.remedy(match nearest {
        Some(Misfit::Volume(_)) => Remedy::reversible(format!("Accept that the pod is down until {node} is uncordoned, or first move its data to another PV")),
        None | Some(Misfit::Room(_)) => Remedy::reversible("Add a node first, or free room on one"),
        Some(Misfit::Unschedulable) => Remedy::reversible("First bring back a node that is cordoned or not Ready"),
        Some(_) => Remedy::edit("Add a node that suits the pod, or relax what the pod demands", subject),
    })
}

pub fn bound_by_name(pod: &Pod, subject: &ObjectId) -> Finding {
    let summary = format!(
        "{subject} sets nodeName, so its new pod starts on {} again, cordoned or not.",
        pod.spec.node_name
    );
    STRANDED
        .fault(subject.clone(), "sets nodeName", summary)
        .remedy(Remedy::edit(
            "Remove nodeName from the pod template",
            subject,
        ))
}

fn reason(misfit: &Misfit) -> String {
    match misfit {
        Misfit::Selector => "the pod's nodeSelector or node affinity does not match".into(),
        Misfit::Volume(name) => format!("the PV {name} cannot be used there"),
        Misfit::Taint(key) => format!("the pod does not tolerate the taint {key}"),
        Misfit::Unschedulable => "the node is cordoned or not Ready".into(),
        Misfit::PodAffinity => "pod affinity rules do not match".into(),
        Misfit::AntiAffinity => "pod anti-affinity rules do not match".into(),
        Misfit::Spread => "topology spread constraints do not match".into(),
        Misfit::HostPort(port) => format!("the hostPort {port} is taken"),
        Misfit::Room(resource) => format!("there is insufficient {resource}"),
    }
}
