//! The list of rules, for `unwedge rules` and for the manual's page.

use serde_json::{Value, json};

use super::json::API_VERSION;
use super::style::{Emphasis, Style, TextPage};
use crate::diagnose::rules::{self, RULES};

pub fn text(style: Style) -> String {
    let mut page = TextPage::new(style);
    for (topic, rules) in RULES {
        page.heading(&format!("{topic:?}"));
        for (rule, _) in *rules {
            page.line(format!("  {}", style.paint(Emphasis::Command, rule.id)));
            page.prose("      ", Emphasis::Plain, rule.description);
        }
    }
    page.finish().trim_start().to_owned()
}

pub fn json() -> Value {
    let rules = rules::rows().map(
        |(topic, rule)| json!({"id": rule.id, "subject": topic, "description": rule.description}),
    );
    json!({"apiVersion": API_VERSION, "rules": rules.collect::<Vec<_>>()})
}

pub fn markdown() -> String {
    let mut page =
        "# Rules\n\nA finding's `rule` is one of these. `unwedge rules -o markdown` prints this page.\n"
            .to_owned();
    for (topic, rules) in RULES {
        page += &format!("\n## {topic:?}\n\n| Rule | Finds |\n|---|---|\n");
        page.extend(
            rules
                .iter()
                .map(|(rule, _)| format!("| `{}` | {} |\n", rule.id, rule.description)),
        );
    }
    page
}
