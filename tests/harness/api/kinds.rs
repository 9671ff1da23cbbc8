//! Turns the name of a kind into its path, by asking the server.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::super::eventually;
use super::transport::Transport;

/// Kubernetes 1.29 has only the beta.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Clone)]
pub struct Kind {
    group: String,
    api_version: String,
    plural: String,
    /// In lower case: the kind, its plural and its short names.
    names: Vec<String>,
    pub namespaced: bool,
}

impl Kind {
    pub fn collection(&self, namespace: Option<&str>) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = namespace
            .map(|name| format!("/namespaces/{name}"))
            .unwrap_or_default();
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }
}

#[derive(Clone, Default)]
pub struct Kinds(Arc<Mutex<Vec<Kind>>>);

impl Kinds {
    /// A kind as `kubectl` spells it: `pvc`, `Machine`, `machines.cluster.x-k8s.io`.
    pub fn named(&self, server: &Transport, spelling: &str) -> Kind {
        let spelling = spelling.to_lowercase();
        let (name, group) = spelling
            .split_once('.')
            .map_or((&*spelling, None), |(name, group)| (name, Some(group)));
        self.find(server, &spelling, |kind| {
            kind.names.iter().any(|known| known == name)
                && group.is_none_or(|group| group == kind.group)
        })
    }

    pub fn of(&self, server: &Transport, object: &Value) -> Kind {
        let name = object["kind"]
            .as_str()
            .expect("a manifest has a kind")
            .to_lowercase();
        let wanted = format!("{} {name}", object["apiVersion"]);
        self.find(server, &wanted, |kind| {
            object["apiVersion"] == kind.api_version && kind.names.contains(&name)
        })
    }

    fn find(&self, server: &Transport, wanted: &str, matches: impl Fn(&Kind) -> bool) -> Kind {
        let known = || {
            self.0
                .lock()
                .expect("unpoisoned")
                .iter()
                .find(|kind| matches(kind))
                .cloned()
        };
        known().unwrap_or_else(|| {
            eventually(&format!("the server knows the kind {wanted}"), || {
                let kinds = discover(server)?;
                *self.0.lock().expect("unpoisoned") = kinds;
                known()
            })
        })
    }
}

fn discover(server: &Transport) -> Option<Vec<Kind>> {
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
    let mut kinds = Vec::new();
    for root in ["/api", "/apis"] {
        let groups = server
            .send(http::Request::get(root).header("Accept", AGGREGATED), None)
            .ok()?;
        for listed in each(&groups["items"]) {
            let group = text(&listed["metadata"]["name"]);
            for version in each(&listed["versions"]) {
                let api_version = format!("{group}/{}", text(&version["version"]));
                kinds.extend(each(&version["resources"]).iter().map(|resource| {
                    let mut names = vec![
                        text(&resource["responseKind"]["kind"]),
                        text(&resource["resource"]),
                    ];
                    names.extend(each(&resource["shortNames"]).iter().map(text));
                    Kind {
                        group: group.clone(),
                        api_version: api_version.trim_start_matches('/').to_owned(),
                        plural: text(&resource["resource"]),
                        names,
                        namespaced: resource["scope"] == "Namespaced",
                    }
                }));
            }
        }
    }
    Some(kinds)
}
