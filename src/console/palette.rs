//! The commands that can be typed after `:`, and their completion.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

use super::keys::{Command, KeyHint};
use super::scene::Scene;
use crate::diagnose::TypedName;
use crate::model::{Kind, Text, kind};
use crate::settings::nearest;

/// Names from `kubectl` and k9s for commands that have their own.
const ALIASES: &[(&str, Command)] = &[
    ("ns", Command::Namespaces),
    ("sa", Command::Accounts),
    ("pvc", Command::Volumes),
    ("pv", Command::Volumes),
    ("nodes", Command::Machines),
    ("ctx", Command::PickContext),
    ("recover", Command::Walkthrough),
    ("q", Command::Quit),
];

/// The commands that take an object.
const VERBS: &[(&str, Command, &str)] = &[
    (
        "why",
        Command::Open,
        "Show the chain of causes behind any object",
    ),
    (
        "impact",
        Command::Impact,
        "Preview what deleting it would remove",
    ),
    ("actions", Command::Actions, "List what can be done to it"),
    ("describe", Command::Describe, "Describe it"),
    ("yaml", Command::Yaml, "Show it as YAML"),
    ("events", Command::Events, "Show its events"),
    ("logs", Command::Logs, "Show its logs"),
];

#[derive(Debug, PartialEq)]
pub enum PaletteAction {
    Run(Command),
    On(Command, TypedName),
    Narrow(Text),
    Switch(String),
}

pub struct Completion {
    pub line: String,
    pub description: &'static str,
}

impl AsRef<str> for Completion {
    fn as_ref(&self) -> &str {
        &self.line
    }
}

pub fn usage() -> impl Iterator<Item = (String, &'static str)> {
    let verbs = VERBS
        .iter()
        .map(|(verb, _, description)| (format!("{verb} KIND/NAME"), *description));
    let named = [
        ("ns NAME", "Narrow the tables to a namespace, or to `all`"),
        ("ctx NAME", "Switch to that context"),
    ];
    let aliases = ALIASES
        .iter()
        .map(|(alias, command)| (*alias, command.description()));
    verbs.chain(
        named
            .into_iter()
            .chain(aliases)
            .map(|(usage, description)| (usage.to_owned(), description)),
    )
}

fn names() -> impl Iterator<Item = (&'static str, Command)> {
    ALIASES.iter().copied().chain(
        Command::ALL
            .iter()
            .map(|command| (command.name(), *command)),
    )
}

/// `namespace` is where a name without one is looked for, if the user has picked one.
pub fn parse(line: &str, namespace: &Text) -> Result<PaletteAction, String> {
    let (word, argument) = line
        .trim()
        .split_once(' ')
        .map_or((line.trim(), ""), |(word, rest)| (word, rest.trim()));
    let command = names()
        .find(|(name, _)| *name == word)
        .map(|(_, command)| command);
    let verb = VERBS.iter().find(|(verb, ..)| *verb == word);
    match (command, verb, argument) {
        (Some(command), _, "") => Ok(PaletteAction::Run(command)),
        (Some(Command::Namespaces), _, "all") => Ok(PaletteAction::Narrow(Text::default())),
        (Some(Command::Namespaces), _, name) => Ok(PaletteAction::Narrow(name.into())),
        (Some(Command::PickContext), _, name) => Ok(PaletteAction::Switch(name.into())),
        (_, Some((_, command, _)), argument) => {
            let (object, flag) = argument
                .split_once(" -n ")
                .map_or((argument, None), |(object, name)| {
                    (object.trim(), Some(Text::new(name.trim())))
                });
            let mut typed_name: TypedName = object
                .split_whitespace()
                .collect::<Vec<_>>()
                .join("/")
                .parse()
                .map_err(|how| format!("{word} needs an object: {how}"))?;
            typed_name.namespace = typed_name
                .namespace
                .or(flag)
                .or(namespace.non_empty().cloned());
            Ok(PaletteAction::On(*command, typed_name))
        }
        (Some(_), None, _) => Err(format!("{word} takes no argument")),
        (None, None, _) => {
            let verbs = VERBS.iter().map(|(verb, ..)| *verb);
            let near = nearest(word, names().map(|(name, _)| name).chain(verbs));
            Err(match near.first() {
                Some(name) => format!("There is no command {word}. Did you mean {name}?"),
                None => format!("There is no command {word}."),
            })
        }
    }
}

/// The kind and namespace whose names would complete the line.
pub fn completing(line: &str, scene: &Scene) -> Option<(Text, Text)> {
    let (word, argument) = line.split_once(' ')?;
    let home = scene
        .namespace
        .non_empty()
        .or(scene.origin.namespace.non_empty())
        .map_or("default", Text::as_str);
    match argument.split('/').collect::<Vec<_>>()[..] {
        _ if word == "ns" => Some((word.into(), Text::default())),
        [kind, _] => Some((kind.into(), home.into())),
        [kind, namespace, _] if !namespace.is_empty() => Some((kind.into(), namespace.into())),
        _ => None,
    }
}

/// The best first.
pub fn complete(line: &str, hints: &[KeyHint], scene: &Scene) -> Vec<Completion> {
    let Some((word, argument)) = line.split_once(' ') else {
        let verbs = VERBS.iter().map(|(verb, _, description)| Completion {
            line: format!("{verb} "),
            description,
        });
        let is_offered = |(name, command): &(&str, Command)| {
            hints.iter().any(|hint| hint.command == *command)
                && VERBS.iter().all(|(verb, ..)| verb != name)
        };
        let others = names()
            .filter(is_offered)
            .map(|(name, command)| Completion {
                line: name.into(),
                description: command.description(),
            });
        let mut found = fuzzy(line, verbs.chain(others));
        found.sort_by_key(|completion| completion.line.trim_end() != line);
        return found;
    };
    let names = scene
        .analysis
        .iter()
        .flat_map(|analysis| analysis.names.iter());
    let arguments: Vec<String> = match word {
        "ctx" => scene
            .source
            .contexts()
            .iter()
            .map(|name| Text::new(name).to_string())
            .collect(),
        "ns" => ["all".to_owned()]
            .into_iter()
            .chain(names.map(Text::to_string))
            .collect(),
        _ if VERBS.iter().any(|(verb, ..)| *verb == word) => {
            let findings = scene
                .report()
                .into_iter()
                .flat_map(|report| &report.findings)
                .map(|finding| finding.object());
            let mut known: Vec<String> = findings
                .map(|object| format!("{}/{}", spell(object.kind), object.path()))
                .collect();
            known.dedup();
            match argument.rsplit_once('/') {
                Some((start, _)) => known.extend(names.map(|name| format!("{start}/{name}"))),
                None => known.extend(
                    kind::well_known()
                        .iter()
                        .map(|resource| format!("{}/", spell(resource.kind))),
                ),
            }
            known
        }
        _ => Vec::new(),
    };
    let mut found = fuzzy(argument, arguments);
    found.dedup();
    found
        .into_iter()
        .map(|argument| Completion {
            line: format!("{word} {argument}"),
            description: "",
        })
        .collect()
}

/// The shortest name by which a kind can be typed.
fn spell(kind: Kind) -> String {
    let served = kind.well_known().filter(|known| !known.version.is_empty());
    match served.and_then(|known| known.short_names.first()) {
        Some(short) => short.to_string(),
        None if kind.is_api_object() => kind.for_kubectl(),
        None => kind.name.to_lowercase(),
    }
}

/// The candidates that hold the typed letters in order, the closest first.
pub fn fuzzy<T: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut config = Config::DEFAULT;
    config.prefer_prefix = true;
    let pattern = Pattern::new(
        typed,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    pattern
        .match_list(candidates, &mut Matcher::new(config))
        .into_iter()
        .map(|(candidate, _)| candidate)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn habits_from_k9s_and_kubectl_are_understood() {
        let action = |line| parse(line, &"shop".into());
        assert_eq!(action("pvc"), Ok(PaletteAction::Run(Command::Volumes)));
        assert_eq!(action("ns all"), Ok(PaletteAction::Narrow("".into())));
        assert_eq!(
            action("ctx prod eu"),
            Ok(PaletteAction::Switch("prod eu".into()))
        );
        assert_eq!(
            action("why pvc/data"),
            Ok(PaletteAction::On(
                Command::Open,
                "pvc/shop/data".parse().unwrap()
            ))
        );
        assert_eq!(
            action("yaml pvc/data -n bank"),
            Ok(PaletteAction::On(
                Command::Yaml,
                "pvc/bank/data".parse().unwrap()
            ))
        );
    }

    #[test]
    fn a_mistake_says_what_to_type() {
        let refusal = |line| parse(line, &Text::default()).unwrap_err();
        assert_eq!(
            refusal("volums"),
            "There is no command volums. Did you mean volumes?"
        );
        assert!(refusal("why").starts_with("why needs an object: give a kind and a name"));
    }
}
