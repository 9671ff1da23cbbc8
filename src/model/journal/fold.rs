//! Folds the lines of a journal into its runs.

use serde::{Deserialize, Serialize};

use super::event::{self, JournalEvent, OpeningLine};
use super::klog::{Klog, field};
use super::run::{End, Ending, Journal, Run, ServiceRun};
use crate::model::log_line::LogLine;
use crate::model::text::Text;

const KEPT_RUNS: usize = 10;
/// Of services in a run, and of namespaces without a range. Real runs have far fewer.
const MOST_NAMES: usize = 100;
const LONGEST_MESSAGE: usize = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Fold {
    pub journal: Journal,
    /// How far the last run had come at its last opening line.
    #[serde(rename = "stage")]
    opening: Option<OpeningLine>,
    /// Its process. etcd and `microshift healthcheck` log under the same name.
    pid: Option<u32>,

    /// Whether the failure's `err=<` has yet to be closed.
    error_is_open: bool,
}

impl Fold {
    pub fn push(&mut self, line: &LogLine) {
        self.journal.until = line.at.unwrap_or(self.journal.until);
        match (line.program.as_str(), line.message.as_str()) {
            (_, "") => {}
            ("microshift", rest) if rest.starts_with(' ') => self.continue_message(rest),
            ("microshift", message) => self.message(message, line.pid),
            ("systemd", message) => {
                if let Some(event) = event::of_systemd(message) {
                    self.apply(event, None);
                }
            }
            _ => {}
        }
    }

    /// Whether the line could tell more than the time.
    pub fn is_changed_by(&self, line: &LogLine) -> bool {
        let (program, message) = (&line.program, &line.message);
        let is_news = |klog: Klog| {
            self.journal.runs.is_empty()
                || klog.level == 'E'
                || event::of_microshift(&klog).is_some()
                || event::in_old_wording(&klog).is_some()
                || event::says_it_is_ready(&klog).is_some()
        };
        let is_error = self.error_is_open || message.starts_with("Error: ");
        match program.as_str() {
            "microshift" => {
                event::range_wait(message).is_some()
                    || Klog::parse(message).map_or(is_error, is_news)
            }
            "systemd" => event::of_systemd(message).is_some(),
            _ => false,
        }
    }

    fn message(&mut self, message: &str, pid: Option<u32>) {
        let Some(klog) = Klog::parse(message) else {
            // What the command prints as it exits, as for a bad configuration.
            if let Some(error) = message.strip_prefix("Error: ") {
                self.run().last_error = clipped(error);
            }
            return self.continue_message(message);
        };

        if self.journal.runs.is_empty() {
            self.begin(true);
        }
        let is_other_process = self.pid.is_some() && pid != self.pid;
        match event::of_microshift(&klog) {
            Some(JournalEvent::Ends(Ending::Died(_))) if is_other_process => {}
            Some(event) => {
                self.error_is_open = self.apply(event, pid) && klog.text.ends_with("err=<");
            }
            None => {
                if let Some(event) = event::in_old_wording(&klog) {
                    self.apply(event, pid);
                    self.run().has_old_wording = true;
                } else if let Some(service) = event::says_it_is_ready(&klog)
                    && self.run().has_old_wording
                {
                    self.apply(JournalEvent::ServiceReady(service.into()), pid);
                } else if klog.level == 'E' && !is_other_process {
                    self.note_error(&klog);
                }
            }
        }
        self.note_range_wait(klog.text);
    }

    /// klog writes a value of several lines as `err=<`, the lines, then ` > key="value" …`.
    fn continue_message(&mut self, text: &str) {
        let text = text.trim();
        self.note_range_wait(text);
        self.error_is_open &= !text.starts_with('>');
        if self.error_is_open
            && let Some(run) = self.journal.runs.last_mut()
            && let Some(end) = &mut run.end
            && let Ending::ServiceFailed { error, .. } = &mut end.cause
        {
            *error = clipped(format!("{error} {text}").trim_start());
        }
    }

    fn note_error(&mut self, klog: &Klog) {
        let run = self.run();
        if run.end.is_none() {
            run.last_error = clipped(klog.text);
            let is_its_own = |it: &&mut ServiceRun| klog.service == Some(it.name.as_str());
            if let Some(service) = run.services.iter_mut().find(is_its_own) {
                service.last_error = run.last_error.clone();
            }
        }
    }

    fn note_range_wait(&mut self, text: &str) {
        let Some(namespace) = event::range_wait(text) else {
            return;
        };
        let wait = self.run().range_wait.get_or_insert_default();
        if wait.first_message.is_empty() {
            wait.first_message = clipped(field(text, "err").as_deref().unwrap_or(text));
        }
        let is_new =
            |name: &Text| !wait.namespaces.contains(name) && wait.namespaces.len() < MOST_NAMES;
        let namespace = namespace.filter(is_new);
        wait.namespaces.extend(namespace);
    }

    /// Returns whether the event changed the run. After a run's end, its services say nothing reliable.
    fn apply(&mut self, event: JournalEvent, pid: Option<u32>) -> bool {
        self.separate_runs(&event, pid);
        let at = self.journal.until;
        let run = self.run();
        match (event, run.ending()) {
            // systemd tells how the process died only after the process has told why.
            (JournalEvent::Ends(cause @ Ending::Died(_)), Some(Ending::Stopped))
                if run.ready.is_none() =>
            {
                run.end = Some(End { at, cause });
            }
            (_, Some(_)) | (JournalEvent::Begins(_), _) => return false,
            (JournalEvent::Release(release), _) => run.release = release,
            (JournalEvent::ServiceStarts(name), _) => {
                change(run, name, |service| service.started = Some(at))
            }
            (JournalEvent::ServiceReady(name), _) => change(run, name, |service| {
                service.ready = service.ready.or(Some(at))
            }),
            (JournalEvent::Ready, _) => run.ready = Some(at),
            (JournalEvent::Ends(mut cause), _) => {
                if let Ending::ServiceFailed { service, error } = &mut cause {
                    *error = clipped(error);
                    change(run, service.clone(), |service| service.ready = None);
                }
                run.end = Some(End { at, cause });
            }
        }
        true
    }

    fn separate_runs(&mut self, event: &JournalEvent, pid: Option<u32>) {
        let opening = match event {
            JournalEvent::Begins(opening) => Some(*opening),
            JournalEvent::Release(_) => Some(OpeningLine::Version),
            _ => None,
        };
        let is_new_process = pid.zip(self.pid).is_some_and(|(new, old)| new != old);
        let is_over = self
            .journal
            .runs
            .last()
            .is_none_or(|run| run.end.is_some() || !run.services.is_empty());
        let follows_stray_lines = self.opening.is_none();
        if is_new_process
            || (opening.is_some() && (is_over || follows_stray_lines || opening <= self.opening))
        {
            self.begin(opening.is_none());
        }
        self.opening = opening.or(self.opening);
        self.pid = pid.or(self.pid);
    }

    fn begin(&mut self, is_partial: bool) {
        let journal = &mut self.journal;
        // Stray lines before the first opening line, with no news of services, are no run.
        journal.runs.pop_if(|run| {
            run.is_partial && run.services.is_empty() && run.end.is_none() && run.ready.is_none()
        });
        if journal.runs.len() == KEPT_RUNS {
            journal.runs.remove(0);
            journal.earlier_runs += 1;
        }
        journal.runs.push(Run {
            began: journal.until,
            is_partial,
            ..Run::default()
        });
        (self.opening, self.pid, self.error_is_open) = (None, None, false);
    }

    fn run(&mut self) -> &mut Run {
        if self.journal.runs.is_empty() {
            self.begin(true);
        }
        let last = self.journal.runs.len() - 1;
        &mut self.journal.runs[last]
    }

    /// What a file holds that has the runs without their lines.
    pub fn of(journal: Journal) -> Self {
        Self {
            journal,
            ..Self::default()
        }
    }
}

fn change(run: &mut Run, name: Text, apply: impl FnOnce(&mut ServiceRun)) {
    if run.service(&name).is_none() && run.services.len() < MOST_NAMES {
        run.services.push(ServiceRun {
            name: name.clone(),
            ..ServiceRun::default()
        });
    }
    if let Some(service) = run.services.iter_mut().find(|service| service.name == name) {
        apply(service);
    }
}

fn clipped(text: &str) -> Text {
    text[..text.floor_char_boundary(LONGEST_MESSAGE)].into()
}
