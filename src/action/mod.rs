//! Plans, guards, applying, history and walkthroughs. The only code that writes.
//!
//! An action in `repairs` is a pure function from a `Case` to a `Draft`. The `gate` alone turns drafts into
//! requests.

mod actor;
mod change;
mod cost;
mod draft;
mod field;
mod gate;
mod guard;
mod history;
mod intent;
mod offer;

mod repairs;
mod show;
mod walkthrough;

pub use self::{
    actor::Actor,
    gate::{Confirmation, Consent, Consented, Need, Outcome, Place, Plan, Verb, Write},
    guard::{Guard, Objection},
    history::{Entry, History, State},
    intent::Intent,
    offer::Offer,
    repairs::rescue::can_be_rescued,
    show::{Line, Tone},
    walkthrough::{Aim, Next, Turn, Walkthrough},
};
