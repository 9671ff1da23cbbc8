//! The keys of `config.toml`.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Colour, Folders, SettingsError, TomlFile};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub theme: String,
    pub keymap: String,
    pub ascii: bool,
    pub mouse: bool,
    /// Ring the terminal's bell when the verdict changes.
    pub bell: bool,
    /// How long a deletion may take before it is a warning, by kind, or `default`.
    pub overdue: BTreeMap<String, SignedDuration>,
    pub protect: Protect,
    pub contexts: BTreeMap<String, ContextConfig>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Protect {
    /// More for `protect --system`, each as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub system: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContextConfig {
    pub readonly: bool,
    pub color: Option<Colour>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            theme: "default".into(),
            keymap: "default".into(),
            ascii: false,
            mouse: false,
            bell: false,
            overdue: BTreeMap::new(),
            protect: Protect::default(),
            contexts: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn path(folders: &Folders) -> PathBuf {
        folders.config.join("config.toml")
    }

    pub fn load(folders: &Folders) -> Result<Self, SettingsError> {
        TomlFile::read(&Self::path(folders))?.map_or_else(|| Ok(Self::default()), |file| file.parse())
    }

    pub fn context(&self, name: &str) -> ContextConfig {
        self.contexts.get(name).cloned().unwrap_or_default()
    }
}
