//! The journal's forms, and how its lines make runs.

use serde_json::json;

use super::since;
use crate::model::journal::{Ending, Journal};
use crate::model::{Log, LogId, Observation};

fn log_of(text: &str) -> Log {
    super::parse(text).microshift
}

fn parse(text: &str) -> Journal {
    log_of(text).runs.journal
}

/// Each is a second, a program and a message.
const START: &[&str] = &[
    "00 systemd[1]: Starting MicroShift...",
    r#"01 microshift[77]: ??? I0821 10:15:01.250000      77 run.go:76] "Version" microshift="4.21.3" base="4.21.3""#,
    r#"01 microshift[77]: ??? I0821 10:15:01.300000      77 startuprecorder.go:9] "MICROSHIFT STARTING""#,
    r#"02 microshift[77]: etcd I0821 10:15:02.000000      77 manager.go:120] "SERVICE STARTING" service="etcd""#,
    r#"02 crio[12]: level=info msg="SERVICE READY" service="kubelet""#,
    r#"03 microshift[91]: {"level":"warn","msg":"etcd's own process"}"#,
    r#"04 microshift[77]: etcd I0821 10:15:04.500000      77 startuprecorder.go:61] "SERVICE READY" service="etcd""#,
    "09 microshift[77]: kubelet E0821 10:15:09.000000      77 manager.go:131] \"SERVICE FAILED - stopping MicroShift\" err=<",
    "09 microshift[77]: \tcannot reach",
    "09 microshift[77]: \tthe runtime",
    r#"09 microshift[77]:  > service="kubelet" since-start="1s""#,
    r#"09 microshift[77]: kubelet I0821 10:15:09.100000      77 startuprecorder.go:61] "SERVICE READY" service="kubelet""#,
    "09 microshift[77]: ??? I0821 10:15:09.200000      77 run.go:341] MICROSHIFT STOPPING",
    "10 systemd[1]: microshift.service: Main process exited, code=exited, status=1/FAILURE",
];

fn written(form: impl Fn(&str, &str, &str) -> String) -> String {
    let line = |entry: &&str| {
        let (program, message) = entry[3..].split_once(": ").unwrap();
        form(&entry[..2], program, message) + "\n"
    };
    START.iter().map(line).collect()
}

fn short() -> String {
    written(|second, program, message| format!("Aug 21 10:15:{second} edge {program}: {message}"))
}

fn kubelet_failed(error: &str) -> Ending {
    let (service, error) = ("kubelet".into(), error.into());
    Ending::ServiceFailed { service, error }
}

#[test]
fn every_form_tells_the_same_run() {
    let iso = |zone: &'static str| {
        written(move |second, program, message| {
            format!("2026-08-21T12:15:{second}{zone} edge {program}: {message}")
        })
    };
    let as_json = written(|second, program, message| {
        let (name, pid) = program.trim_end_matches(']').split_once('[').unwrap();
        let at = format!("2026-08-21T10:15:{second}Z")
            .parse::<jiff::Timestamp>()
            .unwrap()
            .as_microsecond();
        let message = if message.contains('\t') {
            json!(message.as_bytes())
        } else {
            json!(message)
        };
        json!({"MESSAGE": message, "SYSLOG_IDENTIFIER": name, "_PID": pid, "__REALTIME_TIMESTAMP": at.to_string()}).to_string()
    });
    let journal = parse(&short());
    for other in [
        iso("+0200"),
        iso("+02:00"),
        as_json,
        short().replace(" edge ", " "),
    ] {
        assert_eq!(parse(&other), journal);
    }

    let [run] = &journal.runs[..] else {
        panic!("{journal:?}")
    };
    assert_eq!((run.release.as_str(), run.is_partial), ("4.21.3", false));
    assert_eq!(
        run.service("etcd").unwrap().ready,
        "2026-08-21T10:15:04.5Z".parse().ok()
    );
    assert_eq!(
        run.service("kubelet").unwrap().ready,
        None,
        "a failed service also logs that it is ready"
    );
    assert_eq!(
        run.ending(),
        Some(&kubelet_failed("cannot reach the runtime"))
    );
}

#[test]
fn a_message_may_continue_on_indented_lines() {
    let folded = short().replace("Aug 21 10:15:09 edge microshift[77]: \t", "        ");
    assert_eq!(parse(&folded), parse(&short()));
}

#[test]
fn a_month_in_another_language_takes_its_date_from_klog() {
    let journal = parse(&short().replace("Aug 21", "août 21"));
    assert_eq!(journal.runs[0].services, parse(&short()).runs[0].services);
}

#[test]
fn a_date_that_is_still_to_come_is_last_years() {
    let journal = parse("Dec 31 23:00:00 edge systemd[1]: Starting MicroShift...");
    assert_eq!(journal.until.to_string(), "2025-12-31T23:00:00Z");
}

#[test]
fn restarts_are_counted_past_the_runs_that_are_kept() {
    assert_eq!(parse(&short().repeat(25)).restarts(), 24);
}

#[test]
fn a_new_process_is_a_new_run_even_without_its_first_lines() {
    let later: Vec<_> = short()
        .lines()
        .skip(3)
        .map(|line| line.replace("[77]", "[78]"))
        .collect();
    let journal = parse(&(short() + &later.join("\n")));
    let partial: Vec<_> = journal.runs.iter().map(|run| run.is_partial).collect();
    assert_eq!(partial, [false, true]);
}

#[test]
fn a_journal_cut_anywhere_reads_as_far_as_it_goes() {
    let text = short();
    for cut in 0..text.len() {
        assert!(
            parse(&text[..cut]).runs.len() <= 1 && parse(&text[cut..]).runs.len() <= 1,
            "{cut}"
        );
    }
}

#[test]
fn the_wording_of_old_releases_is_understood() {
    let lines = [
        "??? I0821 10:15:01.000000 7 run.go:1] Starting MicroShift",
        "etcd I0821 10:15:01.000000 7 manager.go:1] Starting etcd",
        "etcd I0821 10:15:01.000000 7 etcd.go:1] etcd is ready!",
        "kubelet I0821 10:15:01.000000 7 manager.go:1] Starting kubelet",
        "kubelet I0821 10:15:01.000000 7 manager.go:1] Starting Device Plugin manager",
        "kubelet E0821 10:15:01.000000 7 manager.go:1] service kubelet exited with error: no cgroup, stopping MicroShift",
    ];
    let journal = parse(
        &lines
            .map(|line| format!("Aug 21 10:15:01 edge microshift[7]: {line}\n"))
            .concat(),
    );
    let run = &journal.runs[0];
    assert!(run.has_old_wording && run.services.len() == 2 && run.services[0].ready.is_some());
    assert_eq!(run.ending(), Some(&kubelet_failed("no cgroup")));
}

#[test]
fn other_units_make_no_run() {
    assert_eq!(
        parse("-- No entries --\nAug 21 10:15:01 edge sshd[4]: Starting MicroShift...\n").runs,
        []
    );
}

#[test]
fn lines_that_are_followed_make_the_same_log_as_one_reading() {
    let text = short().repeat(3);
    for (cut, _) in text.match_indices('\n') {
        let (mut log, whole) = (log_of(&text[..cut]), log_of(&text));
        let Observation::Logged { lines, .. } =
            since(LogId::microshift(), &whole, &mut log.count.clone())
        else {
            panic!("all lines are kept")
        };
        lines.into_iter().for_each(|line| log.push(line));
        assert_eq!(log, whole);
    }
    let long = log_of(&short().repeat(400));
    assert!(
        matches!(since(LogId::microshift(), &long, &mut 0), Observation::Read { log, .. } if *log == long)
    );
}

#[test]
fn lines_that_tell_nothing_of_a_run_are_not_kept() {
    let kept = format!("{:?}", log_of(&short()).lines);
    assert!(
        kept.contains("cannot reach") && !kept.contains("own process") && !kept.contains("crio")
    );
}

#[test]
fn a_journal_reads_alike_in_any_locale_in_reverse_and_without_prefixes() {
    let gist = |text: &str| {
        let run = parse(text).runs.pop().unwrap();
        (
            run.release.clone(),
            run.service("etcd").unwrap().ready,
            run.end.map(|end| end.at),
        )
    };
    let dated = |date: &str| {
        written(|second, program, message| format!("{date} 10:15:{second} a {program}: {message}"))
    };
    let english = dated("Aug 21");
    for date in [" 8月 21", "août 21", "авг 21", "Fri 2026-08-21"] {
        assert_eq!(gist(&dated(date)), gist(&english), "{date}");
    }
    let reversed: Vec<&str> = english.lines().rev().collect();
    assert_eq!(gist(&reversed.join("\n")), gist(&english));
    assert_eq!(
        gist(&written(|_, _, message| message.to_owned())),
        gist(&english)
    );
}

#[test]
fn a_run_ends_when_its_etcd_does() {
    let text = "Aug 21 10:15:03 a microshift[7]: etcd W0821 10:15:03.100000 7 etcd.go:122] microshift-etcd process terminated prematurely, restarting MicroShift";
    assert!(
        matches!(parse(text).runs[0].ending(), Some(Ending::ServiceFailed { service, .. }) if service == "etcd")
    );
}
