//! Whether a webhook answers, by dry runs that its rules and selectors take in.

use super::webhooks::{AdmissionRequest, Operation, WebhookRef};
use crate::diagnose::knowledge::Case;
use crate::model::{
    ApiResource, Gap, Labels, Object, ObjectId, Probe, ProbeOutcome, Query, Text, Trial, kind,
};

/// Each kind costs a list, and each trial a reading of `/metrics`.
const MOST_KINDS: usize = 3;
const MOST_TRIALS: usize = 6;
const NAME: &str = "unwedge-dry-run";

pub enum WebhookReach {
    Answers,
    Fails(Text),
    Unseen(Gap),
}

pub fn reach(case: &Case, hook: WebhookRef) -> WebhookReach {
    case.optionally(|| {
        let (trials, gaps) = case.tracking(|| trials(case, hook));
        if let Some((_, gap)) = gaps.into_iter().find(|(_, gap)| gap.is_passing()) {
            return WebhookReach::Unseen(gap);
        }
        match case.probe(Probe::Webhook {
            name: hook.webhook.name.clone(),
            trials,
        }) {
            Ok(ProbeOutcome::Admitted) => WebhookReach::Answers,
            Ok(ProbeOutcome::Refused(why)) => WebhookReach::Fails(why.clone()),
            Err(gap) => WebhookReach::Unseen(gap),
        }
    })
}

fn trials(case: &Case, hook: WebhookRef) -> Vec<Trial> {
    let Ok(discovery) = case.discovery() else {
        return Vec::new();
    };
    let is_covered = |resource: &&ApiResource| {
        let place = if resource.namespaced { "default" } else { "" };
        [Operation::Create, Operation::Update, Operation::Delete]
            .into_iter()
            .any(|operation| {
                let request = AdmissionRequest::new(
                    operation,
                    resource.kind.group,
                    &resource.plural,
                    place,
                    &Labels::default(),
                );
                hook.webhook
                    .rules
                    .iter()
                    .any(|rule| request.is_covered_by(rule))
            })
    };
    let mut covered: Vec<_> = discovery
        .resources
        .iter()
        .filter(|it| it.verbs.has("list"))
        .filter(is_covered)
        .collect();
    // These two are valid when bare.
    covered.sort_by_key(|resource| {
        (
            resource.kind != kind::CONFIG_MAP,
            resource.kind != kind::POD,
        )
    });
    covered
        .into_iter()
        .take(MOST_KINDS)
        .flat_map(|resource| on_kind(case, hook, resource))
        .take(MOST_TRIALS)
        .collect()
}

fn on_kind(case: &Case, hook: WebhookRef, resource: &ApiResource) -> Vec<Trial> {
    let meets = |operation, namespace: &str, labels: &Labels| {
        hook.meets(
            case,
            &AdmissionRequest::new(
                operation,
                resource.kind.group,
                &resource.plural,
                namespace,
                labels,
            ),
        )
    };
    let labels = &hook.webhook.object_selector.match_labels;
    let namespaces = case
        .all::<Object>(kind::NAMESPACE)
        .seen
        .into_iter()
        .map(Object::meta);
    let places: Vec<&str> = match resource.namespaced {
        true => namespaces
            .filter(|it| !it.is_terminating())
            .map(|it| it.name.as_str())
            .collect(),
        false => vec![""],
    };
    let place = places
        .into_iter()
        .find(|place| meets(Operation::Create, place, labels));
    let bare = place
        .map(|place| Trial::CreateBare(ObjectId::new(resource.kind, place, NAME), labels.clone()));

    let objects = case
        .list::<Object>(Query::all(resource.kind).labelled(&hook.webhook.object_selector))
        .seen;
    let first = |operation| {
        let mut metas = objects.iter().map(|object| object.meta());
        metas
            .find(|it| !it.is_terminating() && meets(operation, &it.namespace, &it.labels))
            .map(|it| it.id())
    };
    // A copy would mean reading a Secret's data.
    let again = first(Operation::Create)
        .filter(|_| resource.kind != kind::SECRET)
        .map(Trial::CreateAgain);
    [
        bare,
        first(Operation::Update).map(Trial::Update),
        again,
        first(Operation::Delete).map(Trial::Delete),
    ]
    .into_iter()
    .flatten()
    .collect()
}
