//! The list of rules, for `unwedge rules` and for the manual's page.

use serde_json::{Value, json};

use super::json::API_VERSION;
use super::style::{Emphasis, Style, TextPage};
use crate::diagnose::rules::RULES;

pub fn text(style: Style) -> String {
    let mut page = TextPage::new(style);
    for (subject, rules) in RULES {
        page.heading(subject);
        for rule in *rules {
            page.line(format!("  {}", style.paint(Emphasis::Command, rule.id)));
            page.prose("      ", Emphasis::Plain, rule.description);
        }
    }
    page.finish().trim_start().to_owned()
}

pub fn json() -> Value {
    let rules = RULES.iter().flat_map(|(subject, rules)| {
        rules.iter().map(
            move |rule| json!({"id": rule.id, "subject": subject, "description": rule.description}),
        )
    });
    json!({"apiVersion": API_VERSION, "rules": rules.collect::<Vec<_>>()})
}

pub fn markdown() -> String {
    let mut page =
        "# Rules\n\nA finding's `rule` is one of these. `unwedge rules -o markdown` prints this page.\n"
            .to_owned();
    for (subject, rules) in RULES {
        page += &format!("\n## {subject}\n\n| Rule | Finds |\n|---|---|\n");
        page.extend(
            rules
                .iter()
                .map(|rule| format!("| `{}` | {} |\n", rule.id, rule.description)),
        );
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_rules_share_an_id() {
        let mut ids = std::collections::BTreeSet::new();
        for rule in RULES.iter().flat_map(|(_, rules)| *rules) {
            assert!(ids.insert(rule.id), "{}", rule.id);
        }
    }
}
