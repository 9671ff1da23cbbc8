//! Keeps the messages in the source plain: they stand on their own, and use the words that `kubectl` prints.

use regex::Regex;
use syn::visit::Visit;
use walkdir::WalkDir;

/// Each pattern, with what to write instead.
const HABITS: [(&str, &str); 2] = [
    (r"^(It|Its|They|Their) ", "name the subject"),
    (
        r"(^| )([Aa]n?|[Tt]he|[Ii]ts|[Tt]his) (claim|account|budget|definition)s?([ .,]|$)",
        "write PVC, ServiceAccount, PodDisruptionBudget or CRD",
    ),
];

#[derive(Default)]
struct Literals(Vec<String>);

impl<'a> Visit<'a> for Literals {
    fn visit_attribute(&mut self, _: &'a syn::Attribute) {}

    fn visit_item_mod(&mut self, module: &'a syn::ItemMod) {
        if module.ident != "tests" {
            syn::visit::visit_item_mod(self, module);
        }
    }

    fn visit_lit_str(&mut self, literal: &'a syn::LitStr) {
        self.0.push(literal.value());
    }

    /// The text of a `format!` is its first token.
    fn visit_macro(&mut self, call: &'a syn::Macro) {
        let first = call.tokens.clone().into_iter().take(1).collect();
        self.0
            .extend(syn::parse2::<syn::LitStr>(first).map(|it| it.value()));
    }
}

#[test]
fn no_message_needs_the_line_above_it_or_renames_a_kind() {
    let habits = HABITS.map(|(pattern, advice)| (Regex::new(pattern).unwrap(), advice));
    let files = WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let (mut faults, mut read) = (Vec::new(), 0);
    for path in files.filter(|it| {
        it.extension().is_some_and(|it| it == "rs")
            && !it.iter().any(|part| part == "tests" || part == "tests.rs")
    }) {
        let mut literals = Literals::default();
        literals.visit_file(&syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap());
        read += literals.0.len();
        for text in literals.0 {
            let met = habits.iter().filter(|(pattern, _)| pattern.is_match(&text));
            faults
                .extend(met.map(|(_, advice)| format!("{}: {advice} in {text:?}", path.display())));
        }
    }
    assert!(read > 1000 && faults.is_empty(), "{}", faults.join("\n"));
}
