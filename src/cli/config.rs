//! `unwedge config`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::exit::{Exit, Failure};
use super::input;
use super::invocation::Invocation;
use crate::diagnose::Case;
use crate::diagnose::facts::protection::{self, SystemEntry};
use crate::model::{Inquiry, Text};
use crate::settings::Config;
use crate::source::{Cluster, KubeconfigError, Mode};

/// The settings are worth printing without a cluster too.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn run(invocation: &Invocation) -> Result<Exit, Failure> {
    let (folders, config) = (&invocation.folders, &invocation.config);
    let knowledge = &invocation.knowledge;
    let inside = |name: &str| folders.config.join(name);
    let paths: [(&str, PathBuf); 7] = [
        ("config", Config::path(folders)),
        ("themes", inside("themes")),
        ("keymaps", inside("keymaps")),
        ("profiles", inside("profiles")),
        ("finalizers", inside("finalizers.toml")),
        ("signatures", inside("signatures.toml")),
        ("state", folders.state.clone()),
    ];
    let line = |(name, path): &(&str, PathBuf)| {
        let remark = if path.exists() { "" } else { " (not there)" };
        format!("# {name:<11}{}{remark}\n", path.display())
    };
    let settings = toml::to_string(config).map_err(Failure::failed)?;
    let warnings = [idle_readonly(invocation), idle_protection(invocation).await].concat();
    let warned: String = warnings
        .iter()
        .map(|it| format!("# Warning: {}\n", Text::new(it)))
        .collect();
    let text = format!(
        "{}#\n# Profiles: {}\n{warned}\n{settings}",
        paths.iter().map(line).collect::<String>(),
        knowledge.profiles.names().join(", ")
    );
    let fields = || {
        let paths: serde_json::Map<_, _> = paths
            .iter()
            .map(|(name, path)| ((*name).into(), path.to_string_lossy().into()))
            .collect();
        json!({"paths": paths, "profiles": knowledge.profiles.names(), "settings": config, "warnings": warnings})
    };
    invocation.show(|_| text.clone(), fields, || format!("```toml\n{text}```\n"))?;
    Ok(Exit::Done)
}

fn idle_readonly(invocation: &Invocation) -> Vec<String> {
    let config = &invocation.config;
    if !config.contexts.values().any(|table| table.readonly) {
        return Vec::new();
    }
    match Cluster::open(&invocation.target()) {
        Ok(cluster) => config.idle_readonly(cluster.contexts()),
        Err(
            KubeconfigError::NoContext { known } | KubeconfigError::UnknownContext { known, .. },
        ) => config.idle_readonly(&known),
        Err(error) => vec![format!(
            "Which contexts are read-only was not checked: {error}"
        )],
    }
}

async fn idle_protection(invocation: &Invocation) -> Vec<String> {
    let entries = &invocation.config.protect.system;
    if entries.is_empty() {
        return Vec::new();
    }
    let judge = |inquiry: &Inquiry| {
        let case = Case::open(inquiry, &invocation.knowledge);
        let warning = |entry: &String| match protection::listed(&case, entry) {
            SystemEntry::Found(_) => None,
            SystemEntry::Nothing(warning)
            | SystemEntry::Unseen(warning)
            | SystemEntry::Unclear(warning) => Some(warning),
        };
        entries.iter().filter_map(warning).collect()
    };
    match input::open(invocation, Mode::Once).await {
        Ok(mut engine) => {
            engine
                .settle(invocation.flags.timeout.unwrap_or(PATIENCE), judge)
                .await
        }
        Err(failure) => vec![format!(
            "What `protect.system` matches was not checked: {failure}"
        )],
    }
}
