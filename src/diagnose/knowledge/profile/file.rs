//! A profile as it is written, and how it is laid over the one that it extends.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml::Spanned;

use super::controller::{Controller, RequiredAccess};
use super::detect::DetectionRule;
use super::matcher::WorkloadMatcher;
use super::service::MicroShiftService;
use super::{Check, Component, Namespaced, Phase, Presence, Profile, Trait};
use crate::model::host::Layout;
use crate::model::{Labels, ObjectId, Text, kind};
use crate::settings::{SettingsError, TomlFile, nearest};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProfileFile {
    pub name: Spanned<Text>,
    title: Option<Text>,
    pub extends: Option<Spanned<Text>>,
    #[serde(default)]
    detect: Vec<DetectionRule>,
    #[serde(default)]
    traits: BTreeSet<Trait>,
    self_contained_nodes: Option<Labels>,
    #[serde(default)]
    namespaces: BTreeMap<Text, Presence>,
    #[serde(default)]
    components: BTreeMap<Text, Component>,
    #[serde(default)]
    controllers: Vec<ControllerGroup>,
    #[serde(default)]
    phases: Vec<PhaseEntry>,
    #[serde(default)]
    services: Vec<MicroShiftService>,
    layout: Option<Layout>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ControllerGroup {
    /// Without one, each is its own host.
    host: Option<Text>,
    /// Of their accounts. Without one, each acts as the user that its role is named after.
    namespace: Option<Text>,
    role_prefix: Text,
    presence: Presence,
    #[serde(default)]
    with_wildcards: Vec<Text>,
    needs: BTreeMap<Text, Vec<RequiredAccess>>,
}

/// Adds to the extended profile's phase of the same id, if there is one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PhaseEntry {
    id: Spanned<Text>,
    title: Option<Text>,
    #[serde(default)]
    needs: Vec<Spanned<Text>>,
    #[serde(default)]
    checks: Vec<Check>,
    #[serde(default)]
    components: Vec<Spanned<Text>>,
    #[serde(default)]
    workloads: Vec<WorkloadMatcher>,
    #[serde(default)]
    services: Vec<Namespaced>,
    #[serde(default)]
    operators: Vec<Text>,
}

impl ProfileFile {
    pub(super) fn extend(self, base: Profile, file: &TomlFile) -> Result<Profile, SettingsError> {
        let name = self.name.into_inner();
        let mut profile = Profile {
            title: self.title.unwrap_or_else(|| name.clone()),
            layout: self.layout.map(|layout| Layout {
                name: name.clone(),
                ..layout
            }),
            name,
            detect: self.detect,
            self_contained_nodes: self
                .self_contained_nodes
                .unwrap_or(base.self_contained_nodes),
            ..base
        };
        profile.traits.extend(self.traits);
        profile.services.extend(self.services);
        profile.namespaces.extend(self.namespaces);
        profile.components.extend(self.components);
        for controller in self
            .controllers
            .into_iter()
            .flat_map(ControllerGroup::controllers)
        {
            profile
                .controllers
                .retain(|known| known.name != controller.name);
            profile.controllers.push(controller);
        }
        self.phases
            .iter()
            .for_each(|entry| entry.merge_into(&mut profile.phases));
        for entry in &self.phases {
            let phases = profile
                .phases
                .iter()
                .filter(|phase| !phase.is_last())
                .map(|phase| &phase.id);
            check_names(file, &entry.needs, "earlier phase", phases.collect())?;
            check_names(
                file,
                &entry.components,
                "component",
                profile.components.keys().collect(),
            )?;
        }
        profile.phases = in_dependency_order(profile.phases).map_err(|looped| {
            let entry = self
                .phases
                .iter()
                .find(|entry| looped.contains(entry.id.get_ref()));
            let problem = format!("these phases need each other: {}", looped.join(" -> "));
            file.error(
                entry.map(|entry| entry.id.span()).unwrap_or_default(),
                problem,
            )
        })?;
        Ok(profile)
    }
}

fn check_names(
    file: &TomlFile,
    used: &[Spanned<Text>],
    what: &str,
    known: Vec<&Text>,
) -> Result<(), SettingsError> {
    let Some(unknown) = used.iter().find(|name| !known.contains(&name.get_ref())) else {
        return Ok(());
    };
    let near = nearest(unknown.get_ref(), known.into_iter().map(Text::as_str));
    let advice = near
        .first()
        .map(|name| format!("; did you mean `{name}`?"))
        .unwrap_or_default();
    Err(file.error(
        unknown.span(),
        format!("there is no {what} `{}`{advice}", unknown.get_ref()),
    ))
}

impl ControllerGroup {
    fn controllers(self) -> impl Iterator<Item = Controller> {
        self.needs.into_iter().map(move |(name, needs)| {
            let needs: Vec<_> = needs.into_iter().flat_map(|need| need.0).collect();
            Controller {
                host: self.host.clone().unwrap_or_else(|| name.clone()),
                account: self
                    .namespace
                    .as_ref()
                    .map(|namespace| ObjectId::new(kind::SERVICE_ACCOUNT, namespace, &name)),
                role_name: format!("{}{name}", self.role_prefix).into(),
                presence: self.presence,
                has_wildcards: self.with_wildcards.contains(&name)
                    || needs.iter().any(|need| need.resource == "*"),
                needs,
                name,
            }
        })
    }
}

impl PhaseEntry {
    fn merge_into(&self, phases: &mut Vec<Phase>) {
        let id = self.id.get_ref();
        let index = phases
            .iter()
            .position(|phase| phase.id == *id)
            .unwrap_or_else(|| {
                phases.push(Phase {
                    id: id.clone(),
                    title: id.clone(),
                    ..Phase::default()
                });
                phases.len() - 1
            });
        let phase = &mut phases[index];
        phase.title = self.title.clone().unwrap_or_else(|| phase.title.clone());
        phase
            .needs
            .extend(self.needs.iter().map(|need| need.get_ref().clone()));
        phase.checks.extend(&self.checks);
        phase
            .components
            .extend(self.components.iter().map(|name| name.get_ref().clone()));
        phase.workloads.extend(self.workloads.iter().cloned());
        phase.services.extend(
            self.services
                .iter()
                .map(|Namespaced(namespace, name)| ObjectId::new(kind::SERVICE, namespace, name)),
        );
        phase.operators.extend(self.operators.iter().cloned());
    }
}

/// Each phase after those that it needs, and otherwise as written. The error is a loop.
fn in_dependency_order(mut left: Vec<Phase>) -> Result<Vec<Phase>, Vec<Text>> {
    fn place(
        id: &Text,
        left: &mut Vec<Phase>,
        path: &mut Vec<Text>,
        ordered: &mut Vec<Phase>,
    ) -> Result<(), Vec<Text>> {
        if let Some(start) = path.iter().position(|passed| passed == id) {
            return Err(path[start..].iter().chain([id]).cloned().collect());
        }
        let Some(index) = left.iter().position(|phase| phase.id == *id) else {
            return Ok(());
        };
        let phase = left.remove(index);
        path.push(id.clone());
        phase
            .needs
            .iter()
            .try_for_each(|need| place(need, left, path, ordered))?;
        path.pop();
        ordered.push(phase);
        Ok(())
    }
    left.sort_by_key(Phase::is_last);
    let mut ordered = Vec::new();
    while let Some(id) = left.first().map(|phase| phase.id.clone()) {
        place(&id, &mut left, &mut Vec::new(), &mut ordered)?;
    }
    Ok(ordered)
}
