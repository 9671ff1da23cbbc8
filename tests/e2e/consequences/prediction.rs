//! Reads which disks `unwedge` says that a change destroys.

use std::collections::BTreeMap;

use serde_json::Value;

use super::world::{items, text};
use crate::harness::{Outcome, Product};

const REFUSED: i32 = 4;

/// By name, each with whether it is said to wait behind something that is stuck.
pub type Disks = BTreeMap<String, bool>;

/// The error is a run that gave no prediction.
pub fn ask(product: &Product, question: &str) -> Result<Disks, Outcome> {
    let outcome = product.run(&format!("{question} -o json --timeout 150s"));
    match (question.starts_with("impact"), outcome.code) {
        (true, Some(0)) => Ok(of_preview(&outcome.json())),
        (false, Some(0 | REFUSED)) => Ok(of_plans(&outcome.json())),
        _ => Err(outcome),
    }
}

fn of_preview(preview: &Value) -> Disks {
    let volumes = items(&preview["dataLoss"])
        .iter()
        .filter(|row| row["kind"] == "PersistentVolume");
    let is_held = |loss: &Value| {
        let mut deleted = items(&preview["deleted"]).iter();
        let removal =
            deleted.find(|row| row["kind"] == loss["kind"] && row["name"] == loss["name"]);
        loss["held"]
            .as_bool()
            .unwrap_or(removal.is_some_and(|row| row["held"] == true))
    };
    volumes
        .map(|loss| (text(&loss["name"]).into(), is_held(loss)))
        .collect()
}

/// Gives every word, since objections are prose. Only a world's own volumes are looked up.
fn of_plans(document: &Value) -> Disks {
    let mut disks = Disks::new();
    let plans = items(&document["plans"]).iter();
    for warning in plans.flat_map(|plan| {
        items(&plan["confirmations"])
            .iter()
            .chain(items(&plan["objections"]))
    }) {
        let said = warning.to_string();
        for word in said.split(|letter: char| !letter.is_alphanumeric() && letter != '-') {
            *disks.entry(word.into()).or_insert(true) &= said.contains("still waits for");
        }
    }
    disks
}
