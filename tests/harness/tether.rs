//! Processes and folders that go away with this program, even if it is killed or never drops them.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

/// A shell that cleans up if its input ends without a line, which happens only when this program dies.
pub struct Tether(Child);

impl Tether {
    pub fn process(id: u32) -> Self {
        Self::new(r#"kill -s KILL "$0""#, id.to_string().as_ref())
    }

    /// The shell code finds its subject in `$0`.
    pub fn new(cleanup: &str, subject: &OsStr) -> Self {
        let shell = Command::new("sh")
            .arg("-c")
            .arg(format!("read -r _ || {{ {cleanup}; }}"))
            .arg(subject)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the Ctrl-C that ends the tests.
            .process_group(0)
            .spawn();
        Self(shell.expect("sh starts"))
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        if let Some(mut input) = self.0.stdin.take() {
            let _ = input.write_all(b"\n");
        }
        let _ = self.0.wait();
    }
}

/// A child that is killed when dropped.
pub struct Process {
    pub child: Child,
    tether: Option<Tether>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self {
            tether: Some(Tether::process(child.id())),
            child,
        }
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("a child can be waited for");
        // From now on the id may be another process's.
        self.tether.take_if(|_| status.is_some());
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Sends a signal, named as in `TERM`, to a child that has not been waited for.
pub fn signal(id: u32, name: &str) {
    let sent = Command::new("sh")
        .args(["-c", r#"kill -s "$0" "$1""#, name, &id.to_string()])
        .status();
    assert!(
        sent.is_ok_and(|status| status.success()),
        "cannot send {name} to process {id}"
    );
}

/// A private temporary folder.
pub struct Scratch {
    folder: tempfile::TempDir,
    _tether: Tether,
}

impl Scratch {
    pub fn new(prefix: &str) -> Self {
        let folder = tempfile::Builder::new()
            .prefix(prefix)
            .tempdir()
            .expect("a temporary folder");
        // The pause lets the processes that write there die first.
        let tether = Tether::new(r#"sleep 1; rm -rf "$0""#, folder.path().as_os_str());
        Self {
            folder,
            _tether: tether,
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().expect("a file has a folder"))
            .expect("scratch is writable");
        std::fs::write(&path, content).expect("scratch is writable");
        path
    }
}
