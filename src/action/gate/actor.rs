//! Who acts on which cluster, and whether they may write at all.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::action::history::History;
use crate::action::plan::Intent;
use crate::action::repairs::{PlanInputs, rescue};
use crate::diagnose::{Case, Knowledge, Repair};
use crate::engine::Engine;
use crate::model::{Inquiry, ObjectId, Snapshot};
use crate::settings::{Config, Folders};
use crate::source::{Cluster, Mode, Reach};

/// What has not answered by then is unseen, and so a reason to refuse.
const READING_LIMIT: Duration = Duration::from_secs(45);

#[derive(Clone)]
pub struct Actor {
    target: ActorTarget,
    knowledge: Arc<Knowledge>,
    history: History,
    /// The configuration's additions to `protect --system`.
    also_system: Vec<String>,
}

#[derive(Clone)]
enum ActorTarget {
    Live {
        reach: Reach,
        read_only: Option<String>,
        /// About settings that were meant to forbid writes, and forbid none.
        warnings: Vec<String>,
    },
    /// There is no cluster here to write to.
    File {
        snapshot: Box<Snapshot>,
        now: Timestamp,
    },
}

impl Actor {
    pub fn live(
        reach: Reach,
        knowledge: Arc<Knowledge>,
        config: &Config,
        folders: &Folders,
        readonly: bool,
    ) -> Self {
        let context = reach.origin().context;
        let by_config = || format!("the configuration makes the context {context} read-only");
        let read_only = readonly.then(|| "--readonly is set".to_owned());
        let read_only = read_only.or_else(|| config.context(&context).readonly.then(by_config));
        let warnings = reach
            .cluster
            .as_ref()
            .map(|it| config.idle_readonly(it.contexts()))
            .unwrap_or_default();
        let target = ActorTarget::Live {
            reach,
            read_only,
            warnings,
        };
        Self::new(target, knowledge, config, folders)
    }

    pub fn reading(
        snapshot: Snapshot,
        now: Timestamp,
        knowledge: Arc<Knowledge>,
        config: &Config,
        folders: &Folders,
    ) -> Self {
        let snapshot = Box::new(snapshot);
        let target = ActorTarget::File { snapshot, now };
        Self::new(target, knowledge, config, folders)
    }

    fn new(
        target: ActorTarget,
        knowledge: Arc<Knowledge>,
        config: &Config,
        folders: &Folders,
    ) -> Self {
        Self {
            target,
            knowledge,
            history: History::new(folders),
            also_system: config.protect.system.clone(),
        }
    }

    /// The same, but it makes not even a dry run.
    pub fn only_reading(mut self) -> Self {
        if let ActorTarget::Live { read_only, .. } = &mut self.target {
            *read_only = Some("this plan is read-only".into());
        }
        self
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// Why nothing can be written, if that is so.
    pub fn read_only(&self) -> Option<String> {
        match &self.target {
            ActorTarget::Live { read_only, .. } => read_only.clone(),
            ActorTarget::File { .. } => Some("a dump or a recording is read-only".into()),
        }
    }

    /// Runs an analysis on consistent reads made for it alone, or on the file.
    pub async fn study<T>(&self, mut analysis: impl FnMut(&Case) -> T) -> T {
        let mut on_inquiry = |inquiry: &Inquiry| analysis(&Case::open(inquiry, &self.knowledge));
        match &self.target {
            ActorTarget::Live { reach, .. } => {
                Engine::running(reach.link(Mode::Fresh))
                    .settle(READING_LIMIT, on_inquiry)
                    .await
            }
            ActorTarget::File { snapshot, now } => {
                on_inquiry(&Inquiry::new(snapshot, *now).out_of_time())
            }
        }
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        self.reach()?.cluster.as_ref()
    }

    /// `None` for a file.
    pub fn reach(&self) -> Option<&Reach> {
        match &self.target {
            ActorTarget::Live { reach, .. } => Some(reach),
            ActorTarget::File { .. } => None,
        }
    }

    /// What to know before any write from here.
    pub fn warnings(&self) -> &[String] {
        match &self.target {
            ActorTarget::Live {
                read_only: None,
                warnings,
                ..
            } => warnings,
            ActorTarget::Live { .. } | ActorTarget::File { .. } => &[],
        }
    }

    pub fn knowledge(&self) -> &Knowledge {
        &self.knowledge
    }

    pub fn kubectl_flags(&self) -> &[String] {
        &self.knowledge.kubectl_flags
    }

    pub async fn inputs(&self, intent: &Intent) -> PlanInputs {
        let history = if let Intent::Undo(_) = intent {
            self.history.read()
        } else {
            Ok(Vec::new())
        };
        PlanInputs {
            also_system: self.also_system.clone(),
            history: history.map_err(|error| error.to_string()),
            wholes: self.wholes(intent).await,
        }
    }

    async fn wholes(&self, intent: &Intent) -> Option<BTreeMap<ObjectId, Result<Value, String>>> {
        let (cluster, mut wholes) = (self.cluster()?, BTreeMap::new());
        if let Intent::Repair(Repair::RescueClaim(subject) | Repair::PutBack(subject)) = intent {
            for id in self.study(|case| rescue::wholes(case, subject)).await {
                let whole = cluster.object(&id).await.map(Option::unwrap_or_default);
                wholes.insert(id, whole.map_err(|error| error.to_string()));
            }
        }
        Some(wholes)
    }
}
