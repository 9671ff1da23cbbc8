//! What to do about a finding: in words, as a `kubectl` line, and as a repair that an action can carry out.

use super::change::Change;
use super::shell::{kubectl_on, line_on, shell_line};
use crate::model::{ObjectId, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub summary: Text,
    pub risk: Risk,
    /// A shell line with every argument quoted. In a report it is the guarded command, if there is one.
    pub command: Option<String>,
    /// In a report: the `kubectl` line that does what the guarded command does, with no guard.
    pub unguarded: Option<String>,
    /// In a report: a sentence for each thing that it would destroy, or for not knowing that.
    pub destroys: Vec<Text>,
    /// In a report: whether it counts as irreversible only because its cost could not be worked out.
    pub is_unchecked: bool,
    /// What a step by hand does to the cluster. With `None`, it is taken to put its finding right.
    pub changes: Option<Vec<Change>>,
    /// `None` for a step that only a person can take.
    pub repair: Option<Repair>,
    /// Whether it frees what waits for this finding even while its own causes stand.
    pub cuts_loop: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    ReadOnly,
    Reversible,
    Irreversible,
}

/// The writes that rules may propose. Each goes through the guards before it happens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repair {
    /// Re-create a namespace, account, role or binding, or give back what a role or binding has lost.
    Restore(ObjectId),
    Scale {
        workload: ObjectId,
        replicas: i32,
    },
    /// Touch an object, so that a controller in back-off looks at it now.
    Nudge(ObjectId),
    ApproveCertificate(ObjectId),
    ExemptNamespace {
        configuration: ObjectId,
        webhook: Text,
        namespace: Text,
    },
    SuspendWebhook {
        configuration: ObjectId,
        webhook: Text,
    },
    DeleteFinishedPod(ObjectId),
    DeleteApiService(ObjectId),
    RemoveHook {
        machine: ObjectId,
        hook: Text,
    },
    /// Switch this volume's reclaim policy to `Retain`.
    Retain(ObjectId),
    /// Keep the data of this deleting claim, and bind a new claim to its volume.
    RescueClaim(ObjectId),
    /// Taint a node as out of service, which is safe only if it is powered off.
    MarkOutOfService(ObjectId),
    Finalize {
        object: ObjectId,
        finalizer: Text,
    },
    Protect(ObjectId),
    ProtectSystem,
    Unprotect(ObjectId),
    /// Take back the temporary change that is noted on this object.
    PutBack(ObjectId),
    Host(ObjectId, HostRepair),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostRepair {
    /// Unmask, enable and start it.
    StartUnit(Text),
    SwapOff,
    RenewCertificates,
}

impl HostRepair {
    /// Its name in the history and on the command line.
    pub fn action(&self) -> &'static str {
        match self {
            Self::StartUnit(_) => "start-unit",
            Self::SwapOff => "swap-off",
            Self::RenewCertificates => "renew-certificates",
        }
    }
}

impl Remedy {
    pub fn new(risk: Risk, summary: impl Into<Text>) -> Self {
        Self {
            summary: summary.into(),
            risk,
            command: None,
            unguarded: None,
            destroys: Vec::new(),
            is_unchecked: false,
            changes: None,
            repair: None,
            cuts_loop: false,
        }
    }

    pub fn reversible(summary: impl Into<Text>) -> Self {
        Self::new(Risk::Reversible, summary)
    }

    pub fn irreversible(summary: impl Into<Text>) -> Self {
        Self::new(Risk::Irreversible, summary)
    }

    /// A step that only reads.
    pub fn look(summary: impl Into<Text>, command: String) -> Self {
        Self::new(Risk::ReadOnly, summary).command(command)
    }

    pub fn describe(summary: impl Into<Text>, object: &ObjectId) -> Self {
        Self::look(summary, kubectl_on("describe", object, &[]))
    }

    /// A change for a person to make in the object.
    pub fn edit(summary: impl Into<Text>, object: &ObjectId) -> Self {
        Self::reversible(summary).command(kubectl_on("edit", object, &[]))
    }

    pub fn command(self, command: impl Into<String>) -> Self {
        Self {
            command: Some(command.into()),
            ..self
        }
    }

    pub fn repair(self, repair: Repair) -> Self {
        Self {
            repair: Some(repair),
            ..self
        }
    }

    pub fn cutting_loop(self) -> Self {
        Self {
            cuts_loop: true,
            ..self
        }
    }

    pub fn changing(self, changes: impl IntoIterator<Item = Change>) -> Self {
        Self {
            changes: Some(changes.into_iter().collect()),
            ..self
        }
    }

    pub fn nudge(summary: &str, object: &ObjectId) -> Self {
        Self::reversible(summary)
            .command(kubectl_on(
                "annotate",
                object,
                &["--overwrite", "unwedge/nudge=1"],
            ))
            .repair(Repair::Nudge(object.clone()))
    }

    /// A step by hand that deletes the object.
    pub fn delete(summary: impl Into<Text>, object: &ObjectId) -> Self {
        Self::irreversible(summary)
            .command(kubectl_on("delete", object, &[]))
            .changing([Change::delete(object)])
    }

    /// What is shown under the summary. A line with no guard never comes before what it destroys.
    pub fn details(&self) -> Vec<Detail<'_>> {
        let destroys = self.destroys.iter().map(|text| Detail::Destroys(text));
        let command = self.command.iter().map(|line| Detail::Command(line));
        match self.repair {
            Some(_) => command
                .chain(destroys)
                .chain(self.unguarded.iter().map(|line| Detail::Unguarded(line)))
                .collect(),
            None => destroys.chain(command).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail<'a> {
    Command(&'a str),
    Destroys(&'a str),
    Unguarded(&'a str),
}

impl Detail<'_> {
    /// What introduces an unguarded line.
    pub const BY_HAND: &'static str = "Or by hand, with no safety check:";
}

impl Repair {
    /// The `unwedge` line that plans it, checks it and asks for consent.
    pub fn command(&self) -> String {
        let count;
        let (verb, object, more): (_, _, &[&str]) = match self {
            Self::ProtectSystem => return "unwedge protect --system".into(),
            Self::Host(host, repair) => {
                let unit = if let HostRepair::StartUnit(unit) = repair {
                    Some(unit.as_str())
                } else {
                    None
                };
                return shell_line(
                    ["unwedge", "repair", repair.action(), &host.name]
                        .into_iter()
                        .chain(unit),
                );
            }
            Self::Restore(object) => ("restore", object, &[]),
            Self::Protect(object) => ("protect", object, &[]),
            Self::Unprotect(object) => ("unprotect", object, &[]),
            Self::RescueClaim(claim) => ("recover", claim, &[]),
            Self::Finalize { object, finalizer } => {
                ("finalize", object, &["--finalizer", finalizer])
            }
            Self::Scale { workload, replicas } => {
                count = replicas.to_string();
                ("repair scale", workload, &["--replicas", &count])
            }
            Self::Nudge(object) => ("repair nudge", object, &[]),
            Self::ApproveCertificate(request) => ("repair approve-certificate", request, &[]),
            Self::ExemptNamespace {
                configuration,
                webhook,
                namespace,
            } => (
                "repair exempt-namespace",
                configuration,
                &["--webhook", webhook, "--exempt", namespace],
            ),
            Self::SuspendWebhook {
                configuration,
                webhook,
            } => (
                "repair suspend-webhook",
                configuration,
                &["--webhook", webhook],
            ),
            Self::DeleteFinishedPod(pod) => ("repair delete-pod", pod, &[]),
            Self::DeleteApiService(api) => ("repair delete-apiservice", api, &[]),
            Self::RemoveHook { machine, hook } => {
                ("repair remove-hook", machine, &["--hook", hook])
            }
            Self::Retain(volume) => ("repair retain", volume, &[]),
            Self::MarkOutOfService(node) => ("repair out-of-service", node, &[]),
            Self::PutBack(object) => ("repair put-back", object, &[]),
        };
        line_on("unwedge", verb, object, more)
    }
}
