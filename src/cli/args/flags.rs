//! The flags that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::action::Guard;

#[derive(Clone, Debug, Args)]
pub struct Flags {
    /// Use this kubeconfig instead of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE", help_heading = CLUSTER)]
    pub kubeconfig: Option<PathBuf>,
    /// Use this context of the kubeconfig
    #[arg(long, global = true, value_name = "NAME", help_heading = CLUSTER)]
    pub context: Option<String>,
    /// Ask every context that matches, as in edge-*,lab; for check, wait, preflight, serve and the console
    #[arg(long, global = true, value_name = "PATTERNS", value_delimiter = ',', conflicts_with_all = ["context", "from", "ssh", "journal", "baseline"], help_heading = CLUSTER)]
    pub contexts: Vec<String>,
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

    /// text, json, markdown or yaml; for check also prometheus
    #[arg(hide_possible_values = true,short, long, global = true, value_name = "FORMAT", default_value = "text", help_heading = DISPLAY)]
    pub output: Format,
    /// Show all phases, evidence and remedies
    #[arg(short, long, global = true, help_heading = DISPLAY)]
    pub verbose: bool,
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
    /// Override this one safety check, which is recorded in the history; repeatable
    #[arg(long, global = true, value_name = "GUARD", help_heading = WRITES)]
    pub accept: Vec<Guard>,
    /// First switch to Retain the PVs that a step would let be destroyed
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
    // The manifests of `protect --dry-run`; elsewhere, the fields of JSON
    Yaml,
    Prometheus,
}

pub(super) fn duration(typed: &str) -> Result<Duration, String> {
    let parsed = typed
        .parse::<jiff::SignedDuration>()
        .ok()
        .and_then(|duration| Duration::try_from(duration).ok());
    let year = Duration::from_secs(365 * 24 * 3600);
    parsed
        .map(|duration| duration.min(year))
        .ok_or_else(|| "write a duration with its unit, such as 90s, 5m or 1h30m".to_owned())
}
