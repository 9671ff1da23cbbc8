//! Test clusters from a few lines of YAML, and reports as short trees to compare.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::facts::resolve::TypedName;
use super::knowledge::catalogue::Catalogue;
use super::knowledge::profile::Profiles;
use super::knowledge::{Case, Knowledge};
pub use super::vocabulary::Report;
use super::vocabulary::{Branch, Depth, Mark, Severity};
use crate::model::ObjectId;
use crate::model::{
    Answer, ApiResource, Connection, Discovery, Gap, Health, Inquiry, Kind, Medium, Object,
    Observation, Origin, Query, Question, ServerVersion, Snapshot, SourceId, Timed, Want, kind,
};
use crate::model::{ContainerLog, ContainerRun, Log, LogId};

pub static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(|| {
    Knowledge::new(
        super::rules::RULES,
        Profiles::load(Vec::new()).unwrap(),
        Catalogue::load(None).unwrap(),
    )
});

pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// A cluster in which every kind has been listed. Reviews and probes are unseen unless answered.
#[derive(Clone)]
pub struct Fixture {
    objects: Vec<Value>,
    observations: Vec<Observation>,
}

impl Fixture {
    /// Nodes `node-a` and `node-b` with flannel, CoreDNS, the namespace `shop`, and the bootstrap roles.
    pub fn healthy() -> Self {
        static HEALTHY: LazyLock<Fixture> = LazyLock::new(|| {
            let objects =
                serde_json::from_str(include_str!("../../assets/roles/1.34.json")).unwrap();
            Fixture {
                objects,
                observations: Vec::new(),
            }
            .with(include_str!("../../tests/fixtures/healthy.yaml"))
        });
        HEALTHY.clone()
    }

    /// Takes YAML documents. Each starts with `id: Kind/namespace/name`, or `Kind.group/…` for a kind that
    /// is not well known, and is merged into the object of that id if there is one. `-5m` is a time before
    /// now. An object's UID is its name.
    pub fn with(mut self, yaml: &str) -> Self {
        for mut patch in serde_saphyr::from_multiple::<Value>(&textwrap::dedent(yaml)).unwrap() {
            let id = patch
                .as_object_mut()
                .unwrap()
                .remove("id")
                .expect("each document has an id");
            let fresh = skeleton(id.as_str().unwrap());
            let index = self
                .objects
                .iter()
                .position(|known| is_same(known, &fresh))
                .unwrap_or_else(|| {
                    self.objects.push(fresh);
                    self.objects.len() - 1
                });
            merge(&mut self.objects[index], patch);
        }
        self
    }

    /// Removes `Kind/namespace/name`. A trailing `*` matches any ending of the name.
    pub fn without(mut self, id: &str) -> Self {
        let (gone, before) = (skeleton(id), self.objects.len());
        self.objects.retain(|object| !is_same(object, &gone));
        assert!(self.objects.len() < before, "the fixture has no {id}");
        self
    }

    pub fn observing(mut self, observation: Observation) -> Self {
        self.observations.push(observation);
        self
    }

    /// Gives a container this log, each line of it written ten seconds ago.
    pub fn with_log(self, pod: &str, container: &str, lines: &str) -> Self {
        let at = NOW - jiff::SignedDuration::from_secs(10);
        let lines: Vec<String> = lines.lines().map(|line| format!("{at} {line}")).collect();
        let (namespace, name) = pod.trim_start_matches("Pod/").split_once('/').unwrap();
        let id = LogId::Container(ContainerLog {
            pod: ObjectId::new(kind::POD, namespace, name),
            container: container.into(),
            run: ContainerRun::Current,
        });
        self.observing(Observation::Read {
            id,
            log: Log::of_container(lines.iter().map(String::as_str)).into(),
        })
    }

    pub fn answering(self, question: Question, answer: Answer) -> Self {
        self.observing(Observation::Answered { question, answer })
    }

    /// Has the API server count calls of these deprecated APIs.
    pub fn calling(self, apis: Vec<crate::model::DeprecatedApi>) -> Self {
        let metrics = crate::model::Metrics {
            deprecated_apis: Some(apis),
            ..Default::default()
        };
        self.answering(Question::Metrics, Answer::Metrics(metrics))
    }

    pub fn forbidding(self, kind: Kind) -> Self {
        self.observing(Observation::Failed {
            want: Want::Objects(Query::all(kind)),
            gap: Gap::Forbidden,
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        let decode = |value: &Value| Object::decode(kind_of(value), value).unwrap();
        let objects: Vec<Object> = self.objects.iter().map(decode).collect();
        let is_served = |resource: &&ApiResource| {
            !resource.version.is_empty()
                || objects
                    .iter()
                    .any(|object| object.meta().kind == resource.kind)
        };
        let mut resources: Vec<ApiResource> = kind::well_known()
            .iter()
            .filter(is_served)
            .cloned()
            .collect();
        for meta in objects.iter().map(Object::meta) {
            if resources.iter().all(|resource| resource.kind != meta.kind) {
                let plural = format!("{}s", meta.kind.name.to_lowercase());
                resources.push(ApiResource::assumed(
                    meta.kind,
                    "v1",
                    &plural,
                    "",
                    !meta.namespace.is_empty(),
                ));
            }
        }
        let listed =
            kind::well_known()
                .iter()
                .chain(&resources)
                .map(|resource| Observation::Listed {
                    query: Query::all(resource.kind),
                    objects: objects
                        .iter()
                        .filter(|object| object.meta().kind == resource.kind)
                        .cloned()
                        .collect(),
                });
        let answered = [
            (
                Question::Health,
                Answer::Health(Health {
                    ready: true,
                    checks: Vec::new(),
                }),
            ),
            (
                Question::Version,
                Answer::Version(ServerVersion {
                    git_version: "v1.34.3".into(),
                }),
            ),
            (
                Question::Discovery,
                Answer::Discovery(Arc::new(Discovery {
                    resources: resources.clone(),
                    broken: Vec::new(),
                })),
            ),
        ];
        let origin = Origin {
            medium: Medium::Recording,
            context: "test".into(),
            ..Origin::default()
        };
        let mut snapshot = Snapshot::default();
        [
            Observation::Origin(origin),
            Observation::Connection(SourceId::Api, Connection::Up),
        ]
        .into_iter()
        .chain(listed)
        .chain(answered.map(|(question, answer)| Observation::Answered { question, answer }))
        .chain(self.observations.iter().cloned())
        .for_each(|observation| {
            snapshot.apply(Timed {
                at: NOW,
                observation,
            })
        });
        snapshot
    }

    pub fn examine<T>(&self, analysis: impl FnOnce(&Case) -> T) -> T {
        let snapshot = self.snapshot();
        analysis(&Case::open(&Inquiry::new(&snapshot, NOW), &KNOWLEDGE))
    }

    pub fn check(&self) -> Report {
        self.examine(|case| super::questions::check::check(case, Depth::Watched))
    }

    /// Asserts the gist of what `check` reports.
    #[track_caller]
    pub fn assert_check(&self, gist: impl AsRef<str>) {
        self.check().assert_gist(gist);
    }

    pub fn preflight(&self, maintenance: super::Maintenance) -> Report {
        self.examine(|case| super::preflight(case, &maintenance))
    }

    pub fn why(&self, subject: &str) -> Report {
        self.examine(|case| {
            super::questions::why::why(
                case,
                &super::facts::resolve::resolve(case, &subject.parse::<TypedName>().unwrap())
                    .unwrap(),
            )
        })
    }
}

fn skeleton(id: &str) -> Value {
    let TypedName {
        kind: typed,
        namespace,
        name,
    } = id.parse().unwrap();
    let known = kind::well_known()
        .iter()
        .find(|resource| resource.kind.name == typed.as_str());
    let kind = known.map_or_else(
        || serde_json::from_value(json!(typed)).unwrap(),
        |resource| resource.kind,
    );
    let metadata = json!({"name": name, "namespace": namespace, "uid": name, "creationTimestamp": NOW - SignedDuration::from_hours(24)});
    json!({"apiVersion": format!("{}/v1", kind.group), "kind": kind.name, "metadata": metadata})
}

fn kind_of(object: &Value) -> Kind {
    Kind::of(
        object["apiVersion"].as_str().unwrap(),
        object["kind"].as_str().unwrap(),
    )
}

fn is_same(object: &Value, pattern: &Value) -> bool {
    let [name, wanted] = [object, pattern].map(|value| value["metadata"]["name"].as_str().unwrap());
    kind_of(object) == kind_of(pattern)
        && object["metadata"]["namespace"] == pattern["metadata"]["namespace"]
        && wanted
            .strip_suffix('*')
            .map_or(name == wanted, |start| name.starts_with(start))
}

/// A JSON merge patch that also turns `-5m` into a time.
fn merge(target: &mut Value, patch: Value) {
    match patch {
        Value::Object(fields) => {
            if !target.is_object() {
                *target = json!({});
            }
            for (key, value) in fields {
                match value {
                    Value::Null => drop(target.as_object_mut().unwrap().remove(&key)),
                    value => merge(&mut target[key], value),
                }
            }
        }
        Value::Array(items) => {
            let mut merged = vec![Value::Null; items.len()];
            merged
                .iter_mut()
                .zip(items)
                .for_each(|(target, item)| merge(target, item));
            *target = Value::Array(merged);
        }
        other => {
            let offset = other
                .as_str()
                .filter(|text| text.starts_with('-'))
                .and_then(|text| text.parse::<SignedDuration>().ok());
            *target = offset.map_or(other, |offset| json!(NOW + offset));
        }
    }
}

impl Report {
    /// The verdict, then each chain that is more than a note, one `rule:Kind/namespace/name` a line.
    pub fn outline(&self) -> String {
        fn write_all(text: &mut String, branches: &[Branch], depth: usize) {
            for branch in branches
                .iter()
                .filter(|branch| branch.finding.severity > Severity::Note)
            {
                let alike = if branch.alike.is_empty() {
                    String::new()
                } else {
                    format!(" +{}", branch.alike.len())
                };
                let mark = match branch.mark {
                    Mark::Loop => " (loop)",
                    Mark::Repeat => " ...",
                    _ => "",
                };
                write!(
                    text,
                    "\n{}{}{alike}{mark}",
                    "  ".repeat(depth),
                    branch.finding.id
                )
                .unwrap();
                write_all(text, &branch.causes, depth + 1);
            }
        }
        let mut text = self.verdict.to_string();
        let mut shown = BTreeSet::new();
        for tops in self
            .phases
            .iter()
            .map(|phase| &phase.findings)
            .chain([&self.others])
        {
            write_all(&mut text, &self.chains(tops, &mut shown), 0);
        }
        text
    }

    #[track_caller]
    pub fn assert_outline(&self, expected: &str) {
        let (outline, expected) = (self.outline(), textwrap::dedent(expected));
        assert!(
            outline == expected.trim(),
            "the outline is:\n{outline}\n\nexpected:\n{}",
            expected.trim()
        );
    }

    /// The verdict and the ends of its gravest chains, on one line.
    pub fn gist(&self) -> String {
        let severity = if self.has(Severity::Blocker) {
            Severity::Blocker
        } else {
            Severity::Warning
        };
        let roots = self.roots(severity).into_iter().map(|root| {
            format!(
                " {}{}",
                root.finding.id,
                if root.cycle.is_some() { " (loop)" } else { "" }
            )
        });
        self.verdict.to_string() + &roots.collect::<String>()
    }

    #[track_caller]
    pub fn assert_gist(&self, expected: impl AsRef<str>) {
        assert_eq!(self.gist(), expected.as_ref());
    }

    /// Whether any summary, evidence or remedy holds this text.
    pub fn says(&self, text: &str) -> bool {
        self.findings.iter().any(|judged| {
            judged.summary.contains(text)
                || judged
                    .evidence
                    .iter()
                    .any(|evidence| evidence.text.contains(text))
                || judged.remedies.iter().any(|remedy| {
                    remedy.summary.contains(text)
                        || remedy
                            .command
                            .iter()
                            .chain(&remedy.unguarded)
                            .any(|line| line.contains(text))
                        || remedy.destroys.iter().any(|loss| loss.contains(text))
                })
        })
    }
}
