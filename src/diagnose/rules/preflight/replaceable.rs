//! Whether the pods that the work removes could be created and started again.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{at_most_some, named_pods};
use crate::diagnose::facts::rbac::{self, Permission};
use crate::diagnose::facts::{eviction, pods, system, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Phase, Trait};
use crate::diagnose::rules::startup::next_restart::{self, Admission};
use crate::diagnose::rules::startup::webhook::restart_loop;
use crate::diagnose::rules::startup::{admission, controller, missing};
use crate::diagnose::vocabulary::{Examined, Finding, Maintenance, Remedy, Rule, kubectl, words};
use crate::model::objects::{Binding, Service, Workload};
use crate::model::{Access, Identity, ObjectId, Selector, kind};

pub const UNTRIED: Rule = Rule {
    id: "admission-untried",
    description: "More workloads meet a webhook, a policy, a ResourceQuota or PodSecurity than get a dry run, so the \
        rest are judged by the objects alone. A note.",
    #[cfg(test)]
    fixtures: tests::untried_fixtures,
};

pub const PERMISSIONS: Rule = Rule {
    id: "permissions-lost",
    description: "A running workload's ServiceAccount has lost its roles. Its pods live on the watches that they have \
        open, and new pods would be denied.",
    #[cfg(test)]
    fixtures: tests::permission_fixtures,
};

/// Each costs two requests, and a call of every webhook on pods.
const MOST_DRY_RUNS: usize = 200;

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    if !case.is_reachable() {
        return Examined::default();
    }
    let phases: BTreeMap<ObjectId, &Phase> = system::workloads(case)
        .into_iter()
        .map(|(phase, it)| (it.metadata.id(), phase))
        .collect();
    let mut workloads = touched(case, maintenance);
    // The system's workloads are tried first, then those that look refused, then one of each namespace.
    let mut namespaces = BTreeSet::new();
    workloads.sort_by_cached_key(|it| {
        (
            !phases.contains_key(&it.metadata.id()),
            admission::persistent_refusals(case, it).is_empty(),
            !namespaces.insert(&it.metadata.namespace),
        )
    });
    let bindings = bindings_by_account(case, maintenance, &workloads);
    let (mut examined, mut turns, mut untried) =
        (Examined::default(), 0..MOST_DRY_RUNS, Vec::new());
    for workload in workloads {
        let id = workload.metadata.id();
        let phase = phases.get(&id).copied();
        let needs_one = case.optionally(|| admission::needs_dry_run(case, workload));
        let is_tried = needs_one && turns.next().is_some();
        untried.extend((needs_one && !is_tried).then_some(id));
        let admission = if is_tried {
            Admission::DryRun
        } else {
            Admission::Read
        };
        let denied = permissions(case, workload, &bindings)
            .map(|cause| next_restart::finding(phase, workload).caused_by([cause]));
        examined = examined.with(
            phase.is_none(),
            next_restart::replacement(case, phase, workload, admission)
                .into_iter()
                .chain(denied),
        );
    }
    examined.impairing = at_most_some(examined.impairing);
    examined.impairing.extend(untried.first().map(|_| {
        let summary = format!(
            "No dry run was made for {}, so a webhook or policy may still refuse their pods.",
            words::count(untried.len(), "workload")
        );
        UNTRIED
            .remark(ObjectId::component("admission"), "not tried", summary)
            .observed(format!("Not tried: {}.", words::some_of(&untried)))
    }));
    examined.stopping.extend(deadlocks(case, maintenance));
    examined.impairing.extend(
        controller::survey(case)
            .into_iter()
            .filter(|_| maintenance.nodes().is_empty()),
    );
    examined
}

/// The workloads that lose a running pod.
fn touched<'a>(case: &Case<'a>, maintenance: &Maintenance) -> Vec<&'a Workload> {
    let mut workloads = match maintenance.nodes() {
        [] => [
            pods::workloads_in(case, "").seen,
            case.all(kind::REPLICATION_CONTROLLER).seen,
        ]
        .concat(),
        _ => {
            let is_removed = |pod: &&_| {
                !matches!(maintenance, Maintenance::Drain(_)) || eviction::is_drained(pod)
            };
            let ids = named_pods(case, maintenance)
                .into_iter()
                .filter(is_removed)
                .filter_map(|pod| pods::workload_of(case, &pod.metadata));
            ids.sorted()
                .dedup()
                .filter_map(|id| case.get(&id).present())
                .collect()
        }
    };
    workloads.retain(|it: &&Workload| it.reported_ready() > 0 && !it.metadata.is_terminating());
    workloads
}

/// Webhooks that need what they admit, and that lose every pod behind them at once.
fn deadlocks(case: &Case, maintenance: &Maintenance) -> Vec<Finding> {
    let goes_down = |backend: ObjectId| {
        let Some(service) = case.get::<Service>(&backend).present() else {
            return false;
        };
        let pods = pods::selected(
            case,
            &backend.namespace,
            &Selector::from(service.spec.selector.clone()),
        )
        .seen;
        let mut nodes = pods
            .iter()
            .filter(|pod| pod.is_ready())
            .map(|pod| &pod.spec.node_name);
        match maintenance {
            Maintenance::Upgrade(_) => nodes.all_equal(),
            _ => nodes.all(|node| maintenance.affects(node)),
        }
    };
    let closed = webhooks::all_hooks(case)
        .filter(|hook| hook.webhook.fails_closed() && restart_loop::is_on_startup_writes(hook));
    closed
        .filter(|hook| maintenance.is_whole_restart() || hook.backend().is_some_and(goes_down))
        .filter_map(|hook| restart_loop::examine(case, hook))
        .collect()
}

type Bindings<'a> = BTreeMap<ObjectId, Vec<&'a Binding>>;

fn bindings_by_account<'a>(
    case: &Case<'a>,
    maintenance: &Maintenance,
    workloads: &[&Workload],
) -> Bindings<'a> {
    let mut bindings = case.all::<Binding>(kind::CLUSTER_ROLE_BINDING).seen;
    let namespaces: BTreeSet<&str> = match maintenance.nodes() {
        [] => [""].into(),
        _ => workloads
            .iter()
            .map(|it| it.metadata.namespace.as_str())
            .collect(),
    };
    bindings.extend(
        namespaces
            .into_iter()
            .flat_map(|it| case.all_in::<Binding>(kind::ROLE_BINDING, it).seen),
    );
    let mut by_account = Bindings::new();
    for binding in bindings {
        binding
            .accounts()
            .for_each(|account| by_account.entry(account).or_default().push(binding));
    }
    by_account
}

fn permissions(case: &Case, workload: &Workload, bindings: &Bindings) -> Option<Finding> {
    let (id, spec) = (workload.metadata.id(), workload.pod_spec());
    let account = id.sibling(kind::SERVICE_ACCOUNT, spec.account());
    let own = bindings.get(&account).map_or(&[][..], Vec::as_slice);
    if spec.automount_service_account_token == Some(false) {
        return None;
    }
    // A binding that dangles beside one that works is mostly left over from an old chart.
    let missing_roles: Option<Vec<Finding>> = own
        .iter()
        .map(|it| missing::if_absent(case, &it.role()))
        .collect();
    if let Some(roles) = missing_roles.filter(|it| !it.is_empty()) {
        let summary = format!(
            "Every role that is bound to {account} is missing, so new pods of {id} would have no permissions."
        );
        return Some(
            PERMISSIONS
                .fault(account, "no role", summary)
                .caused_by(roles),
        );
    }
    // What these two need is known. Neither turns ready before it has listed the Services.
    let mut programs = spec.containers.iter().flat_map(|it| it.programs());
    let needs_services = programs.any(|it| matches!(it, "coredns" | "kube-proxy"))
        && case.profile.is_system_namespace(&id.namespace);
    let listing = Access {
        verb: "list".into(),
        resource: "services".into(),
        ..Access::default()
    };
    // One that brings a kubeconfig of its own, as on EKS and GKE, does not act as its ServiceAccount.
    let is_denied = needs_services
        && !case.profile.is(Trait::Managed)
        // Until a pod has had an address, nothing shows that the program ever ran with these rights.
&& pods::of(case, workload).seen.iter().any(|pod| !pod.status.pod_ip.is_empty())
&& matches!(
            rbac::may(case, &Identity::account(&account), &listing),
            Permission::Denied { .. }
        );
    is_denied.then(|| {
        let summary =
            format!("{account} may not list Services, so new pods of {id} would never be ready.");
        let look = kubectl(&[
            "auth",
            "can-i",
            "--list",
            &format!("--as={}", Identity::account(&account).user),
        ]);
        PERMISSIONS
            .fault(account, "forbidden", summary)
            .remedy(Remedy::reversible(
                "Apply its ClusterRole and ClusterRoleBinding again, from the add-on's manifest",
            ))
            .remedy(Remedy::look("See what the ServiceAccount may do", look))
    })
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn untried_fixtures() -> [Report; 2] {
        let strict = Fixture::healthy().with("id: Namespace/shop\nmetadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}");
        let web =
            |index| format!("id: Deployment/shop/web-{index}\nstatus: {{readyReplicas: 1}}\n---\n");
        [201, 200].map(|count| {
            restart(
                strict
                    .clone()
                    .with(&(0..count).map(web).collect::<String>()),
            )
        })
    }

    pub fn permission_fixtures() -> [Report; 2] {
        let bound = db("").with(
            "
            id: RoleBinding/shop/db
            roleRef: {kind: Role, name: db}
            subjects: [{kind: ServiceAccount, namespace: shop, name: default}]",
        );
        [bound.clone(), bound.with("id: Role/shop/db")].map(restart)
    }

    #[test]
    fn a_healthy_cluster_may_be_restarted_drained_and_upgraded() {
        for foresee in [restart, drain, upgrade] {
            foresee(db("")).assert_gist("ready");
        }
    }

    #[test]
    fn a_system_workload_blocks_and_an_application_warns() {
        let report = restart(Fixture::healthy().without("ServiceAccount/kube-system/coredns"));
        report.assert_gist("blocked account-missing:ServiceAccount/kube-system/coredns");
        assert!(
            report
                .phases
                .iter()
                .any(|it| it.id == "dns" && !it.state.is_up())
        );
        restart(db("volumes: [{name: tls, secret: {secretName: tls}}]"))
            .assert_gist("degraded object-missing:Secret/shop/tls");
    }

    #[test]
    fn what_cannot_be_read_is_not_called_safe() {
        let cluster = db("volumes: [{name: tls, secret: {secretName: tls}}]");
        restart(cluster.forbidding(crate::model::kind::SECRET)).assert_gist("unknown");
    }

    #[test]
    fn dns_that_has_lost_its_binding_would_not_come_back() {
        let cluster = Fixture::healthy().with(
            "
        id: Deployment/kube-system/coredns
        spec: {template: {spec: {containers: [{name: coredns}]}}}
        ---
        id: Pod/kube-system/coredns-a
        status: {podIP: 10.244.0.2}
        ---
        id: Service/kube-system/names
        spec: {selector: {k8s-app: kube-dns}}",
        );
        restart(cluster).assert_gist("blocked permissions-lost:ServiceAccount/kube-system/coredns");
    }
}
