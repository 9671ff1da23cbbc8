//! The log messages that are known: the built-in rows, and the user's.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use regex::bytes::Regex;
use serde::Deserialize;
use toml::Spanned;
use wildmatch::WildMatch;

use crate::model::host::Procedure;
use crate::model::{Access, ObjectId, Text, kind, pattern};
use crate::settings::{SettingsError, TomlFile};

macro_rules! built_in {
    ($($name:literal),*) => {
        [$((concat!("signatures/", $name), include_str!(concat!("../../../assets/signatures/", $name)))),*]
    };
}

const BUILT_IN: [(&str, &str); 6] = built_in!(
    "pods.toml",
    "control-plane.toml",
    "nodes.toml",
    "network.toml",
    "controllers.toml",
    "any-program.toml"
);

/// The distributions that are one process, and what runs within them.
const ONE_PROCESS: [&str; 5] = ["k3s", "rke2", "k0s", "microshift", "kubelite"];
const EMBEDDED: [&str; 6] = [
    "kubelet",
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kube-proxy",
];

/// Most runs read no log, so the built-in rows are parsed at their first use.
#[derive(Clone, Debug, Default)]
pub struct Signatures {
    own: Arc<[Signature]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignatureFile {
    #[serde(default)]
    signatures: Vec<Signature>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// Empty for any.
    #[serde(default)]
    programs: Vec<String>,
    pattern: Spanned<String>,
    sample: String,
    #[serde(default)]
    pub effect: Effect,
    #[serde(default)]
    means: String,
    remedy: Option<String>,
    pub next: Option<Next>,
    pub kind: Option<Text>,
    /// The layout's steps that mend it on a host.
    pub procedure: Option<Procedure>,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

/// In the order of their weight as evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Started,
    Harmless,
    Impairs,
    #[default]
    Exits,
}

/// What a line points at. docs/logs.md says what is checked for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Next {
    Name,
    Dns,
    Address,
    Service,
    Access,
    Admission,
    Object,
    Key,
    File,
    Configuration,
    Flag,
    Credentials,
    Kind,
    PullSecret,
    ApiServer,
    Etcd,
    Runtime,
    PodNetwork,
    PodCidr,
    Storage,
    Certificate,
    HostAddress,
    Port,
    Module,
    Sysctl,
    Resolver,
    Swap,
    Disk,
    Clock,
    HostName,
    Route,
    Cgroups,
    Datastore,
    Quorum,
    Node,
}

/// A signature that a line matches, with what it captured.
#[derive(Clone, Debug)]
pub struct Recognised<'a> {
    pub signature: &'a Signature,
    captures: BTreeMap<&'a str, Text>,
}

impl Next {
    fn needs(self) -> &'static [&'static str] {
        match self {
            Self::Name | Self::Service => &["host"],
            Self::Access => &["user", "verb", "resource"],
            Self::Object => &["name"],
            Self::Key => &["key"],
            Self::Kind => &["missing", "api"],
            Self::File => &["file"],
            _ => &[],
        }
    }

    /// Whether it is about reaching something else, as every program fails to for a while after a restart.
    pub fn is_connection(self) -> bool {
        use Next::*;
        matches!(
            self,
            Name | Dns
                | Address
                | Service
                | ApiServer
                | Etcd
                | Runtime
                | PodNetwork
                | Storage
                | Quorum
        )
    }
}

impl Signatures {
    pub fn load(user_file: Option<TomlFile>) -> Result<Self, SettingsError> {
        let Some(file) = user_file else {
            return Ok(Self::default());
        };
        let own = file.parse::<SignatureFile>()?.signatures;
        for row in &own {
            row.validate()
                .map_err(|problem| file.error(row.pattern.span(), problem))?;
        }
        Ok(Self { own: own.into() })
    }

    /// The rows that apply to a program with any of these names, in the order in which they are tried.
    pub fn of(&self, names: &[&str]) -> Vec<&Signature> {
        let embedded = names
            .iter()
            .any(|name| ONE_PROCESS.contains(name))
            .then_some(EMBEDDED);
        let names: Vec<&str> = names
            .iter()
            .copied()
            .chain(embedded.into_iter().flatten())
            .collect();
        let is_named = |program: &String| match program.contains('*') {
            true => names
                .iter()
                .any(|name| WildMatch::new(program).matches(name)),
            false => names.contains(&program.as_str()),
        };
        let applies = |row: &&Signature| row.is_general() || row.programs.iter().any(is_named);
        self.own.iter().chain(built_in()).filter(applies).collect()
    }
}

fn built_in() -> &'static [Signature] {
    static ROWS: OnceLock<Vec<Signature>> = OnceLock::new();
    ROWS.get_or_init(|| {
        let files = BUILT_IN
            .iter()
            .flat_map(|(name, text)| TomlFile::new(*name, *text).parse::<SignatureFile>());
        let mut rows: Vec<Signature> = files.flat_map(|file| file.signatures).collect();
        rows.sort_by_key(Signature::is_general);
        rows
    })
}

/// The first of these rows that the line matches.
pub fn recognise<'a>(rows: &[&'a Signature], line: &str) -> Option<Recognised<'a>> {
    // A message that is quoted within another has its own quotes escaped, once for each level.
    let line = line.replace("\\\\\\\"", "\"").replace("\\\"", "\"");
    rows.iter().find_map(|row| row.read(&line))
}

impl Signature {
    pub fn is_general(&self) -> bool {
        self.programs.is_empty()
    }

    fn regex(&self) -> Result<&Regex, &regex::Error> {
        self.compiled
            .get_or_init(|| pattern(self.pattern.get_ref()))
            .as_ref()
    }

    fn read(&self, line: &str) -> Option<Recognised<'_>> {
        let regex = self
            .regex()
            .ok()
            .filter(|regex| regex.is_match(line.as_bytes()))?;
        let found = regex.captures(line.as_bytes())?;
        let text = |name| {
            Some((
                name,
                Text::new(&String::from_utf8_lossy(found.name(name)?.as_bytes())),
            ))
        };
        let captures = regex.capture_names().flatten().filter_map(text).collect();
        Some(Recognised {
            signature: self,
            captures,
        })
    }

    fn validate(&self) -> Result<(), String> {
        self.regex().map_err(ToString::to_string)?;
        let found =
            recognise(&[self], &self.sample).ok_or("the pattern does not match its sample")?;
        if self.means.is_empty() && self.effect >= Effect::Impairs {
            return Err("say in `means` what the line means".into());
        }
        let texts = self.remedy.iter().chain([&self.means]);
        let used = texts.flat_map(|text| {
            text.split('{')
                .skip(1)
                .filter_map(|rest| Some(rest.split_once('}')?.0))
        });
        let needed = self
            .next
            .map_or(&[][..], Next::needs)
            .iter()
            .map(|name| &**name);
        match used
            .chain(needed)
            .find(|name| found.capture(name).is_none())
        {
            Some(name) => Err(format!("the pattern captures no `{name}` in its sample")),
            None => Ok(()),
        }
    }
}

impl Recognised<'_> {
    pub fn capture(&self, name: &str) -> Option<&Text> {
        self.captures.get(name)?.non_empty()
    }

    /// The service account that was denied, and what.
    pub fn denial(&self) -> Option<(ObjectId, Access)> {
        let (namespace, name) = self
            .capture("user")?
            .strip_prefix("system:serviceaccount:")?
            .split_once(':')?;
        let part = |name| self.capture(name).cloned().unwrap_or_default();
        let access = Access {
            verb: part("verb"),
            group: part("group"),
            resource: part("resource"),
            namespace: part("namespace"),
            ..Access::default()
        };
        Some((
            ObjectId::new(kind::SERVICE_ACCOUNT, namespace, name),
            access,
        ))
    }

    /// A clause.
    pub fn means(&self) -> String {
        self.fill(&self.signature.means)
    }

    pub fn remedy(&self) -> Option<String> {
        self.signature.remedy.as_deref().map(|text| self.fill(text))
    }

    fn fill(&self, template: &str) -> String {
        let mut parts = template.split('{');
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| {
            let (name, rest) = part.split_once('}').unwrap_or(("", part));
            text + self.capture(name).map_or("", Text::as_str) + rest
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_the_first_that_its_sample_matches() {
        let mut problems = Vec::new();
        for (name, text) in BUILT_IN {
            problems.extend(
                TomlFile::new(name, text)
                    .parse::<SignatureFile>()
                    .err()
                    .map(|it| it.to_string()),
            );
        }
        let signatures = Signatures::default();
        for row in built_in() {
            problems.extend(
                row.validate()
                    .err()
                    .map(|it| format!("{it}: {}", row.sample)),
            );
            let program = row
                .programs
                .first()
                .map_or("any".into(), |name| name.replace('*', ""));
            let first = recognise(&signatures.of(&[&program]), &row.sample);
            if let Some(other) = first.filter(|first| !std::ptr::eq(first.signature, row)) {
                problems.push(format!(
                    "{} takes {}",
                    other.signature.pattern.get_ref(),
                    row.sample
                ));
            }
        }
        assert!(problems.is_empty(), "{}", problems.join("\n"));
    }

    #[test]
    fn a_users_row_comes_first_and_a_wrong_one_is_refused_with_its_line() {
        let load = |pattern: &str| {
            let row = format!(
                "[[signatures]]\npattern = '{pattern}'\nsample = 'unknown flag: --x'\nmeans = 'ours: {{flag}}'"
            );
            Signatures::load(Some(TomlFile::new("signatures.toml", row)))
                .map_err(|it| it.to_string())
        };
        let own = load("unknown flag: (?<flag>.*)").unwrap();
        assert_eq!(
            recognise(&own.of(&["any"]), "unknown flag: --y")
                .unwrap()
                .means(),
            "ours: --y"
        );
        assert_eq!(
            load("other").unwrap_err(),
            "signatures.toml:2: the pattern does not match its sample"
        );
        assert!(load("unknown").unwrap_err().contains("captures no `flag`"));
        assert!(load("(").unwrap_err().contains("unclosed group"));
    }
}
