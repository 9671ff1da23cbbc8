//! Roles and bindings, of a namespace or of the cluster.

use crate::model::id::ObjectId;
use crate::model::kind;
use crate::model::labels::Selector;
use crate::model::list::List;
use crate::model::meta::Meta;
use crate::model::question::{Access, Identity};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Role {
        pub metadata: Meta,
        pub rules: List<PolicyRule>,
        /// With one, a controller overwrites the rules with those of the ClusterRoles that it selects.
        pub aggregation_rule: Option<AggregationRule>,
    }

    pub struct AggregationRule {
        pub cluster_role_selectors: List<Selector>,
    }

    pub struct PolicyRule {
        pub verbs: List<Text>,
        pub api_groups: List<Text>,
        pub resources: List<Text>,
        pub resource_names: List<Text>,
        #[serde(rename = "nonResourceURLs")]
        pub non_resource_urls: List<Text>,
    }

    pub struct Binding {
        pub metadata: Meta,
        pub role_ref: RoleRef,
        pub subjects: List<Subject>,
    }

    pub struct RoleRef {
        pub kind: Text,
        pub name: Text,
    }

    pub struct Subject {
        pub kind: Text,
        pub namespace: Text,
        pub name: Text,
    }
}

impl Meta {
    /// Whether a starting API server leaves this bootstrap role or binding as it finds it.
    pub fn opts_out_of_autoupdate(&self) -> bool {
        self.annotations
            .is("rbac.authorization.kubernetes.io/autoupdate", "false")
    }
}

impl Role {
    pub fn is_aggregated(&self) -> bool {
        self.aggregation_rule.is_some()
    }

    pub fn selectors(&self) -> &[Selector] {
        self.aggregation_rule
            .as_ref()
            .map_or(&[], |rule| &rule.cluster_role_selectors)
    }

    /// Whether its aggregation rule takes in the other role.
    pub fn selects(&self, other: &Self) -> bool {
        let other = &other.metadata;
        other.kind == kind::CLUSTER_ROLE
            && other.name != self.metadata.name
            && self.selectors().iter().any(|it| it.matches(&other.labels))
    }

    pub fn allows(&self, access: &Access) -> bool {
        self.rules.iter().any(|rule| rule.allows(access))
    }
}

impl PolicyRule {
    pub fn allows(&self, access: &Access) -> bool {
        let any_parent = || {
            let subresource = access.resource.split_once('/');
            subresource.is_some_and(|(_, sub)| self.resources.has(&format!("*/{sub}")))
        };
        self.verbs.covers(&access.verb)
            && self.api_groups.covers(&access.group)
            && (self.resources.covers(&access.resource) || any_parent())
            && (self.resource_names.is_empty() || self.resource_names.has(&access.name))
    }

    pub fn has_wildcard(&self) -> bool {
        self.verbs.has("*") || self.api_groups.has("*") || self.resources.has("*")
    }
}

impl Binding {
    pub fn role(&self) -> ObjectId {
        match self.role_ref.kind.as_str() {
            "Role" => ObjectId::new(kind::ROLE, &self.metadata.namespace, &self.role_ref.name),
            _ => ObjectId::cluster(kind::CLUSTER_ROLE, &self.role_ref.name),
        }
    }

    pub fn accounts(&self) -> impl Iterator<Item = ObjectId> {
        self.subjects
            .iter()
            .filter(|subject| subject.kind == "ServiceAccount")
            .map(|subject| {
                let namespace = subject
                    .namespace
                    .non_empty()
                    .unwrap_or(&self.metadata.namespace);
                ObjectId::new(kind::SERVICE_ACCOUNT, namespace, &subject.name)
            })
    }

    pub fn binds(&self, identity: &Identity) -> bool {
        let account = identity
            .user
            .strip_prefix("system:serviceaccount:")
            .and_then(|rest| rest.split_once(':'));
        let names_it = |subject: &Subject| match subject.kind.as_str() {
            "User" => subject.name == identity.user,
            "Group" => identity.groups.contains(&subject.name),
            _ => false,
        };
        self.accounts()
            .any(|bound| account == Some((&bound.namespace, &bound.name)))
            || self.subjects.iter().any(names_it)
    }
}
