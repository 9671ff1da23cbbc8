//! The note that a temporary change leaves on its object, so that any machine can finish the job.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Depth;
use crate::model::objects::ReclaimPolicy;
use crate::model::{Kind, Meta, Object, Query, Selector, Text, kind};

/// Of both the annotation that holds the note and the label that makes it cheap to find.
pub const KEY: &str = "unwedge/put-back";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "what",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub enum TemporaryChange {
    /// The webhook's failure policy was `Fail`.
    Suspension {
        webhook: Text,
    },
    Exemption {
        webhook: Text,
        namespace: Text,
    },
    /// A new claim, made from this manifest, is to be bound to the volume, which then gets its policy again.
    Rescue {
        claim: Value,
        reclaim_policy: ReclaimPolicy,
        /// Whether the volume holds the claim's annotations, apart from this note.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_annotations: bool,
    },
    /// The note is itself the change, so it only has to be removed.
    Nudge,
    OutOfService,
}

#[derive(Serialize, Deserialize)]
struct PutBackNote<T> {
    version: u32,
    items: T,
}

/// A note from a later version of unwedge, or one that was edited.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("this version of unwedge cannot read the annotation {KEY}")]
pub struct Unreadable;

pub fn temporary_changes(meta: &Meta) -> Result<Vec<TemporaryChange>, Unreadable> {
    meta.annotations
        .get(KEY)
        .map_or(Ok(Vec::new()), |text| read(text))
}

pub fn read(text: &str) -> Result<Vec<TemporaryChange>, Unreadable> {
    let note = serde_json::from_str::<PutBackNote<Vec<TemporaryChange>>>(text).ok();
    note.filter(|note| note.version == VERSION)
        .map(|note| note.items)
        .ok_or(Unreadable)
}

/// The annotation's value, or `None` once nothing is left to put back.
pub fn note(temporary_changes: &[TemporaryChange]) -> Option<String> {
    serde_json::to_string(&PutBackNote {
        version: VERSION,
        items: temporary_changes,
    })
    .ok()
    .filter(|_| !temporary_changes.is_empty())
}

pub fn has_note(meta: &Meta) -> bool {
    meta.labels.has(KEY) && meta.annotations.has(KEY)
}

impl TemporaryChange {
    pub fn describe(&self) -> String {
        match self {
            Self::Suspension { webhook } => format!("the webhook {webhook} is suspended"),
            Self::Exemption { webhook, namespace } => {
                format!("the namespace {namespace} is exempt from the webhook {webhook}")
            }
            Self::Rescue { .. } => "the PVC rescue is not finished".into(),
            Self::Nudge => "the annotation from a nudge is still set".into(),
            Self::OutOfService => "the node is tainted as out of service".into(),
        }
    }
}

/// The objects that carry a note.
pub fn with_notes<'a>(case: &Case<'a>, depth: Depth) -> Vec<&'a Object> {
    const USUAL: [Kind; 8] = [
        kind::MUTATING_WEBHOOKS,
        kind::VALIDATING_WEBHOOKS,
        kind::PV,
        kind::NODE,
        kind::NAMESPACE,
        kind::REPLICA_SET,
        kind::DAEMON_SET,
        kind::STATEFUL_SET,
    ];
    let mut found = labelled(case, depth, &USUAL, &Selector::equals(KEY, "true"));
    found.retain(|object| has_note(object.meta()));
    found
}

/// What carries a label: among the usual kinds, or in a deep look, among all.
pub fn labelled<'a>(
    case: &Case<'a>,
    depth: Depth,
    usual: &[Kind],
    selector: &Selector,
) -> Vec<&'a Object> {
    let served = (depth == Depth::Deep)
        .then(|| case.discovery().ok())
        .flatten();
    let kinds = served.map_or(usual.to_vec(), |discovery| {
        let listable = discovery
            .resources
            .iter()
            .filter(|resource| resource.verbs.has("watch"));
        listable
            .map(|resource| resource.kind)
            .filter(|kind| kind.name != kind::EVENT.name)
            .collect()
    });
    kinds
        .into_iter()
        .flat_map(|kind| {
            case.list::<Object>(Query::all(kind).labelled(selector))
                .seen
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noted(text: &str) -> Meta {
        Meta {
            annotations: [(KEY.into(), text.into())].into_iter().collect(),
            ..Meta::default()
        }
    }

    #[test]
    fn the_released_form_of_a_note_is_read_and_written() {
        let text = r#"{"version":1,"items":[{"what":"exemption","webhook":"a.example","namespace":"mesh"},{"what":"out-of-service"}]}"#;
        assert_eq!(
            note(&temporary_changes(&noted(text)).unwrap()).unwrap(),
            text
        );
    }

    #[test]
    fn the_notes_of_the_first_release_are_read_whole() {
        let list: Value = serde_json::from_str(include_str!(
            "../../../tests/fixtures/released/put-back-1.json"
        ))
        .unwrap();
        let [rescue, suspension] = [0, 1].map(|index| {
            let text = list["items"][index]["metadata"]["annotations"][KEY]
                .as_str()
                .unwrap();
            let temporary_changes = temporary_changes(&noted(text)).unwrap();
            assert_eq!(note(&temporary_changes).unwrap(), text);
            temporary_changes
        });
        assert!(matches!(
            rescue[..],
            [TemporaryChange::Rescue {
                reclaim_policy: ReclaimPolicy::Delete,
                has_annotations: false,
                ..
            }]
        ));
        assert_eq!(
            suspension,
            [TemporaryChange::Suspension {
                webhook: "gate.example.com".into()
            }]
        );
    }

    #[test]
    fn a_note_from_a_later_version_is_not_guessed_at() {
        assert_eq!(
            temporary_changes(&noted(r#"{"version":2,"items":[]}"#)),
            Err(Unreadable)
        );
        assert_eq!(
            temporary_changes(&noted(r#"{"version":1,"items":[{"what":"new"}]}"#)),
            Err(Unreadable)
        );
    }
}
