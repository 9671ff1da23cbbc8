//! An HTTP proxy before a real API server, which answers chosen requests in its place. It carries no watches.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use serde_json::{Value, json};

use super::{Api, ControlPlane};

/// From a request such as `GET /version?`, the status and body to answer it with.
type Fault = Box<dyn FnMut(&str) -> Option<(u16, String)> + Send>;

type Headers = Vec<(String, String)>;

pub struct Gateway {
    address: SocketAddr,
    fault: Arc<Mutex<Fault>>,
}

impl Gateway {
    pub fn to(plane: &ControlPlane) -> Self {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port on loopback");
        let fault: Arc<Mutex<Fault>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let (address, weak) = (
            listener.local_addr().expect("an address"),
            Arc::downgrade(&fault),
        );
        let api = Arc::new(plane.api_as("admin", &["system:masters"]));
        spawn(move || {
            for client in listener.incoming().flatten() {
                let (Some(fault), api) = (weak.upgrade(), api.clone()) else {
                    break;
                };
                spawn(move || serve(client, &api, &fault));
            }
        });
        Self { address, fault }
    }

    /// Replaces the fault before it.
    pub fn answer(&self, fault: impl FnMut(&str) -> Option<(u16, String)> + Send + 'static) {
        *self.fault.lock().expect("no fault panics") = Box::new(fault);
    }

    pub fn kubeconfig(&self) -> String {
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", self.address)}}],
            "users": [{"name": "test", "user": {}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        })
        .to_string()
    }
}

/// The request's line, its headers in lower case, and its body.
pub fn read_request(from: impl Read) -> io::Result<(String, Headers, Option<Value>)> {
    let mut reader = BufReader::new(from);
    let mut lines = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let header = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: Vec<_> = lines.filter_map(header).collect();
    let length = headers
        .iter()
        .find(|(name, _)| name == "content-length")
        .and_then(|(_, it)| it.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((
        line.trim_end_matches(" HTTP/1.1").to_owned(),
        headers,
        serde_json::from_slice(&body).ok(),
    ))
}

pub fn respond(mut to: impl Write, status: u16, body: &str) -> io::Result<()> {
    let head = format!(
        "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close",
        body.len()
    );
    to.write_all(format!("HTTP/1.1 {status} Answer\r\n{head}\r\n\r\n{body}").as_bytes())?;
    to.flush()
}

fn serve(client: TcpStream, api: &Api, fault: &Mutex<Fault>) -> io::Result<()> {
    let (line, headers, body) = read_request(&client)?;
    let injected = fault.lock().expect("no fault panics")(&line);
    let (status, text) = injected.unwrap_or_else(|| {
        let (method, path) = line.split_once(' ').expect("a request line");
        let passed = headers
            .iter()
            .filter(|(name, _)| ["accept", "content-type"].contains(&name.as_str()));
        let request = http::Request::builder().method(method).uri(path);
        match api.forward(
            passed.fold(request, |it, (name, value)| it.header(name, value)),
            body.as_ref(),
        ) {
            Ok(Value::String(text)) => (200, text),
            Ok(answer) => (200, answer.to_string()),
            // A page of health checks is text, whatever its status.
            Err(error) if error.message.starts_with('[') => (500, error.message),
            Err(error) => (
                error.code.unwrap_or(502),
                json!({"message": error.message}).to_string(),
            ),
        }
    });
    respond(&client, status, &text)
}
