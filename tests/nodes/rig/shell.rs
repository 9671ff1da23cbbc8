//! Runs the machine's programs, and writes its files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The same inside a node and outside.
pub const PATH: &str = "/usr/local/bin:/usr/sbin:/usr/bin";

/// A file or folder in `data`.
pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/nodes/rig/data")
        .join(name)
}

pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect("balanced quotes")
}

pub fn command(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    // Leaves behind the caller's kubeconfig and proxies.
    command.args(&words[1..]).env_clear().env("PATH", PATH);
    command
}

/// The standard output, or on failure all that there is to know.
pub fn attempt(command: &mut Command) -> Result<String, String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("{command:?}: {error}"))?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() {
        Ok(stdout)
    } else {
        Err(format!("{command:?}: {}\n{stdout}{stderr}", output.status))
    }
}

#[track_caller]
pub fn succeeded(outcome: Result<String, String>) -> String {
    match outcome {
        Ok(output) => output,
        Err(failure) => panic!("{failure}"),
    }
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    succeeded(attempt(command))
}

/// Keeps links, owners, devices and holes. A folder that exists is added to.
pub fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) {
    run(command(&words("cp -aT --reflink=auto --sparse=always")).args([from.as_ref(), to.as_ref()]));
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    succeeded(fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display())))
}

/// Makes the folders on the way.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().expect("a file has a folder"))
        .and_then(|()| fs::write(path, content))
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
}
