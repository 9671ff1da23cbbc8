//! Opens what the flags name, a cluster or a file, as an engine.

use super::{Failure, Invocation};
use crate::{
    engine::Engine,
    source::{Mode, Progress, open_file},
};

pub async fn open(invocation: &Invocation, mode: Mode) -> Result<Engine, Failure> {
    match &invocation.flags.from {
        Some(path) => Ok(Engine::still(open_file(path, &Progress::default())?.observations)),
        None => Ok(Engine::running(invocation.cluster().await?.link(mode))),
    }
}
