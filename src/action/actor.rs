//! Who acts on which cluster, and whether they may write at all.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    History, Intent,
    repairs::{Brief, rescue},
};
use crate::{
    diagnose::{Case, Handbook, Repair},
    engine::Engine,
    model::{Inquiry, ObjectId, Snapshot},
    settings::{Config, Folders},
    source::{Cluster, Mode},
};

/// What has not answered by then is unseen, and so a reason to refuse.
const READING_LIMIT: Duration = Duration::from_secs(45);

#[derive(Clone)]
pub struct Actor {
    scene: Scene,
    handbook: Arc<Handbook>,
    history: History,
    /// The configuration's additions to `protect --system`.
    also_system: Vec<String>,
}

#[derive(Clone)]
enum Scene {
    Live {
        cluster: Cluster,
        read_only: Option<String>,
        /// About settings that were meant to forbid writes, and forbid none.
        warnings: Vec<String>,
    },
    /// There is no cluster here to write to.
    File { snapshot: Box<Snapshot>, now: Timestamp },
}

impl Actor {
    pub fn live(
        cluster: Cluster,
        handbook: Arc<Handbook>,
        config: &Config,
        folders: &Folders,
        readonly: bool,
    ) -> Self {
        let context = cluster.origin().context;
        let by_config = || format!("the configuration makes the context {context} read-only");
        let read_only = readonly.then(|| "--readonly is set".to_owned());
        let read_only = read_only.or_else(|| config.context(&context).readonly.then(by_config));
        let warnings = config.idle_readonly(cluster.contexts());
        Self::new(Scene::Live { cluster, read_only, warnings }, handbook, config, folders)
    }

    pub fn reading(
        snapshot: Snapshot,
        now: Timestamp,
        handbook: Arc<Handbook>,
        config: &Config,
        folders: &Folders,
    ) -> Self {
        Self::new(Scene::File { snapshot: Box::new(snapshot), now }, handbook, config, folders)
    }

    fn new(scene: Scene, handbook: Arc<Handbook>, config: &Config, folders: &Folders) -> Self {
        Self { scene, handbook, history: History::new(folders), also_system: config.protect.system.clone() }
    }

    /// The same, but it makes not even a dry run.
    pub fn only_reading(mut self) -> Self {
        if let Scene::Live { read_only, .. } = &mut self.scene {
            *read_only = Some("this plan is only to be read".into());
        }
        self
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// Why nothing can be written, if that is so.
    pub fn read_only(&self) -> Option<String> {
        match &self.scene {
            Scene::Live { read_only, .. } => read_only.clone(),
            Scene::File { .. } => Some("a dump or a recording is never written to".into()),
        }
    }

    /// Runs an analysis on consistent reads made for it alone, or on the file.
    pub async fn study<T>(&self, mut analysis: impl FnMut(&Case) -> T) -> T {
        let mut on_inquiry = |inquiry: &Inquiry| analysis(&Case::open(inquiry, &self.handbook));
        match &self.scene {
            Scene::Live { cluster, .. } => {
                Engine::running(cluster.link(Mode::Fresh)).settle(READING_LIMIT, on_inquiry).await
            }
            Scene::File { snapshot, now } => on_inquiry(&Inquiry::new(snapshot, *now).out_of_time()),
        }
    }

    pub(super) fn cluster(&self) -> Option<&Cluster> {
        match &self.scene {
            Scene::Live { cluster, .. } => Some(cluster),
            Scene::File { .. } => None,
        }
    }

    /// What to know before any write from here.
    pub(super) fn warnings(&self) -> &[String] {
        match &self.scene {
            Scene::Live { read_only: None, warnings, .. } => warnings,
            Scene::Live { .. } | Scene::File { .. } => &[],
        }
    }

    pub(super) fn handbook(&self) -> &Handbook {
        &self.handbook
    }

    pub(super) fn kubectl_flags(&self) -> &[String] {
        &self.handbook.kubectl_flags
    }

    pub(super) async fn brief(&self, intent: &Intent) -> Brief {
        let history = if let Intent::Undo(_) = intent { self.history.read() } else { Ok(Vec::new()) };
        Brief {
            also_system: self.also_system.clone(),
            history: history.map_err(|error| error.to_string()),
            wholes: self.wholes(intent).await,
        }
    }

    async fn wholes(&self, intent: &Intent) -> Option<BTreeMap<ObjectId, Result<Value, String>>> {
        let (cluster, mut wholes) = (self.cluster()?, BTreeMap::new());
        if let Intent::Repair(Repair::RescueClaim(subject) | Repair::PutBack(subject)) = intent {
            for id in self.study(|case| rescue::wholes(case, subject)).await {
                let whole = cluster.object(&id).await;
                wholes.insert(id, whole.map(Option::unwrap_or_default).map_err(|error| error.to_string()));
            }
        }
        Some(wholes)
    }
}
