//! Profiles say what is normal on one distribution: its phases, system objects and controllers.

mod controller;
mod detect;
#[cfg(test)]
mod distributions;
mod file;
mod host_stage;
mod library;
mod matcher;
mod service;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::model::host::Layout;
use crate::model::{Labels, ObjectId, Text, kind};

pub use self::controller::Controller;
pub use self::host_stage::HostStage;
pub use self::library::Profiles;
pub use self::matcher::WorkloadMatcher;
pub use self::service::{MicroShiftRelease, MicroShiftService};

const LAST_PHASE: &str = "workloads";

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub name: Text,
    pub title: Text,
    /// In dependency order, ending with `workloads`.
    pub phases: Vec<Phase>,
    /// System namespaces, by exact name.
    pub namespaces: BTreeMap<Text, Presence>,
    pub components: BTreeMap<Text, Component>,
    pub controllers: Vec<Controller>,
    /// What a distribution that is one process starts within it, in order.
    pub services: Vec<MicroShiftService>,
    pub traits: BTreeSet<Trait>,
    /// The labels of nodes whose network, Service routing and DNS run outside pods.
    pub self_contained_nodes: Labels,
    /// Its own. One that extends it does not inherit this.
    pub layout: Option<Layout>,
    detect: Vec<detect::DetectionRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    /// The cluster cannot start without it.
    Required,
    Optional,
}

/// What rules must know about a distribution besides its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// A provider runs the control plane: parts of it are hidden, and it may have no nodes.
    Managed,
    /// Pods pass security context constraints, and namespaces need a UID range.
    Scc,
    /// Nodes get their network from the distribution's own process, not from pods.
    BuiltInNetwork,
    /// The control plane and the kubelet are services of one process, started in order.
    OneProcess,
    /// The provider can answer DNS queries itself, and the cluster's own server is then scaled to zero.
    ProvidedDns,
    /// A scale-down may stop a machine, and leave its Node for the next scale-up.
    StopsSpareNodes,
}

#[derive(Clone, Debug, Default)]
pub struct Phase {
    pub id: Text,
    pub title: Text,
    pub needs: Vec<Text>,
    pub checks: Vec<Check>,
    pub components: Vec<Text>,
    pub workloads: Vec<WorkloadMatcher>,
    /// Judged by their endpoints, where they exist.
    pub services: Vec<ObjectId>,
    /// ClusterOperators, by name.
    pub operators: Vec<Text>,
}

/// The judgements that are built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Etcd,
    ApiServer,
    Bootstrap,
    Nodes,
    /// Marks the phase whose workloads give nodes their network.
    PodNetwork,
    Extensions,
    UidRanges,
    /// The ClusterOperators that no other phase names.
    OtherOperators,
    Applications,
}

/// A process of the control plane that shows it is alive by renewing a lease.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub lease: Namespaced,
    /// Optional where it normally runs without one, or where the lease is hidden.
    pub lease_is: Presence,
    /// Where its mirror pods are, on clusters that have them.
    pub pods: Option<WorkloadMatcher>,
    /// A shell line that shows its log on a control-plane host.
    pub logs: Option<String>,
}

/// `NAMESPACE/NAME`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Namespaced(Text, Text);

impl TryFrom<String> for Namespaced {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let (namespace, name) = path
            .split_once('/')
            .ok_or_else(|| format!("write `{path}` as NAMESPACE/NAME"))?;
        Ok(Self(namespace.into(), name.into()))
    }
}

impl Component {
    pub fn lease(&self) -> ObjectId {
        ObjectId::new(kind::LEASE, &self.lease.0, &self.lease.1)
    }
}

impl Phase {
    pub fn is_last(&self) -> bool {
        self.id == LAST_PHASE
    }
}

impl Profile {
    pub fn is(&self, property: Trait) -> bool {
        self.traits.contains(&property)
    }

    pub fn is_system_namespace(&self, name: &str) -> bool {
        self.namespaces.contains_key(name)
    }

    pub fn controller(&self, name: &str) -> Option<&Controller> {
        self.controllers
            .iter()
            .find(|controller| controller.name == name)
    }

    /// The controller whose account, role or binding this is.
    pub fn controller_using(&self, object: &ObjectId) -> Option<&Controller> {
        self.controllers.iter().find(|controller| {
            controller.account.as_ref() == Some(object)
                || controller.role() == *object
                || controller.binding() == *object
        })
    }
}
