//! What every finding gets without its rule saying so: recent changes, and a way to look at it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Repair;
use crate::diagnose::vocabulary::shell::aimed;
use crate::diagnose::vocabulary::{Judged, Nature, Remedy, Severity, shell_line, words};
use crate::model::{Meta, Object, ObjectId, kind};

/// A change this long before the trouble, or less, is worth mentioning.
const SHORTLY_BEFORE: SignedDuration = SignedDuration::from_mins(10);
const MOST_CHANGES: usize = 3;

pub(super) fn complete(case: &Case, judged: &mut Judged) {
    let object = judged.object().clone();
    let is_root = judged.blocked_by.is_empty();
    if is_root && judged.severity > Severity::Note {
        judged.finding = case.optionally(|| {
            let own = object
                .kind
                .is_api_object()
                .then(|| case.object(&object).present())
                .flatten();
            // Controllers edit a node as its health changes, which is an effect and no clue.
            let own = own
                .filter(|_| object.kind != kind::NODE)
                .and_then(|own| last_edit(own.meta()));
            let finding = judged.finding.clone();
            let finding =
                finding.observed_all(own.map(|(at, by)| {
                    format!("{object} was last changed {} by {by}.", case.ago(at))
                }));
            match finding.since.filter(|_| {
                finding.nature == Nature::Waiting && judged.severity == Severity::Blocker
            }) {
                Some(since) => finding
                    .inferred(format!(
                        "Nothing that was looked at explains this. The last progress was {}.",
                        case.ago(since)
                    ))
                    .observed_all(changes_before(case, since)),
                None => finding,
            }
        });
    }
    if let Some(baseline) = &case.knowledge.baseline {
        judged.finding = baseline.explain(case, judged.finding.clone());
    }
    let remedies = &mut judged.finding.remedies;
    for remedy in remedies.iter_mut() {
        if let Some(repair) = &remedy.repair {
            remedy.unguarded = remedy.command.replace(repair.command());
        }
    }
    if remedies.iter().all(|remedy| remedy.command.is_none()) {
        let summary = if is_root {
            "See the object and its events"
        } else {
            "Fix the root cause, then see the object again"
        };
        remedies.extend(
            object
                .kind
                .is_api_object()
                .then(|| Remedy::describe(summary, &object)),
        );
    }
    for remedy in remedies
        .iter_mut()
        .filter(|it| matches!(it.repair, Some(Repair::Host(..))))
    {
        for flag in &case.knowledge.ssh_flags {
            remedy
                .command
                .iter_mut()
                .for_each(|line| *line += &format!(" {}", shell_line([flag.as_str()])));
        }
    }
    for command in remedies
        .iter_mut()
        .flat_map(|remedy| remedy.command.iter_mut().chain(&mut remedy.unguarded))
    {
        *command = aimed(command, &case.knowledge.kubectl_flags);
    }
}

fn last_edit(meta: &Meta) -> Option<(Timestamp, &str)> {
    let edit = meta.last_edit()?;
    Some((edit.time?, &edit.manager))
}

/// The last edit of something that can hold up a whole cluster.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SweepingChange {
    pub at: Timestamp,
    pub by: String,
    pub object: ObjectId,
}

/// The latest first. The API server's own are routine.
pub fn sweeping_changes(case: &Case) -> Arc<[SweepingChange]> {
    let kinds = [
        kind::MUTATING_WEBHOOKS,
        kind::VALIDATING_WEBHOOKS,
        kind::POLICY_BINDING,
        kind::CLUSTER_ROLE_BINDING,
        kind::DAEMON_SET,
    ];
    let change = |object: &Object| {
        let (at, by) = last_edit(object.meta()).filter(|(_, by)| *by != "kube-apiserver")?;
        Some(SweepingChange {
            at,
            by: by.to_owned(),
            object: object.id(),
        })
    };
    let mut changes: Vec<_> = kinds
        .into_iter()
        .flat_map(|kind| case.all::<Object>(kind).seen)
        .filter_map(change)
        .collect();
    changes.sort_by(|a, b| b.cmp(a));
    changes.into()
}

fn changes_before(case: &Case, trouble: Timestamp) -> Vec<String> {
    let changes = case.once(|| sweeping_changes(case));
    let is_near = |change: &&SweepingChange| {
        change.at <= trouble && trouble.duration_since(change.at) <= SHORTLY_BEFORE
    };
    let tell = |SweepingChange { at, by, object }: &SweepingChange| {
        format!(
            "{} before the trouble, {by} changed {object}.",
            words::span(trouble.duration_since(*at))
        )
    };
    changes
        .iter()
        .filter(is_near)
        .take(MOST_CHANGES)
        .map(tell)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::Fixture;

    #[test]
    fn an_unexplained_root_says_so_and_names_what_changed_just_before() {
        let report = Fixture::healthy()
            .without("Pod/kube-system/coredns-*")
            .with("
                id: Deployment/kube-system/coredns
                status: {replicas: 0, readyReplicas: 0, conditions: [{type: Available, lastTransitionTime: -1h}]}
                ---
                id: ValidatingWebhookConfiguration/new
                metadata: {managedFields: [{manager: helm, time: -63m}]}
                ---
                id: ValidatingWebhookConfiguration/old
                metadata: {managedFields: [{manager: helm, time: -5h}]}")
            .check();
        assert!(report.says("Nothing that was looked at explains this"));
        assert!(
            report.says("3m before the trouble, helm changed ValidatingWebhookConfiguration new")
        );
        assert!(!report.says("Configuration old"));
    }
}
