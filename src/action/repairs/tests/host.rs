use std::process::Command;

use super::draft;
use crate::diagnose::fixture::KNOWLEDGE;
use crate::diagnose::rules::Machine;
use crate::diagnose::{HostRepair, Repair};
use crate::model::host::{Activity, Enablement, Presence};

fn repair(machine: Machine, repair: HostRepair) -> crate::action::plan::Draft {
    let id = machine.host.id();
    draft(&machine.cluster(), Repair::Host(id, repair))
}

#[test]
fn every_script_and_its_way_back_is_valid_shell_on_every_layout() {
    let mut checked = 0;
    for layout in KNOWLEDGE.profiles.layouts() {
        let machine = Machine::healthy().with(|host| {
            (host.layout, host.swap) = (layout.name.clone(), Some(vec!["/it's swap".into()]));
            (host.units[1].activity, host.units[1].enablement) =
                (Activity::Inactive, Enablement::Masked);
            host.paths.extend(
                layout
                    .renewal
                    .iter()
                    .flat_map(|it| &it.needs)
                    .map(|path| (path.clone(), Presence::Present)),
            );
        });
        for kind in [
            HostRepair::StartUnit("kubelet".into()),
            HostRepair::SwapOff,
            HostRepair::RenewCertificates,
        ] {
            for write in repair(machine.clone(), kind).scripts {
                for script in [
                    Some(write.command.as_str()),
                    write.request.body["undo"].as_str(),
                ]
                .into_iter()
                .flatten()
                {
                    assert!(
                        Command::new("sh")
                            .args(["-n", "-c", script])
                            .status()
                            .unwrap()
                            .success(),
                        "{script}"
                    );
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 50);
}

#[test]
fn the_swap_lines_of_fstab_are_put_aside_and_back() {
    const FSTAB: &str = "/dev/a / ext4 rw 0 1\n/swap.img\tnone\tswap\tsw 0 0\n#/old none swap sw\n/dev/b /swap ext4 rw\n";
    let folder = tempfile::tempdir().unwrap();
    let fstab = folder.path().join("fstab");
    std::fs::write(&fstab, FSTAB).unwrap();
    let run = |script: &str| {
        let script = script
            .replace("/etc/fstab", "fstab")
            .replace("/var/backups/", "")
            .replace("systemctl", "true");
        assert!(
            Command::new("sh")
                .args(["-ec", &script])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        std::fs::read_to_string(&fstab).unwrap()
    };
    let write = repair(
        Machine::healthy().with(|host| host.swap = Some(vec!["/swap.img".into()])),
        HostRepair::SwapOff,
    )
    .scripts
    .remove(0);
    assert_eq!(
        run(&write.command),
        FSTAB.replace("/swap.img", "#unwedge:/swap.img")
    );
    assert_eq!(run(write.request.body["undo"].as_str().unwrap()), FSTAB);
    assert_eq!(
        std::fs::read_to_string(folder.path().join("unwedge/fstab")).unwrap(),
        FSTAB
    );
}

#[test]
fn a_renewal_takes_the_hosts_name_and_is_refused_without_root_a_key_or_a_right_clock() {
    let renewing = |machine| repair(machine, HostRepair::RenewCertificates);
    assert!(
        renewing(Machine::healthy())
            .to_confirm()
            .all(|id| id.name == "node-a")
    );
    assert!(renewing(Machine::healthy()).to_confirm().next().is_some());
    for machine in [
        Machine::healthy().with(|host| host.is_root = false),
        Machine::healthy().with(|host| host.paths.clear()),
        Machine::healthy().with(|host| host.skew = 86_400),
    ] {
        let draft = renewing(machine);
        assert!(draft.scripts.is_empty() && draft.guards().eq([None]));
    }
}
