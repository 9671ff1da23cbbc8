//! The backend of an admission webhook, on loopback, which allows everything once it has been revived.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::spawn;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::gateway::{read_request, respond};

pub struct WebhookBackend {
    address: SocketAddr,
    certificate: String,
    is_alive: Arc<AtomicBool>,
}

impl WebhookBackend {
    /// It holds its port, and closes each connection at once.
    #[allow(
        deprecated,
        reason = "ring is the one provider that the program is built with"
    )]
    pub fn dead() -> Self {
        let issued =
            rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).expect("a certificate");
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .expect("versions that ring has")
                .with_no_client_auth()
                .with_single_cert(vec![issued.cert.der().clone()], key.into());
        let config = Arc::new(config.expect("a key that fits"));
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port on loopback");
        let (address, is_alive) = (
            listener.local_addr().expect("an address"),
            Arc::new(AtomicBool::new(false)),
        );
        let state = Arc::downgrade(&is_alive);
        spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(is_alive) = state.upgrade() else {
                    break;
                };
                if !is_alive.load(Ordering::SeqCst) {
                    continue;
                }
                let mut stream = StreamOwned::new(
                    ServerConnection::new(config.clone()).expect("a session"),
                    client,
                );
                if let Ok((_, _, Some(review))) = read_request(&mut stream) {
                    let response = json!({"uid": review["request"]["uid"], "allowed": true});
                    let answer = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
                    let _ = respond(&mut stream, 200, &answer.to_string());
                }
            }
        });
        Self {
            address,
            certificate: issued.cert.pem(),
            is_alive,
        }
    }

    pub fn revive(&self) {
        self.is_alive.store(true, Ordering::SeqCst);
    }

    pub fn client_config(&self) -> Value {
        json!({"url": format!("https://{}/", self.address), "caBundle": BASE64_STANDARD.encode(&self.certificate)})
    }
}
