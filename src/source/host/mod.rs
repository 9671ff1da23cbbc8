//! Hosts as a source: this machine if it is a node of the cluster, and those that `--ssh` names.

mod ask;
mod files;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod local;
mod report;
mod shell;
mod survey;
mod system;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use itertools::Itertools;
use tokio::time::{sleep, timeout};

pub use self::ask::glob;
#[cfg(any(test, fuzzing))]
pub use self::fuzz::survey_of;
pub use self::local::admin_kubeconfigs;
pub use self::report::HostReports;
use self::shell::Shell;
pub use self::shell::{Lost, Output};
use super::link::{Link, Port};
use super::live::{Cluster, Mode};
use crate::model::host::{Layout, THIS_MACHINE};
use crate::model::{Connection, Gap, Observation, Origin, Outage, Question, SourceId, Text, Want};

const INTERVAL: Duration = Duration::from_secs(3);
/// Below the limit of a diagnosis, so that a host that hangs is reported as such.
const PATIENCE: Duration = Duration::from_secs(15);

/// Clones share their connections.
#[derive(Clone, Default)]
pub struct Hosts {
    all: Vec<Arc<HostSession>>,
}

struct HostSession {
    target: Text,
    layouts: Arc<[Layout]>,
    /// Taken out while it is in use, so that an exchange which is cut short ends it.
    idle: Mutex<Option<Shell>>,
}

impl Hosts {
    /// `local` is whether this machine may be read. With no cluster, it is read only if no other host is named.
    pub fn new(
        targets: &[String],
        local: bool,
        cluster: Option<&Cluster>,
        layouts: Vec<Layout>,
    ) -> Self {
        let is_ours = |layout| {
            cluster.map_or(targets.is_empty(), |cluster| {
                local::is_node_of(layout, cluster)
            })
        };
        let here = (local && local::layouts(&layouts).any(is_ours)).then_some(THIS_MACHINE);
        let layouts: Arc<[Layout]> = layouts.into();
        let session = |target: &str| {
            Arc::new(HostSession {
                target: target.into(),
                layouts: layouts.clone(),
                idle: Mutex::default(),
            })
        };
        Self {
            all: here
                .into_iter()
                .chain(targets.iter().map(String::as_str))
                .unique()
                .map(session)
                .collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The origin of a diagnosis that has hosts and no cluster.
    pub fn origin(&self) -> Origin {
        let context = self
            .all
            .iter()
            .map(|it| it.target.non_empty().map_or("this host", Text::as_str))
            .join(", ");
        Origin {
            context: context.into(),
            hosts_only: true,
            ..Origin::default()
        }
    }

    /// Each is read by a task of its own, so that none delays another.
    pub fn attach(&self, link: &mut Link, mode: Mode) {
        for session in &self.all {
            let question = Want::Answer(Question::Host(session.target.clone()));
            let source = SourceId::Host(session.target.clone());
            link.announce([
                Observation::Connection(source, Connection::Unknown),
                Observation::failed(question, Gap::Loading),
            ]);
            tokio::spawn(session.clone().follow(link.port(), mode));
        }
    }

    /// The one way to change a host. It is sent once, and has no time limit.
    pub async fn run(&self, target: &str, script: &str) -> Result<Output, Lost> {
        let session = self
            .all
            .iter()
            .find(|it| it.target == target)
            .ok_or_else(|| Lost("it is not among the hosts that are read".into()))?;
        let mut shell = session.take()?;
        let output = shell
            .run(&[format!(
                "exec 2>&1; trap '' HUP PIPE; set -e; eval {}",
                ask::quoted(script)
            )])
            .await?
            .pop();
        session.put_back(shell);
        output.ok_or_else(|| Lost("it gave no answer".into()))
    }
}

impl HostSession {
    fn take(&self) -> Result<Shell, Lost> {
        self.idle
            .lock()
            .ok()
            .and_then(|mut idle| idle.take())
            .map_or_else(|| Shell::open(&self.target), Ok)
    }

    fn put_back(&self, shell: Shell) {
        if let Ok(mut idle) = self.idle.lock() {
            *idle = Some(shell);
        }
    }

    async fn read(&self) -> Vec<Observation> {
        let reading = async {
            let mut shell = self.take()?;
            let observations = survey::read(&mut shell, &self.target, &self.layouts).await?;
            self.put_back(shell);
            Ok(observations)
        };
        let (outage, gap, detail) = match timeout(PATIENCE, reading).await {
            Ok(Ok(observations)) => return observations,
            Ok(Err(Lost(why))) => (Outage::Other, Gap::Failed(why.clone()), why),
            Err(_) => (Outage::TimedOut, Gap::TimedOut, "it does not answer".into()),
        };
        vec![
            Observation::failed(Want::Answer(Question::Host(self.target.clone())), gap),
            Observation::Connection(
                SourceId::Host(self.target.clone()),
                Connection::down(outage, detail),
            ),
        ]
    }

    async fn follow(self: Arc<Self>, port: Port, mode: Mode) {
        while port.tell(self.read().await).await && mode == Mode::Follow {
            sleep(INTERVAL).await;
        }
    }
}
