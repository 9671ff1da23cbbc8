//! What a controller says about an object that it does not let go: in its log, the object's status, and events.

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::facts::clues::{Clue, Ended, Tone, last_words};
use crate::diagnose::facts::{events, pods, references, wording};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Effect, Recognised, Signature, recognise};
use crate::diagnose::vocabulary::{Quote, words};
use crate::model::objects::{Container, Pod, Workload};
use crate::model::{
    Condition, ContainerLog, ContainerRun, Gap, LogId, LogLine, Object, Text, Truth,
};

/// Any of the replicas may be the leader.
const MOST_PODS: usize = 3;
const MOST_CONTAINERS: usize = 6;
/// An error that is this much older than the last line about the object has been got over.
const SAME_ATTEMPT: SignedDuration = SignedDuration::from_secs(90);
/// A controller that cannot start its work says so again within this time.
const STILL_SO: SignedDuration = SignedDuration::from_mins(5);
/// A condition whose type has one of these words is bad when it is true.
const BAD_IF_TRUE: [&str; 8] = [
    "Block", "Degraded", "Delet", "Error", "Fail", "Paused", "Stalled", "Terminat",
];

#[derive(Clone, Debug)]
pub struct Complaint<'a> {
    /// The controller's own words.
    pub text: Text,
    /// The same, with where and when it said them.
    pub evidence: String,
    pub quote: Option<Quote>,
    pub recognised: Option<Recognised<'a>>,
    /// Whether it reports a failure, rather than progress.
    pub is_error: bool,
}

#[derive(Default)]
pub struct Complaints<'a> {
    /// The most telling first.
    pub about_it: Vec<Complaint<'a>>,
    /// A known error that is about no one object, if the log has nothing about this one.
    pub general: Option<Complaint<'a>>,
    /// Why a log is unseen.
    pub gap: Option<Gap>,
    pub logs_read: usize,
}

/// `since` is when the controller was given the work. What it said before that is about other work.
pub fn gather<'a>(
    case: &Case<'a>,
    object: &'a Object,
    controller: Option<&'a Workload>,
    since: Option<Timestamp>,
) -> Complaints<'a> {
    let mut complaints = Complaints::default();
    let pods = controller
        .map(|it| pods::of(case, it).seen)
        .unwrap_or_default();
    let running = pods
        .into_iter()
        .filter(|pod| pod.is_ready() && pod.is_active());
    let mut lines = Vec::new();
    for pod in running.take(MOST_PODS) {
        for container in pod.spec.containers.iter().take(MOST_CONTAINERS) {
            lines.extend(complaints.read(case, object, pod, container, since));
        }
    }
    let latest = lines
        .into_iter()
        .max_by_key(|clue| (is_error(clue), clue.line.at));
    complaints
        .about_it
        .extend(latest.map(|clue| of_line(case, clue)));

    let containers = controller.iter().flat_map(|it| &it.pod_spec().containers);
    let programs: Vec<&str> = containers
        .flat_map(Container::programs)
        .chain(["controller"])
        .collect();
    for (text, evidence) in in_status(case, object)
        .into_iter()
        .chain(in_events(case, object, since))
    {
        let recognised = recognise(&case.knowledge.signatures.of(&programs), &text);
        let effect = recognised.as_ref().map(|it| it.signature.effect);
        let is_known = complaints.about_it.iter().any(|it| it.text == text);
        if !is_known && effect.is_none_or(|it| it >= Effect::Impairs) {
            let is_error = effect.is_some()
                || Tone::of(&text) > Tone::Plain
                || matches!(object, Object::VolumeAttachment(_));
            let quote = None;
            complaints.about_it.push(Complaint {
                text,
                evidence,
                quote,
                recognised,
                is_error,
            });
        }
    }
    complaints
        .about_it
        .sort_by_key(|it| (it.recognised.is_none(), !it.is_error));
    if complaints.about_it.iter().any(|it| it.is_error) {
        complaints.general = None;
    }
    complaints
}

impl<'a> Complaints<'a> {
    /// The most telling line about the object in one container's log.
    fn read(
        &mut self,
        case: &Case<'a>,
        object: &Object,
        pod: &Pod,
        container: &Container,
        since: Option<Timestamp>,
    ) -> Option<Clue<'a>> {
        let log = LogId::Container(ContainerLog {
            pod: pod.metadata.id(),
            container: container.name.clone(),
            run: ContainerRun::Current,
        });
        let read = case.excusing(|gap| *gap == Gap::NotCaptured, || case.log(log.clone()));
        let lines = &read.map_err(|gap| self.gap = Some(gap)).ok()?.lines;
        self.logs_read += 1;
        // Whatever it is called, a program that clears a finalizer is a controller.
        let programs = [&container.programs()[..], &["controller"]].concat();
        let rows = case.knowledge.signatures.of(&programs);
        let is_since = |line: &&LogLine| line.at.zip(since).is_none_or(|(at, since)| at >= since);
        let about_it = lines.iter().rev().take_while(is_since);
        let about_it = about_it.filter(|line| wording::is_about(&line.message, object.meta()));
        let found = most_telling(&log, &rows, about_it.collect());
        if self.general.is_none() && !found.as_ref().is_some_and(is_error) {
            let is_general = |line: &&LogLine| {
                line.at
                    .is_none_or(|at| case.now().duration_since(at) < STILL_SO)
                    && !["reconcileID", "Reconciler error"]
                        .iter()
                        .any(|it| line.message.contains(it))
                    && Tone::of(&line.message) > Tone::Plain
            };
            let general = lines.iter().filter(is_general);
            let clue = last_words(case, &log, &programs, general, Ended::Running);
            self.general = clue
                .filter(|it| it.recognised.is_some())
                .map(|it| of_line(case, it));
        }
        found
    }
}

/// Of lines that come newest first: the error of the last attempt, or else what it waits for, or else the last.
fn most_telling<'a>(
    log: &LogId,
    rows: &[&'a Signature],
    lines: Vec<&'a LogLine>,
) -> Option<Clue<'a>> {
    const MOST_WEIGHED: usize = 20;
    let end = lines.first()?.at;
    let is_recent = |line: &&LogLine| {
        end.zip(line.at)
            .is_none_or(|(end, at)| end.duration_since(at) <= SAME_ATTEMPT)
    };
    let clue = |line: &'a LogLine| Clue {
        log: log.clone(),
        line,
        recognised: recognise(rows, &line.message),
        tone: Tone::of(&line.message),
        last: None,
    };
    let counts = |clue: &Clue| {
        clue.recognised
            .iter()
            .all(|it| it.signature.effect >= Effect::Impairs)
    };
    let recent = lines.into_iter().take(MOST_WEIGHED).take_while(is_recent);
    recent.map(clue).filter(counts).min_by_key(|clue| {
        let text = &clue.line.message;
        let is_telling = wording::speaks_of_lack(text) || wording::speaks_of_waiting(text);
        (!is_error(clue), !is_error(clue) && !is_telling)
    })
}

fn is_error(clue: &Clue) -> bool {
    clue.recognised.is_some() || clue.tone > Tone::Plain
}

fn of_line<'a>(case: &Case, clue: Clue<'a>) -> Complaint<'a> {
    case.keep(&clue.log, clue.line);
    let quote = Quote {
        log: clue.log.clone(),
        line: clue.line.message.clone(),
    };
    let when = clue.line.at.map(|at| format!(", {}", case.ago(at)));
    Complaint {
        text: wording::without_context(&clue.line.message),
        evidence: quote.as_evidence(&when.unwrap_or_default()),
        quote: Some(quote),
        is_error: is_error(&clue),
        recognised: clue.recognised,
    }
}

/// Each as its text, and as evidence.
fn in_status(case: &Case, object: &Object) -> Vec<(Text, String)> {
    if let Object::VolumeAttachment(attachment) = object {
        let errors = attachment.status.detach_error.iter();
        return errors
            .map(|it| {
                (
                    it.message.clone(),
                    format!("The detach fails: {}", it.message),
                )
            })
            .collect();
    }
    let Some(status) = references::whole(case, object).and_then(|it| it.status.as_deref()) else {
        return Vec::new();
    };
    let is_bad = |condition: &&Condition| {
        let is_bad_if_true = BAD_IF_TRUE.iter().any(|it| condition.name.contains(it));
        let bad = if is_bad_if_true {
            Truth::True
        } else {
            Truth::False
        };
        condition.status == bad && !condition.message.is_empty()
    };
    let conditions = status.conditions.iter().filter(is_bad);
    let conditions = conditions.map(|it| (it.message.clone(), words::condition(it)));
    let message = status
        .message
        .non_empty()
        .map(|it| (it.clone(), format!("The object's status says: {it}")));
    conditions.chain(message).collect()
}

/// The latest warning, and the latest of the others if that says what is waited for.
fn in_events(case: &Case, object: &Object, since: Option<Timestamp>) -> Vec<(Text, String)> {
    let mut all = events::about(case, &object.id());
    all.retain(|event| event.last_seen() >= since);
    let warning = all.iter().find(|it| it.is_warning());
    let wait = all
        .iter()
        .find(|it| !it.is_warning())
        .filter(|it| wording::speaks_of_waiting(&it.message));
    let told = warning.into_iter().chain(wait);
    told.map(|it| (it.message.clone(), events::quote(case, it)))
        .collect()
}

impl Complaint<'_> {
    /// The error alone, where a structured line sets it apart.
    pub fn gist(&self) -> Text {
        wording::error_in(&self.text).unwrap_or_else(|| self.text.clone())
    }

    /// The start of a sentence that gives its meaning.
    pub fn opening(&self) -> &'static str {
        if self.quote.is_some() {
            "The controller's log says"
        } else {
            "The controller reports"
        }
    }
}
