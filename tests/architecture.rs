//! Holds the imports in `src` to the table in `ARCHITECTURE.md`. Test code may import anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

type Module = Vec<String>;

/// The modules that one file declares, and the paths that it names.
#[derive(Default)]
struct Mentions {
    children: Vec<String>,
    paths: Vec<Module>,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let lists = attributes
        .iter()
        .filter_map(|it| it.meta.require_list().ok());
    lists
        .into_iter()
        .any(|it| it.path.is_ident("cfg") && it.tokens.to_string() == "test")
}

impl Mentions {
    fn add(&mut self, mut path: Module, tree: &UseTree) {
        match tree {
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add(path.clone(), it)),
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add(path, &step.tree);
            }
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.paths.push(path);
            }
            UseTree::Glob(_) => self.paths.push(path),
        }
    }
}

impl Visit<'_> for Mentions {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(it) if is_for_tests(&it.attrs) => {}
            Item::Mod(it) => self.children.push(it.ident.to_string()),
            Item::Use(it) => self.add(Vec::new(), &it.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(
                path.segments
                    .iter()
                    .map(|it| it.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }
}

fn read(module: Module, all: &mut BTreeMap<Module, Mentions>) {
    let stem = format!("src/{}", module.join("/"));
    let files = [".rs", "/mod.rs", "lib.rs"].map(|end| format!("{stem}{end}"));
    let text = files
        .iter()
        .find_map(|it| fs::read_to_string(it).ok())
        .expect(&stem);
    let mut mentions = Mentions::default();
    mentions.visit_file(&syn::parse_file(&text).unwrap());
    for child in &mentions.children {
        read([&module[..], std::slice::from_ref(child)].concat(), all);
    }
    all.insert(module, mentions);
}

/// Each module with each that it imports. What a module exports again counts as its own.
fn imports() -> BTreeSet<(Module, Module)> {
    let (mut all, mut imports) = (BTreeMap::new(), BTreeSet::new());
    read(Vec::new(), &mut all);
    for (module, mentions) in &all {
        for path in &mentions.paths {
            let mut target = module.clone();
            for step in path {
                match step.as_str() {
                    "crate" => target.clear(),
                    "super" => drop(target.pop()),
                    "self" => {}
                    _ if all[&target].children.contains(step) => target.push(step.clone()),
                    _ => break,
                }
            }
            imports.extend((target != *module).then(|| (module.clone(), target)));
        }
    }
    imports
}

/// Each folder of the table, with the folders that it may use.
fn table() -> BTreeMap<Module, Vec<Module>> {
    let module = |folder: &str| folder.split('/').map(String::from).collect::<Module>();
    let row = |line: &str| {
        let (folder, rest) = line.strip_prefix("| `src/")?.split_once('`')?;
        let used = rest.rsplit('|').nth(1)?.split('`').skip(1).step_by(2);
        Some((module(folder), used.map(module).collect()))
    };
    include_str!("../ARCHITECTURE.md")
        .lines()
        .filter_map(row)
        .collect()
}

#[test]
fn each_folder_imports_only_what_the_table_allows() {
    let table = table();
    let rows_of = |module: &Module| -> Vec<&Module> {
        table.keys().filter(|it| module.starts_with(it)).collect()
    };
    let is_allowed = |(from, to): &(Module, Module)| {
        let (rows, target) = (rows_of(from), rows_of(to).pop());
        let is_within = rows.last().is_some_and(|own| to.starts_with(own));
        let mut usable = rows.iter().flat_map(|row| &table[*row]);
        target.is_some() && (from.is_empty() || is_within || usable.any(|it| to.starts_with(it)))
    };
    let mut imports = imports();
    assert!(table.len() > 10 && imports.len() > 1000, "nothing was read");
    imports.retain(|import| !is_allowed(import));
    let lines = imports
        .iter()
        .map(|(from, to)| format!("{} imports {}\n", from.join("/"), to.join("/")));
    assert!(imports.is_empty(), "{}", lines.collect::<String>());
}

#[test]
fn no_circle_spans_more_than_a_parent_and_its_children() {
    let imports = imports();
    let modules = BTreeSet::from_iter(imports.iter().flat_map(|(from, to)| [from, to]));
    let modules = Vec::from_iter(modules);
    let index = |module| modules.binary_search(&module).unwrap() as u32;
    let graph =
        DiGraph::<(), ()>::from_edges(imports.iter().map(|(from, to)| (index(from), index(to))));
    let mut wide = String::new();
    for circle in kosaraju_scc(&graph) {
        let members: Vec<&Module> = circle.iter().map(|it| modules[it.index()]).collect();
        let deepest = members.iter().max_by_key(|it| it.len()).unwrap();
        let parent = &deepest[..deepest.len().saturating_sub(1)];
        if !members.iter().all(|it| it.starts_with(parent)) {
            wide += &format!(
                "{:?}\n",
                Vec::from_iter(members.iter().map(|it| it.join("/")))
            );
        }
    }
    assert!(wide.is_empty(), "{wide}");
}
