//! `unwedge repair`.

use super::{Exit, Failure, Invocation, args, consent::Session};
use crate::{
    diagnose::Repair,
    model::{Kind, ObjectId, kind},
};

const WEBHOOKS: &[Kind] = &[kind::MUTATING_WEBHOOKS, kind::VALIDATING_WEBHOOKS];
const SCALABLE: &[Kind] =
    &[kind::DEPLOYMENT, kind::STATEFUL_SET, kind::REPLICA_SET, kind::REPLICATION_CONTROLLER];

pub async fn run(invocation: &Invocation, action: args::Repair) -> Result<Exit, Failure> {
    use args::Repair as Action;
    let session = Session::open(invocation).await?;
    let find = async |subject: args::Subject, kinds: &[Kind]| {
        of_kind(session.resolve(&subject.object, |_, _| false).await?, kinds)
    };
    let repair = match action {
        Action::Retain(subject) => Repair::Retain(find(subject, &[kind::VOLUME]).await?),
        Action::Scale { subject, replicas } => {
            Repair::Scale { workload: find(subject, SCALABLE).await?, replicas }
        }
        Action::Nudge(subject) => Repair::Nudge(find(subject, &[]).await?),
        Action::ApproveCertificate(subject) => {
            Repair::ApproveCertificate(find(subject, &[kind::CERTIFICATE_REQUEST]).await?)
        }
        Action::ExemptNamespace { subject, webhook, exempt } => Repair::ExemptNamespace {
            configuration: find(subject, WEBHOOKS).await?,
            webhook: webhook.into(),
            namespace: exempt.into(),
        },
        Action::SuspendWebhook { subject, webhook } => {
            Repair::SuspendWebhook { configuration: find(subject, WEBHOOKS).await?, webhook: webhook.into() }
        }
        Action::DeletePod(subject) => Repair::DeleteFinishedPod(find(subject, &[kind::POD]).await?),
        Action::DeleteApiservice(subject) => {
            Repair::DeleteApiService(find(subject, &[kind::API_SERVICE]).await?)
        }
        Action::RemoveHook { subject, hook } => Repair::RemoveHook {
            machine: find(subject, &[kind::OPENSHIFT_MACHINE, kind::CAPI_MACHINE]).await?,
            hook: hook.into(),
        },
        Action::OutOfService(subject) => Repair::MarkOutOfService(find(subject, &[kind::NODE]).await?),
        Action::PutBack(subject) => Repair::PutBack(find(subject, &[]).await?),
    };
    session.run(repair.into()).await
}

/// With no kinds, any API object will do.
fn of_kind(id: ObjectId, kinds: &[Kind]) -> Result<ObjectId, Failure> {
    match kinds.first() {
        _ if !id.kind.is_api_object() => Err(Failure::usage(format!("{id} is no API object"))),
        Some(wanted) if !kinds.contains(&id.kind) => {
            Err(Failure::usage(format!("this repair is for a {wanted}, not for {id}")))
        }
        _ => Ok(id),
    }
}
