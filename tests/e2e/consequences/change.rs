//! A change to one world: how to ask `unwedge` about it, and how to make it without `unwedge`.

use serde_json::{Value, json};

use super::{
    state::{State, finalizers, is_deleting},
    world::{Address, Id, World},
};
use crate::harness::{Api, ApiError};

#[derive(Clone, Debug)]
pub enum Change {
    /// With its propagation policy.
    Delete(Id, &'static str),
    Evict(Id),
    Finalize(Id, String),
    /// The number chooses among the finalizers that hold something up by then.
    FinalizeAny(usize),
    Scale(Id, u32),
    WakeOperator(Id),
}

impl Change {
    /// The change as it can be made now, if it can.
    pub fn possible(&self, world: &World, state: &State) -> Option<Self> {
        let object = |id: &Id| state.get(world.address(*id));
        let holding = |id: Id| {
            object(&id)
                .filter(|it| is_deleting(it))
                .map(finalizers)
                .unwrap_or_default()
        };
        let is_possible = match self {
            Self::Delete(id, _) | Self::Evict(id) => object(id).is_some(),
            Self::Scale(id, _) | Self::WakeOperator(id) => {
                object(id).is_some_and(|it| !is_deleting(it))
            }
            Self::Finalize(id, finalizer) => holding(*id).contains(&finalizer.as_str()),
            Self::FinalizeAny(choice) => {
                let removals = |id| {
                    holding(id)
                        .into_iter()
                        .map(move |it| Self::Finalize(id, it.into()))
                };
                let all: Vec<Self> = (0..world.things.len()).flat_map(removals).collect();
                return choice
                    .checked_rem(all.len())
                    .map(|index| all[index].clone());
            }
        };
        is_possible.then(|| self.clone())
    }

    /// What the tally counts it under.
    pub fn sort(&self, world: &World) -> &'static str {
        match self {
            Self::Delete(id, _) if world.address(*id).kind == "Node" => "node",
            Self::Delete(..) => "delete",
            Self::Evict(_) => "evict",
            Self::Finalize(..) | Self::FinalizeAny(_) => "finalize",
            Self::Scale(..) => "scale down",
            Self::WakeOperator(_) => "operator",
        }
    }

    pub fn question(&self, world: &World) -> String {
        let at = |id: &Id| world.address(*id);
        match self {
            Self::Delete(id, policy) => {
                format!("impact {} --cascade {}", at(id), policy.to_lowercase())
            }
            Self::Evict(id) => format!("impact {} --evict", at(id)),
            Self::Finalize(id, name) => format!("finalize {} --finalizer {name} --dry-run", at(id)),
            Self::Scale(id, replicas) => format!("impact {} --replicas {replicas}", at(id)),
            Self::WakeOperator(id) => format!("repair scale {} --replicas 1 --dry-run", at(id)),
            Self::FinalizeAny(_) => unreachable!("`possible` has chosen one"),
        }
    }

    pub fn make(&self, world: &World, api: &Api) {
        let send = |method, id: &Id, subresource: &str, body: Value| {
            match api.request(
                method,
                &(world.address(*id).path() + subresource),
                Some(&body),
            ) {
                // An earlier deletion may have taken the object, and a budget may refuse an eviction.
                Ok(_)
                | Err(ApiError {
                    code: Some(404 | 429),
                    ..
                }) => {}
                // A namespace that is being emptied refuses a second delete, and any eviction.
                Err(ApiError {
                    code: Some(403 | 409),
                    message,
                }) if message.contains("namespace") => {}
                Err(error) => panic!("seed {}, {self:?}: {error}", world.seed),
            }
        };
        match self {
            Self::Delete(id, policy) => {
                send("DELETE", id, "", json!({"propagationPolicy": policy}))
            }
            Self::Evict(id) => {
                let metadata = json!({"name": world.address(*id).name});
                let eviction =
                    json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata});
                send("POST", id, "/eviction", eviction)
            }
            Self::Finalize(id, finalizer) => remove_finalizer(api, world.address(*id), finalizer),
            Self::Scale(id, replicas) => {
                send("PATCH", id, "", json!({"spec": {"replicas": replicas}}))
            }
            Self::WakeOperator(id) => Self::Scale(*id, 1).make(world, api),
            Self::FinalizeAny(_) => unreachable!("`possible` has chosen one"),
        }
    }
}

pub fn remove_finalizer(api: &Api, address: &Address, finalizer: &str) {
    edit_list(api, address, "harness", "finalizers", |list| {
        list.retain(|it| it != finalizer)
    });
}

/// Edits a list in the metadata, keeping what controllers write to it meanwhile. The object may be gone.
pub fn edit_list(
    api: &Api,
    address: &Address,
    manager: &str,
    field: &str,
    edit: impl Fn(&mut Vec<Value>),
) {
    let attempt = || {
        let metadata = &api.request("GET", &address.path(), None)?["metadata"];
        let mut list = metadata[field].as_array().cloned().unwrap_or_default();
        edit(&mut list);
        let patch =
            json!({"metadata": {"resourceVersion": metadata["resourceVersion"], field: list}});
        api.request(
            "PATCH",
            &format!("{}?fieldManager={manager}", address.path()),
            Some(&patch),
        )
    };
    crate::harness::until(&format!("{address} is edited"), || match attempt() {
        Ok(_)
        | Err(ApiError {
            code: Some(404), ..
        }) => true,
        Err(ApiError {
            code: Some(409), ..
        }) => false,
        Err(error) => panic!("{address}: {error}"),
    });
}
