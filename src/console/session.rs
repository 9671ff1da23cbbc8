//! What the console is started with: how it looks, and the one cluster or file that it shows.

use std::sync::Arc;

use jiff::Timestamp;

use super::keys::Keymap;
use super::layers::AppearanceError;
use super::theme::Theme;
use crate::action::Actor;
use crate::diagnose::Knowledge;
use crate::engine::{Engine, Player};
use crate::model::{Origin, Snapshot};
use crate::settings::{Config, Folders};
use crate::source::{Cluster, DumpLogs, Reach};

#[derive(Clone)]
pub struct Appearance {
    pub(super) theme: Theme,
    pub(super) keymap: Keymap,
}

impl Appearance {
    pub fn load(config: &Config, folders: &Folders) -> Result<Self, AppearanceError> {
        let mut theme = Theme::load(&config.theme, &folders.config)?;
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            theme = theme.without_colour();
        }
        let keymap = Keymap::load(&config.keymap, &folders.config)?;
        Ok(Self { theme, keymap })
    }
}

#[derive(Clone)]
pub enum SessionSource {
    Live(Reach),
    File {
        player: Option<Player>,
        logs: DumpLogs,
    },
}

impl SessionSource {
    pub(super) fn contexts(&self) -> &[String] {
        self.cluster().map_or(&[], Cluster::contexts)
    }

    pub(super) fn cluster(&self) -> Option<&Cluster> {
        match self {
            Self::Live(reach) => reach.cluster.as_ref(),
            Self::File { .. } => None,
        }
    }

    pub(super) fn player(&self) -> Option<&Player> {
        match self {
            Self::Live(_) => None,
            Self::File { player, .. } => player.as_ref(),
        }
    }
}

/// Switching the context replaces the whole of it, so nothing of the old cluster can stay.
pub struct ConsoleSession {
    pub source: SessionSource,
    pub engine: Engine,
    pub origin: Origin,
    pub knowledge: Arc<Knowledge>,
    pub config: Config,
    pub folders: Folders,
    /// Whether `--readonly` was given.
    pub readonly: bool,
    /// Whether there is a list of clusters to go back to.
    pub is_in_fleet: bool,
}

impl ConsoleSession {
    /// Makes the one who acts on what is shown. For a file that is its state at some moment, to be planned on.
    pub(super) fn actors(&self) -> impl Fn(&Snapshot, Timestamp) -> Actor + Send + use<> {
        let (source, knowledge, readonly) =
            (self.source.clone(), self.knowledge.clone(), self.readonly);
        let (config, folders) = (self.config.clone(), self.folders.clone());
        move |snapshot, now| match &source {
            SessionSource::Live(reach) => Actor::live(
                reach.clone(),
                knowledge.clone(),
                &config,
                &folders,
                readonly,
            ),
            SessionSource::File { .. } => {
                Actor::reading(snapshot.clone(), now, knowledge.clone(), &config, &folders)
            }
        }
    }
}
