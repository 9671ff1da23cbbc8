//! Loopback ports that stay ours while their server is stopped.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;

/// Below the range that the kernel hands out, so no outgoing connection takes one by chance.
const CANDIDATES: Range<u16> = 21000..22000;

/// Holds a file lock, which keeps other test programs off the port.
pub struct Port {
    pub address: SocketAddr,
    _lock: File,
}

impl Port {
    pub fn reserve() -> Self {
        CANDIDATES
            .into_iter()
            .find_map(Self::try_reserve)
            .expect("a free port on loopback")
    }

    fn try_reserve(number: u16) -> Option<Self> {
        let lock =
            File::create(std::env::temp_dir().join(format!("unwedge-port-{number}.lock"))).ok()?;
        lock.try_lock().ok()?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
        TcpListener::bind(address).ok()?;
        Some(Self {
            address,
            _lock: lock,
        })
    }
}
