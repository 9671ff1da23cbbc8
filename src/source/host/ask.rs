//! What is asked of a host, and the command that answers it. Each only reads, and leaves secrets on the host.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::shell::{Lost, Output, Shell};
use crate::model::Text;
use crate::model::host::Presence;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ask {
    Name,
    MachineId,
    User,
    /// Seconds since the epoch.
    Time,
    Uptime,
    /// Microseconds from the kernel's start to systemd's.
    InitStart,
    Addresses,
    Routes,
    Listeners,
    Swap,
    /// Only the lines of `/etc/fstab` that are about swap. Others may hold a password.
    Fstab,
    NameServers,
    Processes,
    /// As `ps aux` prints it, which is all that a report has.
    ProcessList,
    Sysctl(Text),
    Units(Vec<Text>),
    Journal {
        unit: Text,
        lines: usize,
    },
    Space(Text),
    Inodes(Text),
    MountOptions(Text),
    /// The paths that match, newest first.
    Matches(Text),
    Exists(Text),
    Settings(Text),
    Certificates(Text),
    /// Only the lines that give servers and certificates. The others are left empty.
    Kubeconfig(Text),
    Tail(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Said(String),
    Missing,
    Denied,
    /// The tool is not there, or the report does not hold it.
    Unknown,
}

#[derive(Default)]
pub struct Replies(pub BTreeMap<Ask, Reply>);

/// A host itself, or a report that was made of one.
pub trait Informant {
    async fn reply(&mut self, asks: &[Ask]) -> Result<Vec<Reply>, Lost>;
}

impl Replies {
    pub fn text(&self, ask: &Ask) -> Option<&str> {
        match self.0.get(ask)? {
            Reply::Said(text) => Some(text),
            _ => None,
        }
    }

    pub fn presence(&self, ask: &Ask) -> Option<Presence> {
        match self.0.get(ask)? {
            Reply::Said(_) => Some(Presence::Present),
            Reply::Missing => Some(Presence::Missing),
            Reply::Denied => Some(Presence::Denied),
            Reply::Unknown => None,
        }
    }

    /// One round trip.
    pub async fn gather(
        &mut self,
        informant: &mut impl Informant,
        asks: impl IntoIterator<Item = Ask>,
    ) -> Result<(), Lost> {
        let asks: Vec<Ask> = asks
            .into_iter()
            .filter(|ask| !self.0.contains_key(ask))
            .sorted()
            .dedup()
            .collect();
        let replies = informant.reply(&asks).await?;
        self.0.extend(asks.into_iter().zip(replies));
        Ok(())
    }
}

const MISSING: i32 = 66;
const DENIED: i32 = 77;
const PROPERTIES: &str = "Id,LoadState,ActiveState,SubState,UnitFileState,Result,NRestarts,ExecMainStatus,ExecStart,\
                          FragmentPath,DropInPaths,EnvironmentFiles,WantedBy,RequiredBy,TriggeredBy,StateChangeTimestampMonotonic";

/// The control plane is on the host's network, unlike an application's etcd.
const HOSTS_PROCESSES: &str = r#"for p in /proc/[0-9]*; do [ $p/ns/net -ef /proc/self/ns/net ] && read -r line <$p/stat && echo "$line"; done; true"#;
const HIDE_SECRETS: &str = include_str!("hide-secrets.awk");

pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".into(), String::from)
}

/// Only its stars are left for the shell to expand.
pub fn glob(pattern: &str) -> String {
    pattern
        .split('*')
        .map(|part| {
            if part.is_empty() {
                String::new()
            } else {
                quoted(part)
            }
        })
        .join("*")
}

impl Ask {
    fn command(&self) -> String {
        // Without root, a file behind a closed folder looks like one that is not there.
        let on_file = |test: &str, path: &Text, command: &str| {
            format!(
                "f={}; [ {test} \"$f\" ] || case $(ls -dL -- \"$f\" 2>&1) in *'No such'*) exit {MISSING};; *) exit {DENIED};; esac; {command}",
                quoted(path)
            )
        };
        match self {
            Self::Name => "uname -n".into(),
            Self::MachineId => "cat /etc/machine-id".into(),
            Self::User => "id -u".into(),
            Self::Time => "date +%s".into(),
            Self::Uptime => "cat /proc/uptime".into(),
            Self::InitStart => "timeout 5 systemctl show -p UserspaceTimestampMonotonic".into(),
            Self::Addresses => "ip -o addr".into(),
            Self::Routes => {
                "ip route show table all default && { ip -6 route show default; true; }".into()
            }
            Self::Listeners => "timeout 5 ss -Hltnp".into(),
            Self::Swap => "cat /proc/swaps".into(),
            Self::Fstab => r#"awk '$3 == "swap"' /etc/fstab"#.into(),
            Self::NameServers => "grep ^nameserver /etc/resolv.conf".into(),
            // Arguments may hold secrets.
            Self::ProcessList => "false".into(),
            Self::Processes => HOSTS_PROCESSES.into(),
            Self::Sysctl(name) => on_file(
                "-r",
                &format!("/proc/sys/{}", name.replace('.', "/")).into(),
                r#"cat "$f""#,
            ),
            Self::Units(names) => {
                let names = names
                    .iter()
                    .map(|name| quoted(&format!("{name}.service")))
                    .join(" ");
                format!(
                    "shown=$(timeout 5 systemctl show -p {PROPERTIES} -- {names}) && printf '%s\\n' \"$shown\" | sed 's/ ; argv.*//'"
                )
            }
            Self::Journal { unit, lines } => format!(
                "timeout 8 journalctl -q -b -o short-iso -n {lines} -u {}",
                quoted(unit)
            ),
            Self::Space(path) => on_file("-e", path, r#"timeout 5 df -Pk "$f""#),
            Self::Inodes(path) => on_file("-e", path, r#"timeout 5 df -Pi "$f""#),
            Self::MountOptions(path) => {
                on_file("-e", path, r#"timeout 5 findmnt -no OPTIONS -T "$f""#)
            }
            Self::Matches(pattern) => format!("ls -dt -- {} | head -n 200", glob(pattern)),
            Self::Exists(path) => on_file("-e", path, "true"),
            Self::Settings(path) => on_file(
                "-r",
                path,
                &format!(
                    r#"[ -f "$f" ] && head -c 1000000 "$f" | awk {}"#,
                    quoted(HIDE_SECRETS)
                ),
            ),
            Self::Certificates(path) => on_file(
                "-r",
                path,
                r#"[ -f "$f" ] && head -c 100000 "$f" | sed -n '/BEGIN CERTIFICATE/,${p;/END CERTIFICATE/q;}'"#,
            ),
            Self::Kubeconfig(path) => on_file(
                "-r",
                path,
                r#"[ -f "$f" ] && head -c 1000000 "$f" | sed -E '/^[[:space:]-]*(server|client-certificate(-data)?|certificate-authority):/!s/.*//'"#,
            ),
            Self::Tail(path) => on_file("-r", path, r#"tail -c 200000 "$f" | tail -n 400"#),
        }
    }
}

impl Informant for Shell {
    async fn reply(&mut self, asks: &[Ask]) -> Result<Vec<Reply>, Lost> {
        let outputs = self
            .run(&asks.iter().map(Ask::command).collect_vec())
            .await?;
        let reply = |Output { status, text }| match status {
            0 => Reply::Said(text),
            MISSING => Reply::Missing,
            DENIED => Reply::Denied,
            _ => Reply::Unknown,
        };
        Ok(outputs.into_iter().map(reply).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::host::THIS_MACHINE;

    async fn reply(ask: fn(Text) -> Ask, name: &str, text: &str) -> Reply {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        if !text.is_empty() {
            std::fs::write(&path, text).unwrap();
        }
        let asks = [ask(path.to_str().unwrap().into())];
        Shell::open(THIS_MACHINE)
            .unwrap()
            .reply(&asks)
            .await
            .unwrap()
            .remove(0)
    }

    #[tokio::test]
    async fn a_name_is_never_run() {
        let name = "a b'$(exit 9)`exit 9`;*";
        assert_eq!(
            reply(Ask::Settings, name, "x: y\n").await,
            Reply::Said("x: y\n".into())
        );
        assert_eq!(reply(Ask::Settings, name, "").await, Reply::Missing);
    }

    #[tokio::test]
    async fn keys_and_tokens_stay_on_the_host() {
        let settings = "token: s3cret\n  password = \"s3cret\"\nK3S_TOKEN='s3cret'\nK3S_TOKEN=\"s3cret\"\n- --token=s3cret\n\
                        ExecStart=k3s --token s3cret\nserver: https://me:s3cret@there\n  value: s3cret\n\
                        '--token' \\\n\t's3cret' \\\npassword=\"s3cret\"\n# token: s3cret\ntoken: |\n  s3cret\nsecretKey: s3cret\n";
        let pem = "-----BEGIN EC PRIVATE KEY-----\ns3cret\n-----END EC PRIVATE KEY-----\n";
        let pem =
            format!("{pem}-----BEGIN CERTIFICATE-----\nthere\n-----END CERTIFICATE-----\n{pem}");
        let kubeconfig = "    server: there\n    client-key-data: s3cret\n    token: s3cret\n";
        let asks = [
            (Ask::Settings as fn(Text) -> Ask, settings),
            (Ask::Certificates, &pem),
            (Ask::Kubeconfig, kubeconfig),
        ];
        for (ask, text) in asks {
            let reply = reply(ask, "file", text).await;
            assert!(
                matches!(&reply, Reply::Said(said) if said.contains("there") && !said.contains("s3cret")),
                "{reply:?}"
            );
        }
    }

    #[tokio::test]
    async fn hiding_leaves_a_valid_file_valid() {
        for (name, text) in [
            (
                "a.yaml",
                "- value: long words\n    second\n  name: a\n- '--password=abc'\n- secret: # why\n    name: x\n",
            ),
            (
                "a.json",
                r#"{"token": "a\"b", "key": "-----BEGIN PRIVATE KEY-----\nab\n-----END PRIVATE KEY-----", "a": true}"#,
            ),
            (
                "a.toml",
                "[a.auth]\n  password = \"a\\tb\"\n  tls_auth = true\n  next = 1\n",
            ),
        ] {
            let Reply::Said(hidden) = reply(Ask::Settings, name, text).await else {
                panic!("{name}")
            };
            let file =
                crate::source::host::files::read(&name.into(), Default::default(), "", &hidden);
            assert_eq!(
                (file.syntax_error, hidden.lines().count()),
                (None, text.lines().count()),
                "{hidden}"
            );
        }
    }
}
