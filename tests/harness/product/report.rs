//! Reads a JSON report as a user's script would. Objects are written `Kind/[namespace/]name`.

use std::fmt;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Report(pub Value);

impl Report {
    pub fn verdict(&self) -> &str {
        self.0["verdict"].as_str().expect("a report has a verdict")
    }

    /// The state of a phase.
    pub fn phase(&self, id: &str) -> Option<&str> {
        items(&self.0["phases"])
            .iter()
            .find(|phase| phase["id"] == id)?["state"]
            .as_str()
    }

    pub fn findings(&self) -> &[Value] {
        items(&self.0["findings"])
    }

    /// The first finding about the object.
    #[track_caller]
    pub fn finding(&self, object: &str) -> &Value {
        match self
            .findings()
            .iter()
            .find(|finding| subject(finding) == object)
        {
            Some(finding) => finding,
            None => panic!("no finding about {object} in {self}"),
        }
    }

    /// The sorted objects of the findings that are a `blocker`, `warning` or `note`.
    pub fn objects(&self, severity: &str) -> Vec<String> {
        sorted(
            self.findings()
                .iter()
                .filter(|finding| finding["severity"] == severity)
                .map(subject),
        )
    }

    /// The root causes, sorted. A cycle is one root: its sorted objects, joined by ` + `.
    pub fn roots(&self) -> Vec<String> {
        let is_root = |finding: &&Value| {
            finding["severity"] == "blocker" && items(&finding["blockedBy"]).is_empty()
        };
        let cycles = items(&self.0["cycles"]).iter().map(|ids| {
            let members = self
                .findings()
                .iter()
                .filter(|finding| items(ids).contains(&finding["id"]));
            sorted(members.map(subject)).join(" + ")
        });
        sorted(
            self.findings()
                .iter()
                .filter(is_root)
                .map(subject)
                .chain(cycles),
        )
    }

    /// Asserts that these are all the [roots](Self::roots), in any order.
    #[track_caller]
    pub fn has_roots(self, expected: &[&str]) -> Self {
        assert_eq!(
            self.roots(),
            sorted(expected.iter().map(ToString::to_string)),
            "in {self}"
        );
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:#}", self.0)
    }
}

fn subject(finding: &Value) -> String {
    let parts = ["kind", "namespace", "name"]
        .iter()
        .filter_map(|part| finding["object"][part].as_str());
    parts
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("/")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().expect("the contract promises a list here")
}

fn sorted(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut names: Vec<String> = names.collect();
    names.sort();
    names
}
