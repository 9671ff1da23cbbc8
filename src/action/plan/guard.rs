//! The reasons to refuse a write that a person may override, one at a time and by name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::ObjectId;

macro_rules! guards {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Guard {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Guard {
            pub const NAMES: &[&str] = &[$($name),*];
        }
    };
}

guards! {
    /// Something that a guard rests on could not be read.
    Unseen = "unseen",
    DataInUse = "data-in-use",
    DataLoss = "data-loss",
    ControllerRunning = "controller-running",
    DestructiveFinalizer = "destructive-finalizer",
    NamespaceContent = "namespace-content",
    Protected = "protected",
    /// A controller must stay free to replace the object.
    Replaceable = "replaceable",
    Wildcard = "wildcard",
    Requester = "requester",
    NodeAlive = "node-alive",
    NodeUnknown = "node-unknown",
    BackendDown = "backend-down",
    EtcdHook = "etcd-hook",
    /// A field is no longer as it was written.
    Changed = "changed",
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Guard {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.into()).map_err(|_| {
            format!(
                "there is no such guard. The guards are: {}",
                Self::NAMES.join(", ")
            )
        })
    }
}

/// Why a plan may not go ahead.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Objection {
    /// `None` for what nobody can override.
    pub guard: Option<Guard>,
    pub text: String,
}

/// An object whose name must be typed, because what happens to it cannot be taken back.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confirmation {
    pub object: ObjectId,
    pub why: String,
    /// What to type: its name, or its kind and namespace too where the name is shared.
    pub word: String,
    /// Another object that stands for the same thing, as a claim does for its volume.
    #[serde(skip)]
    pub alias: Option<Box<ObjectId>>,
}

impl Confirmation {
    pub fn new(object: ObjectId, why: String) -> Self {
        Self {
            word: object.name.to_string(),
            object,
            why,
            alias: None,
        }
    }
}
