//! A colour as a settings file writes it.

use ratatui::style::Color;
use serde::{Deserialize, Serialize};

use super::toml_file::nearest;

const NAMES: [&str; 16] = [
    "black",
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "gray",
    "dark-gray",
    "light-red",
    "light-green",
    "light-yellow",
    "light-blue",
    "light-magenta",
    "light-cyan",
    "white",
];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Colour(pub Color);

impl TryFrom<String> for Colour {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse().map(Self).map_err(|_| match nearest(&written, NAMES).first() {
            Some(near) => format!("there is no colour `{written}`; did you mean `{near}`?"),
            None => format!(
                "unknown colour `{written}`; write a name such as red, a number up to 255, or #rrggbb"
            ),
        })
    }
}
