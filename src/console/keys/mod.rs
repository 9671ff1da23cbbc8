//! Which key gives which command, as read from `keymaps/` and the user's files.

mod command;

use std::collections::BTreeMap;
use std::path::Path;

use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;
use toml::Spanned;

use super::layers::{AppearanceError, LayerFolder};
use crate::settings::{SettingsError, TomlFile, nearest};

pub use self::command::{Command, KeyHint, unhinted};

const LAYERS: LayerFolder = LayerFolder {
    noun: "keymap",
    built_in: &[
        ("default", include_str!("../../../keymaps/default.toml")),
        ("serial", include_str!("../../../keymaps/serial.toml")),
    ],
};

/// A keymap from before these commands may use their keys, and must still load.
const YIELDING: [Command; 6] = [
    Command::Follow,
    Command::Hosts,
    Command::Workloads,
    Command::Timeline,
    Command::PreviewDrain,
    Command::PreviewRestart,
];

const KEY_NAMES: [&str; 16] = [
    "enter",
    "esc",
    "space",
    "tab",
    "backtab",
    "backspace",
    "delete",
    "insert",
    "up",
    "down",
    "left",
    "right",
    "home",
    "end",
    "pageup",
    "pagedown",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeymapFile {
    #[serde(rename = "extends")]
    _extends: Option<String>,
    #[serde(default)]
    keys: BTreeMap<Command, Vec<Spanned<String>>>,
}

#[derive(Clone, Debug)]
struct KeyName {
    chord: KeyCombination,
    written: String,
}

#[derive(Clone, Debug, Default)]
pub struct Keymap(BTreeMap<Command, Vec<KeyName>>);

impl Keymap {
    pub fn load(name: &str, config: &Path) -> Result<Self, AppearanceError> {
        let mut keymap = Self::default();
        for (written, file) in LAYERS.layers::<KeymapFile>(name, config)? {
            keymap.apply(written, &file)?;
        }
        Ok(keymap)
    }

    fn apply(&mut self, written: KeymapFile, file: &TomlFile) -> Result<(), SettingsError> {
        self.0
            .retain(|command, _| !written.keys.contains_key(command));
        let mut bindings: Vec<_> = written
            .keys
            .iter()
            .flat_map(|(command, keys)| keys.iter().map(move |key| (*command, key)))
            .collect();
        bindings.sort_by_key(|(_, key)| key.span().start);
        for (command, key) in bindings {
            let chord = parse(key.get_ref()).map_err(|problem| file.error(key.span(), problem))?;
            for newcomer in YIELDING.iter().filter(|it| !written.keys.contains_key(it)) {
                self.0
                    .entry(*newcomer)
                    .or_default()
                    .retain(|key| key.chord != chord);
            }
            if let Some(other) = self.bound_to(chord).filter(|other| *other != command) {
                let (other, typed) = (other.name(), key.get_ref());
                let problem = format!(
                    "`{typed}` is given to `{}`, but it is the key of `{other}`; give `{other}` other keys, or none with `{other} = []`",
                    command.name()
                );
                return Err(file.error(key.span(), problem));
            }
            self.0.entry(command).or_default().push(KeyName {
                chord,
                written: key.get_ref().clone(),
            });
        }
        Ok(())
    }

    fn bound_to(&self, chord: KeyCombination) -> Option<Command> {
        self.0
            .iter()
            .find(|(_, keys)| keys.iter().any(|key| key.chord == chord))
            .map(|(command, _)| *command)
    }

    pub fn command(&self, mut event: KeyEvent) -> Option<Command> {
        // Terminals differ on whether `?` comes with Shift.
        if matches!(event.code, KeyCode::Char(c) if !c.is_alphabetic()) {
            event.modifiers.remove(KeyModifiers::SHIFT);
        }
        self.bound_to(event.into())
    }

    pub fn keys(&self, command: Command) -> impl Iterator<Item = &str> {
        self.0
            .get(&command)
            .into_iter()
            .flatten()
            .map(|key| key.written.as_str())
    }

    /// How to give the command: its first key, or else its name in the palette.
    pub fn label(&self, command: Command) -> String {
        self.keys(command)
            .next()
            .map_or_else(|| format!(":{}", command.name()), String::from)
    }
}

fn parse(written: &str) -> Result<KeyCombination, String> {
    // crokey reads `G` as `g`, so a single character is taken as it stands.
    if let Ok(character) = written.parse::<char>() {
        return Ok(
            KeyCombination::one_key(KeyCode::Char(character), KeyModifiers::NONE).normalized(),
        );
    }
    let chord = crokey::parse(written)
        .ok()
        .filter(|chord| chord.is_ansi_compatible());
    chord.ok_or_else(|| {
        let chords =
            ["ctrl", "alt"].iter().flat_map(|held| ('a'..='z').map(move |key| format!("{held}-{key}")));
        let names: Vec<String> = KEY_NAMES.map(String::from).into_iter().chain(chords).collect();
        match nearest(written, names.iter().map(String::as_str)).first() {
            Some(near) => format!("unknown key `{written}`; did you mean `{near}`?"),
            None => format!(
                "unknown key `{written}`; write a character, a name such as `f2`, or a chord such as `ctrl-x`"
            ),
        }
    })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::console::layers::config_with;

    fn load(text: &str) -> Result<Keymap, String> {
        let config = config_with("keymaps/mine.toml", text);
        let folder = format!("{}/keymaps/", config.path().display());
        Keymap::load("mine", config.path()).map_err(|error| error.to_string().replace(&folder, ""))
    }

    fn press(keymap: &Keymap, character: char) -> Option<Command> {
        keymap.command(KeyCode::Char(character).into())
    }

    #[test]
    fn every_command_has_a_default_key_and_one_that_a_serial_console_can_send() {
        let (default, serial) = (load("").unwrap(), load("extends = 'serial'").unwrap());
        for command in Command::ALL {
            assert!(default.keys(*command).next().is_some(), "{command:?}");
            let key = serial.label(*command);
            assert!(
                key.len() == 1 || key == "enter" || key == "space",
                "{command:?} needs {key}"
            );
        }
    }

    #[test]
    fn a_users_file_overrides_only_what_it_names() {
        let keymap = load("[keys]\nyaml = ['Y', 'd']\ndescribe = []").unwrap();
        assert_eq!(
            ['Y', 'd', 'y', 'G'].map(|key| press(&keymap, key)),
            [
                Some(Command::Yaml),
                Some(Command::Yaml),
                None,
                Some(Command::Bottom)
            ]
        );
        assert_eq!(keymap.label(Command::Describe), ":describe");
    }

    #[test]
    fn mistakes_name_the_file_the_line_and_what_was_meant() {
        let refusal = |text| load(text).unwrap_err();
        assert_eq!(
            refusal("[keys]\nyml = ['Y']"),
            "mine.toml:2: unknown variant `yml`; did you mean `yaml`?"
        );
        assert_eq!(
            refusal("[keys]\n\nyaml = ['entr']"),
            "mine.toml:3: unknown key `entr`; did you mean `enter`?"
        );
        assert_eq!(
            refusal("[keys]\nyaml = ['ctl-y']"),
            "mine.toml:2: unknown key `ctl-y`; did you mean `ctrl-y`?"
        );
        assert!(
            refusal("[keys]\nyaml = ['q']")
                .starts_with("mine.toml:2: `q` is given to `yaml`, but it is the key of `quit`")
        );
        assert_eq!(
            refusal("extends = 'seral'"),
            "mine.toml:1: there is no keymap `seral` (did you mean `serial`?)"
        );
    }

    #[test]
    fn the_manual_lists_every_command_with_its_keys() {
        let (default, serial) = (load("").unwrap(), load("extends = 'serial'").unwrap());
        let manual = include_str!("../../../docs/configuration.md");
        for &command in Command::ALL {
            let keys =
                |keymap: &Keymap| keymap.keys(command).map(|key| format!("`{key}`")).join(" ");
            let row = format!(
                "| `{}` | {} | {} | {} |",
                command.name(),
                keys(&default),
                keys(&serial),
                command.description()
            );
            assert!(
                manual.contains(&row),
                "docs/configuration.md lacks the row\n{row}"
            );
        }
    }

    #[test]
    fn a_keymap_may_take_the_key_of_a_command_that_is_younger_than_it() {
        let keymap = load("[keys]\nyaml = ['8', 'f']").unwrap();
        assert_eq!(
            ['8', 'f'].map(|key| press(&keymap, key)),
            [Some(Command::Yaml); 2]
        );
    }
}
