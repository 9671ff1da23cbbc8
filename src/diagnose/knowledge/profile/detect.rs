//! The signs by which a distribution is recognised.

use serde::Deserialize;

use super::Profile;
use crate::model::objects::{ClusterOperator, ConfigMap, Node};
use crate::model::{Inquiry, Kind, Object, ObjectId, Query, Text, kind};

/// Holds if all that it names does.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DetectionRule {
    /// Part of the API server's version, or of a kubelet's.
    version: Option<Text>,
    object: Option<ObjectId>,
    node_label: Option<Text>,
    /// A kind of which some object exists, as `Kind.group`.
    has_any: Option<Kind>,
    serves: Option<Kind>,
    #[serde(default)]
    does_not_serve: Vec<Kind>,
    /// There is a MicroShift journal, and no cluster has answered to say what it is.
    #[serde(default)]
    journal_only: bool,
}

impl DetectionRule {
    pub(super) fn holds(&self, inquiry: &Inquiry) -> bool {
        let nodes = || inquiry.all::<Node>(kind::NODE).seen;
        let has_version = |part: &Text| match inquiry.version() {
            Ok(version) => version.git_version.contains(part.as_str()),
            Err(_) => nodes().iter().any(|node| {
                node.status
                    .node_info
                    .kubelet_version
                    .contains(part.as_str())
            }),
        };
        let is_served = |kind: &Kind| {
            inquiry
                .discovery()
                .ok()
                .map(|discovery| discovery.find(*kind).is_some())
        };
        let snapshot = inquiry.snapshot;
        (!self.journal_only || (inquiry.journal().is_some() && snapshot.objects().next().is_none()))
            && self.version.as_ref().is_none_or(has_version)
            && self
                .object
                .as_ref()
                .is_none_or(|id| inquiry.object(id).present().is_some())
            && self
                .node_label
                .as_ref()
                .is_none_or(|label| nodes().iter().any(|node| node.metadata.labels.has(label)))
            && self
                .has_any
                .is_none_or(|kind| !inquiry.list::<Object>(Query::all(kind)).seen.is_empty())
            && self
                .serves
                .as_ref()
                .is_none_or(|kind| is_served(kind) == Some(true))
            && self
                .does_not_serve
                .iter()
                .all(|kind| is_served(kind) == Some(false))
    }
}

impl Profile {
    /// The distribution's own release, where it publishes one: `4.21.0`.
    pub fn release(&self, inquiry: &Inquiry) -> Option<Text> {
        if !self.is(super::Trait::Scc) {
            return None;
        }
        let openshift = inquiry
            .get::<ClusterOperator>(&ObjectId::cluster(kind::CLUSTER_VERSION, "version"))
            .present();
        let microshift = inquiry
            .get::<ConfigMap>(&ObjectId::new(
                kind::CONFIG_MAP,
                "kube-public",
                "microshift-version",
            ))
            .present();
        let microshift = microshift
            .map(|map| format!("{}.{}.{}", map.data.major, map.data.minor, map.data.patch).into());
        openshift
            .and_then(|version| version.status.desired.version.non_empty().cloned())
            .or(microshift)
            .or_else(|| inquiry.journal()?.release().cloned())
    }

    pub fn distribution(&self, inquiry: &Inquiry) -> Text {
        let kubernetes = || Some(format!("1.{}", inquiry.version().ok()?.minor()?).into());
        let release = if self.is(super::Trait::Scc) {
            self.release(inquiry)
        } else {
            kubernetes()
        };
        release.map_or_else(
            || self.title.clone(),
            |release| format!("{} {release}", self.title).into(),
        )
    }
}
