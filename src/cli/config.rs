//! `unwedge config`.

use std::path::PathBuf;

use serde_json::json;

use super::{Exit, Failure, Invocation};
use crate::settings::Config;

pub fn run(invocation: &Invocation) -> Result<Exit, Failure> {
    let Invocation { folders, config, handbook, .. } = invocation;
    let inside = |name: &str| folders.config.join(name);
    let paths: [(&str, PathBuf); 6] = [
        ("config", Config::path(folders)),
        ("themes", inside("themes")),
        ("keymaps", inside("keymaps")),
        ("profiles", inside("profiles")),
        ("finalizers", inside("finalizers.toml")),
        ("state", folders.state.clone()),
    ];
    let line = |(name, path): &(&str, PathBuf)| {
        format!("# {name:<11}{}{}\n", path.display(), if path.exists() { "" } else { " (not there)" })
    };
    let settings = toml::to_string(config).map_err(Failure::failed)?;
    let text = format!(
        "{}#\n# Profiles: {}\n\n{settings}",
        paths.iter().map(line).collect::<String>(),
        handbook.profiles.names().join(", ")
    );
    let fields = || {
        let paths: serde_json::Map<_, _> =
            paths.iter().map(|(name, path)| ((*name).into(), path.to_string_lossy().into())).collect();
        json!({"paths": paths, "profiles": handbook.profiles.names(), "settings": config})
    };
    invocation.show(|_| text.clone(), fields, || format!("```toml\n{text}```\n"))?;
    Ok(Exit::Done)
}
