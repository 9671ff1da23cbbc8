//! The format's promises: old files read, and a failure loses nothing.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::*;
use crate::model::objects::Workload;
use crate::model::*;
use crate::source::fault::FileFault;
use crate::source::file::open_file;
use crate::source::limits::LoadProgress;

/// Written once, by hand. If a change makes it read differently, the change is wrong.
const FORMAT_1: &str = include_str!("format-1.jsonl");

fn fold(observations: Vec<Timed>) -> Snapshot {
    observations.into_iter().collect()
}

fn golden() -> Vec<Timed> {
    read(FORMAT_1.as_bytes()).unwrap()
}

fn opened(path: &Path) -> Vec<Timed> {
    open_file(path, &LoadProgress::default(), &[])
        .unwrap()
        .observations
}

fn save(path: &Path, observations: impl IntoIterator<Item = Timed>) {
    let mut recorder = Recorder::create(path, Existing::Keep).unwrap();
    recorder.write(observations).unwrap();
    recorder.finish().unwrap();
}

fn assert_holds_the_golden_state(snapshot: &Snapshot) {
    let inquiry = Inquiry::new(snapshot, jiff::Timestamp::UNIX_EPOCH);
    let in_shop = |kind, name| ObjectId::new(kind, "shop", name);
    let object = |kind, name| inquiry.object(&in_shop(kind, name));
    assert_eq!(
        (snapshot.origin.medium, snapshot.origin.remarks.as_slice()),
        (Medium::Recording, &[][..])
    );
    assert_eq!(snapshot.last_outage, "2026-03-01T10:00:01Z".parse().ok());
    let web = inquiry.get::<Workload>(&in_shop(kind::DEPLOYMENT, "web"));
    assert_eq!(web.present().unwrap().desired(), 0);
    assert!(object(kind::DEPLOYMENT, "old").is_absent());
    assert_eq!(object(kind::SECRET, "tls"), Known::Unseen(Gap::Forbidden));
    let widget = Kind::new("example.com", "Widget");
    assert!(object(widget, "gear").present().is_some());
    assert_eq!(object(widget, "cog"), Known::Unseen(Gap::NotCaptured));
    assert_eq!(inquiry.metrics(), Err(Gap::NotCaptured));
    assert_eq!(inquiry.journal().unwrap().restarts(), 2);
    let probe = Probe::CreatePod(in_shop(kind::DEPLOYMENT, "web"));
    assert_eq!(
        inquiry.probe(probe),
        Ok(&ProbeOutcome::Refused("no such account".into()))
    );
}

#[test]
fn format_1_still_reads() {
    assert_eq!(golden().len(), FORMAT_1.lines().count() - 1);
    assert_holds_the_golden_state(&fold(golden()));
}

#[test]
fn a_snapshot_written_out_folds_into_the_same_state() {
    let folder = tempfile::tempdir().unwrap();
    let (path, at) = (folder.path().join("saved"), golden().last().unwrap().at);
    let snapshot = fold(golden());
    save(&path, snapshot.observations().map(|it| it.at(at)));
    assert_holds_the_golden_state(&fold(opened(&path)));
}

#[test]
fn only_unset_fields_are_left_out() {
    let pod = json!({
        "metadata": {"name": "web", "labels": {"role": ""}},
        "spec": {"automountServiceAccountToken": false, "volumes": [{"name": "scratch", "emptyDir": {}}]},
    });
    assert_eq!(
        serde_json::to_value(Object::decode(kind::POD, &pod).unwrap()).unwrap(),
        pod
    );
}

#[test]
fn a_killed_recorder_leaves_what_it_flushed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("restart");
    let mut recorder = Recorder::create(&path, Existing::Keep).unwrap();
    recorder.write(golden()).unwrap();
    recorder.flush().unwrap();
    recorder.write(golden()).unwrap();
    let observations = opened(&path);
    assert_eq!(observations.len(), golden().len());
    assert!(fold(observations).origin.remarks[0].contains("read up to 2026-03-01T10:00:30Z"));
}

#[test]
fn an_unfinished_write_leaves_the_earlier_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("baseline");
    fs::write(&path, "earlier").unwrap();
    Recorder::create(&path, Existing::Replace)
        .unwrap()
        .write(golden())
        .unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn lines_of_a_later_release_are_skipped_and_counted() {
    let later = format!(
        "{FORMAT_1}{}\n",
        r#"{"at":"2026-03-01T10:00:31Z","observed":{"weather":{}}}"#
    );
    let observations = read(later.as_bytes()).unwrap();
    assert_eq!(observations.len(), golden().len());
    assert!(fold(observations).origin.remarks[0].ends_with("skipped: 1."));
}

#[test]
fn a_newer_format_says_to_upgrade() {
    let newer = FORMAT_1.replacen("\"version\":1", "\"version\":2", 1);
    let fault = read(newer.as_bytes()).unwrap_err();
    assert!(matches!(fault, FileFault::NewerFormat { found: 2, .. }));
    assert!(fault.to_string().contains("Upgrade"));
}

#[test]
fn a_file_that_appears_while_recording_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("baseline");
    let recorder = Recorder::create(&path, Existing::Keep).unwrap();
    fs::write(&path, "meanwhile").unwrap();
    assert_eq!(
        recorder.finish().unwrap_err().kind(),
        std::io::ErrorKind::AlreadyExists
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "meanwhile");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_released_recording_is_read_whole() {
    use std::io::BufRead;
    let path = Path::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/released/recording-1.unwedge"
    ));
    let lines = |path: &Path| -> Vec<serde_json::Value> {
        let unpacked =
            std::io::BufReader::new(flate2::read::GzDecoder::new(fs::File::open(path).unwrap()));
        unpacked
            .lines()
            .skip(1)
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
            .collect()
    };
    let folder = tempfile::tempdir().unwrap();
    let again = folder.path().join("again");
    save(&again, opened(path));
    let (released, again) = (lines(path), lines(&again));
    assert_eq!(again.len(), released.len());
    // Reading adds to the origin that it is a file.
    for (released, again) in released
        .iter()
        .zip(&again)
        .filter(|(line, _)| line["observed"]["origin"].is_null())
    {
        assert_eq!(again, released);
    }
    assert_eq!(fold(opened(path)).origin.context, "lab");
}
