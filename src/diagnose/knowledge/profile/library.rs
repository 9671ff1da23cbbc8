//! The built-in profiles and the user's, and the choice among them.

use super::HostStage;
use super::Profile;
use super::file::ProfileFile;
use crate::diagnose::vocabulary::report::is_journalled;
use crate::model::host::Layout;
use crate::model::{Inquiry, Text};
use crate::settings::{SettingsError, TomlFile};

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../assets/profiles/", $name, ".toml")))),*]
    };
}

/// Detection tries the last first.
const BUILT_IN: &[(&str, &str)] = &built_in![
    "kubernetes",
    "kubeadm",
    "k3s",
    "rke2",
    "k0s",
    "microk8s",
    "managed",
    "eks",
    "gke",
    "aks",
    "openshift-common",
    "microshift",
    "openshift"
];

#[derive(Clone, Debug)]
pub struct Profiles {
    /// The one that every other extends.
    base: Profile,
    others: Vec<Profile>,
    chosen: Option<Text>,
}

impl Profiles {
    /// A user's profile may extend a built-in one, or one of their own in any file.
    pub fn load(user_files: Vec<TomlFile>) -> Result<Self, SettingsError> {
        let built_in = BUILT_IN
            .iter()
            .map(|(name, text)| TomlFile::new(format!("{name}.toml"), *text));
        let parse = |file: TomlFile| Ok((file.parse::<ProfileFile>()?, file));
        let mut left = built_in
            .chain(user_files)
            .map(parse)
            .collect::<Result<Vec<_>, SettingsError>>()?;
        let (written, file) = left.remove(0);
        let mut profiles = Self {
            base: written.extend(Profile::default(), &file)?,
            others: Vec::new(),
            chosen: None,
        };
        while !left.is_empty() {
            let ready = left
                .iter()
                .position(|(written, _)| profiles.base_of(written).is_some());
            let (written, file) = left.remove(ready.unwrap_or_default());
            let Some(base) = profiles.base_of(&written) else {
                let span = written
                    .extends
                    .as_ref()
                    .map(|name| name.span())
                    .unwrap_or_default();
                return Err(file.error(
                    span,
                    format!(
                        "it extends a profile that does not exist, or that extends it. There are: {}",
                        profiles.names().join(", ")
                    ),
                ));
            };
            if profiles.named(written.name.get_ref()).is_some() {
                return Err(file.error(
                    written.name.span(),
                    "a profile of this name exists already; take another name, and extend it",
                ));
            }
            profiles.others.push(written.extend(base.clone(), &file)?);
        }
        Ok(profiles)
    }

    fn base_of(&self, written: &ProfileFile) -> Option<&Profile> {
        written
            .extends
            .as_ref()
            .map_or(Some(&self.base), |name| self.named(name.get_ref()))
    }

    pub fn named(&self, name: &str) -> Option<&Profile> {
        self.others
            .iter()
            .chain([&self.base])
            .find(|profile| profile.name == name)
    }

    pub fn names(&self) -> Vec<&str> {
        [&self.base]
            .into_iter()
            .chain(&self.others)
            .map(|profile| profile.name.as_str())
            .collect()
    }

    pub fn has_phase(&self, id: &str) -> bool {
        is_journalled(id)
            || HostStage::phases().iter().any(|(_, phase)| phase.id == id)
            || self
                .others
                .iter()
                .flat_map(|profile| &profile.phases)
                .any(|phase| phase.id == id)
    }

    /// In the order in which a host is tried against them.
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.others.iter().rev().flat_map(|profile| &profile.layout)
    }

    /// Turns detection off.
    pub fn insist_on(&mut self, name: &str) -> Result<(), String> {
        let profile = self.named(name).ok_or_else(|| {
            format!(
                "there is no profile \"{name}\". Choose one of: {}",
                self.names().join(", ")
            )
        })?;
        self.chosen = Some(profile.name.clone());
        Ok(())
    }

    pub fn choose(&self, inquiry: &Inquiry) -> &Profile {
        let is_detected =
            |profile: &&Profile| profile.detect.iter().any(|sign| sign.holds(inquiry));
        match &self.chosen {
            Some(name) => self.named(name),
            // The header keeps naming the distribution through an outage.
            None => {
                inquiry
                    .with_stale(|| self.others.iter().rev().find(is_detected))
                    .0
            }
        }
        .unwrap_or(&self.base)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Profiles, String> {
        Profiles::load(vec![TomlFile::new("mine.toml", text)]).map_err(|error| error.to_string())
    }

    #[test]
    fn a_users_phase_takes_its_place_before_the_workloads() {
        let profiles = load("name = 'mine'\n[[phases]]\nid = 'vault'\nneeds = ['dns']").unwrap();
        let ids: Vec<_> = profiles
            .named("mine")
            .unwrap()
            .phases
            .iter()
            .map(|phase| phase.id.as_str())
            .collect();
        assert_eq!(
            (ids[0], &ids[ids.len() - 2..]),
            ("etcd", &["vault", "workloads"][..])
        );
    }

    #[test]
    fn mistakes_are_refused_with_file_and_line() {
        let refusal = |text| load(text).unwrap_err();
        assert_eq!(
            refusal("name = 'mine'\n[[phases]]\nid = 'a'\nneed = []"),
            "mine.toml:4: unknown field `need`; did you mean `needs`?"
        );
        assert_eq!(
            refusal("name = 'mine'\n[[phases]]\nid = 'a'\nneeds = ['netwrk']"),
            "mine.toml:4: there is no earlier phase `netwrk`; did you mean `network`?"
        );
        assert_eq!(
            refusal(
                "name = 'mine'\n\n[[phases]]\nid = 'a'\nneeds = ['b']\n[[phases]]\nid = 'b'\nneeds = ['a']"
            ),
            "mine.toml:4: these phases need each other: a -> b -> a"
        );
        assert!(
            refusal("name = 'mine'\nextends = 'mine'")
                .starts_with("mine.toml:2: it extends a profile that does not exist")
        );
    }
}
