//! What the other tests take for granted.

use crate::rig;

#[test]
#[ignore = "needs root"]
fn the_nodes_are_reached_from_the_workstation_and_reach_nothing_else() {
    let cluster = rig::healthy();
    for node in cluster.nodes() {
        assert_eq!(
            cluster.run(&format!("ssh {} hostname", node.name)).trim(),
            node.name
        );
        assert_eq!(
            node.run("systemctl is-active containerd kubelet"),
            "active\nactive\n"
        );
        assert!(
            node.run("journalctl -b -u kubelet")
                .contains("Started kubelet")
        );
    }
    // All that leaves a node goes to the workstation.
    assert_eq!(cluster.run("ip -brief route").lines().count(), 1);
    assert_eq!(cluster.run("cat /proc/sys/net/ipv4/ip_forward"), "0\n");

    cluster
        .control
        .product()
        .run("wait --timeout 120s")
        .exits(0);
    cluster.hand_on();
}
