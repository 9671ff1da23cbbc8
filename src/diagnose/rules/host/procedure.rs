//! The steps of a repair that only a person may make, in the distribution's own words.

use crate::diagnose::facts::hosts::Site;
use crate::diagnose::vocabulary::{Remedy, Risk, shell_line};
use crate::model::host::{ManualStep, Procedure, UnitRole};

/// `values` fill in `{old}` and `{new}`. Every procedure begins with a copy.
pub fn steps(site: &Site, procedure: Procedure, values: &[(&str, &str)]) -> Vec<Remedy> {
    let all = site
        .layout
        .procedures
        .get(&procedure)
        .map_or(&[][..], Vec::as_slice);
    let known = [
        ("name", site.node_name().unwrap_or(&site.name)),
        (
            "unit",
            site.unit(UnitRole::Node)
                .map_or("kubelet", |unit| &unit.name),
        ),
        ("backup", site.backups.first().map_or("BACKUP", |path| path)),
    ];
    let fill = |text: &str, spell: fn(&str) -> String| {
        known
            .iter()
            .chain(values)
            .fold(text.to_owned(), |text, (name, value)| {
                text.replace(&format!("{{{name}}}"), &spell(value))
            })
    };
    let step = |(number, step): (usize, &ManualStep)| {
        let risk = if number == 1 {
            Risk::Reversible
        } else {
            Risk::Irreversible
        };
        let summary = format!(
            "Step {number} of {}, as root on {}: {}",
            all.len(),
            site.name,
            fill(&step.what, str::to_owned)
        );
        Remedy {
            command: step
                .run
                .as_ref()
                .map(|line| fill(line, |value| shell_line([value]))),
            ..Remedy::new(risk, summary)
        }
    };
    (1..).zip(all).map(step).collect()
}
