//! Whether the API server would accept each delete.

use super::AffectedObject;
use crate::diagnose::facts::contents::IMMORTAL_NAMESPACES;
use crate::diagnose::facts::protection;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::words;
use crate::model::{Object, Probe, ProbeOutcome, Text, kind};

/// Dry runs for targets that are likely to be refused, and for others.
const MOST_SUSPECTS: usize = 200;
const MOST_OTHERS: usize = 25;

#[derive(Default)]
pub struct Verdicts<'a> {
    /// With those that admission was not asked about: to count too much is the safe mistake.
    pub admitted: Vec<&'a Object>,
    pub refused: Vec<AffectedObject>,
    pub remark: Option<Text>,
}

pub fn ask<'a>(case: &Case, targets: &[&'a Object]) -> Verdicts<'a> {
    let (mut verdicts, mut unasked, mut why_not) = (Verdicts::default(), 0, None);
    let (mut suspects, mut others) = (0..MOST_SUSPECTS, 0..MOST_OTHERS);
    for target in targets {
        let meta = target.meta();
        let is_namespace = meta.kind == kind::NAMESPACE;
        if is_namespace && IMMORTAL_NAMESPACES.contains(&meta.name.as_str()) {
            verdicts.refused.push(AffectedObject::new(
                meta.id(),
                "The API server never deletes this namespace.",
            ));
            continue;
        }
        let is_suspect = protection::is_protected(meta)
            || (is_namespace && case.profile.is_system_namespace(&meta.name));
        let turn = if is_suspect {
            suspects.next()
        } else {
            others.next()
        };
        let outcome = turn
            .filter(|_| !meta.is_terminating())
            .map(|_| case.optionally(|| case.probe(Probe::Delete(meta.id()))));
        match outcome {
            Some(Ok(ProbeOutcome::Refused(message))) => {
                verdicts
                    .refused
                    .push(AffectedObject::new(meta.id(), message));
                continue;
            }
            Some(Ok(ProbeOutcome::Admitted)) => {}
            None if meta.is_terminating() => {}
            Some(Err(gap)) => (unasked, why_not) = (unasked + 1, Some(gap)),
            None => unasked += 1,
        }
        verdicts.admitted.push(target);
    }
    verdicts.remark = match (unasked, why_not) {
        (0, _)
            if verdicts
                .admitted
                .iter()
                .all(|target| target.meta().is_terminating()) =>
        {
            None
        }
        (0, _) => Some("A dry run shows that admission would accept the delete.".into()),
        (_, gap) => {
            let why = gap.map_or_else(
                || "there are too many to check".to_owned(),
                |gap| format!("dry run: {gap}"),
            );
            Some(
                format!(
                    "Admission was not checked for {} ({why}). The preview assumes that the delete is accepted.",
                    words::count(unasked, "target")
                )
                .into(),
            )
        }
    };
    verdicts
}
