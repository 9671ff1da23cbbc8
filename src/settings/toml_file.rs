//! A TOML file whose errors name the file, the line and the nearest valid name.

use std::fs;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("{file}:{line}: {problem}")]
    Invalid {
        file: String,
        line: usize,
        problem: String,
    },
}

#[derive(Clone, Debug)]
pub struct TomlFile {
    pub name: String,
    text: String,
}

impl TomlFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
        }
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>, SettingsError> {
        let read = |file: fs::File| {
            let mut text = String::new();
            match DecodeReaderBytes::new(file)
                .take(MOST_BYTES)
                .read_to_string(&mut text)? as u64
            {
                MOST_BYTES => Err(io::Error::other("it is larger than the limit of 1 MiB")),
                _ => Ok(text),
            }
        };
        match fs::File::open(path).and_then(read) {
            Ok(text) => Ok(Some(Self::new(path.display().to_string(), text))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(SettingsError::Unreadable {
                file: path.display().to_string(),
                cause,
            }),
        }
    }

    /// Every `.toml` file in a folder, which need not exist, by name.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>, SettingsError> {
        let paths = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<_> = match paths {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|cause| SettingsError::Unreadable {
                file: folder.display().to_string(),
                cause,
            })?,
        };
        paths.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension == "toml")
        });
        paths.sort();
        paths
            .iter()
            .filter_map(|path| Self::read(path).transpose())
            .collect()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SettingsError> {
        toml::from_str(&self.text).map_err(|error| {
            self.error(
                error.span().unwrap_or_default(),
                with_suggestion(error.message()),
            )
        })
    }

    /// An error about what stands at `span`, as `toml::Spanned` gives it.
    pub fn error(&self, span: Range<usize>, problem: impl Into<String>) -> SettingsError {
        let line = self
            .text
            .bytes()
            .take(span.start)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        SettingsError::Invalid {
            file: self.name.clone(),
            line,
            problem: problem.into(),
        }
    }
}

/// serde words an unknown name as "unknown field `x`, expected one of `a`, `b`", and gives it no other form.
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let typed = quoted.next().filter(|_| message.starts_with("unknown "));
    match typed.and_then(|typed| nearest(typed, quoted).first().copied()) {
        Some(name) => {
            format!(
                "{}; did you mean `{name}`?",
                message.split(", expected").next().unwrap_or(message)
            )
        }
        None => message.to_owned(),
    }
}

/// Up to three of the candidates that could be what was meant, the likeliest first.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut scored: Vec<_> = candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(typed, name), name))
        .collect();
    // The score undervalues a swap in a very short name.
    scored.retain(|(score, name)| *score > 0.75 || strsim::osa_distance(typed, name) == 1);
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::config::Config;

    #[test]
    fn a_typo_is_reported_with_its_line_and_the_nearest_name() {
        let error = TomlFile::new("config.toml", "bell = true\nthem = \"dark\"\n")
            .parse::<Config>()
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "config.toml:2: unknown field `them`; did you mean `theme`?"
        );
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let folder = tempfile::tempdir().unwrap();
        let utf16: Vec<u8> = "\u{feff}bell = true\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in ["\u{feff}bell = true\r\n".as_bytes(), &utf16] {
            fs::write(folder.path().join("config.toml"), bytes).unwrap();
            assert!(
                TomlFile::read_all(folder.path()).unwrap()[0]
                    .parse::<Config>()
                    .unwrap()
                    .bell
            );
        }
    }
}
