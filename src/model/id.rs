//! The identity of an object, which need not exist.

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

use super::kind::{self, Kind};
use super::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct ObjectId {
    pub kind: Kind,
    /// Empty for what is in no namespace. For a file or a component, the host that it is on.
    #[serde(default, alias = "host")]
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

    pub fn host(&self) -> Option<&Text> {
        self.namespace
            .non_empty()
            .filter(|_| !self.kind.is_api_object())
    }

    pub fn namespace_id(&self) -> Option<Self> {
        self.namespace
            .non_empty()
            .filter(|_| self.kind.is_api_object())
            .map(|name| Self::cluster(kind::NAMESPACE, name))
    }

    /// `namespace/name`, `host:name`, or the name alone.
    pub fn path(&self) -> String {
        match self.namespace.non_empty() {
            Some(host) if self.host().is_some() => format!("{host}:{}", self.name),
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

impl Serialize for ObjectId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("kind", &self.kind)?;
        if let Some(place) = self.namespace.non_empty() {
            fields.serialize_entry(
                if self.host().is_some() {
                    "host"
                } else {
                    "namespace"
                },
                place,
            )?;
        }
        fields.serialize_entry("name", &self.name)?;
        fields.end()
    }
}
