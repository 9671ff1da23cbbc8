//! Approves a kubelet's certificate request, after checking who asks, for what, and for which node.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::{Decode, DecodePem};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::request::{CertReq, ExtensionReq};

use super::out_of_service::is_silent;
use crate::action::plan::{
    Draft, FieldEdit, FieldPath, Guard, Planned, PlannedWrite, Subresource, halt, look, need,
};
use crate::diagnose::Case;
use crate::model::objects::{Csr, KUBELET_CLIENT_SIGNER, KUBELET_SERVING_SIGNER, Node};
use crate::model::{ObjectId, Text, kind};

const OPENSHIFT_BOOTSTRAPPER: &str =
    "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let request: &Csr = need(case, id)?;
    let spec = &request.spec;
    if request.status.conditions.holds("Approved") {
        return Ok(());
    }
    if !request.is_pending() {
        return halt(format!("{id} has been denied, or has failed."));
    }
    let is_client = match spec.signer_name.as_str() {
        KUBELET_CLIENT_SIGNER => true,
        KUBELET_SERVING_SIGNER => false,
        signer => {
            return halt(format!(
                "{id} is not a kubelet request: its signer is {signer}."
            ));
        }
    };
    let (Some(name), Some(hosts)) = (request.node(), alternative_names(request)) else {
        return halt(format!("{id} does not ask for the certificate of a node."));
    };
    check_form(request, &name, is_client)?;

    let user = &spec.username;
    let is_own = spec.username == *format!("system:node:{name}");
    let is_bootstrap =
        spec.groups.has("system:bootstrappers") || spec.username == OPENSHIFT_BOOTSTRAPPER;
    if !(is_own || (is_client && is_bootstrap)) {
        draft.object(
            Guard::Requester,
            format!(
                "{id} comes from {user}, who should not request a certificate for node {name}."
            ),
        );
    }
    let node = look::<Node>(case, &ObjectId::cluster(kind::NODE, &name))?;
    match node {
        None => draft.object(
            Guard::NodeUnknown,
            format!("There is no node {name}, so approving {id} would let a new node join."),
        ),
        Some(node) if is_client && !is_silent(case, node) => {
            draft.object(
                Guard::NodeAlive,
                format!("The node {name} still reports, so {id} may come from someone else."),
            );
        }
        Some(_) => {}
    }
    let is_its_own = |host: &&String| {
        !is_client
            && node.is_some_and(|node| node.status.addresses.iter().any(|it| it.address == ***host))
    };
    if let Some(host) = hosts.iter().find(|host| !is_its_own(host)) {
        draft.object(
            Guard::Requester,
            format!("{id} asks for the name {host}, which is not an address of node {name}."),
        );
    }

    let approved = json!({"type": "Approved", "status": "True", "reason": "UnwedgeApprove", "message": "Approved with unwedge."});
    let change = PlannedWrite::edit_through(Subresource::Approval, need(case, id)?).with(
        FieldPath::new("status.conditions"),
        FieldEdit::Add(vec![approved]),
    );
    draft.change(change.irreversible("a certificate cannot be revoked"));
    draft.note(format!(
        "Requested by {} for system:node:{name}, from the signer {}.",
        spec.username, spec.signer_name
    ));
    draft.confirm(
        id,
        format!(
            "Whoever created this CSR can then act as the node {name}. A certificate cannot be revoked."
        ),
    );
    Ok(())
}

/// A kubelet asks for exactly this subject, and for no usage but these.
fn check_form(request: &Csr, node: &Text, is_client: bool) -> Planned {
    let mut subject = request.subject().unwrap_or_default();
    subject.sort();
    if subject != [format!("CN=system:node:{node}").as_str(), "O=system:nodes"] {
        let subject = subject.join(", ");
        return halt(format!(
            "This CSR does not have a kubelet's subject: {subject}."
        ));
    }
    let auth = match is_client {
        true => "client auth",
        false => "server auth",
    };
    let allowed = ["digital signature", "key encipherment", auth];
    let mut usages = request.spec.usages.iter();
    match usages.find(|usage| !allowed.contains(&usage.as_str())) {
        Some(usage) => halt(format!(
            "This CSR asks for the usage \"{usage}\", which a kubelet never requests."
        )),
        None => Ok(()),
    }
}

/// The host names and addresses that the certificate would vouch for. `None` if the request is malformed.
fn alternative_names(request: &Csr) -> Option<Vec<String>> {
    let request = CertReq::from_pem(STANDARD.decode(request.spec.request.as_str()).ok()?).ok()?;
    let attributes = request.info.attributes.iter();
    let asked = attributes.filter(|attribute| attribute.oid == ExtensionReq::OID);
    let mut names = Vec::new();
    for value in asked.flat_map(|attribute| attribute.values.iter()) {
        for extension in value.decode_as::<ExtensionReq>().ok()?.0 {
            if extension.extn_id == SubjectAltName::OID {
                let listed = SubjectAltName::from_der(extension.extn_value.as_bytes()).ok()?;
                names.extend(listed.0.iter().map(spelled));
            }
        }
    }
    Some(names)
}

fn spelled(name: &GeneralName) -> String {
    let address = |bytes: &[u8]| {
        let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
        v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
    };
    match name {
        GeneralName::DnsName(host) => Some(host.to_string()),
        GeneralName::IpAddress(bytes) => {
            address(bytes.as_bytes()).map(|address| address.to_string())
        }
        _ => None,
    }
    .unwrap_or_else(|| format!("{name:?}"))
}
