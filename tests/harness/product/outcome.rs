//! One run of the program without a terminal, and what came of it.

use std::fmt;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::super::tether::{Process, signal};
use super::super::{PATIENCE, holds_within};
use super::Report;

/// Killed when dropped.
pub struct Running {
    process: Process,
    arguments: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub(super) fn start(mut command: Command, input: Vec<u8>) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("a temporary file"));
        let sink = |file: &NamedTempFile| file.reopen().expect("a temporary file");
        let mut process = Process::spawn(
            command
                .stdin(Stdio::piped())
                .stdout(sink(&stdout))
                .stderr(sink(&stderr)),
        );
        let mut stdin = process.child.stdin.take().expect("piped above");
        std::thread::spawn(move || stdin.write_all(&input));
        let arguments: Vec<_> = command
            .get_args()
            .map(|argument| argument.to_string_lossy())
            .collect();
        Self {
            process,
            arguments: arguments.join(" "),
            stdout,
            stderr,
        }
    }

    pub fn id(&self) -> u32 {
        self.process.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.exit_status().is_some()
    }

    /// Sends a signal such as `TERM`, `INT` or `KILL`.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert!(!self.has_ended(), "too late for {name}: {}", self.so_far());
        signal(self.id(), name);
    }

    /// Waits for the text on either stream.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        holds_within(PATIENCE, || {
            self.has_ended() || self.so_far().mentions(text)
        });
        self.so_far().says(text);
    }

    pub fn so_far(&mut self) -> Outcome {
        let code = self.process.exit_status().and_then(|status| status.code());
        let read = |file| {
            String::from_utf8_lossy(&std::fs::read(file).expect("a temporary file")).into_owned()
        };
        Outcome {
            arguments: self.arguments.clone(),
            code,
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        assert!(
            holds_within(PATIENCE, || self.has_ended()),
            "it never ended: {}",
            self.so_far()
        );
        self.so_far()
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    arguments: String,
    /// `None` if it was killed by a signal, or still runs.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit {code}: {self}");
        self
    }

    /// Asserts that either stream has the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.mentions(text), "expected {text:?}: {self}");
        self
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}): {self}"),
        }
    }

    /// The output of `check -o json` or `why -o json`.
    #[track_caller]
    pub fn report(&self) -> Report {
        Report(self.json())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            arguments,
            code,
            stdout,
            stderr,
        } = self;
        write!(
            out,
            "`unwedge {arguments}` gave exit code {code:?}\n--- stdout\n{stdout}\n--- stderr\n{stderr}"
        )
    }
}
