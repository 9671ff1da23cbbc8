//! What a person asks for, before anything is known about whether it can be done.

use crate::diagnose::vocabulary::words;
use crate::diagnose::{HostRepair, Repair, Risk};
use crate::model::{ObjectId, Text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    Repair(Repair),
    /// `protect` with a reason, of one object or of the system.
    Protect {
        object: Option<ObjectId>,
        reason: Option<Text>,
    },
    /// Of what a selector matched, so that consent is never stretched to a newcomer.
    ProtectEach {
        objects: Vec<ObjectId>,
        reason: Option<Text>,
    },
    UnprotectEach(Vec<ObjectId>),
    UnprotectSystem,
    /// The object's only finalizer, or with a namespace, its contents' one.
    Finalize(ObjectId),
    RestoreSystem,
    /// A history entry, or the latest.
    Undo(Option<u64>),
}

impl From<Repair> for Intent {
    fn from(repair: Repair) -> Self {
        Self::Repair(repair)
    }
}

impl Intent {
    /// The actions that a walkthrough may choose between.
    pub const REMEDIES: &[&str] = &[
        "restore",
        "scale",
        "nudge",
        "approve-certificate",
        "exempt-namespace",
        "suspend-webhook",
        "delete-pod",
        "delete-apiservice",
        "remove-hook",
        "retain",
        "rescue-claim",
        "out-of-service",
        "finalize",
        "protect",
        "unprotect",
        "put-back",
        "start-unit",
        "swap-off",
        "renew-certificates",
    ];

    /// Its name in the history and on the command line.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Protect { .. } | Self::ProtectEach { .. } => "protect",
            Self::Repair(Repair::Protect(_) | Repair::ProtectSystem) => "protect",
            Self::UnprotectSystem | Self::UnprotectEach(_) => "unprotect",
            Self::Repair(Repair::Unprotect(_)) => "unprotect",
            Self::Finalize(_) | Self::Repair(Repair::Finalize { .. }) => "finalize",
            Self::RestoreSystem | Self::Repair(Repair::Restore(_)) => "restore",
            Self::Undo(_) => "undo",
            Self::Repair(Repair::Host(_, repair)) => repair.action(),
            Self::Repair(Repair::Scale { .. }) => "scale",
            Self::Repair(Repair::Nudge(_)) => "nudge",
            Self::Repair(Repair::ApproveCertificate(_)) => "approve-certificate",
            Self::Repair(Repair::ExemptNamespace { .. }) => "exempt-namespace",
            Self::Repair(Repair::SuspendWebhook { .. }) => "suspend-webhook",
            Self::Repair(Repair::DeleteFinishedPod(_)) => "delete-pod",
            Self::Repair(Repair::DeleteApiService(_)) => "delete-apiservice",
            Self::Repair(Repair::RemoveHook { .. }) => "remove-hook",
            Self::Repair(Repair::Retain(_)) => "retain",
            Self::Repair(Repair::RescueClaim(_)) => "rescue-claim",
            Self::Repair(Repair::MarkOutOfService(_)) => "out-of-service",
            Self::Repair(Repair::PutBack(_)) => "put-back",
        }
    }

    /// The object that it is about, if it is about one.
    pub fn object(&self) -> Option<&ObjectId> {
        match self {
            Self::Protect { object, .. } => object.as_ref(),
            Self::ProtectEach { .. }
            | Self::UnprotectEach(_)
            | Self::UnprotectSystem
            | Self::RestoreSystem
            | Self::Undo(_)
            | Self::Repair(Repair::ProtectSystem) => None,
            Self::Finalize(object)
            | Self::Repair(
                Repair::Restore(object)
                | Repair::Scale {
                    workload: object, ..
                }
                | Repair::Nudge(object)
                | Repair::ApproveCertificate(object)
                | Repair::ExemptNamespace {
                    configuration: object,
                    ..
                }
                | Repair::SuspendWebhook {
                    configuration: object,
                    ..
                }
                | Repair::DeleteFinishedPod(object)
                | Repair::DeleteApiService(object)
                | Repair::RemoveHook {
                    machine: object, ..
                }
                | Repair::Retain(object)
                | Repair::RescueClaim(object)
                | Repair::MarkOutOfService(object)
                | Repair::Finalize { object, .. }
                | Repair::Protect(object)
                | Repair::Unprotect(object)
                | Repair::Host(object, _)
                | Repair::PutBack(object),
            ) => Some(object),
        }
    }

    pub fn title(&self) -> String {
        let object = self.object().map_or(
            "the system namespaces and ServiceAccounts".into(),
            ObjectId::to_string,
        );
        match self {
            Self::Protect { .. } | Self::Repair(Repair::Protect(_) | Repair::ProtectSystem) => {
                format!("Protect {object}")
            }
            Self::UnprotectSystem | Self::Repair(Repair::Unprotect(_)) => {
                format!("Remove protection from {object}")
            }
            Self::ProtectEach { objects, .. } => format!("Protect {}", words::some_of(objects)),
            Self::UnprotectEach(objects) => {
                format!("Remove protection from {}", words::some_of(objects))
            }
            Self::Finalize(_) => format!("Finalize {object}"),
            Self::Repair(Repair::Host(host, repair)) => match repair {
                HostRepair::StartUnit(unit) => format!("Enable and start {unit} on {}", host.name),
                HostRepair::SwapOff => format!("Turn swap off on {}", host.name),
                HostRepair::RenewCertificates => format!("Renew the certificates on {}", host.name),
            },
            Self::RestoreSystem => {
                "Restore the system namespaces, ServiceAccounts, roles and bindings".into()
            }
            Self::Undo(Some(entry)) => format!("Undo entry {entry}"),
            Self::Undo(None) => "Undo the latest entry".into(),
            Self::Repair(Repair::Finalize { finalizer, .. }) => {
                format!("Remove the finalizer {finalizer} from {object}")
            }
            Self::Repair(Repair::Restore(_)) => format!("Restore {object}"),
            Self::Repair(Repair::Scale { replicas, .. }) => format!("Scale {object} to {replicas}"),
            Self::Repair(Repair::Nudge(_)) => {
                format!("Nudge the controller of {object} to retry now")
            }
            Self::Repair(Repair::ApproveCertificate(_)) => format!("Approve {object}"),
            Self::Repair(Repair::ExemptNamespace {
                webhook, namespace, ..
            }) => {
                format!("Exempt the namespace {namespace} from the webhook {webhook}")
            }
            Self::Repair(Repair::SuspendWebhook { webhook, .. }) => {
                format!("Suspend the webhook {webhook}")
            }
            Self::Repair(Repair::DeleteFinishedPod(_) | Repair::DeleteApiService(_)) => {
                format!("Delete {object}")
            }
            Self::Repair(Repair::RemoveHook { hook, .. }) => {
                format!("Remove the hook {hook} from {object}")
            }
            Self::Repair(Repair::Retain(_)) => format!("Switch {object} to Retain"),
            Self::Repair(Repair::RescueClaim(_)) => format!("Keep the data of {object}"),
            Self::Repair(Repair::MarkOutOfService(_)) => format!("Mark {object} as out of service"),
            Self::Repair(Repair::PutBack(_)) => format!("Revert the temporary change to {object}"),
        }
    }

    /// Before its plan is known, which may find that it releases a deletion.
    pub fn risk(&self) -> Risk {
        match self {
            Self::Finalize(_)
            | Self::Repair(
                Repair::Finalize { .. }
                | Repair::ApproveCertificate(_)
                | Repair::DeleteFinishedPod(_)
                | Repair::DeleteApiService(_)
                | Repair::RemoveHook { .. }
                | Repair::MarkOutOfService(_),
            ) => Risk::Irreversible,
            _ => Risk::Reversible,
        }
    }
}
