//! The services that MicroShift starts in one process, whose order depends on the release.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::model::Text;

/// One that changes its place or its needs is listed once for each range of releases.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MicroShiftService {
    pub name: Text,
    #[serde(default)]
    pub needs: Vec<Text>,
    pub from: Option<MicroShiftRelease>,
    pub before: Option<MicroShiftRelease>,
}

impl MicroShiftService {
    pub fn is_in(&self, release: MicroShiftRelease) -> bool {
        self.from.is_none_or(|from| from <= release)
            && self.before.is_none_or(|before| release < before)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct MicroShiftRelease(pub u32, pub u32, pub u32);

/// Takes `4.22`, `4.22.7`, and `4.22.0~rc.1` or `4.22.0-0.nightly` as the release that they lead to.
impl FromStr for MicroShiftRelease {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .trim_start_matches('v')
            .split(['-', '~', '+', '_'])
            .next()
            .unwrap_or_default();
        match numbers
            .split('.')
            .map(str::parse)
            .collect::<Result<Vec<u32>, _>>()
            .as_deref()
        {
            Ok(&[major, minor]) => Ok(Self(major, minor, 0)),
            Ok(&[major, minor, patch]) => Ok(Self(major, minor, patch)),
            _ => Err(format!(
                "write `{text}` as a release, such as 4.22 or 4.22.7"
            )),
        }
    }
}

impl TryFrom<String> for MicroShiftRelease {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for MicroShiftRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
