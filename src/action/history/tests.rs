//! The history file: its released form, and what it survives.

use std::fs;

use super::*;

const RELEASED: &str = r#"{"version":1,"id":1,"at":"2026-03-01T10:00:00Z","event":"begin","action":"restore","title":"Restore ServiceAccount kube-system/coredns","context":"prod","server":"https://prod.example:6443","clusterId":"c1","user":"admin","localUser":"ops","overridden":["unseen"],"writes":[{"verb":"create","object":{"kind":"ServiceAccount","namespace":"kube-system","name":"coredns"},"request":{"method":"POST","path":"/api/v1/namespaces/kube-system/serviceaccounts","contentType":"application/json","body":{}},"command":"kubectl create serviceaccount coredns -n kube-system","undo":{"is":"possible"}}]}
{"version":1,"id":1,"at":"2026-03-01T10:00:01Z","event":"write","index":0,"result":"applied","uid":"u1"}
{"version":1,"id":1,"at":"2026-03-01T10:00:01Z","event":"end","outcome":"done"}
"#;

fn history_of(text: &str) -> (tempfile::TempDir, History) {
    let folder = tempfile::tempdir().unwrap();
    let history = History {
        path: folder.path().join("history.jsonl"),
    };
    fs::write(&history.path, text).unwrap();
    (folder, history)
}

#[test]
fn the_released_form_is_read() {
    let (_folder, history) = history_of(RELEASED);
    let [entry] = &history.read().unwrap()[..] else {
        panic!("not one entry")
    };
    assert_eq!(
        (entry.state(), entry.place.cluster_id.as_str()),
        (EntryState::Done, "c1")
    );
    let uids: Vec<_> = entry.landed().map(|write| write.uid.as_str()).collect();
    assert_eq!(uids, ["u1"]);
}

#[tokio::test]
async fn a_torn_line_and_a_later_version_cost_no_other_entry_and_no_id_is_reused() {
    let (_folder, history) = history_of(&format!(
        "{RELEASED}{{\"version\":2,\"id\":7}}\n{{\"version\":1,\"id\":8,\"at"
    ));
    let begun = EntryStart::clone(&history.read().unwrap()[0]);
    let entry = history.lock(|| ()).await.unwrap().begin(begun).unwrap();
    let states = || -> Vec<_> {
        let entries = history.read().unwrap();
        entries.iter().map(|it| (it.id, it.state())).collect()
    };
    assert_eq!(states(), [(1, EntryState::Done), (8, EntryState::Running)]);
    drop(entry);
    assert_eq!(
        states(),
        [(1, EntryState::Done), (8, EntryState::Interrupted)]
    );
}
