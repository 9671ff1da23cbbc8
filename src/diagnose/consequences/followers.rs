//! What a controller deletes or destroys along with an object, where nothing on the other end points back.

use super::simulation::{DeletionStep, Simulation, Trigger};
use crate::diagnose::facts::finalizers::teardown;
use crate::diagnose::facts::{machines, storage};
use crate::model::objects::Pv;
use crate::model::{Object, ObjectId, Query, kind};

/// A step of the deleted object, and the step of another object that follows it.
pub type Follower<'a> = (DeletionStep, DeletionStep, &'a Object);

impl<'a> Simulation<'a, '_> {
    pub(super) fn add_followers(&mut self, object: &'a Object) {
        if self.expanded.insert(object.id()) {
            for (cause, step, follower) in self.followers(object) {
                self.add_trigger(
                    step,
                    follower,
                    Trigger {
                        step: cause,
                        of: object,
                    },
                );
            }
        }
    }

    pub(super) fn followers(&self, object: &'a Object) -> Vec<Follower<'a>> {
        let (case, meta) = (self.case, object.meta());
        let stored = |id: ObjectId| case.object(&id).present();
        let destroyed = |volume: &Pv| {
            Some((
                DeletionStep::TornDown,
                DeletionStep::TornDown,
                stored(volume.metadata.id())?,
            ))
        };
        let mut followers: Vec<Follower> = Vec::new();
        match object {
            Object::Machine(machine) => {
                if let Some(node) = machines::node_of(case, machine) {
                    followers.extend(
                        stored(node.metadata.id())
                            .map(|node| (DeletionStep::TornDown, DeletionStep::Deleted, node)),
                    );
                    // Whatever a local volume's reclaim policy says, its disk goes with the instance.
                    followers.extend(
                        storage::pinned_to(case, &node.metadata.name)
                            .into_iter()
                            .filter_map(destroyed),
                    );
                }
            }
            Object::Service(_) => {
                let endpoints =
                    case.optionally(|| stored(meta.id().sibling(kind::ENDPOINTS, &meta.name)));
                followers.extend(
                    endpoints
                        .map(|endpoints| (DeletionStep::Gone, DeletionStep::Deleted, endpoints)),
                );
            }
            Object::Other(_) if meta.kind == kind::SERVICE_ACCOUNT => {
                let secrets = case
                    .list::<Object>(Query::within(kind::SECRET, &meta.namespace))
                    .seen
                    .into_iter();
                let tokens = secrets.filter(|it| {
                    it.meta()
                        .annotations
                        .is("kubernetes.io/service-account.name", &meta.name)
                });
                followers
                    .extend(tokens.map(|token| (DeletionStep::Gone, DeletionStep::Deleted, token)));
            }
            _ => {}
        }
        for (_, entry) in teardown::destructive(case, object) {
            let deleted = teardown::deleted_with(case, object, entry).into_iter();
            followers.extend(
                deleted.map(|other| (DeletionStep::TornDown, DeletionStep::Deleted, other)),
            );
            followers.extend(
                teardown::backed_volumes(case, object, entry)
                    .into_iter()
                    .filter_map(destroyed),
            );
        }
        if !teardown::draining(case, object).is_empty() {
            followers.extend(
                self.drained_pods(object)
                    .into_iter()
                    .map(|pod| (DeletionStep::Draining, DeletionStep::Deleted, pod)),
            );
        }
        followers
    }
}
