//! All that can be read live: a cluster, hosts, or both.

use super::host::Hosts;
use super::link::Link;
use super::live::{Cluster, Mode};
use crate::model::{Observation, Origin};

#[derive(Clone)]
pub struct Reach {
    pub cluster: Option<Cluster>,
    pub hosts: Hosts,
}

impl Reach {
    pub fn origin(&self) -> Origin {
        self.cluster
            .as_ref()
            .map_or_else(|| self.hosts.origin(), Cluster::origin)
    }

    pub fn link(&self, mode: Mode) -> Link {
        let mut link = self.cluster.as_ref().map_or_else(
            || Link::new(Default::default()),
            |cluster| cluster.link(mode),
        );
        if self.cluster.is_none() {
            link.announce([Observation::Origin(self.origin())]);
        }
        self.hosts.attach(&mut link, mode);
        link
    }
}
