//! Volumes that are still attached to a node.

use super::super::{hold::Hold, pod};
use crate::{
    diagnose::{Case, Lead, words},
    model::{
        ObjectId, kind,
        objects::{Attachment, Node},
    },
};

/// For what waits until these attachments are gone.
pub fn by_attachments(case: &Case, attachments: &[&Attachment]) -> Hold {
    let mut hold = Hold::default();
    for attachment in attachments {
        if attachment.metadata.is_terminating() {
            hold.leads.push(Lead::Gone(attachment.metadata.id()));
        } else {
            // The detach is not even asked for until the kubelet has unmounted the volume, or for six minutes.
            hold = hold
                .suspecting(Lead::Controller("attachdetach-controller".into()))
                .and(by_lost_node(case, attachment));
        }
    }
    let pairs = attachments
        .iter()
        .map(|it| format!("{} to {}", it.spec.source.persistent_volume_name, it.spec.node_name));
    hold.observed((!attachments.is_empty()).then(|| format!("Still attached: {}.", words::some_of(pairs))))
}

/// For an attachment that is itself being deleted. The driver detaches without the node's help.
pub fn hold(case: &Case, attachment: &Attachment) -> Hold {
    let error =
        attachment.status.detach_error.iter().map(|error| format!("The detach fails: {}", error.message));
    let node = lost_node(case, attachment).map(|node| {
        format!("Its node {} is not Ready. Some drivers detach only once the machine is off.", node.name)
    });
    Hold::default().observed(error.chain(node))
}

fn by_lost_node(case: &Case, attachment: &Attachment) -> Hold {
    let Some(node) = lost_node(case, attachment) else { return Hold::default() };
    Hold { remedies: vec![pod::out_of_service(&node)], ..pod::by_node(case, &node) }
}

fn lost_node(case: &Case, attachment: &Attachment) -> Option<ObjectId> {
    let id = ObjectId::cluster(kind::NODE, &attachment.spec.node_name);
    case.get::<Node>(&id).present().is_some_and(|node| !node.is_ready()).then_some(id)
}
