//! Where the replacements of evicted pods could run. It follows the scheduler's filters, and only guesses its choices.

mod demand;
mod neighbours;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

pub use self::demand::Demand;
use super::{eviction, placement, storage};
use crate::diagnose::knowledge::Case;
use crate::model::objects::{Node, Pod, Pv, Pvc};
use crate::model::{Text, kind};

/// Nodes whose pods are read at one time. Where one of them has room, the rest need not be read.
const CANDIDATES: usize = 20;

/// Why a node does not take a pod, in the order in which that is checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    Selector,
    /// The node affinity of this PV.
    Volume(Text),
    Taint(Text),
    Unschedulable,
    PodAffinity,
    AntiAffinity,
    Spread,
    HostPort(i32),
    Room(Text),
}

impl Misfit {
    /// Whether it depends on where other pods land.
    pub fn is_estimate(&self) -> bool {
        *self > Self::Unschedulable
    }
}

pub enum Placement {
    Fits,
    /// How many of the other nodes refuse it for each reason.
    Nowhere(BTreeMap<Misfit, usize>),
    Unseen,
}

/// The pods on one node, and their requests.
#[derive(Clone, Default)]
struct Load<'a> {
    demand: Demand<'a>,
    /// Only those that keep others away, by a host port or by anti-affinity.
    exclusive: Vec<&'a Pod>,
}

impl<'a> Load<'a> {
    fn of(pods: impl IntoIterator<Item = &'a Pod>) -> Self {
        let mut load = Self::default();
        pods.into_iter()
            .filter(|pod| !pod.is_finished())
            .for_each(|pod| load.add(pod));
        load
    }

    fn add(&mut self, pod: &'a Pod) {
        self.demand.add(&Demand::of(&pod.spec));
        let shuns = pod
            .spec
            .affinity
            .iter()
            .any(|it| !it.pod_anti_affinity.required.is_empty());
        self.exclusive
            .extend((shuns || host_ports(pod).next().is_some()).then_some(pod));
    }
}

pub struct Scheduler<'a, 'c> {
    case: &'c Case<'a>,
    nodes: BTreeMap<&'a Text, &'a Node>,
    /// As the cluster has them.
    loads: BTreeMap<&'a Text, Load<'a>>,
    closed: BTreeSet<Text>,
    /// Of the nodes that have taken a replacement.
    changed: BTreeMap<&'a Text, Load<'a>>,
    /// Where each evicted pod's replacement runs, by UID.
    moved: BTreeMap<&'a Text, &'a Node>,
}

impl<'a, 'c> Scheduler<'a, 'c> {
    pub fn new(case: &'c Case<'a>) -> Self {
        let nodes = case.all::<Node>(kind::NODE).seen.into_iter();
        Self {
            case,
            nodes: nodes.map(|node| (&node.metadata.name, node)).collect(),
            loads: BTreeMap::new(),
            closed: BTreeSet::new(),
            changed: BTreeMap::new(),
            moved: BTreeMap::new(),
        }
    }

    /// For a caller who has read the node's pods already.
    pub fn note_pods(&mut self, node: &'a Text, pods: &[&'a Pod]) {
        self.loads.insert(node, Load::of(pods.iter().copied()));
    }

    /// Starts over from the cluster as it is, with these nodes cordoned and drained.
    pub fn drain(&mut self, nodes: &[Text]) {
        self.closed = nodes.iter().cloned().collect();
        self.changed.clear();
        self.moved.clear();
    }

    /// Finds the emptiest node for a pod like this one, and counts it there from now on.
    pub fn place(&mut self, pod: &'a Pod) -> Placement {
        let ((volumes, neighbours), gaps) = self
            .case
            .tracking(|| (self.volumes(pod), self.neighbours(pod)));
        if !gaps.is_empty() {
            return Placement::Unseen;
        }
        let demand = Demand::of(&pod.spec);
        let others = self
            .nodes
            .values()
            .copied()
            .filter(|node| !self.is_closed(node))
            .collect_vec();
        let mut misfits = BTreeMap::new();
        for chunk in others.chunks(CANDIDATES) {
            let (mut best, mut is_unseen) = (None::<(f64, &Node)>, false);
            for &node in chunk {
                let fit = admits(node, pod, &volumes).and_then(|()| neighbours.admit(node));
                if fit.is_ok() && !self.read(node) {
                    is_unseen = true;
                    continue;
                }
                match fit.and_then(|()| self.fullness(node, pod, &demand)) {
                    Ok(fullness) if best.is_none_or(|(least, _)| fullness < least) => {
                        best = Some((fullness, node))
                    }
                    Ok(_) => {}
                    Err(misfit) => *misfits.entry(misfit).or_default() += 1,
                }
            }
            if let Some((_, node)) = best {
                let name = &node.metadata.name;
                let as_it_is = || self.loads.get(name).cloned().unwrap_or_default();
                self.changed.entry(name).or_insert_with(as_it_is).add(pod);
                self.moved.insert(&pod.metadata.uid, node);
                return Placement::Fits;
            }
            if is_unseen {
                return Placement::Unseen;
            }
        }
        Placement::Nowhere(misfits)
    }

    fn is_closed(&self, node: &Node) -> bool {
        self.closed.contains(&node.metadata.name)
    }

    /// Where the pod or its replacement runs, once the drain is over.
    fn node_of(&self, pod: &Pod) -> Option<&'a Node> {
        let stays = |node: &&Node| !self.is_closed(node) || !eviction::is_drained(pod);
        let own = || self.nodes.get(&pod.spec.node_name).copied().filter(stays);
        self.moved.get(&pod.metadata.uid).copied().or_else(own)
    }

    /// False if its pods are unseen.
    fn read(&mut self, node: &'a Node) -> bool {
        let name = &node.metadata.name;
        if !self.loads.contains_key(name)
            && let Ok(pods) = eviction::pods_on(self.case, name).complete()
        {
            self.note_pods(name, &pods);
        }
        self.loads.contains_key(name)
    }

    fn fullness(&self, node: &Node, pod: &Pod, demand: &Demand) -> Result<f64, Misfit> {
        let (name, empty) = (&node.metadata.name, Load::default());
        let load = self
            .changed
            .get(name)
            .or(self.loads.get(name))
            .unwrap_or(&empty);
        for resident in &load.exclusive {
            if self.is_shunned_by(resident, pod) {
                return Err(Misfit::AntiAffinity);
            }
            if let Some(port) = host_ports(pod).find(|port| host_ports(resident).contains(port)) {
                return Err(Misfit::HostPort(port));
            }
        }
        demand
            .fullness(&load.demand, node)
            .map_err(|resource| Misfit::Room(resource.into()))
    }

    /// An ephemeral volume is left out, because the replacement gets a new one.
    fn volumes(&self, pod: &Pod) -> Vec<&'a Pv> {
        let volume = |name| {
            let claim = self
                .case
                .get::<Pvc>(&pod.metadata.id().sibling(kind::PVC, name))
                .present()?;
            storage::volume_of(self.case, claim).present()
        };
        pod.spec.claims().filter_map(volume).collect()
    }
}

fn host_ports(pod: &Pod) -> impl Iterator<Item = i32> {
    let ports = pod
        .spec
        .containers
        .iter()
        .flat_map(|container| &container.ports);
    ports.map(|port| port.host_port).filter(|port| *port > 0)
}

/// What holds whatever other pods do.
fn admits(node: &Node, pod: &Pod, volumes: &[&Pv]) -> Result<(), Misfit> {
    let is_elsewhere = |volume: &&&Pv| {
        volume
            .spec
            .node_affinity
            .iter()
            .any(|it| !placement::matches(&it.required, node))
    };
    if !placement::has_labels_for(&pod.spec, node) {
        return Err(Misfit::Selector);
    }
    if let Some(volume) = volumes.iter().find(is_elsewhere) {
        return Err(Misfit::Volume(volume.metadata.name.clone()));
    }
    match placement::untolerated(&pod.spec, node).first() {
        Some(taint) if !placement::is_cordon(taint) => Err(Misfit::Taint(taint.key.clone())),
        taint if taint.is_some() || node.spec.unschedulable || !node.is_ready() => {
            Err(Misfit::Unschedulable)
        }
        _ => Ok(()),
    }
}
