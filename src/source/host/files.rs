//! Reduces a host's files to what rules need: whether they parse, what they set, and what certificates say.

use std::net::IpAddr;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use regex::bytes::Regex;
use serde_json::Value;
use x509_cert::der::DecodePem;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};

use crate::model::host::{Certificate, FileRole, HostFile, Setting, SyntaxError};
use crate::model::{Log, Text, pattern};

/// Besides paths and addresses, only the values of these keys are kept.
const COMPARED: [&str; 13] = [
    "cgroupDriver",
    "cgroup-driver",
    "SystemdCgroup",
    "cgroup_manager",
    "failSwapOn",
    "fail-swap-on",
    "hostname-override",
    "node-name",
    "disabled_plugins",
    "initial-cluster",
    "type",
    "fail-cgroupv1",
    "failCgroupV1",
];

pub fn read(path: &Text, role: FileRole, program: &str, text: &str) -> HostFile {
    let mut file = HostFile {
        path: path.clone(),
        role,
        program: program.into(),
        syntax_error: None,
        settings: settings(text),
    };
    let extension = path.rsplit('.').next().unwrap_or_default();
    if role == FileRole::Manifest {
        let pod = yaml(text).and_then(|pod| pod_name(&pod));
        let stem = path
            .rsplit('/')
            .next()
            .and_then(|name| name.split('.').next())
            .unwrap_or_default();
        file.program = pod.clone().unwrap_or_else(|_| stem.into());
        file.syntax_error = pod.err();
    } else if role == FileRole::Configuration {
        file.syntax_error = match extension {
            "yaml" | "yml" | "json" => yaml(text).err(),
            "toml" => toml(text).err(),
            "conf" if program == "crio" => toml(text).err(),
            _ => None,
        };
    }
    file
}

/// As Kubernetes reads it: the first document, in which a repeated key is no error.
fn yaml(text: &str) -> Result<Value, SyntaxError> {
    let options =
        serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let documents =
        serde_saphyr::from_multiple_with_options::<Value>(text, options).map_err(|error| {
            SyntaxError {
                line: error.location().and_then(|at| at.line().try_into().ok()),
                message: error
                    .without_snippet()
                    .to_string()
                    .split(" at line ")
                    .next()
                    .unwrap_or_default()
                    .into(),
            }
        })?;
    Ok(documents.into_iter().next().unwrap_or_default())
}

fn toml(text: &str) -> Result<(), SyntaxError> {
    text.parse::<toml::Table>()
        .map(drop)
        .map_err(|error| SyntaxError {
            line: error.span().map(|span| {
                text[..text.floor_char_boundary(span.start)]
                    .matches('\n')
                    .count()
                    + 1
            }),
            message: error.message().into(),
        })
}

fn pod_name(pod: &Value) -> Result<Text, SyntaxError> {
    let lacking = |what: &str| SyntaxError {
        line: None,
        message: what.into(),
    };
    let containers = pod["spec"]["containers"]
        .as_array()
        .filter(|it| !it.is_empty());
    match (pod["metadata"]["name"].as_str(), containers) {
        _ if pod["kind"] != "Pod" => Err(lacking("its kind is not Pod")),
        (None, _) => Err(lacking("it has no metadata.name")),
        (_, None) => Err(lacking("spec.containers is no list of containers")),
        (_, Some(all))
            if all
                .iter()
                .any(|it| !it["name"].is_string() || !it["image"].is_string()) =>
        {
            Err(lacking("a container has no name or no image"))
        }
        (Some(name), _) => Ok(name.into()),
    }
}

fn settings(text: &str) -> Vec<Setting> {
    static SETTING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(r#"(?:^|[\s"'=\[])--([a-z][\w.-]*)(?:=["']?([^\s"']*))?|^[\s-]*"?([a-z][\w.-]*)"?\s*(?::| =)\s*["']?([^#]*?)["',]*\s*(?:#.*)?$|^(ETCD_\w+)=["']?([^\s"']*)"#).ok()
    });
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim_start().starts_with('#'));
    let of_line = |(line, text): (usize, &str)| {
        let found = SETTING
            .iter()
            .flat_map(|it| it.captures_iter(text.as_bytes()));
        found
            .map(|found| {
                let part = |groups: [usize; 3]| {
                    String::from_utf8_lossy(
                        groups
                            .into_iter()
                            .find_map(|it| found.get(it))
                            .map_or(&[], |it| it.as_bytes()),
                    )
                    .into_owned()
                };
                let (key, value) = (part([1, 3, 5]), part([2, 4, 6]));
                let is_place = value.starts_with('/')
                    || value.contains("://")
                    || value.split(',').all(|it| it.parse::<IpAddr>().is_ok());
                let is_kept =
                    (is_place && !value.contains(['@', '?'])) || COMPARED.contains(&key.as_str());
                Setting {
                    line,
                    key: key.into(),
                    value: if is_kept {
                        value.into()
                    } else {
                        Text::default()
                    },
                }
            })
            .collect::<Vec<_>>()
    };
    lines.flat_map(of_line).collect()
}

/// The client certificate that a kubeconfig embeds, if it has only one.
pub fn embedded_certificate(path: &Text, kubeconfig: &str) -> Option<Certificate> {
    let mut embedded = kubeconfig
        .lines()
        .filter_map(|line| line.split_once("client-certificate-data:"));
    let (_, data) = embedded.next().filter(|_| embedded.next().is_none())?;
    certificate(
        path,
        &String::from_utf8(STANDARD.decode(data.trim()).ok()?).ok()?,
    )
}

/// The first of the file, which is the leaf.
pub fn certificate(path: &Text, pem: &str) -> Option<Certificate> {
    const END: &str = "-----END CERTIFICATE-----";
    let first = pem.get(pem.find("-----BEGIN CERTIFICATE")?..pem.find(END)? + END.len())?;
    let signed = x509_cert::Certificate::from_pem(first)
        .ok()?
        .tbs_certificate;
    let moment = |time: x509_cert::time::Time| {
        Timestamp::try_from(time.to_system_time()).unwrap_or(Timestamp::MAX)
    };
    let name = |name: GeneralName| match name {
        GeneralName::DnsName(name) => Some(name.as_str().into()),
        GeneralName::IpAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            Some(
                v4.or_else(|_| <[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from))
                    .ok()?
                    .to_string()
                    .into(),
            )
        }
        _ => None,
    };
    let names = signed
        .get::<SubjectAltName>()
        .ok()
        .flatten()
        .map(|(_, names)| names.0)
        .unwrap_or_default();
    Some(Certificate {
        path: path.clone(),
        common_name: signed
            .subject
            .to_string()
            .split(',')
            .find_map(|part| part.strip_prefix("CN="))
            .unwrap_or_default()
            .into(),
        not_before: moment(signed.validity.not_before),
        not_after: moment(signed.validity.not_after),
        names: names.into_iter().filter_map(name).collect(),
        is_authority: signed
            .get::<BasicConstraints>()
            .ok()
            .flatten()
            .is_some_and(|(_, it)| it.ca),
    })
}

/// A container's log as the runtime writes it, less what is from before `booted`.
pub fn container_log(text: &str, booted: Option<Timestamp>) -> Log {
    let (mut lines, mut is_continued) = (Vec::<String>::new(), false);
    for record in text.lines() {
        let docker = serde_json::from_str::<Value>(record).ok();
        let docker = docker
            .as_ref()
            .and_then(|it| Some((it["time"].as_str()?, "F", it["log"].as_str()?)));
        let mut parts = record.splitn(4, ' ');
        let Some((time, tag, message)) = docker.or_else(|| {
            Some((
                parts.next()?,
                parts.nth(1)?,
                parts.next().unwrap_or_default(),
            ))
        }) else {
            continue;
        };
        if time
            .parse::<Timestamp>()
            .is_ok_and(|at| booted.is_none_or(|booted| at >= booted))
        {
            match lines.last_mut().filter(|_| is_continued) {
                Some(line) => line.push_str(message),
                None => lines.push(format!("{time} {message}")),
            }
            is_continued = tag.starts_with('P');
        }
    }
    Log::of_container(lines.iter().map(String::as_str))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_places_and_compared_values_are_kept() {
        let text = "ARGS=\"--node-ip=192.0.2.1 --v=2\"\n# --old=1\n    - --key-file=/pki/a.key\ncgroupDriver: systemd # why\n  SystemdCgroup = true\nword: hunter2";
        let kept: Vec<String> = settings(text)
            .iter()
            .map(|it| format!("{} {} {}", it.line, it.key, it.value))
            .collect();
        assert_eq!(
            kept,
            [
                "1 node-ip 192.0.2.1",
                "1 v ",
                "3 key-file /pki/a.key",
                "4 cgroupDriver systemd",
                "5 SystemdCgroup true",
                "6 word "
            ]
        );
    }

    #[test]
    fn a_syntax_error_has_its_line() {
        let line = |path: &str, text| {
            read(&path.into(), FileRole::Configuration, "", text)
                .syntax_error
                .map(|it| it.line)
        };
        assert_eq!(line("a.toml", "a = 1\nb = yes\n"), Some(Some(2)));
        assert_eq!(line("a.yaml", "a: 1\nb: c: d\n"), Some(Some(2)));
        assert_eq!(line("a.yaml", "\u{feff}a: 1\r\na: 2\r\n---\r\n"), None);
    }

    #[test]
    fn a_log_is_of_this_boot_and_its_long_lines_are_whole() {
        let text = "torn\n2027-01-01T00:00:00Z stderr F old\n2027-01-02T00:00:00Z stderr P one \n2027-01-02T00:00:00Z stderr F line";
        let log = container_log(text, "2027-01-01T12:00:00Z".parse().ok());
        assert_eq!(
            Vec::from_iter(log.lines.iter().map(|it| it.message.as_str())),
            ["one line"]
        );
    }
}
