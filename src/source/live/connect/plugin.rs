//! Runs an exec credential plugin.
//!
//! `kube` would run it three times for each client, and let it prompt on every renewal, over the console.

use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TerminalAccess {
    Offered,
    Withheld,
}

#[derive(Deserialize)]
struct Output {
    status: Credentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    pub expiration_timestamp: Option<Timestamp>,
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

impl Credentials {
    pub fn give_to(self, user: &mut AuthInfo) {
        user.token = self.token.map(Into::into);
        if let Some((certificate, key)) = self.client_certificate_data.zip(self.client_key_data) {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
    }
}

pub async fn run(plugin: &ExecConfig, terminal: TerminalAccess) -> Result<Credentials, String> {
    let program = plugin
        .command
        .as_deref()
        .ok_or("the exec plugin has no command")?;
    let is_offered = terminal == TerminalAccess::Offered;
    let interactive = is_offered && plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let env = plugin.env.iter().flatten();
    let inherited_or = |is_inherited: bool, other: Stdio| {
        if is_inherited {
            Stdio::inherit()
        } else {
            other
        }
    };
    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(env.filter_map(|pair| pair.get("name").zip(pair.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(inherited_or(interactive, Stdio::null()))
        .stdout(Stdio::piped())
        .stderr(inherited_or(is_offered, Stdio::piped()))
        // One that waits for a login would otherwise be joined by another at each try.
        .kill_on_drop(true);
    let output = async { command.spawn()?.wait_with_output().await }
        .await
        .map_err(|error| format!("the exec plugin {program} cannot be run: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "the exec plugin {program} failed ({}) {}",
            output.status,
            said.trim()
        ));
    }
    // The parser's message could quote a token.
    serde_json::from_slice::<Output>(&output.stdout)
        .map(|output| output.status)
        .map_err(|_| format!("the exec plugin {program} printed no ExecCredential"))
}
