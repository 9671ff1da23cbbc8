//! The user's files: where they are, how they are read, and `config.toml`.

mod colour;
mod config;
mod folders;
mod toml_file;

pub use colour::Colour;
pub use config::Config;
pub use folders::Folders;
pub use toml_file::{SettingsError, TomlFile, nearest};
