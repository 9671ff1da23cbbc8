//! What is behind a Service.

use super::pods;
use crate::diagnose::knowledge::Case;
use crate::model::objects::{EndpointSlice, Pod, Service};
use crate::model::{Query, Selector, kind};

pub enum Backing<'a> {
    /// Also an ExternalName, whose backend is not the cluster's to keep.
    Served,
    Unseen,
    /// These are all that it selects.
    NoReadyPod(Vec<&'a Pod>),
    /// These are the ready pods, if it selects any.
    NoEndpoints(Vec<&'a Pod>),
}

pub fn backing<'a>(case: &Case<'a>, service: &Service) -> Backing<'a> {
    let (meta, selector) = (
        &service.metadata,
        Selector::from(service.spec.selector.clone()),
    );
    // `None` if that is unseen.
    let has_endpoints = || {
        let own = Selector::equals("kubernetes.io/service-name", &meta.name);
        let slices = case.optionally(|| {
            case.list::<EndpointSlice>(
                Query::within(kind::ENDPOINT_SLICE, &meta.namespace).labelled(&own),
            )
        });
        slices
            .complete()
            .ok()
            .map(|slices| slices.iter().any(|slice| slice.ready_count() > 0))
    };
    if service.spec.service_type == "ExternalName" {
        return Backing::Served;
    }
    if selector.is_empty() {
        return match has_endpoints() {
            Some(true) => Backing::Served,
            Some(false) => Backing::NoEndpoints(Vec::new()),
            None => Backing::Unseen,
        };
    }
    let Ok(selected) = pods::selected(case, &meta.namespace, &selector).complete() else {
        return Backing::Unseen;
    };
    let ready: Vec<&Pod> = selected
        .iter()
        .copied()
        .filter(|pod| pods::is_serving(case, pod))
        .collect();
    if ready.is_empty() {
        Backing::NoReadyPod(selected)
    } else if ready.iter().any(|pod| !pod.status.pod_ip.is_empty())
        && has_endpoints() == Some(false)
    {
        Backing::NoEndpoints(ready)
    } else {
        Backing::Served
    }
}

/// Whether it was seen to have something ready behind it. That is no proof that the backend answers.
pub fn is_served(case: &Case, service: &Service) -> bool {
    matches!(backing(case, service), Backing::Served)
}
