//! One object with its events and its pods, for reading about it.

use std::cmp::Reverse;

use crate::diagnose::facts::pods;
use crate::diagnose::knowledge::Case;
use crate::model::objects::{Event, Pod};
use crate::model::{Filter, Gap, Known, Listing, Object, ObjectId, Query, kind};

/// The pods whose events are told with their workload's.
const MOST_PODS_HEARD: usize = 3;

#[derive(Clone, Debug)]
pub struct Description {
    pub object: Known<Object>,
    /// Newest first.
    pub events: Vec<Event>,
    pub events_gap: Option<Gap>,
    /// Those in trouble first.
    pub pods: Vec<Pod>,
    pub pods_gap: Option<Gap>,
}

impl Description {
    pub fn of(case: &Case, id: &ObjectId) -> Self {
        // A component has no object, but its lease speaks for it.
        let component = case
            .profile
            .components
            .get(&id.name)
            .filter(|_| id.kind == kind::COMPONENT);
        let stored = component
            .map(|component| component.lease())
            .or(id.kind.is_api_object().then(|| id.clone()));
        let object = match stored.as_ref().map(|id| case.object(id)) {
            Some(Known::Present(object)) => Known::Present(object.clone()),
            Some(Known::Unseen(gap)) => Known::Unseen(gap),
            Some(Known::Absent) | None => Known::Absent,
        };
        let mut pods = match &object {
            Known::Present(Object::Pod(pod)) => Listing {
                seen: vec![&**pod],
                gap: None,
            },
            Known::Present(Object::Workload(workload)) => pods::of(case, workload),
            _ => match component.and_then(|component| component.pods.as_ref()) {
                Some(mirrors) => case.list(mirrors.query()),
                None => Listing {
                    seen: Vec::new(),
                    gap: None,
                },
            },
        };
        pods.seen.sort_by_key(|pod| pod.is_ready());
        let troubled = pods
            .seen
            .iter()
            .filter(|pod| !pod.is_ready())
            .take(MOST_PODS_HEARD)
            .map(|pod| pod.metadata.id());
        let mut heard: Vec<ObjectId> = stored.into_iter().chain(troubled).collect();
        heard.dedup();
        let (events, events_gap) = events(case, &heard);
        let (pods, pods_gap) = (pods.seen.into_iter().cloned().collect(), pods.gap);
        Self {
            object,
            events,
            events_gap,
            pods,
            pods_gap,
        }
    }
}

fn events(case: &Case, objects: &[ObjectId]) -> (Vec<Event>, Option<Gap>) {
    let (mut all, mut gap) = (Vec::new(), None);
    for id in objects {
        let is_about = |event: &&Event| {
            let about = &event.involved_object;
            match id.kind {
                kind::NAMESPACE => true,
                // What goes wrong with a Deployment's pods is told of its ReplicaSets.
                kind::DEPLOYMENT if about.kind == "ReplicaSet" => about
                    .name
                    .rsplit_once('-')
                    .is_some_and(|(owner, _)| id.name == owner),
                kind => about.kind == kind.name && about.name == id.name,
            }
        };
        let listing = case.list::<Event>(match id.kind {
            kind::NAMESPACE => Query::within(kind::EVENT, &id.name),
            kind::DEPLOYMENT => Query::within(kind::EVENT, &id.namespace),
            _ => Query::within(kind::EVENT, &id.namespace).filtered(Filter::About(id.name.clone())),
        });
        all.extend(listing.seen.into_iter().filter(is_about).cloned());
        gap = gap.or(listing.gap);
    }
    all.sort_by_key(|event| Reverse(event.last_seen()));
    (all, gap)
}
