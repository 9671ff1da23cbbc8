//! Runs the real `unwedge` program, with a home folder of its own.

mod outcome;
mod report;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

pub use outcome::{Outcome, Running};
pub use report::Report;
pub use terminal::{Terminal, key};

use super::plane::AuditTrail;
use super::tether::Scratch;
use super::{AuditedRequest, ControlPlane, Proxy};

/// Runs of one `Product` share their folders, and so their history. A `line` is split as a shell would.
pub struct Product {
    program: PathBuf,
    launcher: Vec<String>,
    home: Scratch,
    environment: BTreeMap<String, OsString>,
    audit: Option<AuditTrail>,
}

impl Product {
    /// The program that Cargo built for this test or benchmark, with no kubeconfig.
    pub fn offline() -> Self {
        match option_env!("CARGO_BIN_EXE_unwedge") {
            Some(program) => Self::at(program),
            None => panic!("Cargo builds no program for an example; use Product::at"),
        }
    }

    pub fn at(program: impl AsRef<Path>) -> Self {
        let home = Scratch::new("unwedge-home-");
        let places = [
            ("HOME", ""),
            ("KUBECONFIG", "kubeconfig"),
            ("XDG_CACHE_HOME", "cache"),
            ("XDG_CONFIG_HOME", "config"),
            ("XDG_DATA_HOME", "data"),
            ("XDG_STATE_HOME", "state"),
        ];
        let environment = places
            .map(|(name, place)| (name.to_owned(), home.path().join(place).into()))
            .into();
        let program = std::path::absolute(program).expect("a path to the program");
        Self {
            program,
            launcher: Vec::new(),
            home,
            environment,
            audit: None,
        }
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("LANG", "C.UTF-8")
        .env("TERM", "xterm-256color")
    }

    /// Reaches the plane as `admin`.
    pub fn on(self, plane: &ControlPlane) -> Self {
        let (seat, token) = plane.take_seat();
        let kubeconfig = plane.kubeconfig_with(plane.address(), &json!({"token": token}));
        Self {
            audit: Some(plane.audit_trail(seat)),
            ..self
        }
        .kubeconfig(kubeconfig)
    }

    /// Starts the program through another, such as `nsenter` with its flags.
    pub fn launched_by(self, launcher: Vec<String>) -> Self {
        Self { launcher, ..self }
    }

    pub fn kubeconfig(self, path: impl AsRef<Path>) -> Self {
        self.env("KUBECONFIG", path.as_ref())
    }

    /// Keeps the identity of the present kubeconfig, and connects through the proxy.
    pub fn through(self, proxy: &Proxy) -> Self {
        let direct =
            std::fs::read_to_string(&self.environment["KUBECONFIG"]).expect("a kubeconfig");
        let (before, rest) = direct.split_once("https://").expect("a server");
        let (_, after) = rest
            .split_once('\n')
            .expect("a server on a line of its own");
        let proxied = self.write(
            "proxied.kubeconfig",
            format!("{before}https://{}\n{after}", proxy.address()),
        );
        self.kubeconfig(proxied)
    }

    /// Nothing but `PATH` is inherited.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment
            .insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.environment.remove(name);
        self
    }

    /// A path in the working folder, which holds the XDG folders `cache`, `config`, `data` and `state`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Writes the file at that [path](Self::path), making its folders.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.home.write(name, content)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Outcome {
        self.spawn(line).finish()
    }

    #[track_caller]
    pub fn run_with_input(&self, line: &str, input: impl Into<Vec<u8>>) -> Outcome {
        Running::start(self.command(line), input.into()).finish()
    }

    /// Starts the program in the background, with no terminal.
    pub fn spawn(&self, line: &str) -> Running {
        Running::start(self.command(line), Vec::new())
    }

    /// Starts the program on a pseudo-terminal.
    pub fn terminal(&self, line: &str, columns: u16, rows: u16) -> Terminal {
        Terminal::start(&self.command(line), columns, rows)
    }

    pub fn command(&self, line: &str) -> Command {
        let launcher = self.launcher.iter().map(OsStr::new);
        let mut words = launcher.chain([self.program.as_os_str()]);
        let mut command = Command::new(words.next().expect("the program at least"));
        command.args(words);
        command.args(shlex::split(line).expect("balanced quotes"));
        command
            .current_dir(self.home.path())
            .env_clear()
            .envs(&self.environment);
        command
    }

    /// What the API server has received from these runs. With a kubeconfig of another user on the shared
    /// cluster, that includes other tests' runs under such kubeconfigs.
    pub fn requests(&self) -> Vec<AuditedRequest> {
        self.audit
            .as_ref()
            .expect("a product on a cluster")
            .requests()
    }

    pub fn reads(&self) -> Vec<AuditedRequest> {
        self.requests()
            .into_iter()
            .filter(AuditedRequest::is_read)
            .collect()
    }

    pub fn writes(&self) -> Vec<AuditedRequest> {
        self.requests()
            .into_iter()
            .filter(AuditedRequest::is_write)
            .collect()
    }
}
