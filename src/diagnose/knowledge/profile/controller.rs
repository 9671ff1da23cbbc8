//! A controller: who it acts as, and what it must be allowed to do.

use serde::Deserialize;

use super::Presence;
use crate::model::{Access, Identity, ObjectId, Text, kind};

#[derive(Clone, Debug)]
pub struct Controller {
    pub name: Text,
    /// The component that it runs in.
    pub host: Text,
    /// `None` if it acts as the user that its role is named after.
    pub account: Option<ObjectId>,
    /// Of both its ClusterRole and its ClusterRoleBinding.
    pub role_name: Text,
    /// An optional controller with neither role nor binding is not installed.
    pub presence: Presence,
    pub needs: Vec<Access>,
    /// Whether its role has a wildcard by design.
    pub has_wildcards: bool,
}

impl Controller {
    pub fn role(&self) -> ObjectId {
        ObjectId::cluster(kind::CLUSTER_ROLE, &self.role_name)
    }

    pub fn binding(&self) -> ObjectId {
        ObjectId::cluster(kind::CLUSTER_ROLE_BINDING, &self.role_name)
    }

    pub fn identity(&self) -> Identity {
        self.account
            .as_ref()
            .map_or_else(|| Identity::user(&self.role_name), Identity::account)
    }
}

/// `VERB,VERB RESOURCE[.GROUP] [NAME]`, such as `create,update replicasets.apps`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct RequiredAccess(pub Vec<Access>);

impl TryFrom<String> for RequiredAccess {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (verbs, target, name) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [verbs, target] => (verbs, target, ""),
            [verbs, target, name] => (verbs, target, name),
            _ => {
                return Err(format!(
                    "write `{text}` as VERB,VERB RESOURCE[.GROUP] [NAME]"
                ));
            }
        };
        let (resource, group) = target.split_once('.').unwrap_or((target, ""));
        let access = |verb: &str| Access {
            verb: verb.into(),
            group: group.into(),
            resource: resource.into(),
            name: name.into(),
            ..Access::default()
        };
        Ok(Self(verbs.split(',').map(access).collect()))
    }
}
