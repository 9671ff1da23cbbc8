//! What each layout proves, and what it leaves unseen.

use super::*;
use crate::model::Object;
use crate::model::objects::ConfigMap;
use crate::model::{ContainerLog, ContainerRun};

#[test]
fn a_must_gather_reads_alike_from_every_archive_format() {
    let files = must_gather();
    let archives = [
        tar(&files),
        gzip(&tar(&files)),
        gzip(&gzip(&tar(&files))),
        zip(&files),
        gzip(&zip(&files)),
    ];
    for dump in archives
        .iter()
        .map(|bytes| open_bytes(bytes).unwrap())
        .chain([open_folder(&files)])
    {
        assert_eq!(dump.remarks(), "");
        assert_eq!(dump.at.to_string(), "2024-05-01T10:02:00Z");
        assert_eq!(dump.knows(kind::POD, "dns/dns-1"), "present");
        assert_eq!(dump.knows(kind::POD, "dns/dns-2"), "absent");
        assert_eq!(dump.knows(kind::POD, "shop/web"), "unseen");
        assert_eq!(dump.knows(kind::SERVICE_ACCOUNT, "dns/dns"), "present");
        assert_eq!(dump.knows(kind::SERVICE_ACCOUNT, "dns/default"), "unseen");
        assert_eq!(dump.knows(kind::NODE, "b"), "absent");
        assert_eq!(dump.log("dns", "dns-1"), ["ready|\u{fffd}[2Jserving"]);
    }
}

#[test]
fn an_xz_archive_reads() {
    let dump = open_bytes(include_bytes!("namespace.tar.xz")).unwrap();
    assert_eq!(dump.knows(kind::NAMESPACE, "shop"), "present");
}

#[test]
fn an_inspection_of_one_node_says_nothing_of_the_others() {
    let files = must_gather()
        .into_iter()
        .filter(|(path, _)| path != "image/version")
        .collect();
    assert_eq!(open_folder(&files).knows(kind::NODE, "b"), "unseen");
}

#[test]
fn a_list_with_a_page_to_follow_is_not_complete() {
    let mut pods = list("Pod", &[object("Pod", "dns/dns-1")]);
    pods["metadata"]["continue"] = "token".into();
    let dump = open_folder(&files([("namespaces/dns/core/pods.yaml", yaml(&pods))]));
    assert_eq!(dump.knows(kind::POD, "dns/dns-2"), "unseen");
}

#[test]
fn a_support_bundle_lists_a_kind_whole_if_it_does_in_every_namespace() {
    let namespaces = list(
        "Namespace",
        &[object("Namespace", "a"), object("Namespace", "b")],
    );
    let served = json!([{"groupVersion": "v1", "resources": [
        {"name": "pods", "kind": "Pod", "namespaced": true}, {"name": "pods/log", "kind": "Pod"},
        {"name": "services", "kind": "Service", "namespaced": true}, {"name": "namespaces", "kind": "Namespace"},
    ]}]);
    let groups = json!([{"versions": [{"groupVersion": "v1"}]}, {"versions": [{"groupVersion": "apps/v1"}]}]);
    let version = pretty(&json!({"info": {"gitVersion": "v1.31.2+k3s1"}}));
    let no_pods = r#"{"kind": "PodList", "apiVersion": "v1", "items": null}"#;
    let resources = [
        ("groups.json", pretty(&groups)),
        ("resources.json", pretty(&served)),
        ("namespaces.json", pretty(&namespaces)),
        (
            "pods/a.json",
            pretty(&list("Pod", &[object("Pod", "a/web")])),
        ),
        ("pods/b.json", no_pods.into()),
        ("services/a.json", pretty(&json!([untyped("a/web")]))),
        ("services-errors.json", pretty(&json!({"b": "forbidden"}))),
        ("pods/logs/a/web/app.log", "now\n".into()),
        ("pods/logs/a/web/app-previous.log", "before\n".into()),
    ];
    let info = files([("cluster-info/cluster_version.json", version)]);
    let dump = open_folder(&[info, under("cluster-resources", resources)].concat());
    assert_eq!(dump.inquiry().version().unwrap().minor(), Some(31));
    let pods = dump.inquiry().all::<Object>(kind::POD).complete();
    assert_eq!(pods.unwrap().len(), 1);
    assert_eq!(dump.knows(kind::SERVICE, "a/web"), "present");
    assert_eq!(dump.knows(kind::SERVICE, "a/db"), "absent");
    assert_eq!(dump.knows(kind::SERVICE, "b/db"), "unseen");
    assert_eq!(
        dump.knows(kind::CLUSTER_VERSION, "version"),
        "absent",
        "its group is not served"
    );
    assert_eq!(
        dump.knows(kind::DEPLOYMENT, "a/web"),
        "unseen",
        "its group did not answer"
    );
    assert_eq!(dump.log("a", "web"), ["now", "before"]);
}

#[test]
fn a_bundle_of_chosen_namespaces_says_nothing_of_the_others() {
    let dump = open_folder(&files([(
        "cluster-resources/namespaces.json",
        pretty(&json!([untyped("a")])),
    )]));
    assert_eq!(dump.knows(kind::NAMESPACE, "a"), "present");
    assert_eq!(dump.knows(kind::NAMESPACE, "b"), "unseen");
}

fn cluster_info(print: fn(&Value) -> String, extension: &str) -> Files {
    let lists = [
        ("nodes", list("Node", &[untyped("a")])),
        ("shop/events", list("Event", &[])),
        (
            "shop/replication-controllers",
            list("ReplicationController", &[]),
        ),
        ("shop/services", list("Service", &[])),
        ("shop/daemonsets", list("DaemonSet", &[])),
        (
            "shop/deployments",
            list("Deployment", &[untyped("shop/web")]),
        ),
        ("shop/replicasets", list("ReplicaSet", &[])),
        ("shop/pods", list("Pod", &[untyped("shop/web-1")])),
    ];
    let log = "==== START logs for container app of pod shop/web-1 ====\n{\"level\": \"info\"\n\
               no line break==== END logs for container app of pod shop/web-1 ====\n";
    let lists = lists
        .iter()
        .map(|(name, list)| (format!("{name}.{extension}"), print(list)));
    lists
        .chain([("shop/web-1/logs.txt".into(), log.into())])
        .collect()
}

#[test]
fn a_cluster_info_dump_reads_as_a_folder_and_as_a_stream() {
    for files in [
        cluster_info(pretty, "json"),
        cluster_info(|list| format!("---\n{}", yaml(list)), "yaml"),
    ] {
        let stream: String = files.iter().map(|(_, content)| content.as_str()).collect();
        let stream =
            open_bytes(format!("{stream}Cluster info dumped to standard output\n")).unwrap();
        assert_eq!(
            stream.log("shop", "web-1"),
            ["{\"level\": \"info\"|no line break"]
        );
        for dump in [stream, open_folder(&files)] {
            assert!(!dump.remarks().contains("read"), "{}", dump.remarks());
            assert_eq!(dump.knows(kind::DEPLOYMENT, "shop/web"), "present");
            assert_eq!(dump.knows(kind::SERVICE, "shop/web"), "absent");
            assert_eq!(dump.knows(kind::NODE, "b"), "absent");
            assert_eq!(dump.knows(kind::STATEFUL_SET, "shop/db"), "unseen");
            assert_eq!(dump.knows(kind::POD, "bank/web"), "unseen");
            let pod = ObjectId::new(kind::POD, "shop", "web-1");
            assert_eq!(
                dump.logs
                    .read(
                        &[ContainerLog {
                            pod,
                            container: "app".into(),
                            run: ContainerRun::Current
                        }],
                        9
                    )
                    .unwrap()
                    .len(),
                1
            );
        }
    }
}

#[test]
fn the_output_of_kubectl_get_proves_nothing_absent() {
    let (pod, node) = (object("Pod", "shop/web"), object("Node", "a"));
    let both = list("", &[pod.clone(), node.clone()]);
    let indented =
        format!("apiVersion: v1\nkind: List\nitems:\n  - {pod}\n  # a comment\n  - {node}\n");
    for text in [
        yaml(&both),
        pretty(&both),
        indented,
        format!("---\n{both}"),
        format!("# saved by hand\n{}---\n---\n{}", yaml(&pod), yaml(&node)),
        format!("{pod}{node}"),
        format!("Warning: v1 Endpoints is deprecated\n{both}"),
        yaml(&json!([pod, node])),
    ] {
        let dump = open_bytes(&text).unwrap();
        assert_eq!(dump.knows(kind::POD, "shop/web"), "present");
        assert_eq!(dump.knows(kind::NODE, "a"), "present");
        assert_eq!(dump.knows(kind::POD, "shop/db"), "unseen");
        assert_eq!(dump.knows(kind::NODE, "b"), "unseen");
    }
}

#[test]
fn passing_over_data_loses_nothing_that_is_kept() {
    let mut map = object("ConfigMap", "kube-public/microshift-version");
    map["data"] = json!({"a": "major: 9\ndata:\n  x", "major": "4", "minor": "21", "patch": "op: add\nop: move"});
    map["metadata"]["labels"] = json!({"data": "kept"});
    for text in [yaml(&map), yaml(&list("ConfigMap", &[map.clone()]))] {
        let dump = open_bytes(&text).unwrap();
        let read = dump.inquiry().all::<ConfigMap>(kind::CONFIG_MAP).seen[0];
        assert!(
            read.data.major == "4"
                && read.data.minor == "21"
                && read.metadata.labels.is("data", "kept"),
            "{read:?}"
        );
    }
}

#[test]
fn a_list_of_many_pieces_keeps_every_item() {
    let mut pod = object("Pod", "shop/web-NUMBER");
    pod["spec"] = json!({"tolerations": [{"key": "x".repeat(1000)}]});
    let item = yaml(&json!([pod]));
    let items: String = (0..400)
        .map(|number| item.replace("NUMBER", &number.to_string()))
        .collect();
    let dump = open_bytes(format!("apiVersion: v1\nitems:\n{items}kind: List\n")).unwrap();
    assert_eq!(dump.inquiry().all::<Object>(kind::POD).seen.len(), 400);
}

#[test]
fn ages_count_from_the_control_planes_lease_and_not_from_a_skewed_node() {
    let lease = |path, renewed| {
        let mut lease = object("Lease", path);
        lease["apiVersion"] = "coordination.k8s.io/v1".into();
        lease["spec"] = json!({"renewTime": renewed});
        lease
    };
    let leases = [
        lease("kube-system/scheduler", "2024-05-01T10:00:00Z"),
        lease("kube-node-lease/a", "2024-05-02T00:00:00Z"),
    ];
    assert_eq!(
        open_bytes(yaml(&list("", &leases))).unwrap().at.to_string(),
        "2024-05-01T10:00:00Z"
    );
}

#[test]
fn a_dump_is_as_old_as_its_content_whenever_its_file_was_saved() {
    let mut namespace = object("Namespace", "shop");
    namespace["metadata"]["deletionTimestamp"] = "2024-05-01T10:00:00Z".into();
    for saved in ["2024-05-02T08:00:00Z", "2025-01-01T00:00:00Z"] {
        let dump = open(|path| {
            fs::write(path, yaml(&namespace)).unwrap();
            fs::File::open(path)
                .unwrap()
                .set_modified(saved.parse::<Timestamp>().unwrap().into())
                .unwrap();
        });
        dump.unwrap()
            .assert_remarks("Ages count from 2024-05-01T10:00:00Z");
    }
}

#[test]
fn an_insights_archive_names_kinds_by_its_paths() {
    let dump = open_folder(&files([
        ("config/node/a.json", pretty(&untyped("a"))),
        ("config/pod/dns/dns-1.json", pretty(&untyped("dns/dns-1"))),
        ("config/pod/dns/logs/dns-1/dns_previous.log", "panic".into()),
    ]));
    assert_eq!(
        [dump.knows(kind::NODE, "a"), dump.knows(kind::NODE, "b")],
        ["present", "absent"]
    );
    assert_eq!(
        [
            dump.knows(kind::POD, "dns/dns-1"),
            dump.knows(kind::POD, "dns/dns-2")
        ],
        ["present", "unseen"]
    );
    assert_eq!(dump.log("dns", "dns-1"), ["panic"]);
}

#[test]
fn a_sos_report_gives_its_journal_and_not_its_manifests() {
    let line = "Mar 01 10:00:01 a microshift[2]: ??? I0301 10:00:01.100000 2 run.go:137] \"MICROSHIFT STARTING\"\n";
    let dump = open_folder(&under(
        "sosreport-a",
        [
            (
                "etc/microshift/manifests/app.yaml",
                yaml(&object("Pod", "shop/wished")),
            ),
            (
                "sos_commands/microshift/journalctl_--no-pager_--unit_microshift",
                line.into(),
            ),
            (
                "sos_commands/kubernetes/kubectl_get_-o_json_pods",
                pretty(&object("Pod", "shop/real")),
            ),
        ],
    ));
    assert_eq!(
        [
            dump.knows(kind::POD, "shop/wished"),
            dump.knows(kind::POD, "shop/real")
        ],
        ["unseen", "present"]
    );
    assert!(dump.inquiry().journal().is_some());
}
