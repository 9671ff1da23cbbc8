//! The finalizers that are known by name: the built-in rows, and the user's.

use std::sync::Arc;

use serde::Deserialize;

use crate::{
    model::{Kind, Meta, Text},
    settings::{SettingsError, TomlFile},
};

#[derive(Clone, Debug)]
pub struct Catalogue {
    /// The first that matches counts.
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    controllers: Vec<Controller>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    pub title: Text,
    /// One of the profile's controllers.
    pub built_in: Option<Text>,
    pub component: Option<Text>,
    /// `NAME` or `NAMESPACE/NAME`, with `*` for any text.
    #[serde(default)]
    workloads: Vec<Text>,
    /// The container that runs it beside each CSI driver.
    pub sidecar: Option<Text>,
    /// Whether finding no workload for it leaves open that it runs, as on a hosted control plane.
    #[serde(default)]
    pub may_run_outside: bool,
    finalizers: Vec<Entry>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(skip)]
    pub controller: Arc<Controller>,
    /// With `*` for any text.
    names: Vec<Text>,
    /// Empty for every kind.
    #[serde(default)]
    kinds: Vec<Text>,
    pub after: Option<Prerequisite>,
    /// Completes "It waits for …".
    pub waits_for: Text,
    /// Completes "Removing it by hand …".
    pub removal: Text,
    #[serde(default)]
    pub removal_destroys: bool,
    /// What its controller deletes as soon as it runs.
    pub revival_destroys: Option<Text>,
    pub advice: Option<Text>,
}

/// What a controller waits for that can be followed through the objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prerequisite {
    Dependents,
    Drain,
}

impl Catalogue {
    /// The user's rows come first, so they can replace a built-in one.
    pub fn load(user_file: Option<TomlFile>) -> Result<Self, SettingsError> {
        let built_in = TomlFile::new("finalizers.toml", include_str!("../../../assets/finalizers.toml"));
        let mut entries = Vec::new();
        for file in user_file.into_iter().chain([built_in]) {
            for mut controller in file.parse::<File>()?.controllers {
                let rows = std::mem::take(&mut controller.finalizers);
                let controller = Arc::new(controller);
                entries.extend(rows.into_iter().map(|row| Entry { controller: controller.clone(), ..row }));
            }
        }
        Ok(Self { entries })
    }

    pub fn find(&self, kind: Kind, finalizer: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| {
            entry.names.iter().any(|pattern| fits(pattern, finalizer))
                && (entry.kinds.is_empty()
                    || entry.kinds.iter().any(|name| name.eq_ignore_ascii_case(kind.name)))
        })
    }
}

impl Controller {
    pub(super) fn runs_as(&self, workload: &Meta) -> bool {
        self.workloads.iter().any(|pattern| match pattern.split_once('/') {
            Some((namespace, name)) => fits(namespace, &workload.namespace) && fits(name, &workload.name),
            None => fits(pattern, &workload.name),
        })
    }

    /// Whether the catalogue says what to look for, so that finding nothing means something.
    pub(super) fn names_workloads(&self) -> bool {
        !self.workloads.is_empty()
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{diagnose::fixture::HANDBOOK, model::kind};

    fn with(text: &str) -> Result<Catalogue, String> {
        Catalogue::load(Some(TomlFile::new("finalizers.toml", text))).map_err(|error| error.to_string())
    }

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(fits("a*", "a") && fits("*.io", "x.io") && fits("*b*", "abc") && fits("net-*-c", "net-é-c"));
        assert!(!fits("a*a", "a") && !fits("*b*", "ac") && !fits("a", "ab"));
    }

    #[test]
    fn one_name_can_belong_to_a_controller_for_each_kind() {
        let title = |kind| {
            let entry = HANDBOOK.finalizers.find(Kind::new("fluxcd.io", kind), "finalizers.fluxcd.io");
            entry.map(|entry| entry.controller.title.as_str())
        };
        assert_eq!(title("HelmRelease"), Some("Flux's Helm controller"));
        assert_eq!(title("Kustomization"), Some("Flux's kustomize controller"));
        assert_eq!(title("GitRepository"), None);
    }

    #[test]
    fn every_built_in_controller_is_in_the_profile() {
        let profile = HANDBOOK.profiles.named("kubernetes").unwrap();
        let names = HANDBOOK.finalizers.entries.iter().filter_map(|entry| entry.controller.built_in.as_ref());
        let unknown: Vec<_> = names.filter(|name| profile.controller(name).is_none()).collect();
        assert!(unknown.is_empty(), "{unknown:?}");
    }

    #[test]
    fn a_users_row_replaces_a_built_in_one() {
        let row = "[[controllers]]\ntitle = 'ours'\n[[controllers.finalizers]]\n\
                   names = ['longhorn.io']\nwaits_for = 'a backup'\nremoval = 'skips it'";
        let catalogue = with(row).unwrap();
        assert_eq!(catalogue.find(kind::POD, "longhorn.io").unwrap().waits_for, "a backup");
        assert!(catalogue.find(kind::POD, "orphan").unwrap().removal_destroys);
        assert_eq!(
            with(&format!("{row}\nremoval_destroy = true")).unwrap_err(),
            "finalizers.toml:7: unknown field `removal_destroy`; did you mean `removal_destroys`?"
        );
    }
}
