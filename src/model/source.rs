//! The sources that feed a snapshot, and the state of the connection to each.

use serde::{Deserialize, Serialize};

use super::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SourceId {
    Api,

    /// What `--journal` names.
    Journal,
    Host(Text),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Connection {
    /// Nothing has been heard yet, or the source has no connection.
    #[default]
    Unknown,
    Up,
    Down {
        outage: Outage,
        detail: Text,
    },
}

impl Connection {
    pub fn down(outage: Outage, detail: impl Into<Text>) -> Self {
        let detail = detail.into();
        Self::Down { outage, detail }
    }

    pub fn outage(&self) -> Option<Outage> {
        match self {
            Self::Down { outage, .. } => Some(*outage),
            _ => None,
        }
    }

    pub fn is_down(&self) -> bool {
        matches!(self, Self::Down { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outage {
    Refused,
    TimedOut,
    NameNotFound,
    CertificateExpired,
    CertificateNotYetValid,
    CertificateUntrusted,
    /// The server is there and answers 401, or turns down the client's certificate.
    CredentialsRejected,
    /// The credentials could not be produced, as when an exec plugin fails.
    NoCredentials,
    Other,
}
