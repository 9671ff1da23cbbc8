//! The choice of the namespace that the tables are narrowed to.

use super::{
    Effect,
    picker::{Choices, Picker},
};
use crate::{
    console::{
        analysis::{Focus, Study},
        scene::Scene,
    },
    diagnose::inventory::{Outlook, Subject},
    model::Text,
};

/// No namespace can have this name.
const ALL: &str = "all namespaces";

pub type NamespacePicker = Picker<Namespaces>;

#[derive(Default)]
pub struct Namespaces;

impl Choices for Namespaces {
    const TITLE: &str = "Show the accounts and volumes of one namespace";

    fn focus(&self) -> Focus {
        Focus::Table(Subject::Namespaces, Outlook::default())
    }

    fn names(&mut self, scene: &Scene) -> Option<Vec<Text>> {
        let Study::Table(table) = scene.study(&self.focus())? else { return None };
        Some([ALL.into()].into_iter().chain(table.rows.iter().map(|row| row.id.name.clone())).collect())
    }

    fn is_current(name: &str, scene: &Scene) -> bool {
        scene.namespace.non_empty().map_or(ALL, Text::as_str) == name
    }

    fn choose(name: &Text) -> Effect {
        Effect::Narrow(if name == ALL { Text::default() } else { name.clone() })
    }
}
