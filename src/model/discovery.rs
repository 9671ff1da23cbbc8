//! The kinds that a cluster serves.

use serde::{Deserialize, Serialize};

use super::kind::Kind;
use super::list::List;
use super::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Discovery {
    /// Each kind once, in its preferred version.
    pub resources: Vec<ApiResource>,
    /// `group/version` of each API that did not answer. Their kinds are unseen, not absent.
    pub broken: Vec<Text>,
}

impl Discovery {
    pub fn find(&self, kind: Kind) -> Option<&ApiResource> {
        self.resources.iter().find(|resource| resource.kind == kind)
    }

    pub fn is_broken(&self, group: &str) -> bool {
        self.broken
            .iter()
            .any(|api| api.split('/').next() == Some(group))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ApiResource {
    pub kind: Kind,
    pub version: Text,
    pub plural: Text,
    pub short_names: List<Text>,
    pub namespaced: bool,
    pub verbs: List<Text>,
}

impl ApiResource {
    /// A kind that no server has described, taken to have the usual verbs.
    pub fn assumed(kind: Kind, version: &str, plural: &str, short: &str, namespaced: bool) -> Self {
        let verbs = "get list watch create update patch delete";
        Self {
            kind,
            version: version.into(),
            plural: plural.into(),
            short_names: Text::new(short).non_empty().cloned().into_iter().collect(),
            namespaced,
            verbs: verbs.split(' ').map(Text::new).collect(),
        }
    }

    pub fn api_version(&self) -> String {
        match self.kind.group {
            "" => self.version.to_string(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// `deployments.apps`, which is also the name of a custom kind's definition.
    pub fn qualified(&self) -> String {
        match self.kind.group {
            "" => self.plural.to_string(),
            group => format!("{}.{group}", self.plural),
        }
    }

    /// Whether `kubectl` would take `spelling` for this kind: `pvc`, `Machine`, `machines.cluster.x-k8s.io`.
    pub fn is_spelled(&self, spelling: &str) -> bool {
        let spelling = spelling.to_lowercase();
        let (name, group) = spelling.split_once('.').unwrap_or((&spelling, ""));
        let unversioned = group
            .strip_prefix(self.version.as_str())
            .and_then(|rest| rest.strip_prefix('.'));
        (self.plural == name
            || self.kind.name.eq_ignore_ascii_case(name)
            || self.short_names.has(name))
            && (self.kind.group.starts_with(group) || unversioned == Some(self.kind.group))
    }
}

#[cfg(test)]
mod tests {
    use crate::model::kind;

    #[test]
    fn kinds_are_spelled_as_kubectl_takes_them() {
        let deployments = kind::DEPLOYMENT.well_known().unwrap();
        for spelling in [
            "deploy",
            "Deployment",
            "deployments.apps",
            "deployments.v1.apps",
        ] {
            assert!(deployments.is_spelled(spelling), "{spelling}");
        }
        assert!(!deployments.is_spelled("deployments.example.com"));
    }
}
