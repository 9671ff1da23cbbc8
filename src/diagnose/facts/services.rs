//! What is behind a Service.

use std::net::IpAddr;

use super::pods;
use crate::diagnose::knowledge::Case;
use crate::model::objects::{EndpointSlice, Pod, Service};
use crate::model::{Known, ObjectId, Query, Selector, kind};
use crate::model::{Listing, Text};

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
    let meta = &service.metadata;
    let selector = Selector::from(service.spec.selector.clone());
    // `None` if that is unseen.
    let has_endpoints = |pods: &[&Pod]| {
        slices(case, &meta.id()).complete().ok().map(|slices| {
            let mut ready = slices.iter().flat_map(|slice| slice.ready());
            // After a reboot they go on listing the addresses that the pods had before it.
            ready.any(|endpoint| {
                pods.is_empty()
                    || case.is_dump()
                    || endpoint.addresses.is_empty()
                    || pods.iter().any(|pod| {
                        endpoint.addresses.contains(&pod.status.pod_ip)
                            || pod.status.pod_ip.contains(':')
                                != endpoint.addresses[0].contains(':')
                    })
            })
        })
    };
    if service.spec.service_type == "ExternalName" {
        return Backing::Served;
    }
    if selector.is_empty() {
        return match has_endpoints(&[]) {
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
        && has_endpoints(&ready) == Some(false)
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

/// Whether the Service has been seen to be missing, or to have nothing behind it.
pub fn is_down(case: &Case, id: &ObjectId) -> bool {
    match case.get::<Service>(id) {
        Known::Present(service) => {
            !matches!(backing(case, service), Backing::Served | Backing::Unseen)
        }
        Known::Absent => true,
        Known::Unseen(_) => false,
    }
}

/// Whether its first pod became ready so lately that endpoints, and refusals on record, may not know yet.
pub fn has_just_come_up(case: &Case, id: &ObjectId) -> bool {
    let Some(service) = case
        .get::<Service>(id)
        .present()
        .filter(|service| !service.spec.selector.is_empty())
    else {
        return false;
    };
    let selected = pods::selected(case, &id.namespace, &service.spec.selector.clone().into()).seen;
    let ready = selected
        .iter()
        .filter(|pod| pod.is_ready())
        .filter_map(|pod| pod.status.conditions.last_change());
    ready
        .min()
        .is_some_and(|since| !case.has_lasted(since, jiff::SignedDuration::from_secs(5)))
}

/// The ready addresses of a Service's endpoints, each with each port.
pub fn addresses<'a>(case: &Case<'a>, service: &ObjectId) -> Vec<(&'a Text, i32)> {
    let of_slice = |slice: &'a EndpointSlice| {
        let addresses = slice.ready().flat_map(|endpoint| &endpoint.addresses);
        addresses.flat_map(|address| slice.ports.iter().map(move |it| (address, it.port)))
    };
    slices(case, service)
        .seen
        .into_iter()
        .flat_map(of_slice)
        .collect()
}

fn slices<'a>(case: &Case<'a>, service: &ObjectId) -> Listing<'a, EndpointSlice> {
    let own = Selector::equals("kubernetes.io/service-name", &service.name);
    case.optionally(|| {
        case.list(Query::within(kind::ENDPOINT_SLICE, &service.namespace).labelled(&own))
    })
}

pub fn kubernetes() -> ObjectId {
    ObjectId::new(kind::SERVICE, "default", "kubernetes")
}

/// The Service that a host name stands for for a pod of the namespace `home`, whether or not it exists.
pub fn named(case: &Case, host: &str, home: &str) -> Option<ObjectId> {
    let labels: Vec<&str> = host.trim_end_matches('.').split('.').collect();
    let (name, namespace) = match (labels.iter().position(|&label| label == "svc"), &labels[..]) {
        (Some(svc @ 2..), _) => (labels[svc - 2], labels[svc - 1]),
        (None, &[name]) if name != "localhost" => (name, home),
        // `example.com` has the same shape as `name.namespace`.
        (None, &[name, namespace]) => {
            case.object(&ObjectId::cluster(kind::NAMESPACE, namespace))
                .present()?;
            (name, namespace)
        }
        _ => return None,
    };
    let is_label = name
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    (is_label && !name.is_empty()).then(|| ObjectId::new(kind::SERVICE, namespace, name))
}

/// The Service that has this name or address.
pub fn at<'a>(case: &Case<'a>, host: &str, home: &str) -> Option<&'a Service> {
    if host.parse::<IpAddr>().is_err() {
        return case.get(&named(case, host, home)?).present();
    }
    let has_it = |service: &&Service| service.spec.cluster_ip == host;
    (case.get(&kubernetes()).present().filter(has_it))
        .or_else(|| {
            case.all_in(kind::SERVICE, home)
                .seen
                .into_iter()
                .find(has_it)
        })
        .or_else(|| case.all(kind::SERVICE).seen.into_iter().find(has_it))
}
