//! What every view is given: the latest result, the time, the appearance, and the means to fetch more.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Notify;

use super::analysis::{AnalysisResult, Focus, FocusResult};
use super::keys::Keymap;
use super::session::{Appearance, ConsoleSession, SessionSource};
use super::theme::Theme;
use crate::action::Actor;
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Report, Verdict};
use crate::engine::Playback;
use crate::model::{Origin, Snapshot, Text};
use crate::settings::Colour;

pub struct Scene {
    pub theme: Theme,
    pub keymap: Keymap,
    pub source: SessionSource,
    pub origin: Origin,
    pub context_colour: Option<Colour>,
    pub actor: Actor,
    pub is_in_fleet: bool,
    /// `None` before the first pass.
    pub analysis: Option<AnalysisResult>,
    pub playback: Option<Playback>,
    /// By the cluster's clock. It is set before each frame, so drawing reads no clock.
    pub now: Timestamp,
    /// The one that the tables are narrowed to. Empty for all.
    pub namespace: Text,
    /// Notified by a job that has something to show.
    pub wake: Arc<Notify>,
    /// How long the frame that was drawn last stays true.
    pub redraw_after: Cell<Option<Duration>>,
}

impl Scene {
    pub fn new(session: &ConsoleSession, Appearance { theme, keymap }: Appearance) -> Self {
        Self {
            theme,
            keymap,
            source: session.source.clone(),
            origin: session.origin.clone(),
            context_colour: session.config.context(&session.origin.context).color,
            actor: session.actors()(&Snapshot::default(), Timestamp::UNIX_EPOCH),
            is_in_fleet: session.is_in_fleet,
            analysis: None,
            playback: None,
            now: Timestamp::UNIX_EPOCH,
            namespace: Text::default(),
            wake: Arc::default(),
            redraw_after: Cell::new(None),
        }
    }

    pub fn is_readonly(&self) -> bool {
        self.actor.read_only().is_some()
    }

    pub fn is_live(&self) -> bool {
        matches!(self.source, SessionSource::Live(_))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.analysis.as_ref()?.verdict()
    }

    pub fn report(&self) -> Option<&Report> {
        self.analysis.as_ref().map(AnalysisResult::report)
    }

    /// The result, if it answers this focus and not an earlier one.
    pub fn result_for(&self, focus: &Focus) -> Option<&FocusResult> {
        let analysis = self.analysis.as_ref()?;
        (analysis.focus == *focus).then_some(&analysis.focus_result)
    }

    /// Such as `4m`. The screen is drawn again when that changes, and not before.
    pub fn age(&self, since: Timestamp) -> String {
        let age = self.now.duration_since(since);
        if self.is_live() {
            let unit: u64 = if age.as_secs() < 120 { 1000 } else { 60_000 };
            let into_unit = u64::try_from(age.as_millis()).unwrap_or(0) % unit;
            self.redraw_in(Duration::from_millis(unit - into_unit));
        }
        words::span(age)
    }

    pub fn redraw_in(&self, wait: Duration) {
        let soonest = self
            .redraw_after
            .get()
            .map_or(wait, |known| known.min(wait));
        self.redraw_after.set(Some(soonest));
    }
}
