//! One `sh` on a host, here or at the end of the user's own `ssh`, that answers many commands in one round trip.

use std::hash::{BuildHasher, RandomState};
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::model::Text;
use crate::model::host::THIS_MACHINE;

/// It never prompts, and takes nothing of the user's along to the host.
const SSH_OPTIONS: [&str; 11] = [
    "-T",
    "-a",
    "-x",
    "-o",
    "BatchMode=yes",
    "-o",
    "ConnectTimeout=10",
    "-o",
    "ServerAliveInterval=10",
    "-o",
    "ClearAllForwardings=yes",
];
const AS_ROOT: &str =
    r#"sh -c '[ "$(id -u)" != 0 ] && sudo -n true 2>/dev/null && exec sudo -n sh; exec sh'"#;
const PRELUDE: &str = "export LC_ALL=C SYSTEMD_PAGER= PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:/snap/bin\n";

/// Every command bounds its own output far below this.
const MOST_BYTES: u64 = 32 << 20;

pub struct Shell {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Ends each answer. Nothing on the host can know it beforehand.
    mark: String,
}

pub struct Output {
    pub status: i32,
    pub text: String,
}

/// Why the shell is gone, in the words of `ssh` where it left any.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Lost(pub Text);

impl Shell {
    pub fn open(target: &str) -> Result<Self, Lost> {
        let mut command = Command::new(if target == THIS_MACHINE { "sh" } else { "ssh" });
        if target != THIS_MACHINE {
            command.args(SSH_OPTIONS).args(["--", target, AS_ROOT]);
        }
        let program = command.as_std().get_program().display().to_string();
        let failed =
            |why: &dyn std::fmt::Display| Lost(format!("cannot run {program}: {why}").into());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| failed(&error))?;
        let (input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .ok_or_else(|| failed(&"it has no pipes"))?;
        let mark = format!("{:016x}", RandomState::new().hash_one(target));
        Ok(Self {
            child,
            input,
            output: BufReader::new(output),
            mark,
        })
    }

    /// One output for each command.
    pub async fn run(&mut self, commands: &[String]) -> Result<Vec<Output>, Lost> {
        let mark = &self.mark;
        let framed = commands
            .iter()
            .map(|it| format!("( {it}\n) </dev/null 2>/dev/null; printf '\\n{mark} %s\\n' $?\n"));
        // The empty command parts the answers from whatever a login prints.
        let script = format!(
            "{PRELUDE}printf '\\n{mark} 0\\n'\n{}",
            framed.collect::<String>()
        );
        let sent = async {
            self.input.write_all(script.as_bytes()).await?;
            self.input.flush().await
        };
        match tokio::join!(sent, read(&mut self.output, mark, commands.len() + 1)) {
            (Ok(()), Some(mut outputs)) => Ok(outputs.split_off(1)),
            _ => Err(self.last_words().await),
        }
    }

    async fn last_words(&mut self) -> Lost {
        let mut said = Vec::new();
        if let Some(errors) = self.child.stderr.take() {
            let patience = std::time::Duration::from_secs(1);
            drop(tokio::time::timeout(patience, errors.take(1 << 16).read_to_end(&mut said)).await);
        }
        let said = String::from_utf8_lossy(&said);
        Lost(
            said.lines()
                .rfind(|line| !line.trim().is_empty())
                .unwrap_or("the connection ended")
                .trim()
                .into(),
        )
    }
}

async fn read(
    output: &mut BufReader<ChildStdout>,
    mark: &str,
    count: usize,
) -> Option<Vec<Output>> {
    let (mut output, mut outputs, mut bytes) = (output.take(MOST_BYTES), Vec::new(), Vec::new());
    while outputs.len() < count {
        let start = bytes.len();
        output
            .read_until(b'\n', &mut bytes)
            .await
            .ok()
            .filter(|&read| read > 0)?;
        if let Some(status) = bytes[start..].strip_prefix(mark.as_bytes()) {
            let status = String::from_utf8_lossy(status).trim().parse().ok()?;
            let text = String::from_utf8_lossy(&bytes[..start.saturating_sub(1)]).into_owned();
            outputs.push(Output { status, text });
            bytes.clear();
        }
    }
    Some(outputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn answers_keep_apart_and_no_command_eats_the_next() {
        let mut shell = Shell::open(THIS_MACHINE).unwrap();
        let commands = ["printf one", "cat; exit 3", "printf 'two\\n\\377'"].map(String::from);
        for _ in 0..2 {
            let outputs = shell.run(&commands).await.unwrap();
            let outputs: Vec<_> = outputs
                .iter()
                .map(|it| (it.status, it.text.as_str()))
                .collect();
            assert_eq!(outputs, [(0, "one"), (3, ""), (0, "two\n\u{fffd}")]);
        }
    }
}
