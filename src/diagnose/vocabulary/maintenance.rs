//! The work that `preflight` is asked about.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use super::shell::shell_line;
use super::words;
use crate::model::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maintenance {
    /// With no node, the whole cluster.
    Restart(Vec<Text>),
    Drain(Vec<Text>),
    /// With no release, to the next minor one.
    Upgrade(Option<Release>),
}

impl Maintenance {
    /// The nodes that were named.
    pub fn nodes(&self) -> &[Text] {
        match self {
            Self::Restart(nodes) | Self::Drain(nodes) => nodes,
            Self::Upgrade(_) => &[],
        }
    }

    pub fn action(&self) -> &'static str {
        match self {
            Self::Restart(_) => "restart",
            Self::Drain(_) => "drain",
            Self::Upgrade(_) => "upgrade",
        }
    }

    /// The arguments of `unwedge` that ask about it.
    pub fn command(&self) -> String {
        let target = if let Self::Upgrade(Some(release)) = self {
            Some(format!("--to={release}"))
        } else {
            None
        };
        shell_line(
            ["preflight", self.action()]
                .into_iter()
                .chain(self.nodes().iter().map(Text::as_str))
                .chain(target.as_deref()),
        )
    }

    /// Whether the pods of this node go.
    pub fn affects(&self, node: &str) -> bool {
        self.nodes().is_empty() || self.nodes().iter().any(|name| name == node)
    }

    pub fn is_whole_restart(&self) -> bool {
        matches!(self, Self::Restart(nodes) if nodes.is_empty())
    }
}

/// `drain of node-a`, to follow "the".
impl fmt::Display for Maintenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.nodes()) {
            (Self::Upgrade(Some(release)), _) => write!(f, "upgrade to {release}"),
            (Self::Upgrade(None), _) => write!(f, "upgrade to the next minor release"),
            (_, []) => write!(f, "restart of the whole cluster"),
            (_, nodes) => write!(f, "{} of {}", self.action(), words::some_of(nodes)),
        }
    }
}

/// A minor release of Kubernetes, or of OpenShift or MicroShift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    Kubernetes(u32),
    OpenShift(u32),
}

impl Release {
    /// OpenShift 4.18 holds Kubernetes 1.31.
    const OPENSHIFT_OFFSET: u32 = 13;

    pub fn kubernetes_minor(self) -> u32 {
        match self {
            Self::Kubernetes(minor) => minor,
            Self::OpenShift(minor) => minor + Self::OPENSHIFT_OFFSET,
        }
    }
}

/// Takes `1.35`, `v1.35.2+k3s1` and `4.19`.
impl FromStr for Release {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let mut parts = typed.trim_start_matches('v').split(['.', '-', '+']);
        match (
            parts.next(),
            parts.next().and_then(|it| it.parse::<u8>().ok()),
        ) {
            (Some("1"), Some(minor)) => Ok(Self::Kubernetes(minor.into())),
            (Some("4"), Some(minor)) => Ok(Self::OpenShift(minor.into())),
            _ => Err("write a version of Kubernetes such as 1.35, or of OpenShift such as 4.19"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kubernetes(minor) => write!(f, "1.{minor}"),
            Self::OpenShift(minor) => write!(f, "4.{minor}"),
        }
    }
}

/// What a report of `preflight` holds besides that of `check`.
#[derive(Clone, Debug, PartialEq)]
pub struct Preflight {
    pub maintenance: Maintenance,
    /// For a restart of the whole cluster.
    pub plan: Option<RestartPlan>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RestartPlan {
    pub stop: Vec<Text>,
    pub start: Vec<Text>,
    /// When the first certificate expires that a start needs, and which that is. `None` if none was read.
    pub off_until: Option<(Timestamp, Text)>,
}

impl RestartPlan {
    pub fn deadline(&self) -> String {
        match &self.off_until {
            Some((at, certificate)) => format!(
                "Start the cluster again before {}, when {certificate} expires.",
                at.strftime("%F %R UTC")
            ),
            None => "How long the cluster can stay off is unseen, because no certificate was read. Add --ssh HOST for each node.".into(),
        }
    }
}
