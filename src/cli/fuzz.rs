//! Feeds any bytes to each of our own parsers, and diagnoses what comes of them. `fuzz/` drives this with
//! libFuzzer, and the test below with seeded mutations.

use std::sync::LazyLock;

use jiff::Timestamp;

use crate::action::History;
use crate::diagnose::knowledge::catalogue::Catalogue;
use crate::diagnose::knowledge::profile::Profiles;
use crate::diagnose::rules::RULES;
use crate::diagnose::{Case, Depth, Knowledge, check};
use crate::engine::Engine;
use crate::model::host::Layout;
use crate::model::{Inquiry, LogId, Medium, Observation, Origin, Want};
use crate::output::{self, Style};
use crate::settings::Folders;
use crate::source::{Capture, LoadProgress, host, journal, open_file};

static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(|| {
    let (profiles, catalogue) = (Profiles::load(Vec::new()), Catalogue::load(None));
    Knowledge::new(
        RULES,
        profiles.expect("built in"),
        catalogue.expect("built in"),
    )
});

const NOW: Timestamp = Timestamp::constant(1_772_359_500, 0);

/// The first line of the input names the parser, and the rest is given to it.
pub fn fuzz(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (parser, input) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let alone = |origin: Origin, observations: Vec<Observation>| {
        let all = [Observation::Origin(origin)]
            .into_iter()
            .chain(observations);
        diagnose(Capture {
            observations: all.map(|it| it.at(NOW)).collect(),
            logs: Default::default(),
        });
    };
    match parser {
        b"file" => open(input),
        b"archive" => open(&tar(&String::from_utf8_lossy(input))),
        b"journal" => {
            let read = journal::read_whole(input, &NOW.to_zoned(jiff::tz::TimeZone::UTC))
                .expect("bytes can be read");
            alone(
                Origin {
                    medium: Medium::Journal,
                    ..Origin::default()
                },
                read.observations(),
            );
        }
        b"host" => {
            let text = String::from_utf8_lossy(input);
            alone(
                Origin {
                    hosts_only: true,
                    ..Origin::default()
                },
                host::survey_of(&sections(&text).collect::<Vec<_>>(), &layouts()),
            );
        }
        b"history" => history(input),
        _ => {}
    }
}

/// Each begins with a line `@@NAME`.
fn sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("@@")
        .filter_map(|section| section.split_once('\n'))
}

fn tar(text: &str) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in sections(text) {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        drop(archive.append_data(&mut header, path, content.as_bytes()));
    }
    archive.into_inner().expect("memory can be written")
}

fn layouts() -> Vec<Layout> {
    KNOWLEDGE.profiles.layouts().cloned().collect()
}

fn open(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytes).expect("a temporary file");
    open_file(file.path(), &LoadProgress::default(), &layouts())
        .into_iter()
        .for_each(diagnose);
}

fn history(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let folders = Folders {
        config: folder.path().into(),
        state: folder.path().into(),
    };
    std::fs::write(folder.path().join("history.jsonl"), bytes).expect("a temporary file");
    for line in History::new(&folders)
        .read()
        .iter()
        .flatten()
        .flat_map(|entry| entry.lines())
    {
        assert_is_text(&line.text);
    }
}

fn diagnose(Capture { observations, logs }: Capture) {
    let engine = Engine::still(observations);
    let (mut snapshot, now) = (engine.snapshot().clone(), engine.now());
    let first = Inquiry::new(&snapshot, now);
    check(&Case::open(&first, &KNOWLEDGE), Depth::Deep);
    let wanted = first.finish().0.into_keys().filter_map(|want| match want {
        Want::Lines(LogId::Container(log)) => logs.holds(&log).then_some(log),
        _ => None,
    });
    logs.observe(wanted.collect())
        .into_iter()
        .for_each(|log| snapshot.apply(log.at(now)));
    let report = check(
        &Case::open(&Inquiry::new(&snapshot, now), &KNOWLEDGE),
        Depth::Deep,
    );
    assert_is_text(&output::text::report(
        &report,
        Style {
            width: Some(80),
            ..Style::default()
        },
    ));
    assert_is_text(&output::markdown::report(&report));
}

fn assert_is_text(shown: &str) {
    assert!(
        !shown.contains(|c: char| c.is_control() && c != '\n'),
        "{shown:?}"
    );
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{RngSeed, TestRunner};

    /// What a parser least expects in the place of a word.
    const HOSTILE: [&str; 16] = [
        "",
        "\n",
        "\"",
        "\x1b]0;x\x07",
        "\u{202e}é",
        "-1",
        "9223372036854775807",
        "-9223372036854775808",
        "1e999",
        "null",
        "[]",
        "{}",
        "9999-12-30T22:00:00Z",
        "-009999-01-02T01:59:59Z",
        "$(id)`id`",
        "*a",
    ];

    #[test]
    fn no_mutation_of_a_seed_panics_or_reaches_the_terminal() {
        let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds")).unwrap();
        for seed in seeds.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()) {
            let config = ProptestConfig {
                cases: 24,
                rng_seed: RngSeed::Fixed(7),
                failure_persistence: None,
                ..Default::default()
            };
            let (parser, rest) = seed.split_once('\n').unwrap();
            let edits = prop::collection::vec((any::<Index>(), select(&HOSTILE[..])), 0..6);
            let outcome = TestRunner::new(config).run(&edits, |edits| {
                let mut words: Vec<String> = rest
                    .split_inclusive([' ', '"', '\n', '='])
                    .map(String::from)
                    .collect();
                for (place, hostile) in edits {
                    let word = place.get_mut(&mut words);
                    *word = hostile.chars().chain(word.pop()).collect();
                }
                super::fuzz(format!("{parser}\n{}", words.concat()).as_bytes());
                Ok(())
            });
            outcome.unwrap();
        }
    }
}
