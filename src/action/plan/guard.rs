//! The reasons to refuse a write that a person may override, one at a time and by name.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantNames};

use crate::model::ObjectId;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Guard {
    /// Something that a guard rests on could not be read.
    Unseen,
    DataInUse,
    DataLoss,
    ControllerRunning,
    DestructiveFinalizer,
    NamespaceContent,
    Protected,
    /// A controller must stay free to replace the object.
    Replaceable,
    Wildcard,
    Requester,
    NodeAlive,
    NodeUnknown,
    BackendDown,
    EtcdHook,
    /// A field is no longer as it was written.
    Changed,
}

impl FromStr for Guard {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.into()).map_err(|_| {
            let names = Self::VARIANTS.join(", ");
            format!("there is no such safety check. Their names are: {names}")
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
