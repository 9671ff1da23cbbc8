//! Plays a recording into the engine, under a player's control.

mod frames;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use self::frames::{Frame, Frames};
use super::{Engine, EngineInput};
use crate::diagnose::{Knowledge, Report, Timeline};
use crate::model::{Snapshot, Timed};

pub use self::frames::Milestone;

const FRAME_INTERVAL: Duration = Duration::from_millis(200);
const SLOWEST: f64 = 0.25;
const FASTEST: f64 = 256.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    /// Plays or pauses. At the end, it plays from the start.
    Toggle,
    Faster,
    Slower,
    /// To the next moment at which something was observed.
    Step,
    StepBack,
    Skip(SignedDuration),
    /// To the next change of verdict.
    NextChange,
    PreviousChange,
    Start,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Playback {
    pub start: Timestamp,
    pub end: Timestamp,
    pub now: Timestamp,
    pub playing: bool,
    pub speed: f64,
    /// The first is at the start.
    pub marks: Arc<[Milestone]>,
}

#[derive(Clone)]
pub struct Player {
    controls: mpsc::UnboundedSender<Control>,
    playback: watch::Receiver<Playback>,
    timelines: Arc<[Timeline]>,
}

impl Player {
    /// `Engine::changed` returns once it has taken effect.
    pub fn send(&self, control: Control) {
        let _ = self.controls.send(control);
    }

    pub fn status(&self) -> Playback {
        self.playback.borrow().clone()
    }

    /// Fills in a report's timings as they stood at its moment, however the recording was wound there.
    pub fn time(&self, report: &mut Report) {
        let playback = self.playback.borrow();
        let passed = playback.marks.partition_point(|it| it.at <= report.at);
        let timeline = self.timelines[..passed].last().cloned();
        timeline.unwrap_or_default().follow(report);
    }
}

pub(super) struct Replay {
    frames: Frames,
    playback: watch::Sender<Playback>,
    controls: mpsc::UnboundedReceiver<Control>,
    shown: Instant,
}

impl Engine {
    /// Opens paused at the end. A file of one instant has no player. Blocks while the rules find the changes.
    pub fn replaying(observations: Vec<Timed>, knowledge: &Knowledge) -> (Self, Option<Player>) {
        let mut frames = match Frames::new(observations, knowledge) {
            Ok(frames) => frames,
            Err(instant) => return (Self::still(instant), None),
        };
        let Frame { snapshot, now, .. } = frames.frame_at(frames.end());
        let marks = frames.milestones.as_slice().into();
        let status = Playback {
            start: frames.start(),
            end: now,
            now,
            playing: false,
            speed: 1.0,
            marks,
        };
        let ((playback, shown), (sender, controls)) =
            (watch::channel(status), mpsc::unbounded_channel());
        let player = Player {
            controls: sender,
            playback: shown,
            timelines: std::mem::take(&mut frames.timelines).into(),
        };
        let replay = Replay {
            frames,
            playback,
            controls,
            shown: Instant::now(),
        };
        let input = EngineInput::Replaying(Box::new(replay));
        (Self::new(snapshot, input), Some(player))
    }
}

impl Replay {
    pub(super) fn now(&self) -> Timestamp {
        self.playback.borrow().now
    }

    /// Waits for a control or the next frame, and gives the state then. Safe to cancel.
    pub(super) async fn next(&mut self) -> Snapshot {
        let mut playback = self.playback.borrow().clone();
        tokio::select! {
            Some(control) = self.controls.recv() => self.obey(control, &mut playback),
            () = sleep_until(self.shown + FRAME_INTERVAL), if playback.playing => {
                let played = self.shown.elapsed().mul_f64(playback.speed);
                playback.now = playback.now.checked_add(played).unwrap_or(playback.end);
            }
            else => pending().await,
        }
        while let Ok(control) = self.controls.try_recv() {
            self.obey(control, &mut playback);
        }
        let Frame { snapshot, now, .. } = self.frames.frame_at(playback.now);
        self.playback.send_replace(Playback {
            now,
            playing: playback.playing && now < playback.end,
            ..playback
        });
        self.shown = Instant::now();
        snapshot
    }

    fn obey(&self, control: Control, playback: &mut Playback) {
        let (start, end, now) = (playback.start, playback.end, playback.now);
        match control {
            Control::Toggle => playback.playing = !playback.playing,
            Control::Faster => playback.speed = (playback.speed * 2.0).min(FASTEST),
            Control::Slower => playback.speed = (playback.speed / 2.0).max(SLOWEST),
            Control::Skip(_) => {}
            _ => playback.playing = false,
        }
        let changes = || self.frames.verdict_changes();
        let target = match control {
            Control::Toggle if now == end => start,
            Control::Toggle | Control::Faster | Control::Slower => now,
            Control::Step => self.frames.steps().find(|at| *at > now).unwrap_or(end),
            Control::StepBack => self.frames.steps().rfind(|at| *at < now).unwrap_or(start),
            Control::Skip(span) => now.checked_add(span).unwrap_or(now),
            Control::NextChange => changes().find(|at| *at > now).unwrap_or(end),
            Control::PreviousChange => changes().rfind(|at| *at < now).unwrap_or(start),
            Control::Start => start,
            Control::End => end,
        };
        playback.now = target.clamp(start, end);
    }
}

#[cfg(test)]
mod tests;
