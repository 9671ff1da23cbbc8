//! What an earlier release wrote still opens, and what it printed is still printed.

use std::mem::discriminant;

use serde_json::Value;

use crate::harness::Product;

fn released(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/fixtures/released/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn with_recording() -> Product {
    let product = Product::offline();
    product.write("recording", released("recording-1.unwedge"));
    product
}

/// The path of a field that is gone or has another type. An item may be anywhere in its list, and null is any type.
fn lost(then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => then.iter().find_map(|(key, then)| {
            let rest = now
                .get(key)
                .map_or(Some(String::new()), |now| lost(then, now))?;
            Some(format!(".{key}{rest}"))
        }),
        (Value::Array(then), Value::Array(now)) => {
            then.iter().enumerate().find_map(|(index, then)| {
                let rest = now
                    .iter()
                    .map(|now| lost(then, now))
                    .min()
                    .unwrap_or(Some(String::new()))?;
                Some(format!("[{index}]{rest}"))
            })
        }
        _ => (!then.is_null() && discriminant(then) != discriminant(now)).then(String::new),
    }
}

#[test]
fn every_released_json_field_is_still_there_with_its_type() {
    let product = with_recording();
    for (file, command) in [
        ("check-v1.json", "check"),
        ("impact-v1.json", "impact pvc/logs pvc/ledger -n shop"),
    ] {
        let then: Value = serde_json::from_slice(&released(file)).unwrap();
        let now = product
            .run(&format!("{command} --from recording -o json"))
            .json();
        assert_eq!(
            (lost(&then, &now), &now["apiVersion"]),
            (None, &then["apiVersion"]),
            "{file}"
        );
    }
}

#[test]
fn the_trimmed_policy_in_a_released_recording_is_in_force() {
    let product = with_recording();
    assert_eq!(
        product
            .run("protect --list --from recording -o json")
            .exits(0)
            .json()["inForce"],
        true
    );
    assert!(
        !product
            .run("check --from recording -o json")
            .says("left-to-put-back")
            .mentions("protection-lapsed")
    );
}

#[test]
fn a_released_history_is_read_whole() {
    let (product, bytes) = (Product::offline(), released("history-1.jsonl"));
    product.write("state/unwedge/history.jsonl", &bytes);
    let lines: Vec<Value> = serde_json::Deserializer::from_slice(&bytes)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let begun: Vec<&Value> = lines
        .iter()
        .filter(|line| line["event"] == "begin")
        .collect();
    let shown = product.run("history -o json").exits(0).json();
    let entries = shown["entries"].as_array().unwrap();
    assert_eq!((entries.len(), begun.len()), (3, 3));
    for (entry, begun) in entries.iter().zip(begun) {
        for key in [
            "id",
            "action",
            "title",
            "context",
            "server",
            "clusterId",
            "user",
            "localUser",
            "writes",
        ] {
            assert_eq!(entry[key], begun[key], "{key}");
        }
        assert_eq!(entry["outcome"], "done");
        assert_eq!(
            entry["results"].as_array().unwrap().len(),
            begun["writes"].as_array().unwrap().len()
        );
    }
}
