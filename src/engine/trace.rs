//! What an engine logs. It names objects, and quotes nothing that they or a server say.

use tracing::{Level, debug, enabled, info, trace};

use crate::model::{Connection, Gap, Observation, Question, Want, Wants};

pub fn wants(context: &str, before: &Wants, now: &Wants) {
    if enabled!(Level::DEBUG) {
        for (want, urgency) in now.iter().filter(|(want, _)| !before.contains_key(want)) {
            debug!(context, want = name(want), ?urgency, "wanted");
        }
    }
}

pub fn observation(context: &str, observation: &Observation) {
    match observation {
        Observation::Connection(source, Connection::Down { outage, .. }) => {
            info!(context, ?source, ?outage, "down")
        }
        Observation::Connection(source, _) => info!(context, ?source, "up"),
        Observation::Failed { want, gap } => match gap {
            Gap::Failed(_) => debug!(context, want = name(want), gap = "failed", "unseen"),
            _ => debug!(context, want = name(want), %gap, "unseen"),
        },
        Observation::Listed { query, objects } => {
            debug!(context, kind = %query.kind, objects = objects.len(), "listed")
        }
        Observation::Changed { object, .. } => trace!(context, object = %object.id(), "changed"),
        _ => {}
    }
}

fn name(want: &Want) -> String {
    match want {
        Want::Objects(it) => format!("{} in {:?}: {:?}", it.kind, it.namespace, it.filter),
        // The request that follows names its object.
        Want::Answer(Question::Probe(_)) => "a dry run".to_owned(),
        Want::Answer(question) => format!("{question:?}"),
        Want::Lines(log) => format!("{log:?}"),
    }
}
