//! A file on a host that is wrong or missing, with its line where there is one.

use wildmatch::WildMatch;

use super::on_host;
use crate::diagnose::facts::hosts::Site;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, shell_line};
use crate::model::host::{FileRole, HostFile, UnitRole};

pub const INVALID: Rule = Rule {
    id: "file-invalid",
    description: "A configuration file or a static pod's manifest does not parse, or has a flag, path or value that \
        its program rejects. Two manifests for the same pod are a warning.",
    #[cfg(test)]
    fixtures: super::tests::invalid_fixtures,
};

pub const MISSING: Rule = Rule {
    id: "file-missing",
    description: "A file that a program of the node needs, or the manifest of a control-plane pod, is missing.",
    #[cfg(test)]
    fixtures: super::tests::missing_fixtures,
};

pub fn invalid(site: &Site, path: &str, line: Option<usize>, problem: &str) -> Finding {
    let place = line.map_or_else(String::new, |line| format!(", line {line}"));
    let jump = line.map(|line| format!("+{line}"));
    let edit = shell_line(["vi"].into_iter().chain(jump.as_deref()).chain([path]));
    let edit = site.target.non_empty().map_or(edit.clone(), |target| {
        shell_line(["ssh", "-t", target, &format!("sudo {edit}")])
    });
    let is_manifest = site.manifests().any(|file| file.path == path);
    let advice = if is_manifest {
        "Correct the manifest, and leave no copy in its folder. The kubelet reloads it by itself"
    } else {
        "Correct the file, and restart the program that reads it"
    };
    INVALID
        .fault(
            site.file_id(path),
            "invalid",
            format!("{path}{place}: {problem}"),
        )
        .remedy(Remedy::reversible(advice).command(edit))
}

pub fn missing(site: &Site, path: &str, needed_by: &str) -> Finding {
    let name = path.rsplit('/').next().unwrap_or_default();
    let find = shell_line([
        "find",
        "/etc",
        "/var/lib/kubelet",
        "/var/backups",
        "/root",
        "/tmp",
        "-xdev",
        "-name",
        &format!("{name}*"),
    ]);
    MISSING
        .fault(
            site.file_id(path),
            "missing",
            format!("{path} is missing, and {needed_by} needs it."),
        )
        .remedy(Remedy::reversible(
            "Restore the file from a copy, or from a node with the same role",
        ))
        .remedy(Remedy::look(
            "Look for a copy of the file",
            on_host(site, &find),
        ))
}

pub fn unparsed(site: &Site, file: &HostFile) -> Option<Finding> {
    let error = file.syntax_error.as_ref()?;
    let format = if file.path.ends_with(".toml") || file.program == "crio" {
        "TOML"
    } else {
        "YAML"
    };
    let problem = match (error.line, file.role) {
        (None, FileRole::Manifest) => {
            format!("The YAML does not parse as a pod: {}.", error.message)
        }
        _ => format!("The file does not parse as {format}: {}.", error.message),
    };
    Some(invalid(site, &file.path, error.line, &problem))
}

pub fn unparsed_of(site: &Site, program: &str) -> Option<Finding> {
    site.files
        .iter()
        .filter(|file| file.program == program)
        .find_map(|file| unparsed(site, file))
}

/// The file in which a program gets this flag or key, or else the only one that it could be in.
pub fn setting(site: &Site, program: &str, key: Option<&str>, problem: &str) -> Option<Finding> {
    let named = key.and_then(|key| site.setting(program, &[key.trim_start_matches('-')]));
    let main = || site.manifest(program).map(|file| (file, None));
    let (file, line) = named
        .map(|(file, it)| (file, Some(it.line)))
        .or_else(main)?;
    Some(invalid(site, &file.path, line, problem))
}

/// A program cannot open this path. Either the file has gone, or the setting that names it is wrong.
pub fn unopened(site: &Site, program: &str, path: &str) -> Option<Finding> {
    let layout = site.layout;
    let mut usual = layout
        .certificates
        .iter()
        .chain(&layout.kubeconfigs)
        .chain(layout.configuration.values().flatten());
    let is_key_of =
        |stem: &str| site.has(&format!("{stem}.crt")) || site.has(&format!("{stem}.pub"));
    let is_usual = usual.any(|it| WildMatch::new(it).matches(path))
        || path.strip_suffix(".key").is_some_and(is_key_of);
    let naming = site.settings_of(program).find(|(_, it)| it.value == path);
    match naming {
        Some((file, it)) if site.has(path) && file.role == FileRole::Manifest => Some(invalid(
            site,
            &file.path,
            Some(it.line),
            &format!("{path} is on the host, but is not mounted in the pod."),
        )),
        _ if site.has(path) => None,
        Some((file, it)) if !is_usual => Some(invalid(
            site,
            &file.path,
            Some(it.line),
            &format!("{} is set to {path}, which does not exist.", it.key),
        )),
        _ => {
            site.lacks(path).then(|| {
                missing(site, path, program).observed_all(naming.map(|(file, it)| {
                    format!("{}, line {}, refers to this file.", file.path, it.line)
                }))
            })
        }
    }
}

/// Without it no sandbox starts, not even that of a static pod.
pub fn resolver(site: &Site) -> Option<Finding> {
    let (file, it) = site
        .setting(site.node_program(), &["resolvConf", "resolv-conf"])
        .filter(|(_, it)| site.lacks(&it.value))?;
    let problem = format!(
        "{} is set to {}, which does not exist, so no pod can start.",
        it.key, it.value
    );
    let finding = invalid(site, &file.path, Some(it.line), &problem);
    let is_systemds = it.value.starts_with("/run/systemd/");
    let start = Remedy::reversible("Or start systemd-resolved, which creates the missing file")
        .command(on_host(site, "systemctl enable --now systemd-resolved"));
    Some(finding.remedies(is_systemds.then_some(start)))
}

/// From 1.31 the kubelet asks a runtime that can say, so this counts only where something fails.
pub fn cgroup_driver(site: &Site) -> Option<Finding> {
    let runtime = site.unit(UnitRole::Runtime)?.program();
    let (file, own) = site.setting(runtime, &["SystemdCgroup", "cgroup_manager"])?;
    let (theirs, kubelets) = site.setting("kubelet", &["cgroupDriver", "cgroup-driver"])?;
    let driver = if matches!(own.value.as_str(), "true" | "systemd") {
        "systemd"
    } else {
        "cgroupfs"
    };
    (kubelets.value != driver).then(|| {
        let problem = format!(
            "{runtime} uses the {driver} cgroup driver, and the kubelet uses {}.",
            kubelets.value
        );
        // Upstream advises systemd, so the one that differs from it is the one to change.
        let ((wrong, line), (other, other_line)) = match driver {
            "systemd" => ((theirs, kubelets.line), (file, own.line)),
            _ => ((file, own.line), (theirs, kubelets.line)),
        };
        invalid(site, &wrong.path, Some(line), &problem).observed(format!(
            "The other cgroup driver is set in {}, line {other_line}.",
            other.path
        ))
    })
}
