//! Which cluster a plan is for, and who would carry it out.

use serde::{Deserialize, Serialize};

use crate::diagnose::Case;
use crate::model::{ObjectId, Text, kind};

/// Which cluster, and as whom.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterIdentity {
    pub context: Text,
    pub server: Text,
    /// The UID of `kube-system`, which outlives a change of address. Empty if it is unseen.
    pub cluster_id: Text,
    /// Whom the API server takes the user for. Empty if it does not say.
    pub user: Text,
}

impl ClusterIdentity {
    pub fn of(case: &Case) -> Self {
        let system = ObjectId::cluster(kind::NAMESPACE, "kube-system");
        case.optionally(|| Self {
            context: case.snapshot.origin.context.clone(),
            server: case.snapshot.origin.server.clone(),
            cluster_id: case
                .object(&system)
                .present()
                .map(|found| found.meta().uid.clone())
                .unwrap_or_default(),
            user: case
                .identity()
                .map(|identity| identity.user.clone())
                .unwrap_or_default(),
        })
    }

    pub fn is_same_cluster(&self, other: &Self) -> bool {
        match (self.cluster_id.non_empty(), other.cluster_id.non_empty()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.server == other.server,
        }
    }
}
