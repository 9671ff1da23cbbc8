//! The user's files: where they are, how they are read, and `config.toml`.

mod colour;
mod config;
mod folders;
mod toml_file;

pub use self::colour::Colour;
pub use self::config::Config;
pub use self::folders::Folders;
pub use self::toml_file::{SettingsError, TomlFile, nearest};
