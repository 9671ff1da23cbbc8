//! An action or a walkthrough on screen: the plan above, and below it the question or what is going on.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line as ScreenLine;
use ratatui::widgets::Widget;
use tokio::sync::{mpsc, oneshot};

use super::consent::ConsentQuestion;
use super::document;
use super::script::{Doing, Script, ScriptEvent, UserReply};
use crate::action::{Aim, Intent, Line, Walkthrough};
use crate::console::job::Job;
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::view::{View, ViewEffect};
use crate::console::widgets::cursor::{MOVES, list_keys};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::diagnose::Verdict;
use crate::model::Text;

pub struct Dialogue {
    title: String,
    is_walkthrough: bool,
    events: mpsc::UnboundedReceiver<ScriptEvent>,
    _script: Job<()>,
    overview: Vec<Line>,
    /// Of the plan that was last asked about.
    plan: Vec<Line>,
    told: Vec<Line>,
    question: Option<(ConsentQuestion, oneshot::Sender<UserReply>)>,
    /// The cluster's verdict when the question was put.
    asked_at: Option<Verdict>,
    doing: Doing,
    reader: Reader,
    /// Beside a step's plan, where the screen is wide enough.
    aside: Reader,
}

impl Dialogue {
    pub fn action(intent: Intent, scene: &Scene) -> Self {
        Self::start("Plan".into(), false, scene, |script| async move {
            script.act(intent).await
        })
    }

    pub fn walkthrough(aim: Aim, scene: &Scene) -> Self {
        let title = match &aim {
            Aim::Object(object) | Aim::Deletion(object) => format!("Walkthrough for {object}"),
            Aim::Cluster => "Walkthrough".into(),
        };
        let walk = Walkthrough::new(scene.actor.clone(), aim);
        Self::start(title, true, scene, |script| async move {
            script.walk(walk).await
        })
    }

    fn start<F: Future<Output = ()> + Send + 'static>(
        title: String,
        is_walkthrough: bool,
        scene: &Scene,
        run: impl FnOnce(Script) -> F,
    ) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        let script = Script {
            actor: scene.actor.clone(),
            events: sender,
            wake: scene.wake.clone(),
        };
        Self {
            title,
            is_walkthrough,
            events,
            _script: Job::start(&scene.wake, run(script)),
            overview: Vec::new(),
            plan: Vec::new(),
            told: Vec::new(),
            question: None,
            asked_at: None,
            doing: Doing::Planning,
            reader: Reader::default(),
            aside: Reader::default(),
        }
    }

    fn reply(&mut self, reply: UserReply) -> Option<ViewEffect> {
        let (_, asker) = self.question.take()?;
        if matches!(reply, UserReply::Skip) && !self.is_walkthrough {
            return Some(ViewEffect::Close);
        }
        self.doing = if matches!(reply, UserReply::Apply(_)) {
            Doing::Writing
        } else {
            Doing::Planning
        };
        let _ = asker.send(reply);
        None
    }

    /// Where a walkthrough stands, and what has happened.
    fn progress(&self) -> Document {
        let mut progress = document(&self.overview);
        if self.told.len() > self.latest() {
            progress.heading("So far");
            progress.append(document(&self.told));
        }
        progress
    }

    /// How many of the lines that were told stay in view below the plan.
    fn latest(&self) -> usize {
        if self.question.is_some() || self.is_walkthrough {
            1
        } else {
            3
        }
    }

    fn foot(&self, width: usize, scene: &Scene) -> Vec<ScreenLine<'_>> {
        let mut foot = document(&self.told[self.told.len().saturating_sub(self.latest())..]);
        let status = match self.doing {
            _ if self.question.is_some() => None,
            Doing::Planning => Some("Reading the cluster again to build a plan…"),
            Doing::Writing => Some("Writing, and checking the result…"),
            Doing::Watching => Some("Watching the cluster. The next step appears automatically."),
            Doing::Nothing => None,
        };
        status.inspect(|status| foot.labelled(ThemeRole::Busy, "◐ ", status));
        if let Some((question, _)) = self.question.as_ref().filter(|_| self.is_walkthrough) {
            let title = Text::new(&question.plan.title);
            foot.led(ThemeRole::Heading, "Next: ", ThemeRole::Heading, title);
            // The plan is not swapped under someone who may be typing their consent to it.
            if let Some((then, now)) = self.asked_at.zip(scene.verdict())
                && then != now
            {
                foot.line(
                    ThemeRole::Warning,
                    format!("The cluster has become {now}, so this step may no longer be needed."),
                );
            }
        }
        let mut lines = foot.wrap(width, &scene.theme);
        lines.extend(
            self.question
                .iter()
                .flat_map(|(question, _)| question.lines(width, scene)),
        );
        lines
    }
}

impl View for Dialogue {
    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        while let Ok(event) = self.events.try_recv() {
            match event {
                ScriptEvent::Overview(lines) => (self.overview, self.plan) = (lines, Vec::new()),
                ScriptEvent::Told(line) if self.told.last() == Some(&line) => {}
                ScriptEvent::Told(line) => self.told.push(line),
                ScriptEvent::Doing(doing) => self.doing = doing,
                ScriptEvent::Ask(plan, asker) => {
                    self.asked_at = scene.verdict();
                    (self.plan, self.doing) = (plan.lines(), Doing::Nothing);
                    self.question = Some((ConsentQuestion::new(*plan), asker));
                    self.reader.scroll(Command::Top);
                }
            }
        }
        None
    }

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        let mut hints = Vec::new();
        match &self.question {
            Some((question, _)) => {
                hints.push(Command::Open.hinted(match question {
                    _ if question.is_choosing() => "choose",
                    _ if question.is_typed_for() => "confirm",
                    _ if self.is_walkthrough => "continue without it",
                    _ => "close",
                }));
                if question.overridable().is_some() {
                    hints.push(Command::Override.hinted("override"));
                }
                if self.is_walkthrough {
                    hints.push(Command::NextView.hinted("skip this step"));
                }
            }
            None if self.doing == Doing::Nothing => hints.push(Command::Open.hinted("close")),
            None => {}
        }
        hints.push(Command::Copy.hinted("copy"));
        hints.extend(list_keys());
        hints
    }

    fn handle(&mut self, command: Command, _: &Scene) -> Option<ViewEffect> {
        let question = self.question.as_mut().map(|(question, _)| question);
        match (command, question) {
            (Command::Open, None) => return Some(ViewEffect::Close),
            (Command::Open, Some(question)) => {
                match question.field().is_some_and(|typed| typed.is_empty()) {
                    // Every keyboard has Enter, and the letters are taken.
                    true => self.reader.turn_page(),
                    false => return question.enter().and_then(|reply| self.reply(reply)),
                }
            }
            (Command::Override, Some(question)) => question.begin_override(),
            (Command::NextView, _) => return self.reply(UserReply::Skip),
            (Command::Copy, Some(question)) => {
                return ViewEffect::copy(question.plan.commands(), "the kubectl lines");
            }
            (Command::Copy, None) => {
                return ViewEffect::copy(self.reader.document().plain(), "this page");
            }
            (_, Some(question)) if question.is_choosing() && MOVES.contains(&command) => {
                question.move_choice(command)
            }
            _ => self.reader.scroll(command),
        }
        None
    }

    fn field(&mut self) -> Option<&mut String> {
        self.question.as_mut()?.0.field()
    }

    fn is_writing(&self) -> bool {
        self.doing == Doing::Writing
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let foot = self.foot(Pane::whole(area).inner().width.into(), scene);
        let height = if foot.is_empty() {
            0
        } else {
            u16::try_from(foot.len() + 1).unwrap_or(u16::MAX)
        };
        let [upper, lower] = Pane::stacked(area, height.min(area.height));
        lower.draw(frame, scene);
        // If it does not all fit, the end does, where the typing is.
        foot.iter()
            .rev()
            .zip(lower.inner().rows().rev())
            .for_each(|(line, row)| line.render(row, frame));
        let more = match &self.question {
            Some((question, _)) if question.is_typed_for() => Command::Open,
            _ => Command::DetailDown,
        };
        // What is being consented to comes first.
        let (mut body, progress) = (document(&self.plan), self.progress());
        self.aside.set(progress.clone());
        let halves = upper
            .halves()
            .filter(|_| !self.plan.is_empty() && !self.overview.is_empty());
        let fits = |[left, _]: &[Pane; 2]| {
            self.aside.measure(left.inner().width, &scene.theme) <= left.inner().height.into()
        };
        let pane = match halves.filter(fits) {
            Some([left, right]) => {
                self.aside
                    .draw(left.titled(&self.title), more, frame, scene);
                right.titled("This step")
            }
            None => {
                body.gap();
                body.append(progress);
                upper.titled(&self.title)
            }
        };
        self.reader.set(body);
        self.reader.draw(pane, more, frame, scene);
    }
}
