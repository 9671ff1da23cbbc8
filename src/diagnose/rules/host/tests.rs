use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::fixture::{Fixture, NOW, Report};
use crate::model::host::*;
use crate::model::{
    Answer, Connection, ContainerRun, Log, LogId, LogLine, Observation, Outage, Question, SourceId,
};

const PODS: [&str; 4] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
];
const CONFIG: &str = "/var/lib/kubelet/config.yaml";
const SERVING: &str = "/etc/kubernetes/pki/apiserver.crt";

fn days(count: i64) -> Timestamp {
    NOW + SignedDuration::from_hours(24 * count)
}

fn file(path: &str, role: FileRole, program: &str, settings: &[(&str, &str)]) -> HostFile {
    let setting = |(line, (key, value)): (usize, &(&str, &str))| Setting {
        line,
        key: (*key).into(),
        value: (*value).into(),
    };
    HostFile {
        path: path.into(),
        role,
        program: program.into(),
        syntax_error: None,
        settings: (1..).zip(settings).map(setting).collect(),
    }
}

/// A kubeadm control plane that has run for a day, and its logs.
#[derive(Clone)]
pub struct Machine {
    pub host: Host,
    logs: Vec<Observation>,
}

impl Machine {
    pub fn healthy() -> Self {
        let unit = |name: &str, role| SystemdUnit {
            name: name.into(),
            role,
            activity: Activity::Active,
            changed: Some(days(-1)),
            ..SystemdUnit::default()
        };
        let certificate = |path: &str, name: &str| Certificate {
            path: path.into(),
            common_name: name.into(),
            not_before: days(-100),
            not_after: days(265),
            names: vec!["192.0.2.1".into()],
            is_authority: false,
        };
        let manifest = |pod: &str| {
            let own = if pod == "etcd" {
                ("listen-peer-urls", "https://192.0.2.1:2380")
            } else {
                ("advertise-address", "192.0.2.1")
            };
            file(
                &format!("/etc/kubernetes/manifests/{pod}.yaml"),
                FileRole::Manifest,
                pod,
                &[("kind", ""), own],
            )
        };
        let roomy = Capacity {
            total: 1 << 40,
            free: 1 << 39,
        };
        let host = Host {
            target: "node-a".into(),
            name: "node-a".into(),
            layout: "kubeadm".into(),
            is_root: true,
            now: Some(NOW),
            booted: Some(days(-1)),
            addresses: Some(vec![[192, 0, 2, 1].into()]),
            main_address: Some([192, 0, 2, 1].into()),
            has_default_route: Some(true),
            swap: Some(Vec::new()),
            disks: vec![Disk {
                mount: "/".into(),
                folders: vec!["/var/lib/etcd".into()],
                bytes: roomy,
                inodes: roomy,
                is_read_only: false,
            }],
            units: vec![
                unit("containerd", UnitRole::Runtime),
                unit("kubelet", UnitRole::Node),
            ],
            processes: Some(PODS.map(|pod| (pod.into(), days(-1))).into()),
            files: PODS
                .map(manifest)
                .into_iter()
                .chain([file(
                    CONFIG,
                    FileRole::Configuration,
                    "kubelet",
                    &[("apiVersion", "")],
                )])
                .collect(),
            paths: [SERVING, "/etc/kubernetes/pki/ca.key"]
                .map(|path| (path.into(), Presence::Present))
                .into(),
            certificates: vec![
                certificate(SERVING, "kube-apiserver"),
                certificate(
                    "/var/lib/kubelet/pki/kubelet-client-current.pem",
                    "system:node:node-a",
                ),
            ],
            ..Host::default()
        };
        Self {
            host,
            logs: Vec::new(),
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Host)) -> Self {
        change(&mut self.host);
        self
    }

    fn logging(mut self, id: LogId, lines: &[(&str, &str)]) -> Self {
        let mut log = Log::default();
        lines.iter().for_each(|(program, text)| {
            log.push(LogLine {
                program: (*program).into(),
                ..LogLine::new(Some(NOW), text)
            })
        });
        self.logs.push(Observation::Read {
            id,
            log: log.into(),
        });
        self
    }

    fn pod_exits(self, pod: &str, line: &str) -> Self {
        let id = LogId::StaticPod {
            target: "node-a".into(),
            pod: pod.into(),
            run: ContainerRun::Current,
        };
        self.with(|host| {
            host.processes
                .as_mut()
                .unwrap()
                .retain(|name, _| *name != pod)
        })
        .logging(id, &[("", line)])
    }

    fn unit_exits(self, name: &str, line: &str) -> Self {
        let id = LogId::Program {
            source: SourceId::Host("node-a".into()),
            program: name.into(),
        };
        let failing = self.with(|host| {
            host.units
                .iter_mut()
                .find(|unit| unit.name == name)
                .unwrap()
                .activity = Activity::Restarting;
            host.processes = Some([].into());
        });
        failing.logging(
            id,
            &[
                (name, line),
                (
                    "systemd",
                    "Main process exited, code=exited, status=1/FAILURE",
                ),
            ],
        )
    }

    pub fn cluster(self) -> Fixture {
        let up = Observation::Connection(SourceId::Host("node-a".into()), Connection::Up);
        let cluster = self
            .logs
            .into_iter()
            .fold(Fixture::healthy().observing(up), Fixture::observing);
        cluster.answering(
            Question::Host("node-a".into()),
            Answer::Host(Arc::new(self.host)),
        )
    }

    fn check(self) -> Report {
        self.cluster().check()
    }

    fn check_with_api_down(self) -> Report {
        self.cluster()
            .observing(Observation::Connection(
                SourceId::Api,
                Connection::down(Outage::Refused, ""),
            ))
            .check()
    }
}

fn against_healthy(change: impl FnOnce(&mut Host)) -> [Report; 2] {
    [
        Machine::healthy().with(change).check(),
        Machine::healthy().check(),
    ]
}

pub fn disk_fixtures() -> [Report; 2] {
    against_healthy(|host| host.disks[0].inodes.free = 0)
}

pub fn swap_fixtures() -> [Report; 2] {
    let swapping = Machine::healthy().with(|host| host.swap = Some(vec!["/swap.img".into()]));
    let allowed = file(
        "/etc/default/kubelet",
        FileRole::Flags,
        "kubelet",
        &[("fail-swap-on", "false")],
    );
    [
        swapping.clone().check(),
        swapping.with(|host| host.files.push(allowed)).check(),
    ]
}

pub fn clock_fixtures() -> [Report; 2] {
    against_healthy(|host| (host.now, host.skew) = (Some(days(-200)), -200 * 86_400))
}

pub fn unprivileged_fixtures() -> [Report; 2] {
    against_healthy(|host| host.is_root = false)
}

pub fn address_fixtures() -> [Report; 2] {
    against_healthy(|host| host.addresses = Some(vec![[192, 0, 2, 9].into()]))
}

pub fn name_fixtures() -> [Report; 2] {
    ["other", "Node-A.example.com"].map(|name| {
        Machine::healthy()
            .with(|host| host.name = name.into())
            .check()
    })
}

pub fn setting_fixtures() -> [Report; 2] {
    against_healthy(|host| {
        drop(
            host.sysctls
                .insert("net.ipv4.ip_forward".into(), Some("0".into())),
        )
    })
}

pub fn expired_fixtures() -> [Report; 2] {
    against_healthy(|host| host.certificates[0].not_after = days(-1))
}

pub fn uncovered_fixtures() -> [Report; 2] {
    against_healthy(|host| host.certificates[0].names = vec!["192.0.2.9".into()])
}

pub fn invalid_fixtures() -> [Report; 2] {
    against_healthy(|host| host.files[4].syntax_error = Some(SyntaxError::default()))
}

pub fn missing_fixtures() -> [Report; 2] {
    against_healthy(|host| {
        host.files.remove(1);
        host.processes.as_mut().unwrap().remove("kube-apiserver");
    })
}

pub fn unit_fixtures() -> [Report; 2] {
    against_healthy(|host| host.units[1].enablement = Enablement::Disabled)
}

pub fn static_pod_fixtures() -> [Report; 2] {
    [
        Machine::healthy()
            .pod_exits("etcd", "panic: invalid database")
            .check(),
        Machine::healthy().check(),
    ]
}

#[test]
fn a_healthy_host_raises_nothing() {
    let report = Machine::healthy().check();
    report.assert_outline("ready");
    assert_eq!(report.phases[0].id, "host-machine");
}

#[test]
fn a_dead_api_server_has_one_root_on_its_host() {
    const NO_ETCD: &str = r#"F0101 00:00:00.000000 1 instance.go:226] Error creating leases: error creating storage factory: context deadline exceeded"#;
    let healthy = Machine::healthy;
    let without_etcd = || healthy().pod_exits("kube-apiserver", NO_ETCD);
    for (machine, root) in [
        (
            healthy().pod_exits("kube-apiserver", "Error: unknown flag: --advertise-address"),
            "file-invalid:File/node-a:/etc/kubernetes/manifests/kube-apiserver.yaml",
        ),
        (
            without_etcd().pod_exits("etcd", "panic: invalid database"),
            "static-pod-down:Component/node-a:etcd",
        ),
        (
            without_etcd().with(|host| {
                host.certificates
                    .iter_mut()
                    .for_each(|it| it.not_after = days(-1))
            }),
            "certificate-expired:File/node-a:/etc/kubernetes/pki/apiserver.crt",
        ),
        (
            without_etcd()
                .pod_exits(
                    "etcd",
                    "listen tcp 192.0.2.1:2380: bind: cannot assign requested address",
                )
                .with(|host| host.addresses = Some(vec![[192, 0, 2, 9].into()])),
            "host-address:Host/node-a",
        ),
        (
            healthy()
                .unit_exits(
                    "kubelet",
                    "failed to run Kubelet: running with swap on is not supported",
                )
                .with(|host| host.swap = Some(vec!["/swap.img".into()])),
            "host-swap:Host/node-a",
        ),
        (
            healthy()
                .unit_exits("containerd", "it went wrong")
                .with(|host| host.disks[0].bytes.free = 0),
            "host-disk:Host/node-a",
        ),
    ] {
        machine
            .check_with_api_down()
            .assert_gist(format!("blocked {root}"));
    }
}

#[test]
fn a_host_on_its_way_up_is_waited_for() {
    let booting = Machine::healthy().with(|host| {
        (host.booted, host.processes) = (Some(NOW), Some([].into()));
        host.units
            .iter_mut()
            .for_each(|unit| (unit.activity, unit.changed) = (Activity::Inactive, None));
    });
    booting.check_with_api_down().assert_gist("starting");
}

#[test]
fn every_procedure_begins_with_a_copy() {
    let layouts = crate::diagnose::fixture::KNOWLEDGE.profiles.layouts();
    for (procedure, steps) in layouts.flat_map(|layout| &layout.procedures) {
        assert!(
            steps[0]
                .run
                .as_ref()
                .is_some_and(|line| line.contains("cp -a")),
            "{procedure:?}: {}",
            steps[0].what
        );
    }
}

#[test]
fn a_healthy_cluster_is_ready_for_a_user_who_is_not_root_on_its_node() {
    let report = &unprivileged_fixtures()[0];
    report.assert_gist("ready");
    assert!(report.phases.iter().all(|phase| phase.state.is_up()) && report.says("without root"));
}
