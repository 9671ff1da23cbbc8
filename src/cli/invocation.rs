//! What every command starts from: the flags, the user's settings, and the way to print.

use crate::diagnose::knowledge::signatures::Signatures;
use crate::model::host::Layout;
use crate::source::host::{Hosts, admin_kubeconfigs};
use crate::source::{KubeconfigError, Reach};
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use wildmatch::WildMatch;

use super::args::{Flags, Format};
use super::exit::{Exit, Failure, is_hang_up};
use crate::diagnose::knowledge::catalogue::Catalogue;
use crate::diagnose::knowledge::profile::Profiles;
use crate::diagnose::questions::timeline;
use crate::diagnose::rules::RULES;
use crate::diagnose::vocabulary::Fleet;
use crate::diagnose::{Case, ResolveError, resolve, rules};
use crate::diagnose::{Knowledge, Report, TypedName};
use crate::model::ObjectId;
use crate::output::{self, Style};
use crate::settings::{Config, Folders, TomlFile};
use crate::settings::{SilenceConfig, nearest};
use crate::source::{Cluster, Target};

/// A second under the 20 s of the contract, which leaves time to start and to print.
const DIAGNOSIS: Duration = Duration::from_secs(19);

pub struct Invocation {
    pub flags: Flags,
    pub folders: Folders,
    /// With the flags laid over it.
    pub config: Config,
    pub knowledge: Arc<Knowledge>,
    /// Whether it is for one cluster of a fleet.
    is_member: bool,
}

impl Invocation {
    pub fn new(flags: Flags) -> Result<Self, Failure> {
        let folders =
            Folders::locate().map_err(|error| Failure::usage(format!("{error}. Set HOME.")))?;
        let mut config = Config::load(&folders)?;
        config.ascii |= flags.ascii;
        config.mouse |= flags.mouse;
        config.theme = flags.theme.clone().unwrap_or(config.theme);
        config.keymap = flags.keymap.clone().unwrap_or(config.keymap);
        let knowledge = Arc::new(knowledge(&flags, &folders, &config)?);
        Ok(Self {
            flags,
            folders,
            config,
            knowledge,
            is_member: false,
        })
    }

    /// The same for one cluster of a fleet. This machine is read for none of them.
    pub fn for_context(&self, name: &str) -> Self {
        let flags = Flags {
            context: Some(name.to_owned()),
            contexts: Vec::new(),
            no_host: true,
            ..self.flags.clone()
        };
        let knowledge = Knowledge {
            kubectl_flags: kubectl_flags(&flags),
            ..Knowledge::clone(&self.knowledge)
        };
        Self {
            flags,
            folders: self.folders.clone(),
            config: self.config.clone(),
            knowledge: knowledge.into(),
            is_member: true,
        }
    }

    pub fn is_fleet(&self) -> bool {
        !self.flags.contexts.is_empty()
    }

    pub fn target(&self) -> Target {
        let flags = self.flags.clone();
        Target {
            kubeconfig: flags.kubeconfig,
            context: flags.context,
            namespace: flags.namespace,
            impersonate: flags.impersonate,
            impersonate_groups: flags.impersonate_groups,
            no_logs: flags.no_logs,
            is_one_of_many: self.is_member,
            admin_kubeconfigs: admin_kubeconfigs(&self.layouts()),
        }
    }

    pub fn layouts(&self) -> Vec<Layout> {
        self.knowledge.profiles.layouts().cloned().collect()
    }

    /// The cluster and the hosts that the flags name. Hosts can do without a cluster.
    pub fn reach(&self) -> Result<Reach, KubeconfigError> {
        let flags = &self.flags;
        let hosts = |cluster: Option<&Cluster>| {
            Hosts::new(&flags.ssh, !flags.no_host, cluster, self.layouts())
        };
        match Cluster::open(&self.target()) {
            Ok(cluster) => Ok(Reach {
                hosts: hosts(Some(&cluster)),
                cluster: Some(cluster.clone()),
            }),
            Err(error) if self.may_go_without(&error) && !hosts(None).is_empty() => Ok(Reach {
                cluster: None,
                hosts: hosts(None),
            }),
            Err(error) => Err(error),
        }
    }

    /// A worker has no admin's kubeconfig, and those who may read a journal often may not read one.
    pub fn may_go_without(&self, error: &KubeconfigError) -> bool {
        use KubeconfigError::{NoContext, NoKubeconfig, Unreadable};
        self.flags.kubeconfig.is_none()
            && self.flags.context.is_none()
            && matches!(
                error,
                NoKubeconfig { .. } | NoContext { .. } | Unreadable { .. }
            )
    }

    /// The same, signed in to if there is someone to prompt.
    pub async fn connect(&self) -> Result<Reach, Failure> {
        let reach = self.reach()?;
        if let Some(cluster) = reach.cluster.as_ref().filter(|_| io::stdin().is_terminal()) {
            cluster.sign_in().await;
        }
        Ok(reach)
    }

    /// The name as typed, in the namespace of `-n` unless it spells one.
    pub fn qualify(&self, spelled: &TypedName) -> TypedName {
        let mut spelled = spelled.clone();
        let flag = self.flags.namespace.as_deref().map(Into::into);
        spelled.namespace = spelled.namespace.or(flag);
        spelled
    }

    /// The object that a command which only reads is about. For a person who gave no namespace, that is the only one
    /// of its name in any. A script gets the offer as an error, and so does every write.
    pub fn resolve_to_read(
        &self,
        case: &Case,
        spelled: &TypedName,
    ) -> Result<ObjectId, ResolveError> {
        match resolve(case, spelled) {
            Err(ResolveError::NotFound {
                object, elsewhere, ..
            }) if elsewhere.len() == 1
                && spelled.namespace.is_none()
                && io::stdout().is_terminal() =>
            {
                Ok(ObjectId::new(object.kind, &elsewhere[0], object.name))
            }
            resolved => resolved,
        }
    }

    /// How long a diagnosis may take.
    pub fn limit(&self) -> Duration {
        self.flags.timeout.unwrap_or(DIAGNOSIS)
    }

    /// Markdown is the draft of a postmortem, so it gets a timeline.
    pub fn with_timeline(&self, case: &Case, mut report: Report) -> Report {
        if self.flags.output == Format::Markdown {
            report.timeline = timeline::moments(case, &report);
        }
        report
    }

    pub fn style(&self) -> Style {
        let is_terminal = io::stdout().is_terminal();
        let wants_color = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        // Without a terminal, crossterm would run `tput` to find a size.
        let size = is_terminal
            .then(crossterm::terminal::size)
            .and_then(Result::ok);
        let width = size
            .map(|(columns, _)| usize::from(columns))
            .filter(|width| *width > 0);
        Style {
            color: is_terminal && wants_color,
            ascii: self.config.ascii,
            verbose: self.flags.verbose,
            width,
        }
    }

    /// Prints a result in the format asked for.
    pub fn show<T: Serialize>(
        &self,
        text: impl FnOnce(Style) -> String,
        fields: impl FnOnce() -> T,
        markdown: impl FnOnce() -> String,
    ) -> Result<(), Failure> {
        print(&match self.flags.output {
            // A command that has no metrics has refused that format already.
            Format::Text | Format::Prometheus => text(self.style()),
            Format::Markdown => markdown(),
            Format::Json => {
                serde_json::to_string_pretty(&fields()).map_err(Failure::failed)? + "\n"
            }
            Format::Yaml => serde_saphyr::to_string(&fields()).map_err(Failure::failed)?,
        })
    }

    pub fn show_fleet(&self, fleet: &Fleet) -> Result<Exit, Failure> {
        match self.flags.output {
            Format::Prometheus => print(&self.metrics(fleet)?)?,
            _ => self.show(
                |style| output::fleet::text(fleet, style),
                || output::fleet::fields(fleet),
                || output::fleet::markdown(fleet),
            )?,
        }
        Ok(fleet.verdict().into())
    }

    pub fn metrics(&self, fleet: &Fleet) -> Result<String, Failure> {
        output::metrics::text(fleet, self.is_fleet() || self.flags.context.is_some())
            .map_err(Failure::failed)
    }

    pub fn show_report(&self, report: &Report) -> Result<Exit, Failure> {
        if self.flags.output == Format::Prometheus {
            return self.show_fleet(&Fleet(
                [(report.origin.context.clone(), Some(report.clone().into()))].into(),
            ));
        }
        self.show(
            |style| output::text::report(report, style),
            || output::json::report(report),
            || output::markdown::report(report),
        )?;
        Ok(report.verdict.into())
    }
}

fn knowledge(flags: &Flags, folders: &Folders, config: &Config) -> Result<Knowledge, Failure> {
    let mut profiles = Profiles::load(TomlFile::read_all(&folders.config.join("profiles"))?)?;
    if let Some(name) = &flags.profile {
        profiles.insist_on(name).map_err(Failure::usage)?;
    }
    let finalizers = Catalogue::load(TomlFile::read(&folders.config.join("finalizers.toml"))?)?;
    let mut knowledge = Knowledge::new(RULES, profiles, finalizers);
    knowledge.signatures =
        Signatures::load(TomlFile::read(&folders.config.join("signatures.toml"))?)?.into();
    knowledge.overdue.clone_from(&config.overdue);
    knowledge.silences = silences(config, folders)?;
    knowledge.kubectl_flags = kubectl_flags(flags);
    knowledge.ssh_flags = flags
        .ssh
        .iter()
        .map(|host| format!("--ssh={host}"))
        .collect();
    knowledge.baseline = super::input::baseline(flags)?;
    Ok(knowledge)
}

fn kubectl_flags(flags: &Flags) -> Vec<String> {
    let kubeconfig = flags
        .kubeconfig
        .iter()
        .map(|path| format!("--kubeconfig={}", path.display()));
    kubeconfig
        .chain(flags.context.iter().map(|name| format!("--context={name}")))
        .collect()
}

/// A mistyped rule would silence nothing, and nobody would be told.
fn silences(config: &Config, folders: &Folders) -> Result<Vec<SilenceConfig>, Failure> {
    let ids = || rules::rows().map(|(_, rule)| rule.id);
    let Some(idle) = config
        .silence
        .iter()
        .find(|it| !ids().any(|id| WildMatch::new(&it.rule).matches(id)))
    else {
        return Ok(config.silence.clone());
    };
    let advice = nearest(&idle.rule, ids())
        .first()
        .map_or("`unwedge rules` lists them.".into(), |near| {
            format!("Did you mean {near}?")
        });
    Err(Failure::usage(format!(
        "{}: a silence names the rule \"{}\", which does not exist. {advice}",
        Config::path(folders).display(),
        idle.rule
    )))
}

/// A reader that has had enough, as `head` does, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if !is_hang_up(&error) => Err(Failure::failed(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}
