//! The XDG folders that hold the user's files.

use std::path::PathBuf;

use etcetera::{BaseStrategy, HomeDirError, choose_base_strategy};

#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub state: PathBuf,
}

impl Folders {
    pub fn locate() -> Result<Self, HomeDirError> {
        let base = choose_base_strategy()?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self {
            config: base.config_dir().join("unwedge"),
            state: state.join("unwedge"),
        })
    }
}
