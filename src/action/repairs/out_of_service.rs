//! Taints a node that is powered off, so that its pods and volumes are let go.

use serde_json::{Value, json};

use super::put_back;
use crate::{
    action::{
        Guard,
        change::Change,
        draft::{Draft, Planned, need},
        field::{Alter, Path},
    },
    diagnose::{
        Case,
        facts::{
            leases::Pulse,
            nodes::{self, OUT_OF_SERVICE},
            put_back::Debt,
        },
    },
    model::{ObjectId, objects::Node},
};

pub fn taint() -> (Path, Value) {
    (Path::new("spec.taints"), json!({"key": OUT_OF_SERVICE, "value": "nodeshutdown", "effect": "NoExecute"}))
}

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let node: &Node = need(case, id)?;
    if node.spec.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE) {
        return Ok(());
    }
    if !is_silent(case, node) {
        draft.object(
            Guard::NodeAlive,
            format!("The kubelet of {id} still reports, so it is not powered off."),
        );
    }
    let (path, taint) = taint();
    let change = Change::edit(need(case, id)?).with(path, Alter::Add(vec![taint]));
    draft.change(put_back::owing(change, &node.metadata, Debt::OutOfService)?);
    let question = format!(
        "Is {} powered off? Check its console, because the cluster cannot tell that from a broken network. \
         If it still runs, its pods start a second time elsewhere and can corrupt their volumes.",
        id.name
    );
    draft.confirm(id, question);
    Ok(())
}

pub fn is_silent(case: &Case, node: &Node) -> bool {
    nodes::pulse(case, node) == Pulse::Lapsed
}
