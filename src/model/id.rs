//! The identity of an object, which need not exist.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::kind::{self, Kind};
use super::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    pub kind: Kind,
    /// Empty for what is in no namespace.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub namespace: Text,
    pub name: Text,
}

impl ObjectId {
    pub fn new(kind: Kind, namespace: impl Into<Text>, name: impl Into<Text>) -> Self {
        Self {
            kind,
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn cluster(kind: Kind, name: impl Into<Text>) -> Self {
        Self::new(kind, "", name)
    }

    pub fn component(name: impl Into<Text>) -> Self {
        Self::cluster(kind::COMPONENT, name)
    }

    /// Another object in the same namespace.
    pub fn sibling(&self, kind: Kind, name: impl Into<Text>) -> Self {
        Self::new(kind, &self.namespace, name)
    }

    pub fn namespace_id(&self) -> Option<Self> {
        self.namespace
            .non_empty()
            .map(|name| Self::cluster(kind::NAMESPACE, name))
    }

    /// `namespace/name`, or the name alone.
    pub fn path(&self) -> String {
        match self.namespace.non_empty() {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.to_string(),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.path())
    }
}
