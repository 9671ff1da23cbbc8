//! The sign and the style of each state. No state is told by colour alone.

use crate::{
    console::theme::Role,
    diagnose::{PhaseState, Risk, Severity, Verdict, inventory::Standing},
    model::Gap,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sign {
    pub glyph: &'static str,
    pub role: Role,
}

pub const GOOD: Sign = Sign { glyph: "✓", role: Role::Good };
pub const BUSY: Sign = Sign { glyph: "◐", role: Role::Busy };
pub const WARNING: Sign = Sign { glyph: "!", role: Role::Warning };
pub const BAD: Sign = Sign { glyph: "✗", role: Role::Bad };
pub const UNKNOWN: Sign = Sign { glyph: "?", role: Role::Unknown };
pub const WAITING: Sign = Sign { glyph: "…", role: Role::Muted };
pub const NOTHING: Sign = Sign { glyph: "–", role: Role::Muted };
pub const NOTE: Sign = Sign { glyph: "•", role: Role::Muted };

pub const LEGEND: &[(Sign, &str)] = &[
    (GOOD, "ready"),
    (BUSY, "starting, or being deleted"),
    (WAITING, "waits for an earlier phase, or is still being read"),
    (WARNING, "a warning"),
    (BAD, "blocked"),
    (UNKNOWN, "could not be seen"),
    (NOTHING, "this cluster has no such part"),
    (Sign { glyph: "◀", role: Role::Bad }, "a root cause: the end of a chain, and the place to act"),
    (Sign { glyph: "@", role: Role::Muted }, "when a phase was ready, in a start that was watched"),
    (Sign { glyph: "+", role: Role::Muted }, "how long it took"),
    (Sign { glyph: "*", role: Role::Warning }, "on the critical chain: the start waited for it"),
];

impl From<PhaseState> for Sign {
    fn from(state: PhaseState) -> Self {
        match state {
            PhaseState::Ready => GOOD,
            PhaseState::Starting => BUSY,
            PhaseState::Blocked => BAD,
            PhaseState::Waiting => WAITING,
            PhaseState::Degraded => WARNING,
            PhaseState::Unknown => UNKNOWN,
            PhaseState::Absent => NOTHING,
        }
    }
}

impl From<Verdict> for Sign {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ready => GOOD,
            Verdict::Starting => BUSY,
            Verdict::Blocked => BAD,
            Verdict::Degraded => WARNING,
            Verdict::Unknown => UNKNOWN,
        }
    }
}

impl From<Severity> for Sign {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Blocker => BAD,
            Severity::Warning => WARNING,
            Severity::Note => NOTE,
        }
    }
}

impl From<Standing> for Sign {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Blocked => BAD,
            Standing::Troubled => WARNING,
            Standing::Changing => BUSY,
            Standing::Unknown => UNKNOWN,
            Standing::Fine => GOOD,
            Standing::Idle => NOTHING,
        }
    }
}

pub fn risk(risk: Risk) -> (Role, &'static str) {
    match risk {
        Risk::ReadOnly => (Role::Muted, "only reads"),
        Risk::Reversible => (Role::Good, "reversible"),
        Risk::Irreversible => (Role::Bad, "cannot be undone"),
    }
}

/// Why `what` is not shown, or not all of it. Each reason has its own sign, style and words.
pub fn gap(gap: &Gap, what: &str) -> (Sign, String) {
    match gap {
        Gap::Loading => (WAITING, format!("Loading {what}…")),
        Gap::Stale => (
            Sign { glyph: "!", role: Role::Warning },
            format!("Stale: the {what} that were seen before the connection broke off."),
        ),
        Gap::Forbidden => (UNKNOWN, format!("Forbidden: you may not list all {what}.")),
        Gap::TimedOut => (UNKNOWN, format!("Timed out: the API server did not list {what} in time.")),
        Gap::Failed(error) => (UNKNOWN, format!("Could not read {what}: {error}")),
        Gap::Unreadable => {
            (UNKNOWN, format!("Unreadable: some {what} are not in the form that their kind has."))
        }
        Gap::NotCaptured => (NOTHING, format!("Not captured: this file does not hold all {what}.")),
    }
}

/// For rows that are out of date. With any gap but `Stale` they may never have been all.
pub fn stale(reason: Option<&Gap>, what: &str) -> (Sign, String) {
    let (sign, of_all) = gap(&Gap::Stale, what);
    match reason {
        None | Some(Gap::Stale) => (sign, of_all),
        Some(reason) => (sign, format!("Stale: some {what} that were seen before. Their list: {reason}.")),
    }
}
