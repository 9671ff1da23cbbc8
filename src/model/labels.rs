//! Labels, and the selectors that match them.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::list::List;
use super::text::Text;

/// A small sorted map. Also holds annotations and resource quantities.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(Box<[(Text, Text)]>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&Text> {
        self.0
            .iter()
            .find(|(candidate, _)| candidate == key)
            .map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|found| found == value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<(Text, Text)> for Labels {
    fn from_iter<I: IntoIterator<Item = (Text, Text)>>(pairs: I) -> Self {
        let sorted: BTreeMap<Text, Text> = pairs.into_iter().collect();
        Self(sorted.into_iter().collect())
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let map: Option<BTreeMap<Text, Text>> = Option::deserialize(deserializer)?;
        Ok(Self(map.unwrap_or_default().into_iter().collect()))
    }
}

/// A label selector. The empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "AnySelector")]
pub struct Selector {
    pub match_labels: Labels,
    pub match_expressions: List<Requirement>,
}

/// Services and ReplicationControllers write a selector as a plain map.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct AnySelector {
    match_labels: Labels,
    match_expressions: List<Requirement>,
    #[serde(flatten)]
    plain: BTreeMap<Text, Text>,
}

impl From<AnySelector> for Selector {
    fn from(any: AnySelector) -> Self {
        let match_labels = if any.plain.is_empty() {
            any.match_labels
        } else {
            any.plain.into_iter().collect()
        };
        Self {
            match_labels,
            match_expressions: any.match_expressions,
        }
    }
}

impl From<Labels> for Selector {
    fn from(match_labels: Labels) -> Self {
        Self {
            match_labels,
            ..Self::default()
        }
    }
}

impl Selector {
    pub fn equals(key: &str, value: &str) -> Self {
        Labels::from_iter([(key.into(), value.into())]).into()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let has = |(key, value): (&Text, &Text)| labels.is(key, value);
        let meets = |it: &Requirement| it.accepts(labels.get(&it.key));
        self.match_labels.iter().all(has) && self.match_expressions.iter().all(meets)
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }
}

/// The form that `labelSelector` and `kubectl -l` take.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = self
            .match_labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(ToString::to_string);
        f.write_str(&exact.chain(expressions).join(","))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Requirement {
    pub key: Text,
    pub operator: Operator,
    #[serde(default)]
    pub values: List<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    #[serde(other)]
    Unknown,
}

impl Requirement {
    pub fn accepts(&self, value: Option<&Text>) -> bool {
        let listed = value.is_some_and(|value| self.values.contains(value));
        let number = |text: Option<&Text>| text?.parse::<i64>().ok();
        let numbers = number(value).zip(number(self.values.first()));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers.is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers.is_some_and(|(value, bound)| value < bound),
            Operator::Unknown => false,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, self.values.join(","));
        match self.operator {
            Operator::In | Operator::Unknown => write!(f, "{key} in ({values})"),
            Operator::NotIn => write!(f, "{key} notin ({values})"),
            Operator::Exists => write!(f, "{key}"),
            Operator::DoesNotExist => write!(f, "!{key}"),
            Operator::Gt => write!(f, "{key}>{values}"),
            Operator::Lt => write!(f, "{key}<{values}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<T: for<'de> Deserialize<'de>>(json: &str) -> T {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn a_plain_map_is_a_selector() {
        assert_eq!(
            read::<Selector>(r#"{"app": "web"}"#),
            read(r#"{"matchLabels": {"app": "web"}}"#)
        );
    }

    #[test]
    fn not_in_accepts_an_absent_label() {
        let selector: Selector = read(
            r#"{"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["db", "mq"]}]}"#,
        );
        assert!(selector.matches(&Labels::default()));
        assert!(!selector.matches(&read(r#"{"tier": "db"}"#)));
        assert_eq!(selector.to_string(), "tier notin (db,mq)");
    }
}
