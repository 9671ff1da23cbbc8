//! Journals of a few lines, alone and beside a cluster.

use std::sync::Arc;

use crate::diagnose::fixture::{Fixture, KNOWLEDGE};
use crate::diagnose::knowledge::Case;
use crate::diagnose::questions::check::check;
use crate::diagnose::vocabulary::{Depth, PhaseState, Report};
use crate::model::{Connection, Inquiry, Medium, Observation, Outage, Snapshot, SourceId};
use crate::source::journal::parse;

const BEFORE: &str = "network-configuration etcd sysconfwatch-controller kube-apiserver kube-scheduler \
    kube-controller-manager openshift-crd-manager route-controller-manager openshift-default-scc-manager \
    microshift-mdns-controller";
const INSTALLER: &str = "infrastructure-services-manager";
const ALLOCATOR: &str = "cluster-policy-controller";
const DEADLOCK: &str =
    "blocked microshift-deadlock:Component/infrastructure-services-manager (loop)";

/// Each line takes a second.
#[derive(Clone, Default)]
pub struct Lines {
    text: String,
    seconds: u32,
}

impl Lines {
    pub fn says(mut self, message: &str) -> Self {
        let time = format!("10:{:02}:{:02}", self.seconds / 60, self.seconds % 60);
        self.text += &format!(
            "Aug 21 {time} edge microshift[7]: ??? I0821 {time}.000000 7 run.go:1] {message}\n"
        );
        self.waits(1)
    }

    fn systemd_says(mut self, message: &str) -> Self {
        self.text += &format!(
            "Aug 21 10:{:02}:{:02} edge systemd[1]: {message}\n",
            self.seconds / 60,
            self.seconds % 60
        );
        self
    }

    fn waits(self, seconds: u32) -> Self {
        Self {
            seconds: self.seconds + seconds,
            ..self
        }
    }

    pub fn begins(self) -> Self {
        self.says("\"MICROSHIFT STARTING\"")
    }

    pub fn starts(self, service: &str) -> Self {
        self.says(&format!("\"SERVICE STARTING\" service=\"{service}\""))
    }

    fn readies(self, services: &str) -> Self {
        services.split(' ').fold(self, |log, it| {
            log.starts(it)
                .says(&format!("\"SERVICE READY\" service=\"{it}\""))
        })
    }

    pub fn fails(self, service: &str, error: &str) -> Self {
        self.says(&format!(
            "\"SERVICE FAILED - stopping MicroShift\" err=\"{error}\" service=\"{service}\""
        ))
    }

    fn lacks_range(self) -> Self {
        let error = r#"error fetching namespace \"openshift-service-ca\": unable to find annotation openshift.io/sa.scc.uid-range"#;
        self.says(&format!(
            "\"failed to mutate object for PSA using SCC\" err=\"{error}\""
        ))
    }

    pub fn deadlocks(self) -> Self {
        self.begins()
            .readies(BEFORE)
            .readies(INSTALLER)
            .lacks_range()
            .fails(INSTALLER, "context deadline exceeded")
    }

    pub fn comes_up(self) -> Self {
        let log = self
            .begins()
            .readies(BEFORE)
            .starts(INSTALLER)
            .lacks_range()
            .waits(20)
            .readies(INSTALLER);
        log.readies(ALLOCATOR)
            .readies("kubelet")
            .says("\"MICROSHIFT READY\"")
    }

    pub fn alone(&self) -> Report {
        let (mut snapshot, at) = (
            Snapshot::default(),
            parse(&self.text).microshift.runs.journal.until,
        );
        snapshot.origin.medium = Medium::Journal;
        snapshot.apply(crate::model::Timed {
            at,
            observation: self.read(),
        });
        check(
            &Case::open(&Inquiry::new(&snapshot, at), &KNOWLEDGE),
            Depth::Watched,
        )
    }

    fn read(&self) -> Observation {
        Observation::Read {
            id: crate::model::LogId::microshift(),
            log: Arc::new(parse(&self.text).microshift),
        }
    }

    fn beside(&self, cluster: Fixture) -> Report {
        cluster.observing(self.read()).check()
    }
}

pub fn log() -> Lines {
    Lines::default()
}

fn state(report: &Report, service: &str) -> PhaseState {
    report
        .phases
        .iter()
        .find(|phase| phase.id == format!("service:{service}").as_str())
        .unwrap()
        .state
}

#[test]
fn the_deadlock_is_one_root_with_the_release_that_fixes_it() {
    let report = log().deadlocks().alone();
    assert_eq!(
        (report.gist().as_str(), report.profile.as_str()),
        (DEADLOCK, "microshift")
    );
    assert_eq!(report.cycles[0].members.len(), 2);
    assert!(report.says("4.22.7 or later") && report.says("The release is unknown"));
    let states = ["etcd", INSTALLER, "kubelet"].map(|service| state(&report, service));
    assert_eq!(
        states,
        [PhaseState::Ready, PhaseState::Blocked, PhaseState::Waiting]
    );
    assert_eq!(report.phases.last().unwrap().id, "workloads");
}

#[test]
fn a_start_that_gets_through_is_ready_and_timed() {
    let report = log().comes_up().alone();
    assert_eq!(
        (report.gist().as_str(), report.findings.len()),
        ("ready", 0)
    );
    let timing = |id: &str| {
        report
            .phases
            .iter()
            .find(|phase| phase.title == id)
            .unwrap()
            .timing
            .unwrap()
    };
    assert!(timing(INSTALLER).critical && timing(INSTALLER).took.as_secs() > 20);
    assert!(!timing("kube-scheduler").critical);
}

#[test]
fn no_moment_of_a_normal_start_shows_a_root() {
    let whole = log().comes_up().text;
    for (end, _) in whole.trim_end().match_indices('\n') {
        let report = Lines {
            text: whole[..end].to_owned(),
            seconds: 0,
        }
        .alone();
        assert_eq!(report.gist(), "starting", "{}", &whole[..end]);
    }
}

#[test]
fn the_fixed_order_is_not_called_a_deadlock() {
    let log = log()
        .begins()
        .readies(BEFORE)
        .readies(ALLOCATOR)
        .starts(INSTALLER)
        .lacks_range();
    let report = log.fails(INSTALLER, "context deadline exceeded").alone();
    report.assert_gist(format!("blocked microshift-service:Component/{INSTALLER}"));
}

#[test]
fn the_release_gives_the_order_of_what_has_not_started() {
    let position = |release: &str| {
        let phases = log()
            .says(&format!("\"Version\" microshift=\"{release}\""))
            .begins()
            .alone()
            .phases;
        let at = |title: &str| phases.iter().position(|phase| phase.title == title);
        at(ALLOCATOR) < at(INSTALLER)
    };
    assert_eq!(
        ["4.15.0", "4.22.4", "4.22.7", "5.0.0~ec.1"].map(position),
        [false, false, true, true]
    );
}

#[test]
fn another_failure_of_the_installer_is_not_the_deadlock() {
    let log = log()
        .begins()
        .readies(BEFORE)
        .starts(INSTALLER)
        .lacks_range();
    let report = log.fails(INSTALLER, "invalid lvmd.yaml").alone();
    assert!(report.cycles.is_empty() && report.says("invalid lvmd.yaml"));
}

#[test]
fn a_deadlock_stands_through_the_next_run_until_that_gets_past_it() {
    let twice = log().deadlocks().deadlocks();
    let report = twice.clone().begins().readies("etcd").alone();
    assert_eq!(
        (report.gist().as_str(), report.phases[0].detail.as_str()),
        (DEADLOCK, "run 3, 2 restarts")
    );
    assert!(report.says("2 runs in a row"));
    twice.comes_up().alone().assert_gist("ready");
}

#[test]
fn one_failure_does_not_condemn_the_next_run_but_two_do() {
    let fail = |log: Lines| log.begins().starts("etcd").fails("etcd", "no space left");
    fail(log())
        .begins()
        .starts("etcd")
        .alone()
        .assert_gist("starting");
    fail(fail(log()))
        .begins()
        .alone()
        .assert_gist("blocked microshift-service:Component/etcd");
}

#[test]
fn a_service_that_hangs_is_the_root() {
    let hung = log()
        .begins()
        .readies("network-configuration sysconfwatch-controller")
        .starts("etcd");
    let timed_out = hung
        .clone()
        .systemd_says("microshift.service: start operation timed out. Terminating.");
    for log in [hung.waits(130).says("still here"), timed_out] {
        log.alone()
            .assert_gist("blocked microshift-service:Component/etcd");
    }
}

#[test]
fn a_process_that_ends_by_itself_is_the_root() {
    let exit = "microshift.service: Main process exited, code=killed, status=9/KILL";
    for log in [
        log().comes_up().says("MICROSHIFT STOPPING"),
        log().comes_up().systemd_says(exit),
    ] {
        log.alone()
            .assert_gist("blocked microshift-process:Component/microshift");
    }
}

#[test]
fn a_journal_with_no_news_of_the_start_cannot_tell() {
    log().says("Syncing").alone().assert_gist("unknown");
}

#[test]
fn the_journal_explains_an_api_server_that_does_not_answer() {
    let down = Observation::Connection(
        SourceId::Api,
        Connection::Down {
            outage: Outage::Refused,
            detail: "refused".into(),
        },
    );
    let cluster = Fixture::healthy().observing(down);
    log()
        .deadlocks()
        .beside(cluster.clone())
        .assert_gist(DEADLOCK);
    log()
        .begins()
        .starts("etcd")
        .beside(cluster)
        .assert_gist("starting");
}

#[test]
fn the_cluster_and_the_journal_meet_in_one_cycle() {
    let cluster = Fixture::healthy().with(
        "id: ConfigMap/kube-public/microshift-version\ndata: {major: '4', minor: '21', patch: '3'}\n---\n\
         id: Namespace/openshift-infra\nmetadata: {annotations: {openshift.io/sa.scc.uid-range: 1/1}}\n---\nid: Namespace/openshift-service-ca",
    );
    let report = log().deadlocks().beside(cluster);
    let [cycle] = &report.cycles[..] else {
        panic!("{}", report.outline())
    };
    let mut members: Vec<_> = cycle
        .members
        .iter()
        .map(|id| id.object.name.as_str())
        .collect();
    members.sort_unstable();
    assert_eq!(
        members,
        [ALLOCATOR, INSTALLER, "openshift-service-ca"],
        "{}",
        report.outline()
    );
    assert!(report.says("MicroShift 4.21.3 starts its services"));
}

#[test]
fn a_journal_beside_another_kind_of_cluster_says_so() {
    let report = log().comes_up().beside(Fixture::healthy());
    assert_eq!(
        (report.gist().as_str(), report.profile.as_str()),
        ("ready", "kubernetes")
    );
    assert!(report.origin.remarks[0].contains("does not look like MicroShift"));
}
