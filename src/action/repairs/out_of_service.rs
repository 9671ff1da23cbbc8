//! Taints a node that is powered off, so that its pods and volumes are let go.

use serde_json::{Value, json};

use super::put_back;
use crate::action::plan::{Draft, FieldEdit, FieldPath, Guard, Planned, PlannedWrite, need};
use crate::diagnose::Case;
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::nodes::{self, OUT_OF_SERVICE};
use crate::diagnose::facts::put_back::TemporaryChange;
use crate::model::ObjectId;
use crate::model::objects::Node;

pub fn taint() -> (FieldPath, Value) {
    (
        FieldPath::new("spec.taints"),
        json!({"key": OUT_OF_SERVICE, "value": "nodeshutdown", "effect": "NoExecute"}),
    )
}

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let node: &Node = need(case, id)?;
    if node.spec.taints.iter().any(|it| it.key == OUT_OF_SERVICE) {
        return Ok(());
    }
    if !is_silent(case, node) {
        draft.object(
            Guard::NodeAlive,
            format!("The kubelet of {id} still reports, so the node is not powered off."),
        );
    }
    let (path, taint) = taint();
    let change = PlannedWrite::edit(need(case, id)?).with(path, FieldEdit::Add(vec![taint]));
    let noted = put_back::with_note(change, &node.metadata, TemporaryChange::OutOfService)?;
    draft.change(noted);
    let question = format!(
        "Is {} powered off? Check its console, because the cluster cannot tell a powered-off node from a network failure. \
         If the node is still running, its pods start a second time elsewhere and can corrupt their volumes.",
        id.name
    );
    draft.confirm(id, question);
    Ok(())
}

pub fn is_silent(case: &Case, node: &Node) -> bool {
    nodes::lease_state(case, node) == LeaseState::Lapsed
}
