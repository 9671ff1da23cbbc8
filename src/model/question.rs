//! What can be asked besides objects and logs, and the answers.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::discovery::Discovery;
use super::host::Host;
use super::id::ObjectId;
use super::labels::Labels;
use super::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    /// `/readyz?verbose`, with the reason of each failing check where that may be read.
    Health,
    Version,
    Discovery,
    /// `/metrics`, which is large, so it is asked for only when a rule has a use for it.
    Metrics,
    /// When the API server started, from the small `/metrics/slis`.
    Started,
    /// Whom the server takes the user for.
    Identity,
    Access(Access),
    Probe(Probe),
    /// All about the host that is reached by this name.
    Host(Text),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Health(Health),
    Version(ServerVersion),
    Discovery(Arc<Discovery>),
    Metrics(Metrics),
    Started(Timestamp),
    Identity(Identity),
    Allowed(bool),
    Probe(ProbeOutcome),
    Host(Arc<Host>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub ready: bool,
    /// Empty where the server hides them.
    pub checks: Vec<HealthCheck>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HealthCheck {
    pub name: Text,
    /// `None` if it passes.
    pub failure: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerVersion {
    /// Such as `v1.34.3+k3s1`.
    pub git_version: Text,
}

impl ServerVersion {
    pub fn minor(&self) -> Option<u32> {
        self.git_version.split('.').nth(1)?.parse().ok()
    }
}

/// Counted by one API server since it started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metrics {
    pub process_start: Option<Timestamp>,
    pub webhooks: Vec<WebhookMetrics>,
    /// `None` in a file from before these were read.
    pub deprecated_apis: Option<Vec<DeprecatedApi>>,
}

/// An API that has been called, and that a later release removes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DeprecatedApi {
    pub group: Text,
    pub version: Text,
    pub resource: Text,
    pub removed_release: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WebhookMetrics {
    /// The webhook's own name, not its configuration's.
    pub name: Text,
    pub calls: u64,
    /// Spent in all those calls.
    pub seconds: f64,
    /// Calls that failed and were let through.
    pub failed_open: u64,
    /// Calls that failed, and so refused their request. Denials are not counted.
    pub failed_closed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub user: Text,
    pub groups: Vec<Text>,
}

impl Identity {
    pub fn user(name: impl Into<Text>) -> Self {
        Self {
            user: name.into(),
            groups: vec!["system:authenticated".into()],
        }
    }

    pub fn account(account: &ObjectId) -> Self {
        let (namespace, name) = (&account.namespace, &account.name);
        let mut identity = Self::user(format!("system:serviceaccount:{namespace}:{name}"));
        let in_namespace = format!("system:serviceaccounts:{namespace}");
        identity.groups.push("system:serviceaccounts".into());
        identity.groups.push(in_namespace.into());
        identity
    }
}

/// An access review.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    /// `None` asks about the user.
    pub who: Option<Identity>,
    pub verb: Text,
    pub group: Text,
    /// With its subresource, as in a role: `pods/status`.
    pub resource: Text,
    pub namespace: Text,
    pub name: Text,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        match self.group.as_str() {
            "" | "*" => Ok(()),
            group => write!(f, " ({group})"),
        }
    }
}

/// A dry run, which passes through admission and stores nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Probe {
    /// Create a pod from this workload's template.
    CreatePod(ObjectId),
    Delete(ObjectId),
    /// Leave the object with these finalizers, as a controller does that takes its own off.
    SetFinalizers(ObjectId, Vec<Text>),
    /// Make these requests until the webhook of this name is called. It is `Admitted` if the webhook answers,
    /// even with a denial, and `Refused` if the call fails, even open.
    Webhook {
        name: Text,
        trials: Vec<Trial>,
    },
}

/// A dry run whose only purpose is to meet a webhook.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Trial {
    /// Create an object that has nothing but these labels.
    CreateBare(ObjectId, Labels),
    /// Create this object again. Admission comes before the server finds the name taken.
    CreateAgain(ObjectId),
    Update(ObjectId),
    Delete(ObjectId),
}

/// A probe that the user may not make, or that times out, has a gap instead of an outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ProbeOutcome {
    Admitted,
    Refused(Text),
}
