//! The arguments of the commands that write.

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, Subcommand};

use super::object::{ObjectArg, OptionalObjectArg};
use crate::action::Intent;
use crate::model::Selector;

#[derive(Debug, Args)]
pub struct Objects {
    /// The object; with -l, only its kind
    #[arg(value_name = "KIND/NAME")]
    pub object: Option<String>,
    /// The name, if only the kind came before
    #[arg(conflicts_with = "selector")]
    pub name: Option<String>,
    /// The objects of the kind that this label selector matches
    #[arg(
        short = 'l',
        long,
        value_name = "SELECTOR",
        requires = "object",
        conflicts_with = "system"
    )]
    pub selector: Option<Selector>,
    /// With -l, in every namespace
    #[arg(short = 'A', long, requires = "selector", conflicts_with = "system")]
    pub all_namespaces: bool,
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["object", "system", "list"])))]
pub struct ProtectArgs {
    #[command(flatten)]
    pub objects: Objects,
    /// The Namespaces and ServiceAccounts that the cluster starts from, and those in `protect.system` of config.toml
    #[arg(long)]
    system: bool,
    /// Show what is protected, and why
    #[arg(long, conflicts_with_all = ["reason", "selector", "all_namespaces"])]
    pub list: bool,
    /// What whoever tries to delete it is told
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    pub reason: Option<String>,
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("subject").required(true).args(["object", "system"])))]
pub struct UnprotectArgs {
    #[command(flatten)]
    pub objects: Objects,
    /// All that `protect --system` covers
    #[arg(long)]
    system: bool,
}

#[derive(Debug, Subcommand)]
pub enum RepairCommand {
    /// Switch a PV's reclaim policy to Retain
    Retain(ObjectArg),
    /// Scale a workload up
    Scale {
        #[command(flatten)]
        subject: ObjectArg,
        #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(1..))]
        replicas: i32,
    },
    /// Unmask, enable and start a unit of a node's host
    StartUnit {
        #[command(flatten)]
        on: HostArg,
        /// Such as kubelet
        unit: String,
    },
    /// Turn a host's swap off, now and at each boot
    SwapOff(HostArg),
    /// Renew a host's certificates with its distribution's tool, and restart what uses them
    RenewCertificates(HostArg),
    /// Touch an object, so that a controller in back-off looks at it now
    Nudge(ObjectArg),
    /// Approve a kubelet's CertificateSigningRequest
    ApproveCertificate(ObjectArg),
    /// Leave one namespace out of a webhook for a while
    ExemptNamespace {
        #[command(flatten)]
        subject: ObjectArg,
        #[arg(long, value_name = "NAME")]
        webhook: String,
        /// The namespace to leave out
        #[arg(long, value_name = "NAME")]
        exempt: String,
    },
    /// Let a webhook fail open for a while
    SuspendWebhook {
        #[command(flatten)]
        subject: ObjectArg,
        #[arg(long, value_name = "NAME")]
        webhook: String,
    },
    /// Delete a pod that has finished
    DeletePod(ObjectArg),
    /// Delete an APIService whose Service is gone
    DeleteApiservice(ObjectArg),
    /// Remove a lifecycle hook from a Machine that is being deleted
    RemoveHook {
        #[command(flatten)]
        subject: ObjectArg,
        #[arg(long, value_name = "NAME")]
        hook: String,
    },
    /// Taint a Node that is powered off, which frees its pods and volumes
    OutOfService(ObjectArg),
    /// Undo the temporary change that is noted on an object
    PutBack(ObjectArg),
}

#[derive(Debug, Args)]
pub struct HostArg {
    /// The name of this machine, or of one that --ssh reads
    pub host: String,
}

#[derive(Debug, Args)]
pub struct RecoverArgs {
    #[command(flatten)]
    pub subject: OptionalObjectArg,
    /// Take this action wherever a rule proposes it, instead of the first remedy; repeatable
    #[arg(long, value_name = "ACTION", value_parser = PossibleValuesParser::new(Intent::REMEDIES))]
    pub with: Vec<String>,
    /// Finish the deletion of a PVC instead of rescuing it
    #[arg(long, requires = "object")]
    pub let_go: bool,
}

/// The API server falls back on a fixed message where a policy's own is too long.
fn reason(typed: &str) -> Result<String, String> {
    const LONGEST: usize = 1000;
    if typed.len() > LONGEST {
        Err(format!("keep it within {LONGEST} bytes"))
    } else {
        Ok(typed.to_owned())
    }
}
