//! The things that someone can do to a cluster, as far as they bear on deletion.

use serde::Serialize;

use crate::model::finalizer::ORPHAN;
use crate::model::{Kind, ObjectId, Text, kind};

/// The propagation policy that a delete is sent with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cascade {
    /// What `kubectl` sends unless told otherwise.
    #[default]
    Background,
    Foreground,
    Orphan,
    /// As client libraries do. The object's finalizers then decide, or else its kind.
    Unset,
}

impl Cascade {
    /// Whether a delete with no policy leaves the dependents of this kind.
    pub fn orphans_by_default(kind: Kind) -> bool {
        matches!(kind, kind::JOB | kind::REPLICATION_CONTROLLER)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Delete {
        object: ObjectId,
        cascade: Cascade,
    },
    Evict(ObjectId),
    Scale {
        workload: ObjectId,
        replicas: i32,
    },
    /// The pods of this workload are replaced, as after an edit of its template.
    Restart(ObjectId),
    RemoveFinalizer {
        object: ObjectId,
        finalizer: Text,
    },
    RemoveHook {
        machine: ObjectId,
        hook: Text,
    },
    /// The controller runs again, and has its permissions.
    Revive(ControllerRef),
    /// The object's controllers look at it again now.
    Retry(ObjectId),
    /// Whatever holds up this object's deletion stops doing so, by means that are not known.
    Unblock(ObjectId),
    Unprotect(ObjectId),
    /// The webhook refuses nothing in this namespace, or with none, anywhere.
    BypassWebhook {
        configuration: ObjectId,
        webhook: Text,
        namespace: Option<Text>,
    },
    /// A namespace that was forced away is made again, so that what it left can be edited.
    CreateNamespace(Text),
    /// The CRDs of this API group are installed, or with none, those of every kind that is not served.
    Define(Option<Text>),
    /// The node's pods are deleted, and their end is not waited for.
    NodeLost(Text),
    /// The node's kubelet is heard from again.
    NodeReturns(Text),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ControllerRef {
    /// A controller or a component of the profile.
    BuiltIn(Text),
    Workload(ObjectId),
    /// Whichever clears this finalizer.
    OfFinalizer(Text),
}

impl Change {
    pub fn delete(object: &ObjectId) -> Self {
        Self::Delete {
            object: object.clone(),
            cascade: Cascade::Unset,
        }
    }

    pub fn revive(workload: &ObjectId) -> Self {
        Self::Revive(ControllerRef::Workload(workload.clone()))
    }

    /// Whether it can start a deletion. Any other can only let one go on.
    pub fn may_doom(&self) -> bool {
        match self {
            Self::Delete { .. }
            | Self::Evict(_)
            | Self::Scale { .. }
            | Self::NodeLost(_)
            | Self::Define(_) => true,
            Self::RemoveFinalizer { finalizer, .. } => finalizer == ORPHAN,
            _ => false,
        }
    }

    /// Whether it makes something work again, which may be what a pod lacked in order to start.
    pub fn mends(&self) -> bool {
        matches!(
            self,
            Self::Revive(_)
                | Self::BypassWebhook { .. }
                | Self::CreateNamespace(_)
                | Self::NodeReturns(_)
        )
    }

    /// The object that it is made to, if it is made to one.
    pub fn object(&self) -> Option<&ObjectId> {
        match self {
            Self::Delete { object, .. }
            | Self::Evict(object)
            | Self::Scale {
                workload: object, ..
            }
            | Self::Restart(object)
            | Self::RemoveFinalizer { object, .. }
            | Self::RemoveHook {
                machine: object, ..
            }
            | Self::Revive(ControllerRef::Workload(object))
            | Self::Retry(object)
            | Self::Unblock(object)
            | Self::Unprotect(object)
            | Self::BypassWebhook {
                configuration: object,
                ..
            } => Some(object),
            Self::Revive(_)
            | Self::CreateNamespace(_)
            | Self::Define(_)
            | Self::NodeLost(_)
            | Self::NodeReturns(_) => None,
        }
    }

    /// The namespace that its effects stay in, bar those by way of an operator.
    pub fn namespace(&self) -> Option<&Text> {
        let object = self.object().filter(|_| !self.mends())?;
        if object.kind == kind::NAMESPACE {
            Some(&object.name)
        } else {
            object.namespace.non_empty()
        }
    }
}
