//! The engine's loop as the console runs it: off the drawing thread, on `check` and on what the open view shows.

mod focus;
pub mod outline;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use self::outline::Outline;
use super::session::ConsoleSession;
use crate::action::Actor;
use crate::diagnose::vocabulary::Pace;
use crate::diagnose::{Case, Depth, Knowledge, PhaseReport, Report, Timeline, Verdict, check};
use crate::engine::on_own_thread;
use crate::engine::{Engine, Player};
use crate::model::{Gap, Snapshot, Text};

pub use self::focus::{Focus, FocusResult, Interest};

/// How long a result stands while the next one waits for answers, so that the screen does not flicker.
const HOLD: Duration = Duration::from_millis(600);

/// The least time between two passes once all has answered. In a storm of changes nobody can read faster.
const PACE: Duration = Duration::from_millis(80);

/// All that the screen shows of the cluster, at one moment.
#[derive(Clone)]
pub struct AnalysisResult {
    pub outline: Arc<Outline>,
    /// False until the first time that everything has answered.
    pub is_complete: bool,
    pub actor: Actor,
    pub focus: Focus,
    pub focus_result: FocusResult,
    /// For the palette to complete.
    pub names: Arc<[Text]>,
    /// The cluster's time when it was taken, and this machine's.
    pub taken: (Timestamp, Instant),
}

impl AnalysisResult {
    pub fn report(&self) -> &Report {
        &self.outline.report
    }

    /// `None` while answers that could change it are on their way.
    pub fn verdict(&self) -> Option<Verdict> {
        let report = self.report();
        let is_certain = match report.verdict {
            Verdict::Blocked | Verdict::Starting => true,
            Verdict::Degraded => is_startup_judged(report),
            Verdict::Ready => self.is_complete,
            Verdict::Unknown => self.is_complete && !report.phases.iter().any(is_loading),
        };
        is_certain.then_some(report.verdict)
    }
}

/// Dropping it stops the analysis, and with it the source.
pub struct Analyst {
    interest: watch::Sender<Interest>,
    pub results: watch::Receiver<Option<AnalysisResult>>,
}

impl Analyst {
    pub fn start(analysis: Analysis) -> Self {
        let ((interest, asked), (published, results)) =
            (watch::channel(Interest::default()), watch::channel(None));
        on_own_thread(async move || analysis.run(asked, published).await);
        Self { interest, results }
    }

    /// The latest interest wins.
    pub fn attend_to(&self, interest: Interest) {
        self.interest
            .send_if_modified(|old| std::mem::replace(old, interest) != *old);
    }
}

type Actors = dyn Fn(&Snapshot, Timestamp) -> Actor + Send;

pub struct Analysis {
    engine: Engine,
    knowledge: Arc<Knowledge>,
    actors: Box<Actors>,
    /// A replay knows its own timings, however it was wound.
    player: Option<Player>,
    timeline: Timeline,
    pace: Pace,
    shown: Option<AnalysisResult>,
    /// Until when unsettled results are held back.
    hold: Option<Instant>,
}

impl Analysis {
    pub fn new(session: ConsoleSession) -> Self {
        Self {
            actors: Box::new(session.actors()),
            player: session.source.player().cloned(),
            engine: session.engine.incremental(),
            knowledge: session.knowledge,
            timeline: Timeline::default(),
            pace: Pace::default(),
            shown: None,
            hold: None,
        }
    }

    async fn run(
        mut self,
        mut asked: watch::Receiver<Interest>,
        published: watch::Sender<Option<AnalysisResult>>,
    ) {
        loop {
            let interest = asked.borrow_and_update().clone();
            // Kept until the drawing thread has let go of it, which would otherwise spend milliseconds freeing it.
            let _earlier = published.send_replace(Some(self.pass(&interest)));
            let (hold, paced) = (self.hold, Instant::now() + PACE);
            let changed = async {
                if hold.is_none() {
                    sleep_until(paced).await;
                }
                self.engine.changed().await;
            };
            tokio::select! {
                () = changed => {}
                () = sleep_until(hold.unwrap_or_else(Instant::now)), if hold.is_some_and(|end| end > Instant::now()) => {}
                asked = asked.changed() => if asked.is_err() { return },
            }
            // The table has all its rows already, so a held key need not keep a core busy.
            if asked.borrow().is_scrolled_from(&interest) {
                sleep_until(paced).await;
                self.engine.rest().await;
            }
            self.engine.catch_up();
        }
    }

    pub fn pass(&mut self, interest: &Interest) -> AnalysisResult {
        let actor = (self.actors)(self.engine.snapshot(), self.engine.now());
        let pass = self.engine.pass(|inquiry| {
            let case = Case::open(inquiry, &self.knowledge);
            let report = check(&case, Depth::Watched);
            let is_checked = inquiry.is_settled();
            let (focus_result, gaps) = inquiry.tracking(|| {
                interest
                    .focus
                    .evaluate(&case, &report, &actor, &mut self.pace)
            });
            let is_evaluated =
                inquiry.is_settled() || !gaps.iter().any(|(_, gap)| gap.is_passing());
            (
                report,
                is_checked,
                focus_result,
                is_evaluated,
                interest.names(&case),
            )
        });
        let (mut report, is_checked, focus_result, is_evaluated, names) = pass.result;
        let taken = Instant::now();
        self.hold = (!pass.settled).then(|| self.hold.unwrap_or(taken + HOLD));
        let was_complete = self.shown.as_ref().is_some_and(|shown| shown.is_complete);
        let held = self
            .shown
            .as_ref()
            .filter(|_| self.hold.is_some_and(|end| end > taken));

        let outline = match held {
            Some(held) if !is_checked && !is_news(&report, held.report()) => held.outline.clone(),
            _ => {
                match &self.player {
                    Some(player) => player.time(&mut report),
                    None => self.timeline.follow(&mut report),
                }
                Arc::new(Outline::of(report))
            }
        };
        let focus_result = match held {
            Some(held)
                if !is_evaluated
                    && held.focus == interest.focus
                    && !held.focus_result.is_partial() =>
            {
                held.focus_result.clone()
            }
            _ if !is_evaluated && held.is_some() && !focus_result.is_partial() => {
                FocusResult::Pending
            }
            _ => focus_result,
        };
        let is_complete = was_complete || is_checked;
        self.shown
            .insert(AnalysisResult {
                outline,
                is_complete,
                actor,
                focus: interest.focus.clone(),
                focus_result,
                names,
                taken: (self.engine.now(), taken),
            })
            .clone()
    }
}

/// Whether every phase but the last, which covers the whole cluster, has had its answers.
pub fn is_startup_judged(report: &Report) -> bool {
    startup_phases(report).all(|phase| !is_loading(phase))
}

pub fn startup_phases(report: &Report) -> impl Iterator<Item = &PhaseReport> {
    report.phases.iter().rev().skip(1)
}

fn is_loading(phase: &PhaseReport) -> bool {
    phase.gap.as_ref().is_some_and(Gap::is_passing)
}

/// What is worth showing before the rest has answered: the startup verdict, and a first root cause.
fn is_news(report: &Report, shown: &Report) -> bool {
    report.connection != shown.connection
        || (is_startup_judged(report) && !is_startup_judged(shown))
        || (report.verdict == Verdict::Blocked && shown.verdict != Verdict::Blocked)
}
