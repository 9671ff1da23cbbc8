//! Styles by role, as read from `themes/` and the user's files. Views never name a colour.

mod ascii;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::Deserialize;

use super::layers::{AppearanceError, LayerFolder};
use crate::settings::Colour;

pub use self::ascii::make_ascii;

const LAYERS: LayerFolder = LayerFolder {
    noun: "theme",
    built_in: &[
        ("default", include_str!("../../../themes/default.toml")),
        ("dark", include_str!("../../../themes/dark.toml")),
        ("light", include_str!("../../../themes/light.toml")),
        (
            "high-contrast",
            include_str!("../../../themes/high-contrast.toml"),
        ),
    ],
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThemeRole {
    /// Every other role is laid over this one.
    #[default]
    Text,
    Muted,
    Heading,
    Border,
    Selection,
    Tab,
    Key,
    Code,
    /// What a search matched.
    Found,
    Good,
    Busy,
    Warning,
    Bad,
    Unknown,
    Stale,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    #[serde(rename = "extends")]
    _extends: Option<String>,
    #[serde(default)]
    styles: BTreeMap<ThemeRole, WrittenStyle>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenStyle {
    fg: Option<Colour>,
    bg: Option<Colour>,
    bold: bool,
    dim: bool,
    italic: bool,
    underlined: bool,
    reversed: bool,
}

impl From<WrittenStyle> for Style {
    fn from(written: WrittenStyle) -> Self {
        let modifiers = [
            (written.bold, Modifier::BOLD),
            (written.dim, Modifier::DIM),
            (written.italic, Modifier::ITALIC),
            (written.underlined, Modifier::UNDERLINED),
            (written.reversed, Modifier::REVERSED),
        ];
        let add_modifier = modifiers
            .into_iter()
            .filter_map(|(is_set, modifier)| is_set.then_some(modifier))
            .collect();
        Self {
            fg: written.fg.map(|fg| fg.0),
            bg: written.bg.map(|bg| bg.0),
            add_modifier,
            ..Self::new()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Theme {
    styles: BTreeMap<ThemeRole, Style>,
    has_colour: bool,
}

impl Theme {
    pub fn load(name: &str, config: &Path) -> Result<Self, AppearanceError> {
        let written = LAYERS
            .layers::<ThemeFile>(name, config)?
            .into_iter()
            .flat_map(|(written, _)| written.styles);
        Ok(Self {
            styles: written.map(|(role, style)| (role, style.into())).collect(),
            has_colour: true,
        })
    }

    /// For `NO_COLOR`. What stood out by its background is reversed instead.
    pub fn without_colour(mut self) -> Self {
        for (role, style) in &mut self.styles {
            if style.bg.is_some() && *role != ThemeRole::Text {
                style.add_modifier |= Modifier::REVERSED;
            }
            (style.fg, style.bg) = (None, None);
        }
        Self {
            has_colour: false,
            ..self
        }
    }

    pub fn style(&self, role: ThemeRole) -> Style {
        self.styles.get(&role).copied().unwrap_or_default()
    }

    /// Plain text takes the style of what it is drawn on.
    pub fn span<'a>(&self, role: ThemeRole, text: impl Into<Cow<'a, str>>) -> Span<'a> {
        match role {
            ThemeRole::Text => Span::raw(text),
            _ => Span::styled(text, self.style(role)),
        }
    }

    pub fn muted<'a>(&self, text: impl Into<Cow<'a, str>>) -> Span<'a> {
        self.span(ThemeRole::Muted, text)
    }

    /// The selected row. Reversing would turn each colour in it into a patch of background, so they go.
    pub fn selection(&self) -> Style {
        let style = self
            .style(ThemeRole::Selection)
            .remove_modifier(Modifier::DIM);
        if style.add_modifier.contains(Modifier::REVERSED) {
            let text = self.style(ThemeRole::Text);
            return Style {
                fg: style.fg.or(text.fg).or(Some(Color::Reset)),
                ..style
            };
        }
        style
    }

    /// A block of the role's colour.
    pub fn badge(&self, role: ThemeRole) -> Style {
        let style = self
            .style(role)
            .add_modifier(Modifier::BOLD)
            .remove_modifier(Modifier::DIM);
        if style.bg.is_some() {
            style
        } else {
            style.add_modifier(Modifier::REVERSED)
        }
    }

    /// The name of a context that the user has given a colour.
    pub fn context_badge(&self, colour: Colour) -> Style {
        let fg = self.has_colour.then_some(colour.0);
        Style { fg, ..Style::new() }.add_modifier(Modifier::BOLD | Modifier::REVERSED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::console::layers::config_with;

    fn load(name: &str, text: &str) -> Result<Theme, String> {
        Theme::load(name, config_with("themes/dark.toml", text).path())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn each_built_in_theme_tells_the_states_apart() {
        for (name, _) in LAYERS.built_in {
            let theme = load(name, "").unwrap();
            let states = [
                ThemeRole::Good,
                ThemeRole::Busy,
                ThemeRole::Warning,
                ThemeRole::Bad,
                ThemeRole::Unknown,
                ThemeRole::Stale,
            ]
            .map(|role| theme.style(role));
            for (index, style) in states.iter().enumerate() {
                assert!(
                    !states[..index].contains(style),
                    "{name} has two states in {style:?}"
                );
            }
        }
    }

    #[test]
    fn a_users_file_overrides_only_what_it_names() {
        let plain = load("dark", "").unwrap();
        let changed = load("dark", "[styles]\nbad = { fg = 'magenta' }").unwrap();
        let magenta = Style::new().fg(Color::Magenta);
        assert_eq!(changed.style(ThemeRole::Bad), magenta);
        assert_eq!(changed.style(ThemeRole::Good), plain.style(ThemeRole::Good));
    }

    #[test]
    fn without_colour_the_selection_still_shows() {
        let theme = load("light", "").unwrap().without_colour();
        let selection = theme.style(ThemeRole::Selection);
        assert_eq!(selection.bg, None);
        assert!(selection.add_modifier.contains(Modifier::REVERSED));
    }

    #[test]
    fn mistakes_name_the_file_the_line_and_what_was_meant() {
        let refusal = |text| load("dark", text).unwrap_err();
        assert!(
            refusal("[styles]\nwarnin = {}")
                .ends_with("dark.toml:2: unknown variant `warnin`; did you mean `warning`?")
        );
        assert!(
            refusal("[styles]\n\nbad = { fg = 'yelow' }")
                .ends_with("dark.toml:3: there is no colour `yelow`; did you mean `yellow`?")
        );
        assert!(
            load("ligth", "")
                .unwrap_err()
                .starts_with("there is no theme `ligth` (did you mean `light`?)")
        );
    }
}
