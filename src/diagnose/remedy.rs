//! What to do about a finding: in words, as a `kubectl` line, and as a repair that an action can carry out.

use crate::model::{ObjectId, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub summary: Text,
    pub risk: Risk,
    /// A shell line with every argument quoted.
    pub command: Option<String>,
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
}

impl Remedy {
    pub fn new(risk: Risk, summary: impl Into<Text>) -> Self {
        Self { summary: summary.into(), risk, command: None, repair: None, cuts_loop: false }
    }

    /// A step that only reads.
    pub fn look(summary: impl Into<Text>, command: String) -> Self {
        Self::new(Risk::ReadOnly, summary).command(command)
    }

    /// A change for a person to make in the object.
    pub fn edit(summary: impl Into<Text>, object: &ObjectId) -> Self {
        Self::new(Risk::Reversible, summary).command(kubectl_on("edit", object, &[]))
    }

    pub fn command(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    pub fn repair(self, repair: Repair) -> Self {
        Self { repair: Some(repair), ..self }
    }

    pub fn cutting_loop(self) -> Self {
        Self { cuts_loop: true, ..self }
    }
}

pub fn kubectl(arguments: &[&str]) -> String {
    shell_line(["kubectl"].iter().chain(arguments).copied())
}

/// `kubectl VERB KIND/NAME -n NAMESPACE MORE…`. The verb may be several words.
pub fn kubectl_on(verb: &str, object: &ObjectId, more: &[&str]) -> String {
    let target = format!("{}/{}", object.kind.for_kubectl(), object.name);
    let mut arguments: Vec<&str> = verb.split(' ').chain([target.as_str()]).collect();
    arguments.extend(object.namespace.non_empty().iter().flat_map(|namespace| ["-n", namespace.as_str()]));
    arguments.extend(more);
    kubectl(&arguments)
}

/// shlex also quotes `=` and `,`, which no shell treats specially in an argument and which flags are full of.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain = |word: &str| {
        !word.is_empty()
            && !word.starts_with('=')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,@".contains(c))
    };
    let quote = |word: &'a str| {
        if is_plain(word) {
            word.into()
        } else if !word.contains(['\'', '\\']) {
            // shlex would put JSON in double quotes, and escape every one inside.
            format!("'{word}'").into()
        } else {
            shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default()
        }
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kind;

    #[test]
    fn a_patch_reads_as_it_would_be_typed() {
        assert_eq!(kubectl(&["-p", r#"{"a": "$b"}"#]), r#"kubectl -p '{"a": "$b"}'"#);
    }

    #[test]
    fn a_hostile_name_stays_one_argument() {
        let name = "-x; rm -rf ~ $(id) `id` 'a'";
        let line = kubectl_on("get", &ObjectId::cluster(kind::CLUSTER_ROLE, name), &["--output=yaml"]);
        assert_eq!(
            shlex::split(&line).unwrap(),
            ["kubectl", "get", &format!("clusterrole/{name}"), "--output=yaml"]
        );
    }
}
