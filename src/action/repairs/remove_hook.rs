//! Removes one lifecycle hook from a machine that is being deleted.

use serde_json::json;

use crate::action::plan::{
    Draft, FieldEdit, FieldPath, Guard, Planned, PlannedWrite, halt, look, need,
};
use crate::diagnose::Case;
use crate::model::objects::Machine;
use crate::model::{ObjectId, Text};

/// Cluster API keeps each hook in an annotation with this in its key.
const HOOK_DOMAIN: &str = ".delete.hook.machine.cluster.x-k8s.io";

pub fn plan(case: &Case, id: &ObjectId, hook: &Text, draft: &mut Draft) -> Planned {
    let Some(machine) = look::<Machine>(case, id)? else {
        return Ok(());
    };
    if !machine.metadata.is_terminating() {
        return halt(format!(
            "{id} is not being deleted, so its hooks block nothing."
        ));
    }
    let hooks = &machine.spec.lifecycle_hooks;
    let lists = [
        ("preDrain", &hooks.pre_drain),
        ("preTerminate", &hooks.pre_terminate),
    ];
    let listed = lists.into_iter().find_map(|(list, hooks)| {
        let found = hooks.iter().find(|candidate| candidate.name == *hook)?;
        let path = FieldPath::new("spec.lifecycleHooks").then(list);
        Some((path, FieldEdit::Drop(json!({"name": hook})), &found.owner))
    });

    let annotated = || {
        let mut annotations = machine.metadata.annotations.iter();
        let (key, owner) =
            annotations.find(|(key, _)| *key == hook && key.contains(HOOK_DOMAIN))?;
        Some((FieldPath::annotation(key), FieldEdit::remove(), owner))
    };
    let Some((path, edit, owner)) = listed.or_else(annotated) else {
        return Ok(());
    };

    let change = PlannedWrite::edit(need(case, id)?).with(path, edit);
    draft.change(
        change
            .saved()
            .irreversible("the deletion continues immediately"),
    );
    if case.knowledge.finalizers.guards_etcd(hook) {
        draft.object(
            Guard::EtcdHook,
            "This hook keeps the Machine until its etcd member is removed. Without the hook, etcd can lose quorum.",
        );
    }
    let owner = owner
        .non_empty()
        .map(|owner| format!(" The hook's owner, {owner}, will not finish its work."))
        .unwrap_or_default();
    draft.confirm(
        id,
        format!(
            "The deletion of {id} continues, and destroys the instance with its local disks.{owner}"
        ),
    );
    Ok(())
}
