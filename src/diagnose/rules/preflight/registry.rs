//! A registry in the cluster that the cluster needs in order to start.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::diagnose::facts::hosts::host_in;
use crate::diagnose::facts::{pods, services, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Maintenance, Remedy, Rule};
use crate::model::objects::{PullPolicy, Service, Workload};

pub const RULE: Rule = Rule {
    id: "registry-in-cluster",
    description: "A workload of a startup phase, or a registry itself, pulls its image from a Service of this cluster. \
        That blocks with imagePullPolicy Always, and is otherwise a warning, since the node may still have the image.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    if !maintenance.is_whole_restart() || !case.is_reachable() {
        return Examined::default();
    }
    let system: Vec<_> = system::workloads(case)
        .into_iter()
        .map(|(_, it)| it.metadata.id())
        .collect();
    let (mut registries, mut examined) = (BTreeMap::new(), Examined::default());
    for workload in pods::workloads_in(case, "")
        .seen
        .into_iter()
        .filter(|it| it.reported_ready() > 0)
    {
        let id = workload.metadata.id();
        for container in workload
            .pod_spec()
            .all_containers()
            .filter(|it| it.image_pull_policy != PullPolicy::Never)
        {
            let Some((host, _)) = container.image.split_once('/') else {
                continue;
            };
            let Some((service, behind)) = registries
                .entry(host)
                .or_insert_with(|| registry(case, host))
            else {
                continue;
            };
            if !system.contains(&id) && !behind.iter().map(|it| it.metadata.id()).contains(&id) {
                continue;
            }
            let is_always = container.image_pull_policy == PullPolicy::Always;
            let condition = if is_always {
                "The image is pulled at every start"
            } else {
                "A node without the image cannot start the pod"
            };
            let summary = format!(
                "{id} pulls its image from {}, which needs it. {condition}.",
                service.metadata.id()
            );
            let finding = RULE
                .fault(id.clone(), "needs own registry", summary)
                .observed(format!(
                    "The container {} runs {}.",
                    container.name, container.image
                ))
                .remedy(Remedy::edit(
                    "Pull the image from a registry outside the cluster",
                    &id,
                ));
            examined = examined.with(!is_always, [finding]);
        }
    }
    examined
}

/// The Service that the first part of an image's name stands for, and the workloads behind it.
fn registry<'a>(case: &Case<'a>, authority: &str) -> Option<(&'a Service, Vec<&'a Workload>)> {
    let host = host_in(authority);
    let is_internal = host.parse::<std::net::IpAddr>().is_ok() || host.split('.').contains(&"svc");
    let service = is_internal
        .then(|| services::at(case, host, "kube-system"))
        .flatten()?;
    Some((service, pods::workloads_behind(case, service).seen))
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::fixture::Report;

    fn pulling(image: &str, policy: &str) -> Report {
        let registry = db(&format!(
            "containers: [{{name: main, image: '{image}', imagePullPolicy: {policy}}}]"
        ));
        restart(
            registry.with("id: Service/shop/db\nspec: {clusterIP: 10.96.0.5, selector: {app: db}}"),
        )
    }

    pub fn fixtures() -> [Report; 2] {
        ["db.shop.svc:5000/db", "registry.example/db"].map(|image| pulling(image, "Always"))
    }

    #[test]
    fn only_an_image_that_is_always_pulled_blocks() {
        pulling("10.96.0.5:5000/db", "Always")
            .assert_gist("blocked registry-in-cluster:StatefulSet/shop/db");
        pulling("10.96.0.5:5000/db", "IfNotPresent")
            .assert_gist("degraded registry-in-cluster:StatefulSet/shop/db");
    }
}
