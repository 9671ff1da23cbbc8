//! A `[[silence]]` table of `config.toml`.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// `rule`, `object` and `context` are patterns, with `*` for any text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SilenceConfig {
    pub rule: String,
    /// `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    #[serde(default = "anything")]
    pub object: String,
    #[serde(default = "anything")]
    pub context: String,
    #[serde(deserialize_with = "reason")]
    pub reason: String,
    #[serde(
        default,
        deserialize_with = "until",
        skip_serializing_if = "Option::is_none"
    )]
    pub until: Option<Timestamp>,
}

fn anything() -> String {
    "*".into()
}

/// A time with its offset, or a date, which lasts to its end in UTC.
pub fn end_of_silence(written: &str) -> Option<Timestamp> {
    let end_of_day = || {
        written
            .parse::<Date>()
            .ok()?
            .tomorrow()
            .ok()?
            .to_zoned(TimeZone::UTC)
            .ok()
    };
    written
        .parse()
        .ok()
        .or_else(|| Some(end_of_day()?.timestamp()))
}

fn reason<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Some(String::deserialize(from)?)
        .filter(|it| !it.trim().is_empty())
        .ok_or_else(|| D::Error::custom("a silence needs a reason"))
}

fn until<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    let end = match toml::Value::deserialize(from)? {
        toml::Value::String(text) => end_of_silence(&text),
        toml::Value::Datetime(time) => end_of_silence(&time.to_string()),
        _ => None,
    };
    end.map(Some).ok_or_else(|| {
        D::Error::custom("write a date such as 2030-01-31, or a time such as 2030-01-31T18:00:00Z")
    })
}
