//! What is known before any cluster is seen: the built-in data, and what the user has added to it.

pub mod baseline;
pub mod case;
pub mod catalogue;
pub mod hooks;
pub mod opt_out;
pub mod profile;
pub mod signatures;

use self::signatures::Signatures;
use std::collections::BTreeMap;

use jiff::SignedDuration;
use std::sync::Arc;

use self::catalogue::Catalogue;
use self::hooks::RuleTable;
use self::profile::Profiles;
use crate::settings::SilenceConfig;

pub use self::baseline::Baseline;
pub use self::case::{Case, PATIENCE};

#[derive(Clone, Debug)]
pub struct Knowledge {
    pub rules: &'static RuleTable,
    /// These three are shared by the clusters of a fleet.
    pub profiles: Arc<Profiles>,
    pub finalizers: Arc<Catalogue>,
    pub signatures: Arc<Signatures>,
    pub silences: Vec<SilenceConfig>,
    /// How long a deletion may take, by the spelling of a kind, or `default`.
    pub overdue: BTreeMap<String, SignedDuration>,
    /// The flags that make a printed `kubectl` line reach the cluster that was examined.
    pub kubectl_flags: Vec<String>,
    /// What makes an `unwedge` line read the same hosts.
    pub ssh_flags: Vec<String>,
    pub baseline: Option<Baseline>,
}

impl Knowledge {
    pub fn new(rules: &'static RuleTable, profiles: Profiles, finalizers: Catalogue) -> Self {
        Self {
            rules,
            profiles: profiles.into(),
            finalizers: finalizers.into(),
            signatures: Arc::default(),
            silences: Vec::new(),
            overdue: BTreeMap::new(),
            kubectl_flags: Vec::new(),
            ssh_flags: Vec::new(),
            baseline: None,
        }
    }
}
