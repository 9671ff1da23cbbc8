//! What a container last said, from the tails of its logs.

use crate::model::{ObjectId, Text};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::clues::{Clue, Ended, last_words};
use super::leases::LeaseState;
use super::{nodes, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::Next;
use crate::model::objects::{ContainerStatus, Pod};
use crate::model::{ContainerLog, ContainerRun, Log, LogId, LogLine};

pub fn id(pod: &Pod, container: &str, run: ContainerRun) -> LogId {
    LogId::Container(ContainerLog {
        pod: pod.metadata.id(),
        container: container.into(),
        run,
    })
}

/// The API server asks the kubelet for a log, so a silent node would only hold the request up.
fn read<'a>(case: &Case<'a>, pod: &Pod, log: &LogId) -> Option<&'a Log> {
    let is_silent = pods::node_of(case, pod)
        .present()
        .is_some_and(|node| nodes::lease_state(case, node) != LeaseState::Fresh);
    if (is_silent && !case.is_dump()) || !case.tally::<Sample>().admits(pod) {
        return None;
    }
    case.optionally(|| case.log(log.clone()).ok())
}

fn clue<'a>(
    case: &Case<'a>,
    pod: &Pod,
    container: &str,
    run: ContainerRun,
    ended: Ended,
    counts: impl Fn(&LogLine) -> bool,
) -> Option<Clue<'a>> {
    let log = id(pod, container, run);
    let lines = || {
        read(case, pod, &log)
            .into_iter()
            .flat_map(|log| &log.lines)
            .filter(|line| counts(line))
    };
    let names = pod
        .spec
        .container(container)
        .map(|spec| spec.programs())
        .unwrap_or_default();
    let best = last_words(case, &log, &names, lines(), ended)?;
    let (counts, deeper): (fn(&str) -> bool, &[Next]) = match best.next() {
        // A cache that never fills is the effect of a denial, where there is one.
        Some(Next::ApiServer) => (|line| line.contains("is forbidden"), &[Next::Access]),
        // A loop says what it waits for after the error that says why.
        Some(Next::Service) => (
            |line| !line.to_lowercase().contains("waiting for"),
            &[Next::Name, Next::Dns, Next::Address],
        ),
        _ => return Some(best),
    };
    let cause = last_words(
        case,
        &log,
        &names,
        lines().filter(|line| counts(&line.message)),
        ended,
    );
    cause
        .filter(|clue| clue.next().is_some_and(|next| deeper.contains(&next)))
        .or(Some(best))
}

/// Why the container's last whole run ended.
pub fn of_failed_run<'a>(case: &Case<'a>, pod: &Pod, status: &ContainerStatus) -> Option<Clue<'a>> {
    let of = |run| clue(case, pod, &status.name, run, Ended::Exited, |_| true);
    let previous = of(ContainerRun::Previous);
    if status.state.running.is_some() {
        return previous;
    }
    // Between two runs the kubelet serves the last as the current one, and may have removed the one before.
    of(ContainerRun::Current).or(previous)
}

/// What a container that still runs complains of, in the lines that count.
pub fn of_running<'a>(
    case: &Case<'a>,
    pod: &Pod,
    container: &str,
    counts: impl Fn(&LogLine) -> bool,
) -> Option<Clue<'a>> {
    clue(
        case,
        pod,
        container,
        ContainerRun::Current,
        Ended::Running,
        counts,
    )
}

/// The same, or else its last line: an init container that waits says so in plain words.
pub fn of_waiting<'a>(case: &Case<'a>, pod: &Pod, container: &str) -> Option<Clue<'a>> {
    clue(
        case,
        pod,
        container,
        ContainerRun::Current,
        Ended::Exited,
        |_| true,
    )
}

/// The pods whose logs one pass reads. Like pods fail alike, and each log costs a request.
#[derive(Default)]
struct Sample(RefCell<BTreeMap<ObjectId, BTreeSet<Text>>>);

impl Sample {
    const MOST_OWNERS: usize = 40;
    const MOST_OF_ONE_OWNER: usize = 2;

    fn admits(&self, pod: &Pod) -> bool {
        let meta = &pod.metadata;
        let owner = meta.controller().filter(|_| !pod.is_mirror());
        let owner = owner.map_or_else(
            || meta.id(),
            |it| ObjectId::new(it.kind(), &meta.namespace, &it.name),
        );
        let mut owners = self.0.borrow_mut();
        if owners.len() >= Self::MOST_OWNERS && !owners.contains_key(&owner) {
            return false;
        }
        let pods = owners.entry(owner).or_default();
        if pods.len() < Self::MOST_OF_ONE_OWNER {
            pods.insert(meta.name.clone());
        }
        pods.contains(&meta.name)
    }
}
