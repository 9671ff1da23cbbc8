//! Why a cluster does not come up, and what will stop it next time.

pub mod admission;
pub mod aggregated_role;
pub mod api_server;
mod api_service;
mod applications;
mod bootstrap;
mod claim;
mod clock_skew;
pub mod component;
pub mod controller;
mod controller_binding;
mod controller_role;
mod etcd;
mod kubelet_certificate;
pub mod microshift;
mod microshift_deadlock;
pub mod missing;
pub mod next_restart;
mod node;
mod node_taint;
mod operator;
mod phase;
mod pod;
mod service;
mod service_order;
pub mod webhook;
pub mod webhook_loop;
pub mod webhook_slow;
mod workload;

pub use self::phase::examine_phase;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Rule};
use crate::model::{Object, kind};

pub(super) const RULES: &[&Rule] = &[
    &api_server::UNREACHABLE,
    &api_server::CREDENTIALS,
    &api_server::NOT_READY,
    &etcd::RULE,
    &component::LAPSED,
    &component::IDLE,
    &controller_binding::RULE,
    &controller_role::RULE,
    &controller_role::FROZEN,
    &controller_role::WILDCARD,
    &aggregated_role::RULE,
    &missing::ACCOUNT,
    &missing::OBJECT,
    &node::NONE,
    &node::SILENT,
    &node::NOT_READY,
    &node::PRESSURE,
    &node_taint::RULE,
    &kubelet_certificate::CLIENT,
    &kubelet_certificate::SERVING,
    &clock_skew::RULE,
    &workload::SHORT,
    &workload::SCALED_TO_ZERO,
    &pod::NOT_READY,
    &pod::unschedulable::RULE,
    &pod::image::RULE,
    &pod::crash_loop::RULE,
    &pod::token::RULE,
    &claim::RULE,
    &service::RULE,
    &api_service::RULE,
    &webhook::DOWN,
    &webhook_slow::RULE,
    &admission::denial::RULE,
    &admission::quota::RULE,
    &admission::pod_security::RULE,
    &admission::scc::RULE,
    &admission::uid_range::RULE,
    &service_order::RULE,
    &microshift::PROCESS,
    &microshift::RESTARTS,
    &microshift::SERVICE,
    &microshift_deadlock::RULE,
    &operator::RULE,
    &next_restart::RULE,
    &webhook_loop::RULE,
];

/// What keeps an object that exists, and is not being deleted, from doing its job.
pub(super) fn examine_object(case: &Case, object: &Object) -> Vec<Finding> {
    match object {
        Object::Node(node) => node::examine(case, node),
        Object::Workload(workload) => workload::assess(case, workload).findings,
        Object::Pod(pod) => pod::examine(case, pod, &object.id()),
        Object::Pvc(claim) => claim::examine(case, claim),
        Object::Service(service) => service::examine(case, service),
        Object::ApiService(api) => api_service::examine(api).into_iter().collect(),
        Object::WebhookConfiguration(configuration) => webhook::examine(case, configuration),
        Object::Namespace(namespace) => admission::uid_range::examine(case, namespace)
            .into_iter()
            .collect(),
        Object::Csr(request) => kubelet_certificate::examine(case, request)
            .into_iter()
            .collect(),
        Object::ClusterOperator(operator) if object.meta().kind == kind::CLUSTER_OPERATOR => {
            operator::examine(case, operator).into_iter().collect()
        }
        Object::Role(role) => match controller::examine_own(case, &object.id()) {
            none if none.is_empty() => aggregated_role::examine(case, role),
            of_controller => of_controller,
        },
        Object::Binding(_) => controller::examine_own(case, &object.id()),
        _ => Vec::new(),
    }
}
