//! What is known about a cluster: slim objects, observations, wants and the snapshot they fold into.

mod discovery;
pub mod finalizer;
mod heartbeat;
pub mod host;
mod id;
mod inquiry;
pub mod journal;
pub mod kind;
mod known;
mod labels;
mod list;
mod log;
mod log_line;
mod mask;
mod memory;
mod meta;
pub mod objects;
mod observation;
mod query;
mod question;
mod selector_text;
mod slim;
mod snapshot;
mod source;
mod text;
mod want;

pub use self::discovery::{ApiResource, Discovery};
pub use self::id::ObjectId;
pub use self::inquiry::{CROWD_OF_NAMESPACES, Inquiry};
pub use self::kind::Kind;
pub use self::known::{Gap, Known, Listing};
pub use self::labels::{Labels, Operator, Requirement, Selector};
pub use self::list::List;
pub use self::log::{ContainerLog, ContainerRun, Log, LogId};
pub use self::log_line::LogLine;
pub use self::mask::pattern;
pub use self::memory::Memory;
pub use self::meta::{Condition, Manager, Meta, OwnerReference, Truth};
pub use self::objects::{Object, Slim};
pub use self::observation::{Medium, Observation, Origin, Timed};
pub use self::query::{Filter, Query};
pub use self::question::{
    Access, Answer, DeprecatedApi, Health, HealthCheck, Identity, Metrics, Probe, ProbeOutcome,
    Question, ServerVersion, Trial, WebhookMetrics,
};
pub use self::snapshot::Snapshot;
pub use self::source::{Connection, Outage, SourceId};
pub use self::text::Text;
pub use self::want::{Urgency, Want, Wants};
