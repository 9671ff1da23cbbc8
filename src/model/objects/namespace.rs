//! Namespaces, and the quotas, settings and events kept in them.

use crate::model::mask::masked;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::ObjectReference;
use crate::model::labels::{Labels, Operator};
use crate::model::list::List;
use crate::model::meta::{Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Namespace {
        pub metadata: Meta,
        pub spec: NamespaceSpec,
        pub status: super::ConditionsOnly,
    }

    pub struct NamespaceSpec {
        pub finalizers: List<Text>,
    }

    pub struct Quota {
        pub metadata: Meta,
        pub spec: QuotaSpec,
        pub status: QuotaStatus,
    }

    pub struct QuotaSpec {
        pub hard: Labels,
        pub scopes: List<Text>,
        pub scope_selector: ScopeSelector,
    }

    pub struct ScopeSelector {
        pub match_expressions: List<QuotaScope>,
    }

    pub struct QuotaScope {
        pub scope_name: Text,
        pub operator: Option<Operator>,
        pub values: List<Text>,
    }

    pub struct QuotaStatus {
        pub hard: Labels,
        pub used: Labels,
    }

    pub struct ConfigMap {
        pub metadata: Meta,
        pub data: ReleaseNumber,
    }

    /// The only content of a ConfigMap that is read: how MicroShift publishes its version.
    pub struct ReleaseNumber {
        #[serde(deserialize_with = "number")]
        pub major: Text,
        #[serde(deserialize_with = "number")]
        pub minor: Text,
        #[serde(deserialize_with = "number")]
        pub patch: Text,
    }

    pub struct Event {
        pub metadata: Meta,
        pub involved_object: ObjectReference,
        #[serde(rename = "type")]
        pub level: Text,
        pub reason: Text,
        #[serde(deserialize_with = "masked")]
        pub message: Text,
        pub count: Option<i64>,
        pub first_timestamp: Option<Timestamp>,
        pub last_timestamp: Option<Timestamp>,
        pub event_time: Option<Timestamp>,
        pub series: Option<EventSeries>,
    }

    pub struct EventSeries {
        pub last_observed_time: Option<Timestamp>,
    }
}

/// Other ConfigMaps have a key `patch` too, and theirs may hold anything.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
    let text = Text::deserialize(deserializer)?;
    Ok(if text.parse::<u16>().is_ok() {
        text
    } else {
        Text::default()
    })
}

impl Namespace {
    pub fn conditions(&self) -> &Conditions {
        &self.status.conditions
    }
}

impl Event {
    pub fn last_seen(&self) -> Option<Timestamp> {
        let repeated = self
            .series
            .as_ref()
            .and_then(|series| series.last_observed_time);
        repeated
            .or(self.last_timestamp)
            .or(self.event_time)
            .or(self.metadata.creation_timestamp)
    }

    pub fn is_warning(&self) -> bool {
        self.level == "Warning"
    }
}
