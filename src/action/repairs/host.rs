//! Repairs on a host. Each is a few lines of shell, with the lines that take it back.

use itertools::Itertools;
use serde_json::json;

use crate::action::history::HistoryEntry;
use crate::action::plan::{CannotPlan, Draft, Planned, Reversal, Verb, Write, WriteRequest, halt};
use crate::diagnose::facts::hosts::{self, Site};

use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, HostRepair, shell_line};
use crate::model::ObjectId;
use crate::model::host::{Activity, Enablement, UnitRole};
use crate::source::host::glob;

const COPIES: &str = "/var/backups/unwedge";
const MOST_SKEW: i64 = 600;
/// Marks the lines of /etc/fstab that are ours to put back.
const MARK: &str = "#unwedge:";

pub fn plan(case: &Case, id: &ObjectId, repair: &HostRepair, draft: &mut Draft) -> Planned {
    let site = site(case, id, |site| site.id() == *id)?;
    match repair {
        HostRepair::StartUnit(name) => start_unit(&site, name, draft),
        HostRepair::SwapOff => swap_off(&site, draft),
        HostRepair::RenewCertificates => renew(&site, draft),
    }?;
    if !draft.scripts.is_empty() {
        draft.confirm(id, format!("This runs commands as root on {}.", site.name));
    }
    Ok(())
}

/// Another host that does not answer is no reason to leave this one broken.
fn site<'a>(
    case: &Case<'a>,
    id: &ObjectId,
    is_it: impl Fn(&Site) -> bool,
) -> Result<Site<'a>, CannotPlan> {
    let mut found = case
        .optionally(|| hosts::all(case))
        .into_iter()
        .filter(is_it)
        .unique_by(|site| site.machine_id.clone());
    match (found.next(), found.next()) {
        (Some(site), None) if site.is_root => Ok(site),
        (Some(_), None) => halt(format!(
            "unwedge has no root access on {id}. Use sudo, or log in as a user whose sudo needs no password."
        )),
        (Some(_), Some(_)) => halt(format!(
            "Two hosts are named {}. Pass only the one that you mean to --ssh.",
            id.name
        )),
        (None, _) => halt(format!(
            "{id} has not been read. Run unwedge on that host, or pass the host to --ssh."
        )),
    }
}

fn script(site: &Site, purpose: impl Into<String>, lines: String, back: Option<String>) -> Write {
    Write {
        verb: Verb::Run,
        object: site.id(),
        uid: site.machine_id.clone(),
        purpose: Some(purpose.into()),
        fields: Vec::new(),
        request: WriteRequest {
            method: "sh".into(),
            path: site.target.to_string(),
            content_type: String::new(),
            body: json!({"undo": back}),
        },
        command: lines,
        prior: None,
        undo: back.map_or_else(
            || Reversal::Needless("that step changed no setting".into()),
            |_| Reversal::Possible,
        ),
    }
}

fn start_unit(site: &Site, name: &str, draft: &mut Draft) -> Planned {
    let Some(unit) = site.units.iter().find(|unit| unit.name == name) else {
        let known = words::some_of(site.units.iter().map(|unit| &unit.name));
        return halt(format!(
            "{name} is not one of the node's systemd units on {}. The units are: {known}.",
            site.name
        ));
    };
    let systemctl = |verbs: &[&str]| {
        verbs
            .iter()
            .map(|verb| format!("systemctl {verb} {}", shell_line([name])))
            .join("\n")
    };
    let enabling: Option<[&[&str]; 2]> = match unit.enablement {
        Enablement::Masked => Some([&["unmask", "enable", "is-enabled"], &["mask"]]),
        Enablement::Disabled => Some([&["enable", "is-enabled"], &["disable"]]),
        Enablement::Enabled => None,
    };
    draft.scripts.extend(enabling.map(|[on, off]| {
        script(
            site,
            format!("enable {name}"),
            systemctl(on),
            Some(systemctl(off)),
        )
    }));
    if unit.activity <= Activity::Failed {
        // A server that waits for its peers may never finish starting.
        let start = format!(
            "{} || true\n{}\nsleep 2\n! {}",
            systemctl(&["reset-failed"]),
            systemctl(&["start --no-block"]),
            systemctl(&["is-failed"])
        );
        draft.scripts.push(script(
            site,
            format!("start {name}"),
            start,
            Some(systemctl(&["stop"])),
        ));
        draft.warn(format!(
            "If somebody stopped {name} on purpose, as for maintenance, ask them first."
        ));
    }
    Ok(())
}

fn swap_off(site: &Site, draft: &mut Draft) -> Planned {
    let devices = site.swap.as_ref().ok_or_else(|| {
        CannotPlan(format!(
            "The swap status of {} could not be read.",
            site.name
        ))
    })?;
    if devices.is_empty() && site.swap_at_boot.is_empty() {
        return Ok(());
    }
    // Masking the target also stops swap that a generator or a unit of its own would turn on.
    let keep_off = format!(
        "if [ -f /etc/fstab ]; then\n  mkdir -p {COPIES}\n  cp -p --backup=numbered /etc/fstab {COPIES}/fstab\n  \
         sed -i -E 's/^[[:space:]]*[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap([[:space:]]|$)/{MARK}&/' /etc/fstab\nfi\n\
         systemctl mask swap.target"
    );
    let allow = format!(
        "[ ! -f /etc/fstab ] || sed -i 's/^{MARK}//' /etc/fstab\nsystemctl unmask swap.target"
    );
    let on_again = devices
        .iter()
        .map(|device| shell_line(["swapon", device]) + " || true")
        .join("\n");
    draft.scripts.extend([
        script(site, "keep swap off at each boot", keep_off, Some(allow)),
        script(
            site,
            "turn swap off",
            "swapoff -a\n! grep -q ^/ /proc/swaps".into(),
            Some(on_again),
        ),
    ]);
    draft.warn("The contents of swap must fit in memory, or swapoff fails.");
    Ok(())
}

fn renew(site: &Site, draft: &mut Draft) -> Planned {
    let Some(renewal) = &site.layout.renewal else {
        return halt(format!(
            "The distribution of {} has no tool that renews its certificates.",
            site.name
        ));
    };
    if let Some(lacking) = renewal.needs.iter().find(|path| !site.has(path)) {
        return halt(format!(
            "{} has no {lacking}, so its certificates cannot be signed there.",
            site.name
        ));
    }
    let leaves = site.certificates.iter().filter(|it| !it.is_authority);
    let last_end = leaves
        .map(|it| it.not_after)
        .max()
        .ok_or_else(|| CannotPlan(format!("No certificate was read on {}.", site.name)))?;
    if site.skew.abs() > MOST_SKEW || site.certificates.iter().any(|it| it.not_before > site.now) {
        return halt(format!(
            "The clock of {} is wrong, so new certificates would get wrong dates. Set the clock first.",
            site.name
        ));
    }
    // Named after what it holds, so that planning twice gives one plan. An earlier copy gets a number.
    let copy = format!(
        "{COPIES}/certificates-ending-{}",
        last_end.strftime("%Y%m%dT%H%M%SZ")
    );
    let paths = renewal.replaces.iter().map(|path| glob(path)).join(" ");
    // Some releases of cp look for the parents from the current folder.
    let copy_all = format!(
        r#"cd /; for path in {paths}; do [ ! -e "$path" ] || cp -a --parents "$path" "$part"; done"#
    );
    let keep = format!(
        "mkdir -p {COPIES}\npart=$(mktemp -d {copy}.XXXXXX)\n{copy_all}\nmv -T --backup=numbered \"$part\" {copy}"
    );
    let unit = site
        .unit(UnitRole::Node)
        .map_or("kubelet", |unit| &unit.name);
    let restart = format!("unit={}\n{}", shell_line([unit]), renewal.restart);
    // Manifests, the kubelet's kubeconfig and the user's own may have been changed since, and stay.
    let put_back = format!(
        "part=$(mktemp -d {COPIES}/before-undo.XXXXXX)\n{copy_all}\ncd {copy}\n\
         find . -type f ! -path './root/*' ! -name kubelet.conf \\( -name '*.crt' -o -name '*.key' -o -name '*.conf' \
         -o -name '*config' -o -path '*/rancher/*.yaml' \\) -exec cp -p {{}} /{{}} \\;\n{restart}"
    );
    draft.scripts.push(script(
        site,
        format!("copy the old files to {copy}"),
        keep,
        None,
    ));
    match &renewal.renew {
        Some(renew) => draft.scripts.extend([
            script(
                site,
                "renew the certificates",
                renew.clone(),
                Some(put_back),
            ),
            script(
                site,
                "restart the components that use the certificates",
                restart,
                None,
            ),
        ]),
        None => draft.scripts.push(script(
            site,
            "restart the node's service, which renews the certificates",
            restart,
            Some(put_back),
        )),
    }
    draft.warn(
        "This node's control plane stops for about a minute. If there are several control-plane nodes, renew one at a time.",
    );
    draft.note("Copies of the admin's kubeconfig on other machines must be fetched again.");
    Ok(())
}

pub fn undo(case: &Case, entry: &HistoryEntry, draft: &mut Draft) -> Planned {
    for write in entry.landed().rev() {
        let Some(back) = write.request.body["undo"].as_str() else {
            continue;
        };
        let site = site(case, &write.object, |site| {
            site.machine_id == write.uid && site.id() == write.object
        })?;
        let purpose = format!("undo \"{}\"", write.purpose.as_deref().unwrap_or_default());
        draft
            .scripts
            .push(script(&site, purpose, back.to_owned(), None));
        if draft.confirmations.is_empty() {
            draft.confirm(
                &write.object,
                format!(
                    "Any problem that this entry fixed on {} will return.",
                    site.name
                ),
            );
        }
    }
    Ok(())
}
