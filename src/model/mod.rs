//! What is known about a cluster: slim objects, observations, wants and the snapshot they fold into.

mod discovery;
mod heartbeat;
mod id;
mod inquiry;
pub mod journal;
pub mod kind;
mod known;
mod labels;
mod list;
mod meta;
pub mod objects;
mod observation;
mod query;
mod question;
mod selector_text;
mod snapshot;
mod text;

pub use discovery::{ApiResource, Discovery};
pub use id::ObjectId;
pub use inquiry::{CROWD_OF_NAMESPACES, Inquiry, Memo, Urgency, Want, Wants};
pub use kind::Kind;
pub use known::{Gap, Known, Listing};
pub use labels::{Labels, Operator, Requirement, Selector};
pub use list::List;
pub use meta::{Condition, Conditions, Meta, OwnerReference, Truth};
pub use objects::{Object, Slim};
pub use observation::{Connection, Medium, Observation, Origin, Outage, Timed};
pub use query::{Filter, Query};
pub use question::{
    Access, Answer, Health, HealthCheck, Identity, Metrics, Probe, ProbeOutcome, Question, ServerVersion,
    Trial, WebhookMetrics,
};
pub use snapshot::Snapshot;
pub use text::Text;
