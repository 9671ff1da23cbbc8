//! The choice of a context from the kubeconfig.

use super::picker::{Choices, Picker};
use super::view::ViewEffect;
use crate::console::scene::Scene;
use crate::model::Text;

pub type ContextPicker = Picker<Contexts>;

#[derive(Default)]
pub struct Contexts;

impl Choices for Contexts {
    const TITLE: &str = "Switch to another context";

    fn names(&mut self, scene: &Scene) -> Option<Vec<Text>> {
        Some(
            scene
                .source
                .contexts()
                .iter()
                .map(|name| Text::new(name))
                .collect(),
        )
    }

    fn is_current(name: &str, scene: &Scene) -> bool {
        scene.origin.context == name
    }

    fn choose(name: &Text) -> ViewEffect {
        ViewEffect::SwitchContext(name.to_string())
    }
}
