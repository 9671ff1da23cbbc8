//! What the console is started with: how it looks, and the one cluster or file that it shows.

use std::sync::Arc;

use jiff::Timestamp;

use super::{keys::Keymap, layers::LookError, theme::Theme};
use crate::{
    action::Actor,
    diagnose::Handbook,
    engine::{Engine, Player},
    model::{Origin, Snapshot},
    settings::{Config, Folders},
    source::{Cluster, Logs},
};

#[derive(Clone)]
pub struct Look {
    pub(super) theme: Theme,
    pub(super) keymap: Keymap,
}

impl Look {
    pub fn load(config: &Config, folders: &Folders) -> Result<Self, LookError> {
        let theme = Theme::load(&config.theme, &folders.config)?;
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Ok(Self {
            theme: if has_colour { theme } else { theme.without_colour() },
            keymap: Keymap::load(&config.keymap, &folders.config)?,
        })
    }
}

#[derive(Clone)]
pub enum Source {
    Live(Cluster),
    File { player: Option<Player>, logs: Logs },
}

impl Source {
    pub(super) fn contexts(&self) -> &[String] {
        match self {
            Self::Live(cluster) => cluster.contexts(),
            Self::File { .. } => &[],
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
pub struct Session {
    pub source: Source,
    pub engine: Engine,
    pub origin: Origin,
    pub handbook: Arc<Handbook>,
    pub config: Config,
    pub folders: Folders,
    /// Whether `--readonly` was given.
    pub readonly: bool,
}

impl Session {
    /// Makes the one who acts on what is shown. For a file that is its state at some moment, to be planned on.
    pub(super) fn actors(&self) -> impl Fn(&Snapshot, Timestamp) -> Actor + Send + use<> {
        let (source, handbook, readonly) = (self.source.clone(), self.handbook.clone(), self.readonly);
        let (config, folders) = (self.config.clone(), self.folders.clone());
        move |snapshot, now| match &source {
            Source::Live(cluster) => {
                Actor::live(cluster.clone(), handbook.clone(), &config, &folders, readonly)
            }
            Source::File { .. } => Actor::reading(snapshot.clone(), now, handbook.clone(), &config, &folders),
        }
    }
}
