//! The choice of the namespace that the tables are narrowed to.

use super::picker::{Choices, Picker};
use super::view::ViewEffect;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::scene::Scene;
use crate::diagnose::questions::inventory::{TableKind, TableOptions};
use crate::model::Text;

/// No namespace can have this name.
const ALL: &str = "all namespaces";

pub type NamespacePicker = Picker<Namespaces>;

#[derive(Default)]
pub struct Namespaces;

impl Choices for Namespaces {
    const TITLE: &str = "Show the accounts and volumes of one namespace";

    fn focus(&self) -> Focus {
        Focus::Table(TableKind::Namespaces, TableOptions::default())
    }

    fn names(&mut self, scene: &Scene) -> Option<Vec<Text>> {
        let FocusResult::Table(table) = scene.study(&self.focus())? else {
            return None;
        };
        Some(
            [ALL.into()]
                .into_iter()
                .chain(table.rows.iter().map(|row| row.id.name.clone()))
                .collect(),
        )
    }

    fn is_current(name: &str, scene: &Scene) -> bool {
        scene.namespace.non_empty().map_or(ALL, Text::as_str) == name
    }

    fn choose(name: &Text) -> ViewEffect {
        ViewEffect::Narrow(if name == ALL {
            Text::default()
        } else {
            name.clone()
        })
    }
}
