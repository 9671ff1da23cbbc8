//! The part of a survey that reads the layout's files, and looks for the paths that those name.

use super::Survey;

use itertools::Itertools;

use crate::model::Text;
use crate::model::host::FileRole;
use crate::source::host::ask::Ask;
use crate::source::host::files;

impl Survey<'_> {
    /// Each with its role, or none for a certificate, and the program that reads it.
    pub(super) fn files(&self) -> Vec<(Ask, Option<FileRole>, Text)> {
        let mut files = Vec::new();
        let mut add = |ask: fn(Text) -> Ask, role, program: &str, paths: Vec<Text>| {
            files.extend(
                paths
                    .into_iter()
                    .map(|path| (ask(path), role, Text::from(program))),
            );
        };
        let all = |patterns: &[Text]| {
            patterns
                .iter()
                .flat_map(|it| self.matches(it).into_iter().sorted())
                .collect()
        };
        for unit in &self.host.units {
            let own = self
                .layout
                .configuration
                .get(unit.program())
                .map(|it| all(it))
                .unwrap_or_default();
            add(
                Ask::Settings,
                Some(FileRole::Configuration),
                unit.program(),
                own,
            );
            add(
                Ask::Settings,
                Some(FileRole::Flags),
                unit.program(),
                self.shown(&unit.name)
                    .map(|it| it.files())
                    .unwrap_or_default(),
            );
        }
        add(
            Ask::Settings,
            Some(FileRole::Manifest),
            "",
            all(self.manifests().as_slice()),
        );
        add(
            Ask::Kubeconfig,
            Some(FileRole::Kubeconfig),
            "",
            all(&self.layout.kubeconfigs),
        );
        add(Ask::Certificates, None, "", all(&self.layout.certificates));
        files
    }

    pub(super) fn note_files(&mut self, wanted: Vec<(Ask, Option<FileRole>, Text)>) {
        for (ask, role, program) in wanted {
            let (Ask::Settings(path) | Ask::Kubeconfig(path) | Ask::Certificates(path)) = &ask
            else {
                continue;
            };
            self.host
                .paths
                .extend(self.replies.presence(&ask).map(|it| (path.clone(), it)));
            let Some(text) = self.replies.text(&ask) else {
                continue;
            };
            self.host
                .files
                .extend(role.map(|role| files::read(path, role, &program, text)));
            self.host.certificates.extend(match role {
                None => files::certificate(path, text),
                Some(FileRole::Kubeconfig) => files::embedded_certificate(path, text),
                Some(_) => None,
            });
        }
    }

    pub(super) fn named_paths(&self) -> Vec<Ask> {
        let values = self
            .host
            .files
            .iter()
            .flat_map(|file| &file.settings)
            .map(|it| &it.value);
        let named = values.chain(self.host.units.iter().map(|unit| &unit.executable));
        named
            .filter(|it| it.starts_with('/') && !it.contains([',', ' ', '$']))
            .cloned()
            .map(Ask::Exists)
            .collect()
    }

    pub(super) fn note_paths(&mut self) {
        for ask in self.replies.0.keys() {
            if let (Ask::Exists(path), Some(presence)) = (ask, self.replies.presence(ask)) {
                self.host.paths.entry(path.clone()).or_insert(presence);
            }
        }
    }
}
