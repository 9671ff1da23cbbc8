//! The plan of one world: its objects, what has already befallen them, and the change to judge.

use std::fmt;

use serde_json::Value;

use super::change::Change;

/// Ends the name of a Deployment's pod, whose rest is known only once it exists.
pub const ANY_SUFFIX: char = '*';
const FINALIZER_SUFFIX: &str = ".example/cleanup";

/// An index into [`World::things`].
pub type Id = usize;

#[derive(Default)]
pub struct World {
    pub seed: u64,
    /// In the order of their making.
    pub things: Vec<Thing>,
    /// Its kubelet falls silent once the world is built.
    pub dead_node: Option<Id>,
    /// Made before the world comes to rest.
    pub history: Vec<Change>,
    /// The first that is still possible by then is judged.
    pub candidates: Vec<Change>,
}

pub struct Thing {
    pub address: Address,
    /// `None` for what a controller makes.
    pub manifest: Option<Value>,
    /// Each with whether this blocks its foreground deletion.
    pub owners: Vec<(Id, bool)>,
    pub finalizers: Vec<String>,
    /// Whether a pod has run to its end.
    pub is_finished: bool,
}

/// Makes its own path, since a world may delete the definition of its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub api_version: String,
}

impl Address {
    pub fn of(object: &Value) -> Self {
        Self {
            kind: text(&object["kind"]).into(),
            namespace: object["metadata"]["namespace"].as_str().map(Into::into),
            name: text(&object["metadata"]["name"]).into(),
            api_version: text(&object["apiVersion"]).into(),
        }
    }

    pub fn group(&self) -> &str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    pub fn plural(&self) -> String {
        format!("{}s", self.kind.to_lowercase())
    }

    pub fn collection(&self) -> String {
        let root = if self.group().is_empty() {
            "api"
        } else {
            "apis"
        };
        let scope = self
            .namespace
            .as_ref()
            .map(|name| format!("/namespaces/{name}"))
            .unwrap_or_default();
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural())
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }
}

/// As the command line takes it.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let group = if self.group().is_empty() {
            String::new()
        } else {
            format!(".{}", self.group())
        };
        write!(out, "{}{group}/{}", self.plural(), self.name)?;
        self.namespace
            .iter()
            .try_for_each(|namespace| write!(out, " -n {namespace}"))
    }
}

impl World {
    /// For whatever is in no namespace, and so must differ from world to world.
    pub fn own_name(&self, name: &str) -> String {
        format!("s{}-{name}", self.seed)
    }

    pub fn namespace(&self) -> String {
        self.own_name("app")
    }

    pub fn has(&self, address: &Address) -> bool {
        let name = address.namespace.as_ref().unwrap_or(&address.name);
        name.split('.')
            .any(|part| part.starts_with(&self.own_name("")))
    }

    pub fn add(&mut self, manifest: Value) -> Id {
        let id = self.expect(&manifest);
        self.things[id].manifest = Some(manifest);
        id
    }

    /// Adds an object that a controller will make.
    pub fn expect(&mut self, likeness: &Value) -> Id {
        let address = Address::of(likeness);
        self.things.push(Thing {
            address,
            manifest: None,
            owners: vec![],
            finalizers: vec![],
            is_finished: false,
        });
        self.things.len() - 1
    }

    pub fn address(&self, id: Id) -> &Address {
        &self.things[id].address
    }

    pub fn all(&self, kind: &str) -> Vec<Id> {
        (0..self.things.len())
            .filter(|&id| self.address(id).kind == kind)
            .collect()
    }

    /// Leaves out a namespaced owner of a cluster-scoped object, which the collector would retry for ever.
    pub fn own(&mut self, dependent: Id, owner: Id, blocks: bool) {
        let is_valid =
            self.address(dependent).namespace.is_some() || self.address(owner).namespace.is_none();
        let owners = &mut self.things[dependent].owners;
        if is_valid && dependent != owner && owners.iter().all(|(known, _)| *known != owner) {
            owners.push((owner, blocks));
        }
    }

    pub fn hold(&mut self, id: Id, finalizer: &str) {
        let finalizers = &mut self.things[id].finalizers;
        if !finalizers.iter().any(|known| known == finalizer) {
            finalizers.push(finalizer.into());
        }
    }

    pub fn finalizer(&self, operator: &str) -> String {
        self.own_name(operator) + FINALIZER_SUFFIX
    }
}

/// The name of the Deployment that clears a custom finalizer, if it exists and runs.
pub fn operator_of(finalizer: &str) -> Option<String> {
    finalizer
        .strip_suffix(FINALIZER_SUFFIX)
        .map(|stem| format!("{stem}-operator"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
