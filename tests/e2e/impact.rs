//! `impact`, judged by what the real controllers then delete.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::harness::{self, Cluster, Product};

const GRAPHS: usize = 12;
const CASCADES: [&str; 4] = ["Background", "Foreground", "Background", "Orphan"];
const KINDS: [(&str, &str); 4] = [
    ("v1", "ConfigMap"),
    ("v1", "Secret"),
    ("v1", "ServiceAccount"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
];

#[derive(Debug)]
struct Member {
    kind: usize,
    /// Each with whether it blocks its owner. Most point at an earlier member, and some anywhere.
    owners: Vec<(prop::sample::Index, bool, bool)>,
    is_held: bool,
}

fn members() -> impl Strategy<Value = Vec<Member>> {
    let owner = (
        any::<prop::sample::Index>(),
        any::<bool>(),
        prop::bool::weighted(0.15),
    );
    let kind = prop_oneof![3 => Just(0), 2 => Just(1), 2 => Just(2), 1 => Just(3)];
    let owners = prop_oneof![3 => vec(owner.clone(), 1), 1 => vec(owner, 2..=3)];
    vec(
        (kind, owners, prop::bool::weighted(0.15)).prop_map(|(kind, owners, is_held)| Member {
            kind,
            owners,
            is_held,
        }),
        8..14,
    )
}

/// `Kind/[namespace/]name`, of an API object's metadata or of a row of the preview.
fn label(kind: &Value, place: &Value) -> String {
    [kind, &place["namespace"], &place["name"]]
        .iter()
        .filter_map(|part| part.as_str())
        .collect::<Vec<_>>()
        .join("/")
}

fn make(cluster: &Cluster, namespace: &str, kind: usize, name: &str, more: Value) -> Value {
    let (api_version, kind) = KINDS[kind];
    let mut metadata = more;
    metadata["name"] = format!("{namespace}-{name}").into();
    if kind != "ClusterRole" {
        metadata["namespace"] = namespace.into();
    }
    cluster.create(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}))
}

fn reference(owner: &Value, blocks: bool) -> Value {
    let meta = &owner["metadata"];
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"], "blockOwnerDeletion": blocks})
}

/// Makes the objects, and returns their labels. The first is the one to delete.
fn build(
    cluster: &Cluster,
    namespace: &str,
    graph: usize,
    members: &[Member],
    may_hold: bool,
) -> Vec<String> {
    let made = |(index, member): (usize, &Member)| {
        let finalizers = if member.is_held && may_hold {
            json!(["example.com/hold"])
        } else {
            json!([])
        };
        // Every third graph hangs from an object that is in no namespace.
        let kind = if index == 0 && graph.is_multiple_of(3) {
            3
        } else {
            member.kind
        };
        make(
            cluster,
            namespace,
            kind,
            &format!("g{graph}-{index}"),
            json!({"finalizers": finalizers}),
        )
    };
    let objects: Vec<Value> = members.iter().enumerate().map(made).collect();
    let labels: Vec<String> = objects
        .iter()
        .map(|object| label(&object["kind"], &object["metadata"]))
        .collect();
    for (index, member) in members.iter().enumerate() {
        let mut chosen = BTreeSet::from([index]);
        let references: Vec<Value> = member
            .owners
            .iter()
            .map(|(owner, blocks, anywhere)| {
                (
                    owner.index(if *anywhere {
                        members.len()
                    } else {
                        index.max(1)
                    }),
                    blocks,
                )
            })
            // The collector retries a namespaced owner of a cluster-scoped object for ever, which would slow it down.
            .filter(|(owner, _)| {
                chosen.insert(*owner)
                    && (objects[index]["kind"] != "ClusterRole"
                        || objects[*owner]["kind"] == "ClusterRole")
            })
            .map(|(owner, blocks)| reference(&objects[owner], *blocks))
            .collect();
        cluster.patch(
            &labels[index],
            json!({"metadata": {"ownerReferences": references}}),
        );
    }
    labels
}

/// Returns once the garbage collector has worked through all that happened before.
fn await_collector(cluster: &Cluster, namespace: &str, round: &str) {
    let nobody = json!({"apiVersion": KINDS[3].0, "kind": KINDS[3].1, "metadata": {"name": "nobody", "uid": "0"}});
    let litter = |kind| {
        make(
            cluster,
            namespace,
            kind,
            round,
            json!({"ownerReferences": [reference(&nobody, false)]}),
        )
    };
    for object in (0..KINDS.len()).map(litter).collect::<Vec<_>>() {
        cluster.await_gone(&label(&object["kind"], &object["metadata"]));
    }
}

fn rows(preview: &Value, list: &str, wanted: impl Fn(&Value) -> bool) -> BTreeSet<String> {
    preview[list]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| wanted(row))
        .map(|row| label(&row["kind"], row))
        .collect()
}

fn preview(product: &Product, arguments: &str) -> Value {
    product
        .run(&format!("impact {arguments} -o json --timeout 150s"))
        .exits(0)
        .json()
}

#[test]
fn it_predicts_exactly_what_goes_from_random_ownership_graphs() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    let mut seeded = TestRunner::deterministic();
    let cascade = |graph: usize| CASCADES[graph % CASCADES.len()];
    let graph = |graph| {
        let members = members().new_tree(&mut seeded).unwrap().current();
        // Behind a finalizer, how far a foreground deletion gets is a race.
        build(
            cluster,
            &namespace,
            graph,
            &members,
            cascade(graph) != "Foreground",
        )
    };
    let graphs: Vec<Vec<String>> = (0..GRAPHS).map(graph).collect();
    await_collector(cluster, &namespace, "built");

    let (mut at_once, mut in_the_end) = (BTreeSet::new(), BTreeSet::new());
    for (index, graph) in graphs.iter().enumerate() {
        let preview = preview(
            &product,
            &format!("{} --cascade {}", graph[0], cascade(index).to_lowercase()),
        );
        at_once.extend(rows(&preview, "deleted", |row| row["held"] == false));
        in_the_end.extend(rows(&preview, "deleted", |_| true));
    }
    let all: BTreeSet<String> = graphs.concat().into_iter().collect();
    let gone = || {
        all.iter()
            .filter(|object| !cluster.exists(object))
            .cloned()
            .collect::<BTreeSet<_>>()
    };
    assert!(
        product.writes().is_empty() && gone().is_empty(),
        "a preview wrote"
    );
    let sizes = [GRAPHS * 2, at_once.len(), in_the_end.len(), all.len()];
    assert!(
        sizes.is_sorted_by(|a, b| a < b),
        "the graphs must have cascades, holds and survivors: {sizes:?}"
    );

    let expect_gone = |predicted: &BTreeSet<String>, round: &str| {
        predicted
            .iter()
            .for_each(|object| cluster.await_gone(object));
        await_collector(cluster, &namespace, round);
        assert_eq!(&gone(), predicted);
    };
    for (index, graph) in graphs.iter().enumerate() {
        cluster
            .try_delete(&graph[0], json!({"propagationPolicy": cascade(index)}))
            .unwrap();
    }
    expect_gone(&at_once, "deleted");
    for object in all.difference(&at_once) {
        // One may go with its owner before its turn comes.
        let _ = cluster.request(
            "PATCH",
            &cluster.path(object),
            Some(&json!({"metadata": {"finalizers": []}})),
        );
    }
    expect_gone(&in_the_end, "released");
}

#[test]
fn a_namespace_takes_its_contents_and_its_disks() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (shop, product) = (cluster.own_namespace(), cluster.product());
    let lost = cluster.bound_claim(&format!("{shop}/data"), "Delete");
    let kept = cluster.bound_claim(&format!("{shop}/archive"), "Retain");
    cluster.patch(
        &format!("namespace/{shop}"),
        json!({"metadata": {"labels": {"doomed": shop}}}),
    );

    let chosen = preview(&product, &format!("namespaces -l doomed={shop}"));
    assert_eq!(
        rows(&chosen, "dataLoss", |_| true),
        [format!("PersistentVolume/{lost}")].into()
    );
    assert_eq!(
        rows(&chosen, "kept", |_| true),
        [format!("PersistentVolume/{kept}")].into()
    );
    assert!(rows(&chosen, "deleted", |_| true).contains(&format!("ServiceAccount/{shop}/default")));

    let all = preview(&product, "namespaces --all");
    assert!(rows(&all, "refused", |_| true).contains("Namespace/kube-system"));
    assert_eq!(
        rows(&all, "broken", |row| row["phase"] == "network"),
        ["DaemonSet/kube-flannel/kube-flannel-ds".to_owned()].into()
    );
    assert_eq!(
        cluster.get(&format!("namespace/{shop}"))["status"]["phase"],
        "Active"
    );
    assert!(product.writes().is_empty());
}

#[test]
fn bad_input_and_missing_rights_are_told_apart() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = cluster.product();
    product
        .run("impact deployment/wbe -n shop")
        .exits(2)
        .says("Did you mean web?");
    product.run("impact namespaces").exits(2).says("--all");
    product
        .run("impact namespace/shop --all")
        .exits(2)
        .says("only the kind");
    product.run("impact pods -l a~b").exits(2).says("key=value");
    product
        .run("impact pods -n shop -l app=none")
        .exits(0)
        .says("No object matches");
    let nobody = product.kubeconfig(cluster.plane.kubeconfig("nobody"));
    nobody.run("impact namespace/shop").exits(3).says("unseen");
    nobody
        .run("impact namespaces --all")
        .exits(3)
        .says("forbidden");
}
