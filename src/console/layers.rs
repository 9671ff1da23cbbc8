//! The files that make up a theme or a keymap, each overriding only what it names.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::settings::{SettingsError, TomlFile, nearest};

const BASE: &str = "default";

#[derive(Debug, thiserror::Error)]
pub enum AppearanceError {
    #[error(transparent)]
    File(#[from] SettingsError),
    #[error("{0}")]
    Unknown(String),
}

/// Themes, or keymaps.
pub struct LayerFolder {
    pub noun: &'static str,
    pub built_in: &'static [(&'static str, &'static str)],
}

#[derive(Deserialize)]
struct Lineage {
    extends: Option<Spanned<String>>,
}

impl LayerFolder {
    /// The default, then the built-in one that is named or extended, then the user's file of that name.
    pub fn layers<T: DeserializeOwned>(
        &self,
        name: &str,
        config: &Path,
    ) -> Result<Vec<(T, TomlFile)>, AppearanceError> {
        let folder = config.join(format!("{}s", self.noun));
        let own = TomlFile::read(&folder.join(format!("{name}.toml")))?;
        let extends = own
            .as_ref()
            .map(TomlFile::parse::<Lineage>)
            .transpose()?
            .and_then(|lineage| lineage.extends);
        let parent = match (&own, extends) {
            (Some(file), Some(parent)) => {
                Some(self.file(parent.get_ref()).ok_or_else(|| {
                    file.error(parent.span(), self.unknown(parent.get_ref(), &[]))
                })?)
            }
            _ => self.file(name),
        };
        if own.is_none() && parent.is_none() {
            let files = TomlFile::read_all(&folder)?;
            let names: Vec<&str> = files
                .iter()
                .filter_map(|file| Path::new(&file.name).file_stem()?.to_str())
                .collect();
            let hint = format!(
                "{}. Your own go in {}",
                self.unknown(name, &names),
                folder.display()
            );
            return Err(AppearanceError::Unknown(hint));
        }
        let files = self.file(BASE).into_iter().chain(parent).chain(own);
        files.map(|file| Ok((file.parse()?, file))).collect()
    }

    fn file(&self, name: &str) -> Option<TomlFile> {
        let (_, text) = self.built_in.iter().find(|(known, _)| *known == name)?;
        Some(TomlFile::new(
            format!("the built-in {} {name}", self.noun),
            *text,
        ))
    }

    fn unknown(&self, name: &str, own: &[&str]) -> String {
        let built_in = self.built_in.iter().map(|(name, _)| *name);
        let names: Vec<&str> = built_in.chain(own.iter().copied()).collect();
        let advice = match nearest(name, names.iter().copied()).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("choose one of: {}", names.join(", ")),
        };
        format!("there is no {} `{name}` ({advice})", self.noun)
    }
}

#[cfg(test)]
pub fn config_with(path: &str, text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    folder
}
