//! How a profile recognises the workloads of a phase.

use serde::{Deserialize, Deserializer, de};

use super::Presence;
use crate::model::objects::Workload;
use crate::model::{Inquiry, Kind, Labels, Listing, ObjectId, Query, Selector, Text, kind};

/// Matches what has all of the properties that are given.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkloadMatcher {
    #[serde(deserialize_with = "workload_kind")]
    pub kind: Kind,
    #[serde(default)]
    pub namespace: Text,
    /// Any one of these. A trailing `*` matches any ending.
    #[serde(default)]
    pub names: Vec<Text>,
    /// Of its pods.
    #[serde(default)]
    pub labels: Labels,
    /// Part of the image name of one of its containers.
    pub image: Option<Text>,
    /// Part of a host folder that its pods, which must be on the host's network, mount.
    pub host_path: Option<Text>,
    /// A required workload, named in full, is a fault when it is absent.
    pub presence: Option<Presence>,
}

fn workload_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
    let name = String::deserialize(deserializer)?;
    let known = [
        kind::DEPLOYMENT,
        kind::DAEMON_SET,
        kind::STATEFUL_SET,
        kind::POD,
    ];
    let found = known.into_iter().find(|kind| kind.name == name);
    found.ok_or_else(|| {
        de::Error::unknown_variant(&name, &["Deployment", "DaemonSet", "StatefulSet", "Pod"])
    })
}

impl WorkloadMatcher {
    pub fn query(&self) -> Query {
        let query = Query::within(self.kind, &self.namespace);
        if self.kind == kind::POD {
            query.labelled(&self.labels.clone().into())
        } else {
            query
        }
    }

    pub fn find<'a>(&self, inquiry: &Inquiry<'a>) -> Listing<'a, Workload> {
        let mut listing = inquiry.list::<Workload>(self.query());
        listing.seen.retain(|workload| self.matches(workload));
        listing
    }

    fn matches(&self, workload: &Workload) -> bool {
        let name = &workload.metadata.name;
        let is_named = |pattern: &Text| {
            pattern
                .strip_suffix('*')
                .map_or(pattern == name, |start| name.starts_with(start))
        };
        let runs = |image: &Text| {
            workload
                .pod_spec()
                .containers
                .iter()
                .any(|container| container.image.contains(image.as_str()))
        };
        let mounts = |part: &Text| {
            let spec = workload.pod_spec();
            let mut paths = spec.volumes.iter().flat_map(|volume| &volume.host_path);
            spec.host_network && paths.any(|it| it.path.contains(part.as_str()))
        };
        (self.names.is_empty() || self.names.iter().any(is_named))
            && Selector::from(self.labels.clone()).matches(workload.pod_labels())
            && self.image.as_ref().is_none_or(runs)
            && self.host_path.as_ref().is_none_or(mounts)
    }

    pub fn required(&self) -> impl Iterator<Item = ObjectId> {
        let names = self
            .names
            .iter()
            .filter(|name| self.presence == Some(Presence::Required) && !name.ends_with('*'));
        names.map(|name| ObjectId::new(self.kind, &self.namespace, name))
    }
}
