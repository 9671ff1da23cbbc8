//! A real etcd, API server, controller manager and scheduler on loopback.

mod access;
mod audit;
mod etcd;
mod parts;
mod pki;
mod port;
mod programs;

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use serde_json::json;

pub use audit::{AuditTrail, AuditedRequest};
pub use parts::Part;
pub use pki::signing_request;
pub use programs::Programs;

use super::tether::Scratch;
use super::{Api, PATIENCE, Proxy, holds_within};
use access::Access;
use parts::Supervisor;

pub struct ControlPlane {
    /// May do anything, and stays out of the audit log.
    pub api: Api,
    supervisor: Arc<Supervisor>,
    access: Access,
    scratch: Scratch,
}

/// A copy of etcd's data.
pub struct EtcdBackup(Scratch);

impl ControlPlane {
    /// A plane with nothing running yet.
    pub fn new(programs: &Programs) -> Self {
        let scratch = Scratch::new("unwedge-plane-");
        let supervisor = Supervisor::new(programs.clone(), scratch.path().to_owned());
        let access = Access::new();
        let kubeconfig = |user: &str| {
            access.kubeconfig(
                supervisor.api.address,
                &json!({"token": access.token(user)}),
            )
        };

        for (name, credential) in [
            ("ca", access.authority.own()),
            ("server", access.authority.server()),
        ] {
            scratch.write(&format!("{name}.crt"), credential.certificate);
            scratch.write(&format!("{name}.key"), credential.key);
        }
        let accounts = pki::new_key();
        scratch.write("accounts.key", accounts.serialize_pem());
        scratch.write("accounts.pub", accounts.public_key_pem());
        scratch.write("tokens.csv", access.token_file());
        scratch.write("audit.yaml", audit::POLICY);
        for program in [Part::ControllerManager.program(), Part::Scheduler.program()] {
            scratch.write(
                &format!("{program}.kubeconfig"),
                kubeconfig(&format!("system:{program}")),
            );
        }
        Self {
            api: Api::connect(&kubeconfig("harness")),
            supervisor,
            access,
            scratch,
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.supervisor.api.address
    }

    /// A new fault proxy in front of the API server.
    pub fn proxy(&self) -> Proxy {
        Proxy::to(self.address())
    }

    /// Kills a part, as a power cut would.
    pub fn stop(&self, part: Part) {
        self.supervisor.stop(part);
    }

    pub fn start(&self, part: Part) {
        self.start_parts(&[part]);
    }

    /// Starts whatever is stopped.
    /// The certificate and key that sign client certificates.
    pub fn authority(&self) -> pki::Credential {
        self.access.authority.own()
    }

    pub fn start_all(&self) {
        self.start_parts(&Part::ALL);
    }

    /// Starts the parts, and waits until they work, unless something that they need is stopped.
    fn start_parts(&self, parts: &[Part]) {
        let (storage, leaders): (Vec<Part>, Vec<Part>) =
            parts.iter().partition(|&&part| part <= Part::ApiServer);
        for part in storage {
            self.supervisor.start(part);
        }
        let serving =
            self.supervisor.is_running(Part::Etcd) && self.supervisor.is_running(Part::ApiServer);
        if serving {
            self.await_part(Part::ApiServer, || {
                self.api.request("GET", "/readyz", None).is_ok()
            });
        }
        let lease = |part: Part| {
            format!(
                "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{}",
                part.program()
            )
        };
        for &part in &leaders {
            if serving && !self.supervisor.is_running(part) {
                // Spares the new leader the wait for its killed predecessor's lease, if there is one.
                let _ = self.api.request(
                    "PATCH",
                    &lease(part),
                    Some(&json!({"spec": {"holderIdentity": ""}})),
                );
            }
            self.supervisor.start(part);
        }
        for &part in leaders.iter().filter(|_| serving) {
            self.await_part(part, || {
                self.api
                    .request("GET", &lease(part), None)
                    .is_ok_and(|held| held["spec"]["holderIdentity"] != "")
            });
        }
    }

    pub fn log(&self, part: Part) -> String {
        String::from_utf8_lossy(&std::fs::read(self.supervisor.log_path(part)).unwrap_or_default())
            .into_owned()
    }

    /// Stops etcd for as long as the copy takes.
    pub fn save_etcd(&self) -> EtcdBackup {
        let backup = Scratch::new("unwedge-etcd-");
        self.while_stopped(&[Part::Etcd], || {
            copy_etcd(self.scratch.path(), backup.path())
        });
        EtcdBackup(backup)
    }

    /// Turns time back: restarts the plane on the saved data, so resource versions go backwards.
    pub fn restore_etcd(&self, backup: &EtcdBackup) {
        self.while_stopped(&Part::ALL, || {
            std::fs::remove_dir_all(self.scratch.path().join("etcd")).expect("etcd has data");
            copy_etcd(backup.0.path(), self.scratch.path());
        });
    }

    /// Stops the plane, and copies etcd's data into a folder that outlives it.
    pub fn export_etcd(self, folder: &Path) {
        for part in Part::ALL {
            self.stop(part);
        }
        copy_etcd(self.scratch.path(), folder);
    }

    /// A plane with nothing running yet, on data that [`export_etcd`](Self::export_etcd) left in the folder.
    pub fn importing(programs: &Programs, folder: &Path) -> Self {
        let plane = Self::new(programs);
        copy_etcd(folder, plane.scratch.path());
        plane
    }

    pub(super) fn audit_trail(&self, seat: String) -> AuditTrail {
        AuditTrail::from_now(self.scratch.path().join("audit.log"), seat)
    }

    fn while_stopped(&self, parts: &[Part], work: impl FnOnce()) {
        let stopped: Vec<Part> = parts
            .iter()
            .copied()
            .filter(|&part| self.supervisor.stop(part))
            .collect();
        work();
        self.start_parts(&stopped);
    }

    fn await_part(&self, part: Part, works: impl FnMut() -> bool) {
        if !holds_within(PATIENCE, works) {
            let log = self.log(part);
            let lines: Vec<&str> = log.lines().collect();
            let end = lines[lines.len().saturating_sub(20)..].join("\n");
            panic!("{} did not come up. Its log ends:\n{end}", part.program());
        }
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        for part in Part::ALL {
            self.stop(part);
        }
    }
}

fn copy_etcd(from: &Path, into: &Path) {
    let copied = Command::new("cp")
        .arg("-Rp")
        .arg(from.join("etcd"))
        .arg(into)
        .status();
    assert!(
        copied.is_ok_and(|status| status.success()),
        "cannot copy etcd's data"
    );
}
