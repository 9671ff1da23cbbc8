//! An object as YAML: read whole from a cluster, or as much of it as a file keeps.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe;
use super::page::{Content, is_new};
use super::view::ViewEffect;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::job::Job;
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::diagnose::questions::inventory::Description;
use crate::model::{Known, ObjectId, Text};
use crate::source::redact;

pub struct Yaml {
    object: ObjectId,
    /// `None` for a file.
    fetch: Option<Job<Document>>,
    fetched: Option<Timestamp>,
    shown: Option<Arc<Description>>,
}

impl Yaml {
    pub fn new(object: ObjectId, scene: &Scene) -> Self {
        Self {
            fetch: fetch(&object, scene),
            object,
            fetched: None,
            shown: None,
        }
    }
}

fn fetch(object: &ObjectId, scene: &Scene) -> Option<Job<Document>> {
    let cluster = scene.source.cluster()?;
    let (cluster, object) = (cluster.clone(), object.clone());
    Some(Job::start(&scene.wake, async move {
        match cluster.object(&object).await {
            Ok(Some(mut whole)) => {
                redact(&mut whole);
                document(whole)
            }
            Ok(None) => Document::saying(ThemeRole::Warning, format!("{object} does not exist.")),
            Err(error) => Document::saying(
                ThemeRole::Unknown,
                Text::from(format!("Could not read it: {error}")),
            ),
        }
    }))
}

/// Leaves out the managed fields, as `kubectl get` does.
pub(super) fn document(mut value: Value) -> Document {
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    let mut document = Document::default();
    for line in serde_saphyr::to_string(&value)
        .unwrap_or_else(|error| error.to_string())
        .lines()
        .map(Text::new)
    {
        let indent = line.len() - line.trim_start_matches([' ', '-']).len();
        let key = line[indent..]
            .split_inclusive(": ")
            .next()
            .filter(|key| key.trim_end().ends_with(':') && !key.trim_end().contains(' '));
        let (lead, rest) = line.split_at(indent + key.map_or(0, str::len));
        document.led(ThemeRole::Code, lead, ThemeRole::Text, rest);
    }
    document
}

impl Content for Yaml {
    fn title(&self) -> String {
        format!("YAML of {}", self.object)
    }

    fn note(&self, _: &Scene) -> String {
        match (&self.fetch, self.fetched) {
            (None, _) => "kept fields only".into(),
            (Some(_), Some(at)) => format!("read at {} UTC", at.strftime("%T")),
            (Some(_), None) => String::new(),
        }
    }

    fn focus(&self) -> Focus {
        if self.fetch.is_some() {
            Focus::Nothing
        } else {
            Focus::Object(self.object.clone())
        }
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        if let Some(document) = self.fetch.as_mut().and_then(Job::take) {
            self.fetched = Some(scene.now);
            reader.set(document);
        } else if let Some(FocusResult::Object(description)) = scene.result_for(&self.focus())
            && is_new(&mut self.shown, description)
        {
            reader.set(match &description.object {
                Known::Present(object) => {
                    let mut value = json!(object);
                    value["kind"] = self.object.kind.name.into();
                    document(value)
                }
                other => describe::not_there(&self.object, other),
            });
        }
    }

    fn hints(&self) -> Vec<KeyHint> {
        self.fetch
            .iter()
            .map(|_| Command::Reload.hinted("reload"))
            .collect()
    }

    fn handle(&mut self, _: Command, scene: &Scene) -> Option<ViewEffect> {
        self.fetch = fetch(&self.object, scene);
        None
    }

    fn subject(&self) -> Option<(&ObjectId, Command)> {
        Some((&self.object, Command::Yaml))
    }
}
