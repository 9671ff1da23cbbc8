//! A recording that can be wound to any moment, with the moments at which its diagnosis changes.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::diagnose::{Case, Depth, Knowledge, PhaseState, Report, Timeline, Verdict, check};
use crate::model::{Inquiry, Observation, Snapshot, Text, Timed};

/// The rules run at this many evenly spaced moments, so a recording of days opens as fast as one of minutes.
const SAMPLES: i32 = 200;
/// Between two samples that differ, the change is narrowed down to this.
const PRECISION: SignedDuration = SignedDuration::from_secs(1);

/// A moment at which the verdict or a phase changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Milestone {
    pub at: Timestamp,
    pub verdict: Verdict,
    pub phases: Vec<(Text, PhaseState)>,
}

impl Milestone {
    fn of(report: &Report) -> Self {
        let phases = report.phases.iter();
        Self {
            at: report.at,
            verdict: report.verdict,
            phases: phases.map(|it| (it.id.clone(), it.state)).collect(),
        }
    }

    fn differs_from(&self, other: &Self) -> bool {
        (self.verdict, &self.phases) != (other.verdict, &other.phases)
    }
}

/// The state at one moment.
#[derive(Clone)]
pub struct Frame {
    pub snapshot: Snapshot,
    pub now: Timestamp,
    /// The first observation that is not folded in.
    next: usize,
}

pub struct Frames {
    observations: Vec<Timed>,
    /// The samples, from which winding starts. They share most of their memory.
    samples: Vec<Frame>,
    pub milestones: Vec<Milestone>,
    /// What was known of the start's timing at each milestone.
    pub timelines: Vec<Timeline>,
}

impl Frames {
    /// Gives the observations back if they are all of one instant.
    pub fn new(mut observations: Vec<Timed>, knowledge: &Knowledge) -> Result<Self, Vec<Timed>> {
        // The server's clock may have been set back while it was recorded.
        let mut end = Timestamp::MIN;
        for timed in &mut observations {
            end = end.max(timed.at);
            timed.at = end;
        }
        let start = observations.first().map(|timed| timed.at);
        let Some(start) = start.filter(|start| *start < end) else {
            return Err(observations);
        };
        let mut frames = Self {
            observations,
            samples: Vec::new(),
            milestones: Vec::new(),
            timelines: Vec::new(),
        };
        let mut frame = Frame {
            snapshot: Snapshot::default(),
            now: start,
            next: 0,
        };
        for moment in frames.sample_times(start, end) {
            let before = frame.clone();
            frames.advance(&mut frame, moment);
            frames.mark_changes(before, diagnose(&frame, knowledge), knowledge);
            frames.samples.push(frame.clone());
        }
        Ok(frames)
    }

    /// An outage is always sampled, however short.
    fn sample_times(&self, start: Timestamp, end: Timestamp) -> Vec<Timestamp> {
        let step = (end.duration_since(start) / SAMPLES).max(PRECISION);
        let even = (0..SAMPLES)
            .filter_map(|index| start.checked_add(step * index).ok())
            .take_while(|at| *at < end);
        let outages = self
            .observations
            .iter()
            .filter(|timed| matches!(timed.observation, Observation::Connection(..)));
        let moments = even.chain(outages.map(|timed| timed.at)).chain([end]);
        moments.sorted().dedup().collect()
    }

    /// Marks what changed after `from`, up to the moment of `report`.
    fn mark_changes(&mut self, from: Frame, mut report: Report, knowledge: &Knowledge) {
        let milestone = Milestone::of(&report);
        let last = self.milestones.last();
        if last.is_some_and(|last| !last.differs_from(&milestone)) {
            return;
        }
        if let Some(moment) = self.between(&from, report.at) {
            let mut middle = from.clone();
            self.advance(&mut middle, moment);
            self.mark_changes(from, diagnose(&middle, knowledge), knowledge);
            return self.mark_changes(middle, report, knowledge);
        }
        let mut timeline = self.timelines.last().cloned().unwrap_or_default();
        timeline.follow(&mut report);
        self.timelines.push(timeline);
        self.milestones.push(milestone);
    }

    /// The middle observation of a span, or where time alone has passed, its middle.
    fn between(&self, from: &Frame, to: Timestamp) -> Option<Timestamp> {
        let later = &self.observations[from.next..];
        let within = &later[..later.partition_point(|timed| timed.at < to)];
        let span = to.duration_since(from.now);
        match within.get(within.len() / 2) {
            _ if self.milestones.is_empty() => None,
            Some(timed) => Some(timed.at),
            None if span > PRECISION => from.now.checked_add(span / 2).ok(),
            None => None,
        }
    }

    fn advance(&self, frame: &mut Frame, to: Timestamp) {
        let later = &self.observations[frame.next..];
        for timed in later.iter().take_while(|timed| timed.at <= to) {
            frame.snapshot.apply(timed.clone());
            frame.next += 1;
        }
        frame.now = to;
    }

    pub fn start(&self) -> Timestamp {
        self.samples[0].now
    }

    pub fn end(&self) -> Timestamp {
        self.samples[self.samples.len() - 1].now
    }

    pub fn frame_at(&self, moment: Timestamp) -> Frame {
        let moment = moment.clamp(self.start(), self.end());
        let mut frame =
            self.samples[self.samples.partition_point(|frame| frame.now <= moment) - 1].clone();
        self.advance(&mut frame, moment);
        frame
    }

    /// The moments at which something was observed.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = Timestamp> {
        self.observations
            .iter()
            .filter(|timed| !matches!(timed.observation, Observation::Tick))
            .map(|timed| timed.at)
    }

    pub fn verdict_changes(&self) -> impl DoubleEndedIterator<Item = Timestamp> {
        self.milestones
            .windows(2)
            .filter(|pair| pair[0].verdict != pair[1].verdict)
            .map(|pair| pair[1].at)
    }
}

fn diagnose(frame: &Frame, knowledge: &Knowledge) -> Report {
    let inquiry = Inquiry::new(&frame.snapshot, frame.now);
    check(&Case::open(&inquiry, knowledge), Depth::Watched)
}
