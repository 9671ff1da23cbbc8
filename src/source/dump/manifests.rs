//! Rendered manifests, as `helm get manifest` and `kustomize build` print them. Unlike a dump, they must be read whole.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use super::document::Reading;
use super::load::parser_pool;
use super::parse::{self, Parser};
use crate::model::{Object, Text};
use crate::source::fault::{FileError, FileFault};
use crate::source::limits::{LoadProgress, Meter};

const ENDINGS: [&str; 3] = ["yaml", "yml", "json"];

/// A folder with one of these holds the input of a tool, which may rename, move and add objects.
const UNRENDERED: [(&str, &str); 4] = [
    ("Chart.yaml", "helm template"),
    ("Kustomization", "kustomize build"),
    ("kustomization.yaml", "kustomize build"),
    ("kustomization.yml", "kustomize build"),
];

/// `path` is a file, a folder with all below it, or `-` for standard input.
pub fn read_manifests(path: &Path) -> Result<Vec<Object>, FileError> {
    let progress = LoadProgress::default();
    let pool = parser_pool().map_err(|error| FileError::new(path, error))?;
    let parser = Parser {
        pool: &pool,
        meter: &Meter::new(&progress),
        keeps_logs: false,
    };
    if path == "-" {
        return read(parser, io::stdin().lock()).map_err(|fault| FileError::new(path, fault));
    }
    let mut objects = Vec::new();
    let walk = WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    // Such as `.git`, and the workflows in `.github`.
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    for entry in walk.filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|error| {
            let place = error.path().unwrap_or(path).to_owned();
            FileError::new(
                &place,
                error
                    .into_io_error()
                    .unwrap_or_else(|| io::Error::other("its links form a loop")),
            )
        })?;
        let file = entry.path();
        if let Some((_, tool)) = UNRENDERED
            .iter()
            .find(|(name, _)| entry.file_name() == *name)
        {
            return Err(FileError::new(file, FileFault::Unrendered(tool)));
        }
        let is_manifest = entry.depth() == 0
            || file
                .extension()
                .is_some_and(|it| ENDINGS.iter().any(|end| it.eq_ignore_ascii_case(end)));
        if is_manifest && !entry.file_type().is_dir() {
            let found = File::open(file)
                .map_err(FileFault::from)
                .and_then(|content| read(parser, content));
            objects.extend(found.map_err(|fault| FileError::new(file, fault))?);
        }
    }
    Ok(objects)
}

fn read(parser: Parser, content: impl Read) -> Result<Vec<Object>, FileFault> {
    let reading = Reading {
        implied: None,
        meter: parser.meter,
    };
    let contents = parser.documents(
        parse::text(parser.meter.unpacked(parser.meter.packed(content))),
        0,
        reading,
    );
    parser.meter.check()?;
    let untyped = contents
        .has_untyped
        .then(|| "an object has no apiVersion or no kind".to_owned());
    match contents.problem.or(untyped) {
        Some(problem) => Err(FileFault::Manifest(Text::from(problem))),
        None => Ok(contents
            .documents
            .into_iter()
            .flat_map(|it| it.objects)
            .collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let objects = read_manifests(folder.path()).map_err(|error| error.to_string())?;
        Ok(objects.iter().map(|it| it.id().to_string()).collect())
    }

    const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";

    #[test]
    fn a_folder_is_read_but_for_what_is_no_manifest() {
        let json = "---\n# Source: b\n{\"apiVersion\": \"v1\", \"kind\": \"Service\", \"metadata\": {\"name\": \"b\"}}\n---\n# empty\n";
        let saved = format!("\u{feff}{}", SECRET.replace('\n', "\r\n"));
        let read = folder(&[
            ("a.YML", &saved),
            ("b.yaml", json),
            ("README.md", "a: ["),
            (".ci.yaml", "a: ["),
        ]);
        assert_eq!(read.unwrap(), ["Secret a", "Service b"]);
    }

    #[test]
    fn nothing_is_passed_over_that_might_be_an_object() {
        for (name, text, cause) in [
            ("b.yaml", "kind: [", "b.yaml"),
            (
                "b.yaml",
                "kind: Secret\nmetadata: {name: b}",
                "no apiVersion",
            ),
            ("kustomization.yaml", "namePrefix: x", "kustomize build"),
        ] {
            assert!(
                folder(&[("a.yaml", SECRET), (name, text)])
                    .unwrap_err()
                    .contains(cause),
                "{text}"
            );
        }
    }
}
