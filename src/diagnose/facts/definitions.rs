//! What the roles and bindings of this cluster's version are meant to be.

use std::sync::OnceLock;

use serde_json::Value;

use crate::diagnose::knowledge::{Baseline, Case};
use crate::model::objects::Role;
use crate::model::{Inquiry, Kind, Object, Slim, kind};

macro_rules! versions {
    ($($minor:literal),*) => {
        static BOOTSTRAP: [(u32, &str, OnceLock<Vec<Definition>>); [$($minor),*].len()] =
            [$(($minor, include_str!(concat!("../../../assets/roles/1.", $minor, ".json")), OnceLock::new())),*];
    };
}
versions!(29, 30, 31, 32, 33, 34, 35, 36, 37);

#[derive(Clone, Debug)]
pub struct Definition {
    pub manifest: Value,
    pub object: Object,
    pub source: DefinitionSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionSource {
    /// What an API server of the cluster's own version creates.
    Upstream,
    /// The same for the newest version that is known, this minor one, where the cluster is newer still.
    Earlier(u32),
    /// What the snapshot given with `--baseline` holds.
    Baseline,
    /// A controller's binding, which follows from the names in the profile.
    Profile,
}

impl Definition {
    pub fn new(manifest: Value, source: DefinitionSource) -> Option<Self> {
        let object = Object::decode(
            Kind::of(manifest["apiVersion"].as_str()?, manifest["kind"].as_str()?),
            &manifest,
        )
        .ok()?;
        Some(Self {
            manifest,
            object,
            source,
        })
    }
}

/// Empty for a version that is not known.
pub fn upstream(case: &Case) -> &'static [Definition] {
    case.version()
        .ok()
        .and_then(|version| version.minor())
        .map_or(&[], of_version)
}

/// Those of the newest version that is known, if the cluster is newer.
pub fn earlier(case: &Case) -> impl Iterator<Item = Definition> {
    let (newest, ..) = BOOTSTRAP[BOOTSTRAP.len() - 1];
    let is_newer = case.version().ok().and_then(|version| version.minor()) > Some(newest);
    let known = if is_newer { of_version(newest) } else { &[] };
    known.iter().map(move |it| Definition {
        source: DefinitionSource::Earlier(newest),
        ..it.clone()
    })
}

fn of_version(minor: u32) -> &'static [Definition] {
    let Some((_, text, parsed)) = BOOTSTRAP.iter().find(|(known, ..)| *known == minor) else {
        return &[];
    };
    parsed.get_or_init(|| {
        let manifests: Vec<Value> =
            serde_json::from_str(text).expect("the built-in roles are JSON");
        manifests
            .into_iter()
            .filter_map(|manifest| Definition::new(manifest, DefinitionSource::Upstream))
            .collect()
    })
}

/// A baseline of another minor version is no source: roles change between them.
pub fn baseline<'a>(case: &Case<'a>) -> Option<&'a Baseline> {
    let baseline = case.knowledge.baseline.as_ref()?;
    let minor = |inquiry: &Inquiry| inquiry.version().ok()?.minor();
    let then = minor(&Inquiry::new(&baseline.snapshot, baseline.at));
    then.zip(minor(case))
        .is_none_or(|(then, now)| then == now)
        .then_some(baseline)
}

/// Upstream's ClusterRoles, and the baseline's others.
pub fn cluster_roles<'a>(case: &Case<'a>) -> Vec<&'a Role> {
    let saved = baseline(case)
        .into_iter()
        .flat_map(|baseline| baseline.snapshot.objects());
    let objects = upstream(case)
        .iter()
        .map(|definition| &definition.object)
        .chain(saved);
    let mut roles: Vec<&Role> = objects
        .filter(|it| it.meta().kind == kind::CLUSTER_ROLE)
        .filter_map(Role::from_object)
        .collect();
    roles.sort_by_key(|role| &role.metadata.name);
    roles.dedup_by_key(|role| &role.metadata.name);
    roles
}
