//! The sign and the style of each state. No state is told by colour alone.

use crate::console::theme::ThemeRole;
use crate::diagnose::questions::inventory::RowHealth;
use crate::diagnose::{PhaseState, Risk, Severity, Verdict};
use crate::model::Gap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sign {
    pub glyph: &'static str,
    pub role: ThemeRole,
}

impl Sign {
    const fn new(glyph: &'static str, role: ThemeRole) -> Self {
        Self { glyph, role }
    }
}

pub const GOOD: Sign = Sign::new("✓", ThemeRole::Good);
pub const BUSY: Sign = Sign::new("◐", ThemeRole::Busy);
pub const WARNING: Sign = Sign::new("!", ThemeRole::Warning);
pub const BAD: Sign = Sign::new("✗", ThemeRole::Bad);
pub const UNKNOWN: Sign = Sign::new("?", ThemeRole::Unknown);
pub const WAITING: Sign = Sign::new("…", ThemeRole::Muted);
pub const NOTHING: Sign = Sign::new("–", ThemeRole::Muted);
pub const NOTE: Sign = Sign::new("•", ThemeRole::Muted);

pub const LEGEND: &[(Sign, &str)] = &[
    (GOOD, "ready"),
    (BUSY, "starting, or being deleted"),
    (
        WAITING,
        "waits for an earlier phase, or is still being read",
    ),
    (WARNING, "a warning"),
    (BAD, "blocked"),
    (UNKNOWN, "could not be seen"),
    (NOTHING, "this cluster has no such part"),
    (
        Sign::new("◀", ThemeRole::Bad),
        "a root cause: the end of a chain, and the place to act",
    ),
    (
        Sign::new("@", ThemeRole::Muted),
        "when a phase was ready, in a start that was watched",
    ),
    (Sign::new("+", ThemeRole::Muted), "how long it took"),
    (
        Sign::new("*", ThemeRole::Warning),
        "on the critical chain: the start waited for it",
    ),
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

impl From<RowHealth> for Sign {
    fn from(health: RowHealth) -> Self {
        match health {
            RowHealth::Blocked => BAD,
            RowHealth::Troubled => WARNING,
            RowHealth::Changing => BUSY,
            RowHealth::Unknown => UNKNOWN,
            RowHealth::Fine => GOOD,
            RowHealth::Idle => NOTHING,
        }
    }
}

pub fn risk(risk: Risk) -> (ThemeRole, &'static str) {
    match risk {
        Risk::ReadOnly => (ThemeRole::Muted, "only reads"),
        Risk::Reversible => (ThemeRole::Good, "reversible"),
        Risk::Irreversible => (ThemeRole::Bad, "cannot be undone"),
    }
}

/// Why `what` is not shown, or not all of it. Each reason has its own sign, style and words.
pub fn gap(gap: &Gap, what: &str) -> (Sign, String) {
    match gap {
        Gap::Loading => (WAITING, format!("Loading {what}…")),
        Gap::Stale => (
            WARNING,
            format!("Stale: the {what} that were seen before the connection broke off."),
        ),
        Gap::Forbidden => (UNKNOWN, format!("Forbidden: you may not list all {what}.")),
        Gap::TimedOut => (
            UNKNOWN,
            format!("Timed out: the API server did not list {what} in time."),
        ),
        Gap::Failed(error) => (UNKNOWN, format!("Could not read {what}: {error}")),
        Gap::Unreadable => (
            UNKNOWN,
            format!("Unreadable: some {what} are not in the form that their kind has."),
        ),
        Gap::NotCaptured => (
            NOTHING,
            format!("Not captured: this file does not hold all {what}."),
        ),
    }
}

/// For rows that are out of date. With any gap but `Stale` they may never have been all.
pub fn stale(reason: Option<&Gap>, what: &str) -> (Sign, String) {
    let (sign, of_all) = gap(&Gap::Stale, what);
    match reason {
        None | Some(Gap::Stale) => (sign, of_all),
        Some(reason) => (
            sign,
            format!("Stale: some {what} that were seen before. Their list: {reason}."),
        ),
    }
}
