//! A set of objects to list or watch.

use serde::{Deserialize, Serialize};

use super::id::ObjectId;
use super::kind::{self, Kind};
use super::labels::Selector;
use super::objects::Object;
use super::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Query {
    pub kind: Kind,
    /// Empty for all namespaces, and for kinds that have none.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub namespace: Text,
    #[serde(default)]
    pub filter: Filter,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Filter {
    #[default]
    All,
    Name(Text),
    Labels(Selector),
    /// Pods that are bound to this node.
    OnNode(Text),
    /// Events about an object of this name.
    About(Text),
    /// Events with this reason.
    Reason(Text),
    /// What `Object::is_troubled` accepts. A source can find these without reading the healthy ones.
    Troubled,
    /// All, with their specs, of a kind whose lists otherwise hold only metadata.
    Specs,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self::within(kind, "")
    }

    pub fn within(kind: Kind, namespace: impl Into<Text>) -> Self {
        Self {
            kind,
            namespace: namespace.into(),
            filter: Filter::All,
        }
    }

    pub fn one(id: &ObjectId) -> Self {
        Self::within(id.kind, &id.namespace).filtered(Filter::Name(id.name.clone()))
    }

    pub fn filtered(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    pub fn labelled(self, selector: &Selector) -> Self {
        self.filtered(if selector.is_empty() {
            Filter::All
        } else {
            Filter::Labels(selector.clone())
        })
    }

    /// Whether it names one object, rather than a name in every namespace.
    pub fn is_one(&self) -> bool {
        matches!(self.filter, Filter::Name(_))
            && (!self.namespace.is_empty()
                || self
                    .kind
                    .well_known()
                    .is_some_and(|resource| !resource.namespaced))
    }

    /// The queries whose answer holds all of this one's, narrowest first, starting with itself.
    pub fn widenings(&self) -> [Self; 4] {
        if self.filter == Filter::Specs {
            let everywhere = Self::all(self.kind).filtered(Filter::Specs);
            return [self.clone(), self.clone(), everywhere.clone(), everywhere];
        }
        [
            self.clone(),
            Self::within(self.kind, &self.namespace),
            Self::all(self.kind).filtered(self.filter.clone()),
            Self::all(self.kind),
        ]
    }

    /// Whether its objects' metadata is all that is kept of them.
    pub fn needs_only_metadata(&self) -> bool {
        (Object::is_only_metadata(self.kind) || self.kind == kind::CONFIG_MAP)
            && !self.needs_own_answer()
    }

    /// Whether it asks for what a wider list leaves out: specs, or the data of a public ConfigMap.
    pub fn needs_own_answer(&self) -> bool {
        match self.filter {
            Filter::Name(_) => self.kind == kind::CONFIG_MAP && self.namespace == "kube-public",
            _ => self.filter == Filter::Specs,
        }
    }

    pub fn matches(&self, object: &Object) -> bool {
        let meta = object.meta();
        (self.namespace.is_empty() || self.namespace == meta.namespace)
            && match (&self.filter, object) {
                (Filter::All | Filter::Specs, _) => true,
                (Filter::Name(name), _) => meta.name == *name,
                (Filter::Labels(selector), _) => selector.matches(&meta.labels),
                (Filter::OnNode(node), Object::Pod(pod)) => pod.spec.node_name == *node,
                (Filter::About(name), Object::Event(event)) => event.involved_object.name == *name,
                (Filter::Reason(reason), Object::Event(event)) => event.reason == *reason,
                (Filter::OnNode(_) | Filter::About(_) | Filter::Reason(_), _) => false,
                (Filter::Troubled, _) => object.is_troubled(),
            }
    }
}
