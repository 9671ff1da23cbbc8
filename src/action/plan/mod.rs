//! What a plan is made of: an intent, the writes that it takes, and all that speaks against them.

pub mod cost;
pub mod draft;
pub mod edit;
pub mod field;
pub mod guard;
pub mod intent;
pub mod line;
pub mod place;
pub mod write;

pub use self::draft::{CannotPlan, Draft, Planned, halt, look, need};
pub use self::edit::{PlannedWrite, Reversal, Subresource, WriteKind};
pub use self::field::{FieldChange, FieldEdit, FieldPath};
pub use self::guard::{Confirmation, Guard, Objection};
pub use self::intent::Intent;
pub use self::line::{Line, Tone};
pub use self::place::ClusterIdentity;
pub use self::write::{Verb, Write, WriteRequest};
