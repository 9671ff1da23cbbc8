//! The four servers: their flags, and a supervisor that keeps the wanted ones running.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::super::tether::Process;
use super::Programs;
use super::port::Port;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
}

impl Part {
    /// In starting order.
    pub const ALL: [Self; 4] = [
        Self::Etcd,
        Self::ApiServer,
        Self::ControllerManager,
        Self::Scheduler,
    ];

    pub fn program(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
        }
    }
}

pub struct Supervisor {
    running: Mutex<BTreeMap<Part, Process>>,
    programs: Programs,
    folder: PathBuf,
    pub api: Port,
    pub etcd: Port,
    etcd_peer: Port,
}

impl Supervisor {
    pub fn new(programs: Programs, folder: PathBuf) -> Arc<Self> {
        let supervisor = Arc::new(Self {
            running: Mutex::default(),
            programs,
            folder,
            api: Port::reserve(),
            etcd: Port::reserve(),
            etcd_peer: Port::reserve(),
        });
        let watched = Arc::downgrade(&supervisor);
        std::thread::spawn(move || {
            while watched
                .upgrade()
                .map(|supervisor| supervisor.revive())
                .is_some()
            {
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        supervisor
    }

    pub fn start(&self, part: Part) {
        self.running()
            .entry(part)
            .or_insert_with(|| self.spawn(part));
    }

    /// Whether the part had been running.
    pub fn stop(&self, part: Part) -> bool {
        self.running().remove(&part).is_some()
    }

    pub fn is_running(&self, part: Part) -> bool {
        self.running().contains_key(&part)
    }

    pub fn log_path(&self, part: Part) -> PathBuf {
        self.folder.join(format!("{}.log", part.program()))
    }

    /// A leader exits when it cannot renew its lease, and counts on being started again.
    fn revive(&self) {
        for (&part, process) in self.running().iter_mut() {
            if process.exit_status().is_some() {
                *process = self.spawn(part);
            }
        }
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<Part, Process>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spawn(&self, part: Part) -> Process {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.log_path(part))
            .expect("a log file");
        Process::spawn(
            Command::new(self.programs.path(part.program()))
                .args(self.flags(part).split_whitespace())
                .current_dir(&self.folder)
                .env_clear()
                // Collecting garbage less often trades memory for a cheaper start.
                .env("GOGC", "400")
                // With 150,000 pods, that would otherwise take more memory than a machine has.
                .env("GOMEMLIMIT", "9GiB")
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(log),
        )
    }

    fn flags(&self, part: Part) -> String {
        let (etcd, peer, port) = (
            self.etcd.address,
            self.etcd_peer.address,
            self.api.address.port(),
        );
        let leader = format!(
            "--kubeconfig={}.kubeconfig --secure-port=0 --leader-elect-renew-deadline=13s",
            part.program()
        );
        match part {
            Part::Etcd => format!(
                "--data-dir=etcd --unsafe-no-fsync --heartbeat-interval=20 --election-timeout=200
                 --listen-client-urls=http://{etcd} --advertise-client-urls=http://{etcd}
                 --listen-peer-urls=http://{peer} --initial-advertise-peer-urls=http://{peer}
                 --initial-cluster=default=http://{peer}"
            ),
            // With aggregator routing, a Service is reached through its endpoints. There are none, so a
            // call fails at once, and no cluster IP is dialled.
            Part::ApiServer => format!(
                "--etcd-servers=http://{etcd} --etcd-healthcheck-timeout=5s --etcd-readycheck-timeout=5s
                 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
                 --enable-aggregator-routing --endpoint-reconciler-type=none
                 --service-cluster-ip-range=127.96.0.0/16 --allow-privileged --profiling=false
                 --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt
                 --token-auth-file=tokens.csv --authorization-mode=Node,RBAC
                 --service-account-issuer=https://kubernetes.default.svc
                 --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
                 --audit-policy-file=audit.yaml --audit-log-path=audit.log --audit-log-maxsize=10000"
            ),
            Part::ControllerManager => format!(
                "{leader} --use-service-account-credentials --service-account-private-key-file=accounts.key
                 --root-ca-file=ca.crt --cluster-signing-cert-file=ca.crt --cluster-signing-key-file=ca.key
                 --kube-api-qps=200 --kube-api-burst=400 --flex-volume-plugin-dir=flex-volumes
                 --node-monitor-period=1s --node-monitor-grace-period=20s --pvclaimbinder-sync-period=2s"
            ),
            Part::Scheduler => leader,
        }
    }
}
