//! The actions, one file each. Each reads a `Case` and fills in a `Draft`.

mod certificate;
mod delete_api_service;
mod delete_pod;
mod finalize;
mod keepsake;
mod nudge;
mod out_of_service;
pub mod protect;
pub mod put_back;
mod remove_hook;
pub mod rescue;
pub mod restore;
mod retain;
mod scale;
mod undo;
mod unprotect;
mod webhook;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Entry, Intent,
    draft::{Draft, Planned},
};
use crate::{
    diagnose::{Case, Repair},
    model::ObjectId,
};

/// What actions need besides the slim objects, read before the planning starts.
pub struct Brief {
    pub also_system: Vec<String>,
    pub history: Result<Vec<Entry>, String>,
    /// The objects that `rescue::wholes` names, null where there is none. A file has none to give.
    pub wholes: Option<BTreeMap<ObjectId, Result<Value, String>>>,
}

pub fn plan(case: &Case, brief: &Brief, intent: &Intent, draft: &mut Draft) -> Planned {
    match intent {
        Intent::Protect { object: Some(object), reason } => {
            protect::one(case, object, reason.as_ref(), draft)
        }
        Intent::Protect { object: None, reason } => protect::system(case, brief, reason.as_ref(), draft),
        Intent::ProtectEach { objects, reason } => protect::each(case, objects, reason.as_ref(), draft),
        Intent::UnprotectEach(objects) => unprotect::each(case, objects, draft),
        Intent::UnprotectSystem => unprotect::system(case, brief, draft),
        Intent::Finalize(object) => finalize::plan(case, object, None, draft),
        Intent::RestoreSystem => restore::system(case, draft),
        Intent::Undo(entry) => undo::plan(case, brief, *entry, draft),
        Intent::Repair(repair) => match repair {
            Repair::Protect(object) => protect::one(case, object, None, draft),
            Repair::ProtectSystem => protect::system(case, brief, None, draft),
            Repair::Unprotect(object) => unprotect::one(case, object, draft),
            Repair::Finalize { object, finalizer } => finalize::plan(case, object, Some(finalizer), draft),
            Repair::Restore(object) => restore::one(case, object, draft),
            Repair::Scale { workload, replicas } => scale::plan(case, workload, *replicas, draft),
            Repair::Nudge(object) => nudge::plan(case, object, draft),
            Repair::ApproveCertificate(request) => certificate::plan(case, request, draft),
            Repair::ExemptNamespace { configuration, webhook, namespace } => {
                webhook::exempt(case, configuration, webhook, namespace, draft)
            }
            Repair::SuspendWebhook { configuration, webhook } => {
                webhook::suspend(case, configuration, webhook, draft)
            }
            Repair::DeleteFinishedPod(pod) => delete_pod::plan(case, pod, draft),
            Repair::DeleteApiService(api) => delete_api_service::plan(case, api, draft),
            Repair::RemoveHook { machine, hook } => remove_hook::plan(case, machine, hook, draft),
            Repair::Retain(volume) => retain::plan(case, volume, draft),
            Repair::RescueClaim(claim) => rescue::plan(case, brief, claim, draft),
            Repair::MarkOutOfService(node) => out_of_service::plan(case, node, draft),
            Repair::PutBack(object) => put_back::plan(case, brief, object, draft),
        },
    }
}
