//! The user's files: where they are, how they are read, and `config.toml`.

mod colour;
mod config;
mod folders;
mod silence;
mod toml_file;

pub use self::colour::Colour;
pub use self::config::Config;
pub use self::folders::Folders;
pub use self::silence::{SilenceConfig, end_of_silence};
pub use self::toml_file::{SettingsError, TomlFile, nearest};
