//! The finalizers that are known by name: the built-in rows, and the user's.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use wildmatch::WildMatch;

use super::opt_out::{ObjectField, OptOut};
use crate::model::kind::is_add_on_group;
use crate::model::{Kind, Meta, Text};
use crate::settings::{SettingsError, TomlFile};

macro_rules! built_in {
    ($($name:literal),*) => {
        [$((concat!("finalizers/", $name), include_str!(concat!("../../../assets/finalizers/", $name)))),*]
    };
}

const BUILT_IN: [(&str, &str); 5] = built_in!(
    "kubernetes.toml",
    "storage.toml",
    "machines.toml",
    "delivery.toml",
    "add-ons.toml"
);

#[derive(Clone, Debug)]
pub struct Catalogue {
    /// The first that matches counts.
    entries: Vec<CatalogueEntry>,
    etcd_hooks: Vec<Pattern>,
    /// A mass delete asks about the same few finalizers many thousands of times.
    found: Arc<Mutex<Found>>,
}

/// The place of each finalizer's row, on each kind.
type Found = BTreeMap<(Kind, Text), Option<usize>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CatalogueFile {
    #[serde(default)]
    etcd_hooks: Vec<Pattern>,
    #[serde(default)]
    controllers: Vec<CatalogueController>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CatalogueController {
    pub title: Text,
    /// One of the profile's controllers.
    pub built_in: Option<Text>,
    pub component: Option<Text>,
    /// `NAME` or `NAMESPACE/NAME`, in order of preference.
    #[serde(default)]
    workloads: Vec<Pattern>,
    /// The container that runs it beside each CSI driver.
    pub sidecar: Option<Text>,
    /// Whether finding no workload for it leaves open that it runs, as on a hosted control plane.
    #[serde(default)]
    may_run_outside: bool,
    /// Whether it never has a pod in the cluster, so that none is looked for.
    #[serde(default)]
    pub runs_outside: bool,
    /// An API group that is served wherever it is installed.
    api: Option<Pattern>,
    finalizers: Vec<CatalogueEntry>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CatalogueEntry {
    #[serde(skip)]
    pub controller: Arc<CatalogueController>,
    names: Vec<Pattern>,
    /// Empty for every kind.
    #[serde(default)]
    kinds: Vec<KindPattern>,
    pub after: Option<Prerequisite>,
    pub awaits: Option<Awaited>,
    /// Completes "It waits for …".
    pub waits_for: Text,
    /// Completes "Removing it by hand …".
    pub removal: Text,
    #[serde(default)]
    pub removal_destroys: bool,
    /// Whether removing it is the way to keep what its controller would destroy.
    #[serde(default)]
    pub removal_keeps: bool,
    /// What its controller deletes as soon as it runs.
    pub revival_destroys: Option<Text>,
    #[serde(default)]
    pub loses: Stake,
    #[serde(default)]
    pub unless: Vec<OptOut>,
    /// How a person keeps what its controller would destroy.
    pub keep: Option<Text>,
    #[serde(default)]
    pub deletes: Vec<AlsoDeleted>,
    pub volumes: Option<BackedVolumes>,
    pub advice: Option<Text>,
}

/// What a controller waits for that can be followed through the objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prerequisite {
    Dependents,
    Drain,
}

/// What sort of thing is destroyed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stake {
    #[default]
    Data,
    /// Instances, clusters and deployed objects, which a healthy cluster deletes every day.
    Infrastructure,
    /// Replicas, snapshots and backups, which their retention deletes every day.
    Copy,
}

/// Objects in the same namespace that must go first, and that the controller does not delete.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Awaited {
    pub kinds: Vec<KindPattern>,
    /// Only those in which this field holds the object's name.
    pub field: Option<ObjectField>,
}

/// API objects that the controller deletes, although the object does not own them.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum AlsoDeleted {
    Deployed {
        deployed: GitOpsTool,
    },
    Named {
        kind: Kind,
        named_by: Option<ObjectField>,
    },
}

/// The volumes whose data lives in what is destroyed. `{name}` and `{namespace}` are the object's.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackedVolumes {
    pub driver: Option<Text>,
    pub handle: Option<Text>,
    pub node: Option<Text>,
}

/// With `*` for any text.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new(&text))
    }
}

/// `Kind` or `Kind.group`.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct KindPattern {
    name: WildMatch,
    group: Option<String>,
}

impl From<String> for KindPattern {
    fn from(text: String) -> Self {
        let (name, group) = text
            .split_once('.')
            .map_or((&*text, None), |(name, group)| (name, Some(group)));
        Self {
            name: WildMatch::new_case_insensitive(name),
            group: group.map(String::from),
        }
    }
}

impl KindPattern {
    pub fn fits(&self, kind: Kind) -> bool {
        // Every kind of a group includes those of the groups below it, one for each cloud service.
        let is_in = |group: &String| match kind.group.strip_suffix(group.as_str()) {
            Some(prefix) => prefix.is_empty() || (prefix.ends_with('.') && !self.is_exact()),
            None => group.contains('*') && WildMatch::new(group).matches(kind.group),
        };
        self.group.as_ref().is_none_or(is_in) && self.name.matches(kind.name)
    }

    fn is_exact(&self) -> bool {
        !self.name.pattern_chars().contains(&'*')
    }
}

impl Catalogue {
    /// The user's rows come first, so they can replace a built-in one.
    pub fn load(user_file: Option<TomlFile>) -> Result<Self, SettingsError> {
        let (mut entries, mut etcd_hooks) = (Vec::new(), Vec::new());
        for file in user_file
            .into_iter()
            .chain(BUILT_IN.map(|(name, text)| TomlFile::new(name, text)))
        {
            let file: CatalogueFile = file.parse()?;
            etcd_hooks.extend(file.etcd_hooks);
            for mut controller in file.controllers {
                let rows = std::mem::take(&mut controller.finalizers);
                let controller = Arc::new(controller);
                entries.extend(rows.into_iter().map(|row| CatalogueEntry {
                    controller: controller.clone(),
                    ..row
                }));
            }
        }
        Ok(Self {
            entries,
            etcd_hooks,
            found: Arc::default(),
        })
    }

    pub fn find(&self, kind: Kind, finalizer: &str) -> Option<&CatalogueEntry> {
        let fits = |entry: &CatalogueEntry| {
            entry.names.iter().any(|name| name.0.matches(finalizer)) && entry.is_on(kind)
        };
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let index = *found
            .entry((kind, finalizer.into()))
            .or_insert_with(|| self.entries.iter().position(fits));
        self.entries.get(index?)
    }

    /// Whether this workload is the controller of any row.
    pub fn names_workload(&self, workload: &Meta) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.controller.rank(workload).is_some())
    }

    /// The rows whose controller destroys or deletes something.
    pub fn destructive(&self) -> impl Iterator<Item = &CatalogueEntry> {
        self.entries.iter().filter(|entry| entry.is_destructive())
    }

    /// Whether a machine's lifecycle hook stays until the machine's etcd member has left.
    pub fn guards_etcd(&self, hook: &str) -> bool {
        self.etcd_hooks
            .iter()
            .any(|pattern| pattern.0.matches(hook))
    }
}

impl CatalogueEntry {
    pub fn is_destructive(&self) -> bool {
        self.revival_destroys.is_some() || !self.deletes.is_empty() || self.volumes.is_some()
    }

    fn is_on(&self, kind: Kind) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|pattern| pattern.fits(kind))
    }

    /// Which of the served kinds have to be listed to find the objects that carry it.
    pub fn kinds_among(&self, served: &[Kind]) -> Vec<Kind> {
        let api = self.controller.api.as_ref();
        if api.is_some_and(|api| !served.iter().any(|kind| api.0.matches(kind.group))) {
            return Vec::new();
        }
        let may_carry = |kind: &Kind| {
            self.is_on(*kind) && (!self.kinds.is_empty() || is_add_on_group(kind.group))
        };
        served.iter().copied().filter(may_carry).collect()
    }

    /// Whether it names its kinds one by one, so that they are few.
    pub fn names_its_kinds(&self) -> bool {
        !self.kinds.is_empty() && self.kinds.iter().all(KindPattern::is_exact)
    }
}

impl CatalogueController {
    pub fn may_run_outside(&self) -> bool {
        self.may_run_outside || self.runs_outside
    }

    /// If the workload is this controller, how well it fits: the lower the better.
    pub fn rank(&self, workload: &Meta) -> Option<usize> {
        self.workloads.iter().position(|Pattern(pattern)| {
            match pattern.pattern_chars().contains(&'/') {
                true => pattern.matches(&workload.id().path()),
                false => pattern.matches(&workload.name),
            }
        })
    }

    /// Whether the catalogue says what to look for, so that finding nothing means something.
    pub fn names_workloads(&self) -> bool {
        !self.workloads.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GitOpsTool {
    ArgoCd,
    FluxKustomization,
    /// Also what Flux runs for a HelmRelease.
    #[serde(rename = "flux-helm")]
    Helm,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::KNOWLEDGE;
    use crate::model::kind;

    fn with(text: &str) -> Result<Catalogue, String> {
        Catalogue::load(Some(TomlFile::new("finalizers.toml", text)))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_kind_is_named_with_its_group_or_with_the_groups_below_one() {
        let fits = |pattern: &str, group| {
            KindPattern::from(pattern.to_owned()).fits(Kind::new(group, "Cluster"))
        };
        assert!(
            fits("cluster", "a.io") && fits("Cluster.a.io", "a.io") && fits("*.a.io", "b.a.io")
        );
        assert!(
            !fits("Cluster.a.io", "b.a.io")
                && !fits("*.a.io", "ba.io")
                && !fits("Machine.a.io", "a.io")
        );
    }

    #[test]
    fn every_row_that_destroys_says_where_its_objects_are_found() {
        let is_lost =
            |entry: &&CatalogueEntry| entry.kinds.is_empty() && entry.controller.api.is_none();
        let lost: Vec<_> = KNOWLEDGE
            .finalizers
            .destructive()
            .filter(is_lost)
            .map(|entry| &entry.waits_for)
            .collect();
        assert!(lost.is_empty(), "{lost:?}");
    }

    #[test]
    fn one_name_can_belong_to_a_controller_for_each_kind() {
        let title = |group: &str, kind| {
            let kind = Kind::new(&format!("{group}.toolkit.fluxcd.io"), kind);
            KNOWLEDGE
                .finalizers
                .find(kind, "finalizers.fluxcd.io")
                .map(|entry| entry.controller.title.as_str())
        };
        assert_eq!(title("helm", "HelmRelease"), Some("Flux's Helm controller"));
        assert_eq!(
            title("kustomize", "Kustomization"),
            Some("Flux's kustomize controller")
        );
        assert_eq!(title("unknown", "Kustomization"), None);
    }

    #[test]
    fn every_built_in_controller_is_in_the_profile() {
        let profile = KNOWLEDGE.profiles.named("kubernetes").unwrap();
        let names = KNOWLEDGE
            .finalizers
            .entries
            .iter()
            .filter_map(|entry| entry.controller.built_in.as_ref());
        let unknown: Vec<_> = names
            .filter(|name| profile.controller(name).is_none())
            .collect();
        assert!(unknown.is_empty(), "{unknown:?}");
    }

    #[test]
    fn a_users_row_replaces_a_built_in_one() {
        let row = "[[controllers]]\ntitle = 'ours'\n[[controllers.finalizers]]\n\
                   names = ['longhorn.io']\nwaits_for = 'a backup'\nremoval = 'skips it'";
        let catalogue = with(row).unwrap();
        assert_eq!(
            catalogue.find(kind::POD, "longhorn.io").unwrap().waits_for,
            "a backup"
        );
        assert!(
            catalogue
                .find(kind::POD, "orphan")
                .unwrap()
                .removal_destroys
        );
        assert_eq!(
            with(&format!("{row}\nremoval_destroy = true")).unwrap_err(),
            "finalizers.toml:7: unknown field `removal_destroy`; did you mean `removal_destroys`?"
        );
    }
}
