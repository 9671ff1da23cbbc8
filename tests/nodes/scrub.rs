//! Makes a recording fit to publish. Nodes have their own names, addresses and paths, so little is left to do.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

/// The rig's folders, a private key in PEM and in a kubeconfig, an account's token, and the bootstrap token.
const TELLTALES: [&str; 9] = [
    "unwedge-nodes-",
    "unwedge-home-",
    env!("CARGO_MANIFEST_DIR"),
    "PRIVATE KEY",
    "LS0tLS1CRUdJTiBSU0Eg",
    "LS0tLS1CRUdJTiBFQyBQ",
    "LS0tLS1CRUdJTiBQUklW",
    "eyJhbGciOi",
    "abcdef.0123456789abcdef",
];

pub fn copy(from: &Path, to: &Path) {
    let text = io::read_to_string(MultiGzDecoder::new(File::open(from).unwrap())).unwrap();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let mut packer = GzEncoder::new(File::create(to).unwrap(), Compression::best());
    packer
        .write_all(scrubbed(&text, kernel.trim()).as_bytes())
        .unwrap();
    packer.finish().unwrap();
}

/// A telltale is refused and not masked, because the product should never have written it.
fn scrubbed(text: &str, kernel: &str) -> String {
    for telltale in TELLTALES {
        let line = text.lines().find(|line| line.contains(telltale));
        assert!(line.is_none(), "{telltale:?} was recorded: {line:?}");
    }
    text.replace(kernel, "6.1.0")
}

#[test]
fn the_machines_kernel_is_not_named() {
    let node = r#"{"kernelVersion":"6.9.1-ada"}"#;
    assert_eq!(scrubbed(node, "6.9.1-ada"), r#"{"kernelVersion":"6.1.0"}"#);
}

#[test]
#[should_panic(expected = "was recorded")]
fn a_token_is_refused() {
    scrubbed("Bearer eyJhbGciOiJSUzI1NiJ9.e30.c2ln", "6.9.1-ada");
}
