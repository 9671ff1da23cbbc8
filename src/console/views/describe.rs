//! An object in words, with its pods and events, kept current.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::page::{Content, is_new};
use super::yaml;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::Command;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs;
use crate::diagnose::questions::inventory::Description;
use crate::diagnose::vocabulary::words;
use crate::model::objects::Pod;
use crate::model::{Gap, Known, Meta, Object, ObjectId};

pub struct Describe {
    object: ObjectId,
    only_events: bool,
    shown: Option<Arc<Description>>,
}

impl Describe {
    pub fn all(object: ObjectId) -> Self {
        Self {
            object,
            only_events: false,
            shown: None,
        }
    }

    pub fn events(object: ObjectId) -> Self {
        Self {
            only_events: true,
            ..Self::all(object)
        }
    }

    fn describe(&self, description: &Description, scene: &Scene) -> Document {
        let mut document = Document::default();
        let findings = scene
            .report()
            .into_iter()
            .flat_map(|report| &report.findings);
        for finding in findings.filter(|finding| *finding.object() == self.object) {
            let sign = signs::Sign::from(finding.severity);
            document.signed(sign, &finding.summary);
        }
        document.gap();
        match &description.object {
            Known::Present(object) => metadata(&mut document, object.meta(), scene.now),
            other if self.object.kind.is_api_object() => {
                document.append(not_there(&self.object, other))
            }
            _ => document.muted("This is not an object of the API."),
        }
        if !description.pods.is_empty() {
            document.heading("Pods");
            for pod in &description.pods {
                describe_pod(&mut document, pod);
            }
        }
        document.heading("Events");
        document.append(events(description, scene.now));
        if let Known::Present(object) = &description.object {
            let mut fields = json!(object);
            fields
                .as_object_mut()
                .map(|fields| fields.remove("metadata"));
            if fields != json!({}) {
                document.heading("The fields that rules read");
                document.append(yaml::document(fields));
            }
        }
        document
    }
}

pub(super) fn not_there(id: &ObjectId, known: &Known<Object>) -> Document {
    match known {
        Known::Unseen(Gap::Loading) => Document::placeholder("Loading…"),
        Known::Unseen(gap) => {
            Document::saying(ThemeRole::Unknown, format!("{id} is unseen ({gap})."))
        }
        _ => Document::saying(ThemeRole::Warning, format!("{id} does not exist.")),
    }
}

fn metadata(document: &mut Document, meta: &Meta, now: Timestamp) {
    let when = |moment: Timestamp| {
        format!(
            "{} UTC, {} ago",
            moment.strftime("%F %T"),
            words::span(now.duration_since(moment))
        )
    };
    let created = meta.creation_timestamp.map(when);
    let deleted = meta.deletion_timestamp.map(when);
    let owners = meta.owner_references.iter();
    let owners = owners.map(|owner| format!("{} {}", owner.kind, owner.name));
    let labels = meta.labels.iter().map(|(k, v)| format!("{k}={v}"));
    let annotations = meta.annotations.iter().map(|(k, v)| format!("{k}={v}"));
    let writers = meta
        .managed_fields
        .iter()
        .filter_map(|entry| Some(format!("{}, {}", entry.manager, when(entry.time?))));
    document.field("Object", meta.id());
    document.fields("Created", created);
    document.fields("Deleted", deleted);
    document.fields("Finalizers", meta.finalizers.iter());
    document.fields("Owners", owners);
    document.fields("Labels", labels);
    document.fields("Annotations", annotations);
    document.fields("Written by", writers);
}

fn describe_pod(document: &mut Document, pod: &Pod) {
    let waiting = pod
        .container_statuses()
        .find_map(|status| status.state.waiting.as_ref());
    let state = waiting.map_or_else(
        || format!("{:?}", pod.status.phase),
        |waiting| waiting.reason.to_string(),
    );
    let restarts: usize = pod
        .container_statuses()
        .map(|status| usize::try_from(status.restart_count).unwrap_or(0))
        .sum();
    let sign = if pod.is_ready() {
        signs::GOOD
    } else {
        signs::WARNING
    };
    let node = pod.spec.node_name.non_empty().map_or("no node", |it| it);
    let restarts = words::count(restarts, "restart");
    let text = format!("{}: {state}, {restarts}, on {node}", pod.metadata.name);
    document.signed(sign, text);
}

fn events(description: &Description, now: Timestamp) -> Document {
    let mut document = Document::default();
    match &description.events_gap {
        Some(gap) => {
            let (sign, text) = signs::gap(gap, "events");
            document.line(sign.role, text);
        }
        None if description.events.is_empty() => {
            document.muted("None. Events expire, by default after an hour.")
        }
        None => {}
    }
    for event in &description.events {
        let sign = if event.is_warning() {
            signs::WARNING
        } else {
            signs::NOTE
        };
        let age = event
            .last_seen()
            .map(|seen| words::span(now.duration_since(seen)))
            .unwrap_or_default();
        let times = event
            .count
            .filter(|count| *count > 1)
            .map(|count| format!(" ({count} times)"))
            .unwrap_or_default();
        let about = &event.involved_object;
        let text = format!(
            "{}, {} {}{times}: {}",
            event.reason, about.kind, about.name, event.message
        );
        document.labelled(sign.role, format!("{} {age:>4}  ", sign.glyph), text);
    }
    document
}

impl Content for Describe {
    fn title(&self) -> String {
        if self.only_events {
            format!("Events of {}", self.object)
        } else {
            self.object.to_string()
        }
    }

    fn focus(&self) -> Focus {
        Focus::Object(self.object.clone())
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        if let Some(FocusResult::Object(description)) = scene.result_for(&self.focus())
            && is_new(&mut self.shown, description)
        {
            reader.set(if self.only_events {
                events(description, scene.now)
            } else {
                self.describe(description, scene)
            });
        }
    }

    fn subject(&self) -> Option<(&ObjectId, Command)> {
        let command = match self.only_events {
            true => Command::Events,
            false => Command::Describe,
        };
        Some((&self.object, command))
    }
}
