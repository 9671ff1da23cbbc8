//! Plans, guards, applying, history and walkthroughs. The only code that writes.
//!
//! An action in `repairs` is a pure function from a `Case` to a `Draft`. The `gate` alone turns drafts into
//! requests.

mod gate;
mod history;
pub mod plan;

mod repairs;
mod show;
mod walkthrough;

pub use self::gate::actor::Actor;
pub use self::gate::offer::Offer;
pub use self::gate::{ApplyOutcome, Consent, Consented, NextConsent, Plan};
pub use self::history::{EntryState, History, HistoryEntry};
pub use self::plan::{Guard, Intent, Line, Tone};
pub use self::repairs::rescue::can_be_rescued;
pub use self::walkthrough::{Aim, Next, Turn, Walkthrough};
