//! The actions, one file each. Each reads a `Case` and fills in a `Draft`.

mod certificate;
mod claim_annotations;
mod delete_api_service;
mod delete_pod;
mod finalize;
mod host;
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

use super::history::HistoryEntry;
use super::plan::{CannotPlan, Draft, Guard, Intent, Planned, cost};
use crate::diagnose::facts::unseen;
use crate::diagnose::{Case, Repair};
use crate::model::ObjectId;

/// What actions need besides the slim objects, read before the planning starts.
pub struct PlanInputs {
    pub also_system: Vec<String>,
    pub history: Result<Vec<HistoryEntry>, String>,
    /// The objects that `rescue::wholes` names, null where there is none. A file has none to give.
    pub wholes: Option<BTreeMap<ObjectId, Result<Value, String>>>,
}

fn plan(case: &Case, inputs: &PlanInputs, intent: &Intent, draft: &mut Draft) -> Planned {
    match intent {
        Intent::Protect { object, reason } => match object {
            Some(object) => protect::one(case, object, reason.as_ref(), draft),
            None => protect::system(case, inputs, reason.as_ref(), draft),
        },
        Intent::ProtectEach { objects, reason } => {
            protect::each(case, objects, reason.as_ref(), draft)
        }
        Intent::UnprotectEach(objects) => unprotect::each(case, objects, draft),
        Intent::UnprotectSystem => unprotect::system(case, inputs, draft),
        Intent::Finalize(object) => finalize::plan(case, object, None, draft),
        Intent::RestoreSystem => restore::system(case, draft),
        Intent::Undo(entry) => undo::plan(case, inputs, *entry, draft),
        Intent::Repair(repair) => match repair {
            Repair::Protect(object) => protect::one(case, object, None, draft),
            Repair::ProtectSystem => protect::system(case, inputs, None, draft),
            Repair::Unprotect(object) => unprotect::one(case, object, draft),
            Repair::Finalize { object, finalizer } => {
                finalize::plan(case, object, Some(finalizer), draft)
            }
            Repair::Restore(object) => restore::one(case, object, draft),
            Repair::Scale { workload, replicas } => scale::plan(case, workload, *replicas, draft),
            Repair::Host(id, repair) => host::plan(case, id, repair, draft),
            Repair::Nudge(object) => nudge::plan(case, object, draft),
            Repair::ApproveCertificate(request) => certificate::plan(case, request, draft),
            Repair::ExemptNamespace {
                configuration,
                webhook,
                namespace,
            } => webhook::exempt(case, configuration, webhook, namespace, draft),
            Repair::SuspendWebhook {
                configuration,
                webhook,
            } => webhook::suspend(case, configuration, webhook, draft),
            Repair::DeleteFinishedPod(pod) => delete_pod::plan(case, pod, draft),
            Repair::DeleteApiService(api) => delete_api_service::plan(case, api, draft),
            Repair::RemoveHook { machine, hook } => remove_hook::plan(case, machine, hook, draft),
            Repair::Retain(volume) => retain::plan(case, volume, draft),
            Repair::RescueClaim(claim) => rescue::plan(case, inputs, claim, draft),
            Repair::MarkOutOfService(node) => out_of_service::plan(case, node, draft),
            Repair::PutBack(object) => put_back::plan(case, inputs, object, draft),
        },
    }
}

/// Whatever an action looks up and does not get is an objection, without the action having to say so.
pub fn draft(case: &Case, inputs: &PlanInputs, intent: &Intent) -> Draft {
    let mut draft = Draft::default();
    match case.tracking(|| plan(case, inputs, intent, &mut draft)) {
        (Err(CannotPlan(text)), _) => {
            draft.changes.clear();
            draft.scripts.clear();
            draft.refuse(text);
        }
        (Ok(()), gaps) if !gaps.is_empty() => {
            let text = format!(
                "The safety checks could not read {}.",
                unseen::in_words(case, gaps)
            );
            draft.object(Guard::Unseen, text);
        }
        (Ok(()), _) => {}
    }
    if draft.changes.is_empty() && draft.scripts.is_empty() {
        for why in std::mem::take(&mut draft.left_out) {
            draft.refuse(why);
        }
    } else {
        cost::weigh(case, intent, &mut draft);
        draft.name_reverters();
        draft.note_resources(case);
    }
    draft
}
