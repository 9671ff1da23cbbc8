//! Hosts as files, and hosts that cannot be reached. `tests/nodes` has those that can.

use crate::harness::Product;

const JOURNAL: &str = "\
Jan 15 08:00:00 edge kubelet[7]: E0115 08:00:00.000000 7 run.go:72] \"command failed\" err=\"failed to run Kubelet: running with swap on is not supported, please disable swap\"
Jan 15 08:00:00 edge systemd[1]: kubelet.service: Main process exited, code=exited, status=1/FAILURE
";
const SWAPS: &str = "Filename Type Size Used Priority\n/swap.img file 1024 0 -2\n";

fn with_files(folder: &str, files: &[(&str, &str)]) -> Product {
    let product = Product::offline();
    for (path, text) in files {
        product.write(&format!("dump/{folder}/{path}"), text);
    }
    product
}

fn sos(state: &str) -> Product {
    let units =
        format!("Id=containerd.service\nActiveState=active\n\nId=kubelet.service\n{state}\n");
    with_files(
        "sosreport-edge-2027-01-15",
        &[
            ("sos_commands/host/hostname", "edge\n"),
            ("sos_commands/systemd/systemctl_show_service_--all", &units),
            (
                "sos_commands/kubernetes/journalctl_--no-pager_--unit_kubelet",
                JOURNAL,
            ),
            (
                "sos_commands/filesys/df_-al_-x_autofs",
                "Filesystem 1K-blocks Used Available Use% Mounted on\n/dev/a 9000000 1 8000000 1% /\n/dev/b 900000 900000 0 100% /mnt\n",
            ),
            (
                "etc/kubernetes/kubelet.conf",
                "server: https://192.0.2.1:6443\n",
            ),
            ("proc/swaps", SWAPS),
        ],
    )
}

#[test]
fn a_sos_report_names_the_fault_of_its_host() {
    let outcome = sos("ActiveState=activating\nSubState=auto-restart")
        .run("check --from dump -o json")
        .exits(1);
    let report = outcome.report().has_roots(&["Host/edge"]);
    assert_eq!(
        report.finding("Component/kubelet")["object"]["host"],
        "edge"
    );
    sos("ActiveState=active").run("check --from dump").exits(0);
}

#[test]
fn the_host_collectors_of_a_support_bundle_are_known_by_their_commands() {
    let units = r#"[{"Unit": "kubelet.service", "Load": "loaded", "Active": "activating", "Sub": "auto-restart"}]"#;
    let product = with_files(
        "bundle/host-collectors/edge",
        &[
            ("system/hostos_info.json", r#"{"name": "edge"}"#),
            ("system/systemctl_services.json", units),
            ("journald/one.txt", JOURNAL),
            (
                "journald/one-info.json",
                r#"{"command": "/usr/bin/journalctl -u kubelet", "exitCode": "0"}"#,
            ),
            ("run-host/two.txt", SWAPS),
            (
                "run-host/two-info.json",
                r#"{"command": "/bin/cat /proc/swaps", "exitCode": "0"}"#,
            ),
        ],
    );
    product
        .run("check --from dump -o json")
        .exits(1)
        .report()
        .has_roots(&["Host/edge"]);
}

#[test]
fn a_host_that_cannot_be_reached_is_unseen_with_the_reason() {
    let product = Product::offline().env("PATH", "/nonexistent");
    product
        .run("check --ssh edge")
        .exits(3)
        .says("cannot run ssh");
}
