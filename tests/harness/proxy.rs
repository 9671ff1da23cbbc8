//! A TCP proxy that makes the network to an API server misbehave. TLS passes through untouched.

use std::io::{Read, Write};
use std::mem::take;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

pub struct Proxy {
    address: SocketAddr,
    network: Arc<Network>,
}

#[derive(Default)]
struct Network(Mutex<State>);

#[derive(Default)]
struct State {
    faults: Faults,
    links: Vec<Arc<Link>>,
    accepted: usize,
    bytes_to_clients: usize,
    lost_responses: usize,
    /// When the limited line has sent all that is queued on it.
    line_free_at: Option<Instant>,
    dropped: bool,
}

#[derive(Default)]
struct Faults {
    latency: Duration,
    bytes_per_second: Option<u32>,
    silent: bool,
    rejecting: bool,
    stranding_next: bool,
    lose_response_when: Option<Box<dyn FnMut() -> bool + Send>>,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    stranded: AtomicBool,
    closed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToServer,
    ToClient,
}

impl Proxy {
    pub fn to(server: SocketAddr) -> Self {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port on loopback");
        let proxy = Self {
            address: listener.local_addr().expect("an address"),
            network: Arc::default(),
        };
        let network = proxy.network.clone();
        spawn(move || {
            for client in listener
                .incoming()
                .flatten()
                .take_while(|_| !network.state().dropped)
            {
                network.connect(client, server);
            }
        });
        proxy
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Delays each direction by this much.
    pub fn set_latency(&self, one_way: Duration) {
        self.network.state().faults.latency = one_way;
    }

    /// Limits what all connections together get from the server.
    pub fn set_bandwidth(&self, bytes_per_second: u32) {
        self.network.state().faults.bytes_per_second = Some(bytes_per_second);
    }

    /// Accepts connections and closes none, but passes nothing until healed.
    pub fn go_silent(&self) {
        self.network.state().faults.silent = true;
    }

    /// Silences the open connections for good, as a firewall that has forgotten them. New ones work.
    pub fn strand_connections(&self) {
        for link in &self.network.state().links {
            link.stranded.store(true, Ordering::SeqCst);
        }
    }

    /// Silences for good the one connection on which the next request is sent.
    pub fn strand_next_request(&self) {
        self.network.state().faults.stranding_next = true;
    }

    /// Closes the open connections. New ones work.
    pub fn cut_connections(&self) {
        self.network.state().cut();
    }

    /// Closes the open connections, and each new one at once, until healed.
    pub fn reject_connections(&self) {
        let mut state = self.network.state();
        state.faults.rejecting = true;
        state.cut();
    }

    /// Loses the answer to a request that the server has carried out. `has_happened` is asked before anything
    /// from the server is passed on. The first time that it holds, every connection is cut instead.
    pub fn lose_response_when(&self, has_happened: impl FnMut() -> bool + Send + 'static) {
        self.network.state().faults.lose_response_when = Some(Box::new(has_happened));
    }

    /// Lifts every fault.
    pub fn heal(&self) {
        self.network.state().faults = Faults::default();
    }

    pub fn lost_responses(&self) -> usize {
        self.network.state().lost_responses
    }

    pub fn connections_accepted(&self) -> usize {
        self.network.state().accepted
    }

    pub fn connections_open(&self) -> usize {
        self.network
            .state()
            .links
            .iter()
            .filter(|link| !link.is_closed())
            .count()
    }

    pub fn bytes_to_clients(&self) -> usize {
        self.network.state().bytes_to_clients
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.network.state().dropped = true;
        self.reject_connections();
        // Wakes the listening thread, so that it ends.
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn cut(&mut self) {
        self.links.drain(..).for_each(|link| link.close());
    }

    /// Accounts for bytes from the server, and says when they may be passed on.
    fn admit_response(&mut self, bytes: usize) -> Instant {
        if self
            .faults
            .lose_response_when
            .take_if(|has_happened| has_happened())
            .is_some()
        {
            self.lost_responses += 1;
            self.cut();
        }
        self.bytes_to_clients += bytes;
        let now = Instant::now();
        let Some(rate) = self.faults.bytes_per_second else {
            return now;
        };
        let start = self.line_free_at.map_or(now, |free| free.max(now));
        *self
            .line_free_at
            .insert(start + Duration::from_secs(bytes as u64) / rate)
    }
}

impl Network {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(self: &Arc<Self>, client: TcpStream, server: SocketAddr) {
        let mut state = self.state();
        state.accepted += 1;
        if state.faults.rejecting {
            return;
        }
        let Ok(server) = TcpStream::connect(server) else {
            return;
        };
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let link = Arc::new(Link {
            client,
            server,
            stranded: false.into(),
            closed: false.into(),
        });
        state.links.retain(|link| !link.is_closed());
        state.links.push(link.clone());
        for direction in [Direction::ToServer, Direction::ToClient] {
            self.carry(&link, direction);
        }
    }

    /// Reads and writes on separate threads, so that the latency of successive chunks does not add up.
    fn carry(self: &Arc<Self>, link: &Arc<Link>, direction: Direction) {
        let (queue, chunks) = sync_channel(256);
        let reading = link.clone();
        spawn(move || {
            let mut buffer = [0; 16 * 1024];
            while let Ok(count @ 1..) = reading.ends(direction).0.read(&mut buffer)
                && queue
                    .send((Instant::now(), buffer[..count].to_vec()))
                    .is_ok()
            {}
        });
        let (network, link) = (self.clone(), link.clone());
        spawn(move || {
            for (arrival, chunk) in chunks {
                let latency = network.state().faults.latency;
                sleep(latency.saturating_sub(arrival.elapsed()));
                if direction == Direction::ToServer
                    && take(&mut network.state().faults.stranding_next)
                {
                    link.stranded.store(true, Ordering::SeqCst);
                }
                network.sit_out_silence(&link);
                if direction == Direction::ToClient {
                    let departure = network.state().admit_response(chunk.len());
                    sleep(departure.saturating_duration_since(Instant::now()));
                }
                if link.ends(direction).1.write_all(&chunk).is_err() {
                    break;
                }
            }
            network.sit_out_silence(&link);
            link.close();
        });
    }

    fn sit_out_silence(&self, link: &Link) {
        while !link.is_closed()
            && (link.stranded.load(Ordering::SeqCst) || self.state().faults.silent)
        {
            sleep(Duration::from_millis(50));
        }
    }
}

impl Link {
    /// Where to read, and where to write.
    fn ends(&self, direction: Direction) -> (&TcpStream, &TcpStream) {
        match direction {
            Direction::ToServer => (&self.client, &self.server),
            Direction::ToClient => (&self.server, &self.client),
        }
    }

    fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = (
            self.client.shutdown(Shutdown::Both),
            self.server.shutdown(Shutdown::Both),
        );
    }

    fn is_closed(&self) -> bool {
        self.closed.load(Ordering::SeqCst)
    }
}
