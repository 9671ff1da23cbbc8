//! Volumes that are still attached to a node.

use crate::diagnose::facts::storage;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::pod;
use crate::diagnose::vocabulary::{Hold, Lead, words};
use crate::model::finalizer::PV_PROTECTION;
use crate::model::objects::{Node, VolumeAttachment};
use crate::model::{Object, ObjectId, kind};

pub fn hold(case: &Case, object: &Object, finalizer: &str) -> Option<Hold> {
    match object {
        Object::Pv(volume) if finalizer != PV_PROTECTION => {
            let name = &volume.metadata.name;
            let own =
                storage::attachments(case, |it| it.spec.source.persistent_volume_name == *name);
            Some(by_attachments(case, &own.seen))
        }
        Object::VolumeAttachment(attachment) => Some(detaching(case, attachment)),
        _ => None,
    }
}

/// For what waits until these attachments are gone.
pub fn by_attachments(case: &Case, attachments: &[&VolumeAttachment]) -> Hold {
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
    let pairs = attachments.iter().map(|it| {
        format!(
            "PV {} to node {}",
            it.spec.source.persistent_volume_name, it.spec.node_name
        )
    });
    hold.observed(
        (!attachments.is_empty()).then(|| format!("Still attached: {}.", words::some_of(pairs))),
    )
}

/// For an attachment that is itself being deleted. The driver detaches without the node's help.
fn detaching(case: &Case, attachment: &VolumeAttachment) -> Hold {
    let error = attachment
        .status
        .detach_error
        .iter()
        .map(|error| format!("The detach fails: {}", error.message));
    let node = lost_node(case, attachment).map(|node| {
        format!(
            "Node {} is not Ready. Some drivers detach only once the machine is off.",
            node.name
        )
    });
    Hold::default().observed(error.chain(node))
}

fn by_lost_node(case: &Case, attachment: &VolumeAttachment) -> Hold {
    let Some(node) = lost_node(case, attachment) else {
        return Hold::default();
    };
    Hold {
        remedies: vec![pod::out_of_service(&node)],
        ..pod::by_node(case, &node)
    }
}

fn lost_node(case: &Case, attachment: &VolumeAttachment) -> Option<ObjectId> {
    let id = ObjectId::cluster(kind::NODE, &attachment.spec.node_name);
    case.get::<Node>(&id)
        .present()
        .is_some_and(|node| !node.is_ready())
        .then_some(id)
}
