//! What is kept of a host's files: the names of settings, a few harmless values, and the public part of certificates.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::text::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Presence {
    #[default]
    Present,
    Missing,
    Denied,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FileRole {
    #[default]
    Configuration,
    /// A unit, a drop-in, or a file of flags.
    Flags,
    Manifest,
    Kubeconfig,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HostFile {
    pub path: Text,
    pub role: FileRole,
    /// The one that reads it. For a manifest, the name of its pod.
    pub program: Text,
    pub syntax_error: Option<SyntaxError>,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SyntaxError {
    pub line: Option<usize>,
    pub message: Text,
}

/// A flag without its dashes, or a key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub line: usize,
    pub key: Text,
    /// Empty unless it is a path, an address, or the value of a key that rules compare.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub value: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Certificate {
    /// Of the file, or of the kubeconfig that embeds it.
    pub path: Text,
    pub common_name: Text,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    /// Its alternative names and addresses.
    pub names: Vec<Text>,
    pub is_authority: bool,
}
