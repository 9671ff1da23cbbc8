//! Every command and flag. Help, completions and the man page are all made from these types.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};

use super::demo::Demo;
use crate::action::{Guard, Intent};
use crate::diagnose::TypedName;
use crate::model::Selector;

const EXIT_CODES: &str = "\
Exit codes:
  0  ready; or done, or nothing to do
  1  blocked, starting or degraded; or an action failed
  2  usage, or a bad file
  3  could not tell
  4  refused: a guard, no consent, or --readonly";

/// Says why a cluster will not start, why a deletion will not finish and what a delete would destroy.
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
    /// Show the startup phases, and the root cause of whatever blocks them
    Check {
        /// Scan every kind, for overdue and stranded objects and dangling owners
        #[arg(long)]
        deep: bool,
    },
    /// Show the chain of causes behind one object, which may be missing
    Why {
        /// KIND/NAME, with the kind spelled as kubectl takes it
        #[arg(value_name = "KIND/NAME")]
        object: TypedName,
    },
    /// Show what a delete would remove, destroy and break; writes nothing
    Impact(ImpactArgs),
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
    /// Make the API server refuse to delete an object, or anything that would take it along
    Protect(ProtectArgs),
    /// Lift a protection, and keep the guards that other protected objects need
    Unprotect(UnprotectArgs),
    /// Remove one finalizer from a terminating object, unless that would lose data
    Finalize {
        #[arg(value_name = "KIND/NAME")]
        object: TypedName,
        /// Which one, where the object has several
        #[arg(long, value_name = "NAME")]
        finalizer: Option<String>,
    },
    /// Re-create the system's missing namespaces, accounts, roles and bindings, or the one named
    Restore {
        #[arg(value_name = "KIND/NAME")]
        object: Option<TypedName>,
    },
    /// Make one repair that `check` or `why` has proposed, with its safety checks
    #[command(subcommand)]
    Repair(RepairCommand),
    /// Walk through the remedies for the cluster or for one object, verifying each
    Recover(RecoverArgs),
    /// List what has been written from this machine, or show one entry in full
    History { id: Option<u64> },
    /// Take back a history entry, by default the latest
    Undo { id: Option<u64> },
    /// Open the console on a built-in recording, which needs no cluster
    Demo {
        /// [default: the first]
        name: Option<Demo>,
    },
    /// List the rules
    Rules,
    /// Print the settings in effect, and where they are read from
    Config,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Debug, Args)]
pub struct ImpactArgs {
    /// What to preview, as `kubectl delete` takes it; with --all or -l, only the kind
    #[arg(value_name = "KIND/NAME", required = true)]
    pub objects: Vec<String>,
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

#[derive(Debug, Args)]
pub struct Objects {
    /// The object; with -l, only its kind
    #[arg(value_name = "KIND/NAME")]
    pub object: Option<String>,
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
    /// The namespaces and accounts that the cluster starts from, and those in `protect.system` of config.toml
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
    /// Take back the temporary change that is noted on an object
    PutBack(ObjectArg),
}

#[derive(Debug, Args)]
pub struct ObjectArg {
    #[arg(value_name = "KIND/NAME")]
    pub object: TypedName,
}

#[derive(Debug, Args)]
pub struct RecoverArgs {
    #[arg(value_name = "KIND/NAME")]
    pub object: Option<TypedName>,
    /// Take this action wherever a rule proposes it, instead of the first remedy; repeatable
    #[arg(long, value_name = "ACTION", value_parser = PossibleValuesParser::new(Intent::REMEDIES))]
    pub with: Vec<String>,
    /// Finish the deletion of a claim instead of rescuing it
    #[arg(long, requires = "object")]
    pub let_go: bool,
}

#[derive(Clone, Debug, Args)]
pub struct Flags {
    /// Use this kubeconfig instead of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE", help_heading = CLUSTER)]
    pub kubeconfig: Option<PathBuf>,
    /// Use this context of the kubeconfig
    #[arg(long, global = true, value_name = "NAME", help_heading = CLUSTER)]
    pub context: Option<String>,
    /// The namespace of the object named
    #[arg(short, long, global = true, value_name = "NAME", help_heading = CLUSTER)]
    pub namespace: Option<String>,
    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER", help_heading = CLUSTER)]
    pub impersonate: Option<String>,
    /// Act as a member of this group; repeatable
    #[arg(long = "as-group", global = true, value_name = "GROUP", requires = "impersonate", help_heading = CLUSTER)]
    pub impersonate_groups: Vec<String>,
    /// Use this profile instead of detecting one
    #[arg(long, global = true, value_name = "NAME", help_heading = CLUSTER)]
    pub profile: Option<String>,
    /// Read no logs of pods for a diagnosis
    #[arg(long, global = true, help_heading = CLUSTER)]
    pub no_logs: bool,
    /// Give up after this long, such as 90s or 5m [default: 20s for a diagnosis, 10m for `wait`]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration, help_heading = CLUSTER)]
    pub timeout: Option<Duration>,

    /// Read a dump, snapshot or recording instead of a cluster; - is standard input
    #[arg(long, global = true, value_name = "PATH", help_heading = FILES)]
    pub from: Option<PathBuf>,
    /// Compare with this snapshot from when all was well
    #[arg(long, global = true, value_name = "FILE", help_heading = FILES)]
    pub baseline: Option<PathBuf>,
    /// Also read this node's host, through your own ssh; repeatable
    #[arg(long, global = true, value_name = "HOST", conflicts_with = "from", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = FILES)]
    pub ssh: Vec<String>,
    /// Do not read this machine, even if it is a node of the cluster
    #[arg(long, global = true, help_heading = FILES)]
    pub no_host: bool,
    /// Also read this output of a node's `journalctl`; - is standard input, and is followed
    #[arg(long, global = true, value_name = "FILE", help_heading = FILES)]
    pub journal: Option<PathBuf>,
    /// Append requests, wants and passes to this file, for a bug report; RUST_LOG sets the level
    #[arg(long, global = true, value_name = "FILE", help_heading = FILES)]
    pub log_file: Option<PathBuf>,

    /// How to print the result
    #[arg(short, long, global = true, value_name = "FORMAT", default_value = "text", help_heading = DISPLAY)]
    pub output: Format,
    /// Use only ASCII, for serial consoles
    #[arg(long, global = true, help_heading = DISPLAY)]
    pub ascii: bool,
    /// The console's colours: default, dark, light, high-contrast, or one of your own
    #[arg(long, global = true, value_name = "NAME", help_heading = DISPLAY)]
    pub theme: Option<String>,
    /// The console's keys
    #[arg(long, global = true, value_name = "NAME", help_heading = DISPLAY)]
    pub keymap: Option<String>,
    /// Let the console take the mouse
    #[arg(long, global = true, help_heading = DISPLAY)]
    pub mouse: bool,

    /// Refuse every write
    #[arg(long, global = true, help_heading = WRITES)]
    pub readonly: bool,
    /// Show the plan, and write nothing
    #[arg(long, global = true, help_heading = WRITES)]
    pub dry_run: bool,
    /// Consent to reversible steps
    #[arg(long, global = true, help_heading = WRITES)]
    pub yes: bool,
    /// Consent to an irreversible step on the object of this name, or KIND/NAMESPACE/NAME; repeatable
    #[arg(long, global = true, value_name = "NAME", help_heading = WRITES)]
    pub confirm: Vec<String>,
    /// Override this one guard, which is recorded in the history; repeatable
    #[arg(long, global = true, value_name = "GUARD", help_heading = WRITES)]
    pub accept: Vec<Guard>,
    /// First switch to Retain the volumes that a step would let be destroyed
    #[arg(long, global = true, help_heading = WRITES)]
    pub retain: bool,
}

const CLUSTER: &str = "Cluster";
const FILES: &str = "Files";
const DISPLAY: &str = "Display";
const WRITES: &str = "Writes";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    /// The manifests of `protect --dry-run`; elsewhere, the fields of JSON
    Yaml,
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

fn duration(typed: &str) -> Result<Duration, String> {
    let parsed = typed
        .parse::<jiff::SignedDuration>()
        .ok()
        .and_then(|duration| Duration::try_from(duration).ok());
    let year = Duration::from_secs(365 * 24 * 3600);
    parsed
        .map(|duration| duration.min(year))
        .ok_or_else(|| "write a duration with its unit, such as 90s, 5m or 1h30m".to_owned())
}

#[derive(Debug, Args)]
pub struct HostArg {
    /// The name of this machine, or of one that --ssh reads
    pub host: String,
}
