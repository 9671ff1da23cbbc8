//! Plain HTTP on loopback, for `serve` and Prometheus.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{Product, Running, eventually};

/// The status and the body, or `None` while nothing answers.
pub fn http_get(address: &str, path: &str) -> Option<(u16, String)> {
    let (mut stream, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").ok()?;
    stream.read_to_string(&mut answer).ok()?;
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}

/// `unwedge serve`, on a port of its own.
pub struct Exporter {
    pub process: Running,
    pub address: String,
}

impl Exporter {
    pub fn start(product: &Product, flags: &str) -> Self {
        let mut process = product.spawn(&format!("serve --listen 127.0.0.1:0 {flags}"));
        let address = eventually("serve listens", || {
            let said = process.so_far().stderr;
            Some(said.split_once("http://")?.1.split_once('\n')?.0.to_owned())
        });
        Self { process, address }
    }

    pub fn metrics(&self) -> String {
        let (status, body) = http_get(&self.address, "/metrics").expect("serve answers");
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Whether a series that has all these parts is 1.
    pub fn shows(&self, parts: &[&str]) -> bool {
        self.metrics()
            .lines()
            .any(|line| line.ends_with(" 1") && parts.iter().all(|part| line.contains(part)))
    }
}
