//! `unwedge repair`.

use super::args;
use super::consent::WriteSession;
use super::exit::tell;
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use crate::diagnose::{HostRepair, Repair};
use crate::model::{Kind, ObjectId, kind};

const WEBHOOKS: &[Kind] = &[kind::MUTATING_WEBHOOKS, kind::VALIDATING_WEBHOOKS];
const SCALABLE: &[Kind] = &[
    kind::DEPLOYMENT,
    kind::STATEFUL_SET,
    kind::REPLICA_SET,
    kind::REPLICATION_CONTROLLER,
];

pub async fn run(invocation: &Invocation, action: args::RepairCommand) -> Result<Exit, Failure> {
    use args::RepairCommand as Action;
    let session = WriteSession::open(invocation).await?;
    let find = async |subject: args::ObjectArg, kinds: &[Kind]| {
        let typed = if let [only] = kinds {
            subject.typed_as(*only)
        } else {
            subject.typed()
        };
        of_kind(session.resolve(&typed?, |_, _| false).await?, kinds)
    };
    let on_host =
        |on: args::HostArg, repair| Repair::Host(ObjectId::cluster(kind::HOST, on.host), repair);
    let repair = match action {
        Action::StartUnit { on, unit } => on_host(
            on,
            HostRepair::StartUnit(unit.trim_end_matches(".service").into()),
        ),
        Action::SwapOff(on) => on_host(on, HostRepair::SwapOff),
        Action::RenewCertificates(on) => on_host(on, HostRepair::RenewCertificates),
        Action::Retain(subject) => Repair::Retain(find(subject, &[kind::PV]).await?),
        Action::Scale { subject, replicas } => Repair::Scale {
            workload: find(subject, SCALABLE).await?,
            replicas,
        },
        Action::Nudge(subject) => Repair::Nudge(find(subject, &[]).await?),
        Action::ApproveCertificate(subject) => {
            Repair::ApproveCertificate(find(subject, &[kind::CSR]).await?)
        }
        Action::ExemptNamespace {
            subject,
            webhook,
            exempt,
        } => Repair::ExemptNamespace {
            configuration: find(subject, WEBHOOKS).await?,
            webhook: webhook.into(),
            namespace: exempt.into(),
        },
        Action::SuspendWebhook { subject, webhook } => Repair::SuspendWebhook {
            configuration: find(subject, WEBHOOKS).await?,
            webhook: webhook.into(),
        },
        Action::DeletePod(subject) => Repair::DeleteFinishedPod(find(subject, &[kind::POD]).await?),
        Action::DeleteApiservice(subject) => {
            Repair::DeleteApiService(find(subject, &[kind::API_SERVICE]).await?)
        }
        Action::RemoveHook { subject, hook } => Repair::RemoveHook {
            machine: find(subject, &[kind::OPENSHIFT_MACHINE, kind::CAPI_MACHINE]).await?,
            hook: hook.into(),
        },
        Action::OutOfService(subject) => {
            Repair::MarkOutOfService(find(subject, &[kind::NODE]).await?)
        }
        Action::PutBack(subject) => Repair::PutBack(find(subject, &[]).await?),
    };
    let next = match repair {
        Repair::Host(..) => "The cluster may need a minute. To follow it, run `unwedge wait`.",
        _ => "To see whether that was enough, run `unwedge check`.",
    };
    let exit = session.run(repair.into()).await?;
    if exit == Exit::Done && !invocation.flags.dry_run {
        tell(next);
    }
    Ok(exit)
}

/// With no kinds, any API object will do.
fn of_kind(id: ObjectId, kinds: &[Kind]) -> Result<ObjectId, Failure> {
    match kinds.first() {
        _ if !id.kind.is_api_object() => Err(Failure::usage(format!("{id} is no API object"))),
        Some(wanted) if !kinds.contains(&id.kind) => Err(Failure::usage(format!(
            "this repair is for a {wanted}, not for {id}"
        ))),
        _ => Ok(id),
    }
}
