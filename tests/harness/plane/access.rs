//! The users of a control plane, and kubeconfig files for them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::super::{Api, Proxy};
use super::ControlPlane;
use super::pki::{Authority, Credential, new_key};

/// Users with a token, and their group.
const USERS: [(&str, &str); 8] = [
    ("admin", "system:masters"),
    ("harness", "system:masters"),
    ("system:kube-controller-manager", "control-plane"),
    ("system:kube-scheduler", "control-plane"),
    ("nobody", "people"),
    ("alice", "people"),
    ("bob", "people"),
    ("carol", "people"),
];

/// Further tokens of `admin`, each with a uid of its own, by which the audit log tells tests apart.
const SEATS: usize = 2000;
pub const SEAT_PREFIX: &str = "seat-";

pub struct Access {
    pub authority: Authority,
    secret: String,
    seats_taken: AtomicUsize,
    files_written: AtomicUsize,
}

impl Access {
    pub fn new() -> Self {
        Self {
            authority: Authority::new(),
            secret: BASE64_URL_SAFE_NO_PAD.encode(&new_key().public_key_raw()[1..19]),
            seats_taken: AtomicUsize::new(0),
            files_written: AtomicUsize::new(0),
        }
    }

    pub fn token(&self, uid: &str) -> String {
        format!("{}-{}", self.secret, uid.replace(':', "-"))
    }

    pub fn token_file(&self) -> String {
        let users = USERS
            .iter()
            .map(|&(name, group)| (name, name.to_owned(), group));
        let seats =
            (0..SEATS).map(|seat| ("admin", format!("{SEAT_PREFIX}{seat}"), "system:masters"));
        users
            .chain(seats)
            .map(|(name, uid, group)| format!("{},{name},{uid},{group}\n", self.token(&uid)))
            .collect()
    }

    pub fn kubeconfig(&self, server: SocketAddr, user: &Value) -> String {
        let authority = BASE64_STANDARD.encode(self.authority.own().certificate);
        format!(
            "apiVersion: v1
kind: Config
current-context: test
clusters:
- name: test
  cluster:
    server: https://{server}
    certificate-authority-data: {authority}
users:
- name: test
  user: {user}
contexts:
- name: test
  context: {{cluster: test, user: test}}
"
        )
    }
}

impl ControlPlane {
    /// The token of `admin`, or of `nobody`, `alice`, `bob` or `carol`, who start with no rights.
    pub fn token(&self, user: &str) -> String {
        assert!(
            USERS.iter().any(|&(name, _)| name == user),
            "{user} has no token; use a certificate"
        );
        self.access.token(user)
    }

    /// A kubeconfig for a user with a [token](Self::token). Its context is called `test`.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.kubeconfig_with(self.address(), &json!({"token": self.token(user)}))
    }

    pub fn kubeconfig_through(&self, proxy: &Proxy, user: &str) -> PathBuf {
        self.kubeconfig_with(proxy.address(), &json!({"token": self.token(user)}))
    }

    /// A kubeconfig for the existing service account `NAMESPACE/NAME`.
    pub fn kubeconfig_for_account(&self, account: &str) -> PathBuf {
        let path = format!(
            "{}/token",
            self.api.path(&format!("serviceaccount/{account}"))
        );
        let issued = self
            .api
            .request("POST", &path, Some(&json!({"spec": {}})))
            .expect("a token is issued");
        self.kubeconfig_with(self.address(), &json!({"token": issued["status"]["token"]}))
    }

    /// A kubeconfig with a client certificate, for any user at all.
    pub fn kubeconfig_for_certificate(&self, user: &str, group: &str) -> PathBuf {
        self.kubeconfig_with_credential(&self.access.authority.client(user, group))
    }

    pub fn kubeconfig_for_certificate_until(
        &self,
        user: &str,
        group: &str,
        expiry: SystemTime,
    ) -> PathBuf {
        self.kubeconfig_with_credential(&self.access.authority.client_until(user, group, expiry))
    }

    /// A kubeconfig that trusts this plane, with any `user` entry, such as an exec plugin.
    pub fn kubeconfig_with(&self, server: SocketAddr, user: &Value) -> PathBuf {
        let number = self.access.files_written.fetch_add(1, Ordering::Relaxed);
        self.scratch.write(
            &format!("{number}.kubeconfig"),
            self.access.kubeconfig(server, user),
        )
    }

    /// One kubeconfig with a context for each of these addresses, all with this plane's authority. Their requests are not audited.
    pub fn kubeconfig_of_fleet(&self, contexts: &[(String, SocketAddr)]) -> String {
        let user = json!({"token": self.token("harness")});
        let mut lists = [Vec::new(), Vec::new(), Vec::new()];
        for (name, server) in contexts {
            let text = self
                .access
                .kubeconfig(*server, &user)
                .replace(": test", &format!(": {name}"));
            let mut one: Value = serde_saphyr::from_str(&text).expect("a kubeconfig");
            for (list, key) in lists.iter_mut().zip(["clusters", "users", "contexts"]) {
                list.push(one[key][0].take());
            }
        }
        let [clusters, users, contexts] = lists;
        json!({"apiVersion": "v1", "kind": "Config", "clusters": clusters, "users": users, "contexts": contexts}).to_string()
    }

    /// A client that acts as any user, in the given groups.
    pub fn api_as(&self, user: &str, groups: &[&str]) -> Api {
        let identity = json!({"token": self.token("harness"), "as": user, "as-groups": groups});
        Api::connect(&self.access.kubeconfig(self.address(), &identity))
    }

    /// An unused uid of `admin`, and its token.
    pub(in super::super) fn take_seat(&self) -> (String, String) {
        let seat = self.access.seats_taken.fetch_add(1, Ordering::Relaxed);
        assert!(seat < SEATS, "this control plane has no admin token left");
        let uid = format!("{SEAT_PREFIX}{seat}");
        let token = self.access.token(&uid);
        (uid, token)
    }

    fn kubeconfig_with_credential(&self, credential: &Credential) -> PathBuf {
        let user = json!({
            "client-certificate-data": BASE64_STANDARD.encode(&credential.certificate),
            "client-key-data": BASE64_STANDARD.encode(&credential.key),
        });
        self.kubeconfig_with(self.address(), &user)
    }
}
