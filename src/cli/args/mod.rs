//! Every command and flag. Help, completions and the man page are all made from these types.

mod flags;
mod object;
mod writes;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use strum::VariantNames;

use self::flags::duration;
pub use self::flags::{Flags, Format};
pub use self::object::{ObjectArg, OptionalObjectArg, typed_name};
pub use self::writes::{HostArg, Objects, ProtectArgs, RecoverArgs, RepairCommand, UnprotectArgs};
use super::demo::Demo;
use crate::diagnose::questions::impact::gate::Harm;
use crate::diagnose::vocabulary::Release;
use crate::model::Selector;

const EXIT_CODES: &str = "\
Exit codes:
  0  ready; or done, or nothing to do
  1  blocked, starting or degraded; or an action failed
  2  usage, or a bad file
  3  could not tell
  4  refused: a safety check, no consent, or --readonly";

/// Says why a cluster will not start, why a deletion will not finish and what a delete, drain or restart would cost.
///
/// Without a command it opens the console, or prints what `check` prints if there is no terminal.
#[derive(Debug, Parser)]
#[command(name = "unwedge", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Debug, Subcommand)]
pub enum CliCommand {
    /// Say whether the cluster is up, and name the root cause if it is not
    Check {
        /// Scan every kind, for overdue deletions and for objects whose namespace or owner is gone
        #[arg(long)]
        deep: bool,
        /// Keep running, and print a line whenever a root cause comes or goes
        #[arg(long)]
        watch: bool,
    },
    /// Say why one object is failing, missing or stuck in deletion, or why a node will not drain
    Why(ObjectArg),
    /// Show what a delete would remove, destroy and break; writes nothing
    Impact(ImpactArgs),
    /// Say whether the cluster would get through a restart, a drain or an upgrade; writes nothing
    #[command(subcommand)]
    Preflight(PreflightCommand),
    /// Follow clusters without a terminal, and answer /metrics, /report and /healthz; writes nothing
    Serve {
        /// Where to listen; :PORT is every address
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9723")]
        listen: String,
    },
    /// Block until the startup phases are up, whatever the warnings
    Wait(WaitArgs),
    /// Save what is known now, to diagnose later with --from or to compare with --baseline
    Snapshot(SaveArgs),
    /// Follow the cluster into a file until interrupted, outages included, to replay with --from
    Record {
        #[command(flatten)]
        saved: SaveArgs,
        /// Stop after this long
        #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
        span: Option<Duration>,
    },
    /// Make the API server refuse to delete an object, or anything whose deletion would delete it too
    Protect(ProtectArgs),
    /// Remove the protection from an object, but not what other protected objects need
    Unprotect(UnprotectArgs),
    /// Remove one finalizer from a terminating object, unless that would lose data
    Finalize {
        #[command(flatten)]
        subject: ObjectArg,
        /// Which one, where the object has several
        #[arg(long, value_name = "NAME")]
        finalizer: Option<String>,
    },
    /// Re-create the system's missing Namespaces, ServiceAccounts, roles and bindings, or the one named
    Restore(OptionalObjectArg),
    /// Make one repair that `check` or `why` has proposed, with its safety checks
    #[command(subcommand)]
    Repair(RepairCommand),
    /// Walk through the remedies for the cluster or for one object, verifying each
    Recover(RecoverArgs),
    /// List what has been written from this machine, or show one entry in full
    History {
        /// The entry to show in full
        id: Option<u64>,
    },
    /// Undo a history entry, by default the latest
    Undo {
        /// The entry, as `unwedge history` lists it
        id: Option<u64>,
    },
    /// Open the console on a built-in recording, which needs no cluster
    Demo {
        /// [default: the first]
        name: Option<Demo>,
    },
    /// List the rules
    Rules,
    /// Print the settings in effect, and where they are read from
    Config,
    /// Print a script with which a shell completes commands, contexts, kinds and names
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Debug, Args)]
pub struct ImpactArgs {
    /// What to preview, as `kubectl delete` takes it; with --all or -l, only the kind
    #[arg(value_name = "KIND/NAME", required_unless_present = "filename")]
    pub objects: Vec<String>,
    /// Preview deleting the objects in these manifests: a file, a folder, or - for standard input; repeatable
    #[arg(short, long, value_name = "PATH", conflicts_with_all = ["objects", "all", "selector", "all_namespaces", "replicas", "evict"])]
    pub filename: Vec<PathBuf>,
    /// With -f, leave out the objects that these manifests still have, as a prune does; repeatable
    #[arg(
        long,
        value_name = "PATH",
        requires = "filename",
        conflicts_with = "objects"
    )]
    pub keep: Vec<PathBuf>,
    /// With -f, leave out the objects that this tool would keep
    #[arg(
        long,
        value_name = "TOOL",
        requires = "filename",
        conflicts_with = "objects"
    )]
    pub via: Option<ToolArg>,
    /// Exit with 1 on this, and with 3 if that cannot be told; several go with commas
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = PossibleValuesParser::new(Harm::VARIANTS).try_map(|it| it.parse::<Harm>()))]
    pub fail_on: Vec<Harm>,
    /// Every object of the kind
    #[arg(long, conflicts_with = "selector")]
    pub all: bool,
    /// The objects of the kind that this label selector matches
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<Selector>,
    /// With --all or -l, in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// What becomes of dependents
    #[arg(long, value_name = "POLICY", default_value = "background")]
    pub cascade: CascadeArg,
    /// Instead of a delete, scale the workloads to this many pods
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(0..), conflicts_with = "cascade")]
    pub replicas: Option<i32>,
    /// Instead of a delete, evict the pods, as a drain does
    #[arg(long, conflicts_with_all = ["cascade", "replicas"])]
    pub evict: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ToolArg {
    Helm,
    Argocd,
    Flux,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum CascadeArg {
    /// The owner goes first, as with kubectl
    Background,
    /// The owner waits for its dependents
    Foreground,
    /// Dependents stay
    Orphan,
    /// No policy is sent, as with client libraries, so Jobs and ReplicationControllers orphan
    Unset,
}

#[derive(Debug, Args)]
pub struct WaitArgs {
    /// Wait only for this phase and those that it needs
    #[arg(long = "for", value_name = "PHASE")]
    pub phase: Option<String>,
    /// Return only once the phases have stayed up this long
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "0s")]
    pub stable_for: Duration,
}

#[derive(Debug, Args)]
pub struct SaveArgs {
    /// The file to write; - is standard output
    pub file: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    pub overwrite: bool,
    /// A remark to keep in the file and show with its reports; repeatable
    #[arg(long, value_name = "TEXT")]
    pub note: Vec<String>,
}

#[derive(Subcommand, Debug)]
pub enum PreflightCommand {
    /// Say whether everything would come back after a restart of these nodes, or of the whole cluster
    Restart {
        /// [default: all, with the order in which to stop and start them]
        #[arg(value_name = "NODE")]
        nodes: Vec<String>,
    },
    /// Say whether a drain of these nodes would finish, and what it would stop or lose
    Drain {
        /// The nodes that are drained together
        #[arg(value_name = "NODE", required = true)]
        nodes: Vec<String>,
    },
    /// Say what would stop an upgrade, or break in it
    Upgrade {
        /// Such as 1.35, or 4.19 for OpenShift [default: the next minor release]
        #[arg(long, value_name = "VERSION")]
        to: Option<Release>,
    },
}
