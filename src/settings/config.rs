//! The keys of `config.toml`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::colour::Colour;
use super::folders::Folders;
use super::silence::SilenceConfig;
use super::toml_file::{SettingsError, TomlFile};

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
    pub protect: ProtectConfig,
    /// By the name of a context, or a pattern of names.
    pub contexts: BTreeMap<String, ContextConfig>,
    /// Warnings that have been accepted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub silence: Vec<SilenceConfig>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProtectConfig {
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
            protect: ProtectConfig::default(),
            contexts: BTreeMap::new(),
            silence: Vec::new(),
        }
    }
}

impl Config {
    pub fn path(folders: &Folders) -> PathBuf {
        folders.config.join("config.toml")
    }

    pub fn load(folders: &Folders) -> Result<Self, SettingsError> {
        TomlFile::read(&Self::path(folders))?
            .map_or_else(|| Ok(Self::default()), |file| file.parse())
    }

    /// Read-only if any table that fits says so. Any other setting comes from the most exact table that has it.
    pub fn context(&self, name: &str) -> ContextConfig {
        let mut fitting: Vec<_> = self
            .contexts
            .iter()
            .filter(|(pattern, _)| fits(pattern, name))
            .collect();
        fitting.sort_by_key(|(pattern, _)| {
            let literals = pattern.chars().filter(|c| !matches!(c, '*' | '?')).count();
            (
                *pattern != name,
                Reverse(literals),
                pattern.matches('*').count(),
            )
        });
        ContextConfig {
            readonly: fitting.iter().any(|(_, table)| table.readonly),
            color: fitting.iter().find_map(|(_, table)| table.color),
        }
    }

    /// A warning for each `readonly` that fits none of these contexts, and so guards nothing.
    pub fn idle_readonly(&self, contexts: &[String]) -> Vec<String> {
        self.contexts
            .iter()
            .filter(|(pattern, table)| table.readonly && !contexts.iter().any(|name| fits(pattern, name)))
            .map(|(pattern, _)| {
                format!("[contexts.{pattern:?}] in config.toml sets readonly, but matches no context of the kubeconfig.")
            })
            .collect()
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn config() -> Config {
        let text = r#"
            [contexts]
            "*" = { color = "green" }
            "prod-*" = { readonly = true, color = "red" }
            "prod-eu*" = { color = "yellow" }
            prod-eu = { readonly = false, color = "blue" }
            prod-us = { readonly = false }
            "stage-*" = { color = "cyan" }"#;
        toml::from_str(text).unwrap()
    }

    #[test]
    fn read_only_wins_and_otherwise_the_most_exact_pattern() {
        let config = config();
        for (name, readonly, coloured_by) in [
            ("prod-eu", true, "prod-eu"),
            ("prod-eu2", true, "prod-eu*"),
            ("prod-us", true, "prod-*"),
            ("preprod-eu", false, "*"),
        ] {
            let found = config.context(name);
            assert_eq!(
                json!([found.readonly, found.color]),
                json!([readonly, config.contexts[coloured_by].color]),
                "{name}"
            );
        }
    }

    #[test]
    fn only_a_read_only_pattern_is_reported_for_matching_nothing() {
        assert!(config().idle_readonly(&["prod-ap".into()]).is_empty());
        let [warning] = &config().idle_readonly(&["production".into()])[..] else {
            panic!("not one warning")
        };
        assert!(warning.starts_with(r#"[contexts."prod-*"]"#));
    }
}
