//! A kubelet has asked for a certificate and has not got it.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use crate::diagnose::facts::rbac::{self, Permission};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Finding, Lead, Remedy, Repair, Rule, kubectl};
use crate::model::objects::{Csr, KUBELET_CLIENT_SIGNER, KUBELET_SERVING_SIGNER};
use crate::model::{Access, Identity, Text, kind};

pub const CLIENT: Rule = Rule {
    id: "kubelet-certificate-pending",
    description: "A node has stopped reporting, and its newest CSR for a client certificate is not approved, or is \
        approved but not signed. This happens when certificates expire while a cluster is off.",
    #[cfg(test)]
    fixtures: tests::client_fixtures,
};

pub const SERVING: Rule = Rule {
    id: "kubelet-serving-certificate-pending",
    description: "A node's newest CSR for a serving certificate has waited two minutes. Logs, exec and metrics fail \
        without that certificate, while the node stays Ready.",
    #[cfg(test)]
    fixtures: tests::serving_fixtures,
};

/// An approver that is going to act does so within this time.
const APPROVAL: SignedDuration = SignedDuration::from_secs(5);

/// The newest request of each node to this signer. A kubelet that waits asks again, and the older ones are void.
fn newest<'a>(case: &Case<'a>, signer: &str) -> BTreeMap<Text, &'a Csr> {
    let mut requests = case.optionally(|| case.all::<Csr>(kind::CSR).seen);
    requests.retain(|request| request.spec.signer_name == signer);
    if !requests
        .iter()
        .any(|request| request.is_pending() || request.awaits_signer())
    {
        return BTreeMap::new();
    }
    requests.sort_by_key(|request| request.metadata.creation_timestamp);
    requests
        .into_iter()
        .filter_map(|request| Some((request.node()?, request)))
        .collect()
}

/// The client certificate that this node waits for, or that any does.
pub fn awaited_by(case: &Case, node: Option<&Text>) -> Vec<Finding> {
    let requests = newest(case, KUBELET_CLIENT_SIGNER)
        .into_iter()
        .filter(|(name, _)| node.is_none_or(|node| node == name));
    requests
        .filter_map(|(_, request)| examine(case, request))
        .collect()
}

pub fn serving(case: &Case) -> Examined {
    let requests = newest(case, KUBELET_SERVING_SIGNER).into_values();
    Examined::impaired(requests.filter_map(|request| examine(case, request)))
}

pub fn examine(case: &Case, request: &Csr) -> Option<Finding> {
    let id = request.metadata.id();
    let node = request.node()?;
    let asked = request.metadata.creation_timestamp;
    let is_client = request.spec.signer_name == KUBELET_CLIENT_SIGNER;
    let (rule, need) = if is_client {
        (&CLIENT, "to reach the API server")
    } else {
        (&SERVING, "for logs, exec and metrics")
    };
    let signer = Lead::Controller("certificate-controller".into());
    let finding = |state, summary| {
        rule.waiting(id.clone(), state, summary)
            .since(asked)
            .observed(format!(
                "The CSR's requester is {}, and its signer is {}.",
                request.spec.username, request.spec.signer_name
            ))
    };
    if request.awaits_signer() {
        return Some(
            finding(
                "not signed",
                format!(
                    "CSR {} is approved but not signed. Node {node} needs the certificate {need}.",
                    id.name
                ),
            )
            .suspects([signer]),
        );
    }
    if !request.is_pending() {
        return None;
    }
    let approve = Remedy::irreversible("Approve the CSR, if the requester and the node are yours")
        .command(kubectl(&["certificate", "approve", &id.name]))
        .repair(Repair::ApproveCertificate(id.clone()));
    let finding = finding(
        "pending",
        format!(
            "CSR {} is not approved. Node {node} needs the certificate {need}.",
            id.name
        ),
    )
    .remedy(approve);
    if !is_client {
        return Some(finding);
    }
    let finding = finding.waiting_if(asked.is_some_and(|asked| !case.has_lasted(asked, APPROVAL)));
    Some(match case.optionally(|| automatic_approval(case, request, &node)) {
        Permission::Granted => {
            finding.inferred("The controller manager should approve this CSR automatically.").suspects([signer])
        }
        Permission::Denied { .. } => finding.inferred(
            "The controller manager will not approve this CSR: the requester has no permission for automatic approval.",
        ),
        Permission::Unseen(_) => finding,
    })
}

fn automatic_approval(case: &Case, request: &Csr, node: &Text) -> Permission {
    let requester = Identity {
        user: request.spec.username.clone(),
        groups: request.spec.groups.to_vec(),
    };
    let is_renewal = requester.user.strip_prefix("system:node:") == Some(node);
    let resource = format!(
        "certificatesigningrequests/{}nodeclient",
        if is_renewal { "self" } else { "" }
    );
    let access = Access {
        verb: "create".into(),
        group: kind::CSR.group.into(),
        resource: resource.into(),
        ..Access::default()
    };
    rbac::may(case, &requester, &access)
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use crate::diagnose::fixture::{Fixture, Report};

    fn request(name: &str, signer: &str, age: &str) -> String {
        let mut params = rcgen::CertificateParams::default();
        params
            .distinguished_name
            .push(rcgen::DnType::CommonName, "system:node:node-a");
        let pem = params
            .serialize_request(&rcgen::KeyPair::generate().unwrap())
            .unwrap()
            .pem()
            .unwrap();
        format!(
            "
            id: CertificateSigningRequest/{name}
            metadata: {{creationTimestamp: {age}}}
            spec: {{signerName: kubernetes.io/{signer}, username: bootstrap, request: {}}}",
            STANDARD.encode(pem)
        )
    }

    pub fn client_fixtures() -> [Report; 2] {
        let asked = request("csr", "kube-apiserver-client-kubelet", "-5m");
        let heard = Fixture::healthy().with(&asked);
        [heard.clone().with_silent("node-a").check(), heard.check()]
    }

    pub fn serving_fixtures() -> [Report; 2] {
        ["-10m", "-10s"].map(|age| {
            let asked = request("csr", "kubelet-serving", age);
            Fixture::healthy().with(&asked).check()
        })
    }

    #[test]
    fn only_the_newest_request_of_a_silent_node_is_its_root() {
        let asked = Fixture::healthy()
            .with(&request("csr-old", "kube-apiserver-client-kubelet", "-20m"))
            .with(&request("csr-new", "kube-apiserver-client-kubelet", "-5m"));
        asked.assert_check("ready");
        let silent = asked.with("id: Lease/kube-node-lease/node-a\nspec: {renewTime: -500h}");
        silent
            .assert_check("blocked kubelet-certificate-pending:CertificateSigningRequest/csr-new");
    }

    #[test]
    fn a_serving_request_is_a_warning_once_it_has_waited() {
        let [old, new] = serving_fixtures();
        old.assert_gist(
            "degraded kubelet-serving-certificate-pending:CertificateSigningRequest/csr",
        );
        new.assert_gist("ready");
    }
}
