//! Which certificate requests are taken to be a silent kubelet's own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use super::{gist, id};
use crate::diagnose::Repair;
use crate::diagnose::fixture::Fixture;

const SILENT: &str = "
    {id: Lease/kube-node-lease/node-a, spec: {renewTime: -48h}}
    ---
    {id: Node/node-a, status: {addresses: [{address: 192.0.2.7}]}}";

/// What stands against approving a request for this node, with `spec` laid over that of a bootstrapping kubelet's.
fn against(node: &str, organization: &str, hosts: &[&str], spec: Value) -> String {
    let mut params =
        CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
    let mut subject = DistinguishedName::new();
    subject.push(DnType::OrganizationName, organization);
    subject.push(DnType::CommonName, format!("system:node:{node}"));
    params.distinguished_name = subject;
    let key = KeyPair::generate().unwrap();
    let pem = params.serialize_request(&key).unwrap().pem().unwrap();
    let usual = json!({"id": "CertificateSigningRequest/csr", "spec": {
        "request": STANDARD.encode(pem),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "client auth"],
        "username": "system:bootstrap:abcdef",
        "groups": ["system:bootstrappers"],
    }});
    let special = json!({"id": "CertificateSigningRequest/csr", "spec": spec});
    let cluster = Fixture::healthy()
        .with(SILENT)
        .with(&usual.to_string())
        .with(&special.to_string());
    let approve = Repair::ApproveCertificate(id("CertificateSigningRequest/csr"));
    gist(&cluster, approve).replace("writes csr; confirm csr", "")
}

#[test]
fn a_client_request_must_come_from_a_bootstrapper_for_a_node_that_is_silent() {
    let client = |node, spec| against(node, "system:nodes", &[], spec);
    assert_eq!(client("node-a", json!({})), "");
    assert_eq!(client("node-b", json!({})), "; guard node-alive");
    assert_eq!(client("node-z", json!({})), "; guard node-unknown");
    let stranger = json!({"username": "mallory", "groups": ["developers"]});
    assert_eq!(client("node-a", stranger), "; guard requester");
    let signing = json!({"usages": ["client auth", "cert sign"]});
    assert_eq!(client("node-a", signing), "refused");
    let other_signer = json!({"signerName": "kubernetes.io/kube-apiserver-client"});
    assert_eq!(client("node-a", other_signer), "refused");
    assert_eq!(
        against("node-a", "system:masters", &[], json!({})),
        "refused"
    );
}

#[test]
fn a_serving_request_must_come_from_the_node_for_its_own_addresses() {
    let serving = |user: &str, hosts: &[&str]| {
        let spec = json!({"signerName": "kubernetes.io/kubelet-serving", "usages": ["server auth"], "username": user});
        against("node-a", "system:nodes", hosts, spec)
    };
    assert_eq!(serving("system:node:node-a", &["192.0.2.7"]), "");
    assert_eq!(
        serving("system:node:node-a", &["192.0.2.7", "api.example"]),
        "; guard requester"
    );
    assert_eq!(
        serving("system:node:node-b", &["192.0.2.7"]),
        "; guard requester"
    );
}
