//! `preflight drain`, judged in random worlds by what `kubectl drain` and the real scheduler then do.
//!
//! `UNWEDGE_SEEDS=0..64` chooses the worlds, and `--nocapture` shows the tally.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::dice::{self, Dice};
use crate::harness::{self, Cluster, Product, Programs, deployment, until};

const WORLDS_AT_ONCE: usize = 8;

/// A namespace, and nodes that only its pods run on.
struct World<'a> {
    cluster: &'a Cluster,
    name: String,
    drained: String,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    is_stuck: bool,
    /// The Deployments that are left with a pod that no node takes. Not compared for a drain that is stuck.
    stranded: BTreeSet<String>,
}

impl<'a> World<'a> {
    fn build(cluster: &'a Cluster, seed: u64) -> Self {
        let (mut dice, name) = (Dice(seed), format!("world-{seed}"));
        cluster.namespace(&name);
        let nodes: Vec<String> = (0..3 + dice.below(2))
            .map(|index| format!("{name}-{index}"))
            .collect();
        for (index, node) in nodes.iter().enumerate() {
            cluster.add_node(node);
            let mut taints = vec![json!({"key": "world", "value": name, "effect": "NoSchedule"})];
            taints.extend(
                dice.chance(20)
                    .then(|| json!({"key": "gpu", "effect": "NoSchedule"})),
            );
            cluster.await_object(&format!("node/{node}"), |it| {
                it["status"]["conditions"].is_array() && it["spec"]["taints"].is_null()
            });
            let labels = json!({"world": name, "zone": format!("z{}", index % 2), "disk": dice.pick(&["fast", "slow"])});
            cluster.patch(
                &format!("node/{node}"),
                json!({"metadata": {"labels": labels}, "spec": {"taints": taints}}),
            );
        }
        let world = Self {
            cluster,
            drained: nodes[..dice.pick(&[1, 1, 2])].join(" "),
            name,
        };
        for index in 0..2 + dice.below(3) {
            world.add_workload(&mut dice, &format!("app-{index}"), &nodes);
        }
        world
    }

    fn add_workload(&self, dice: &mut Dice, app: &str, nodes: &[String]) {
        let (cluster, place, own) = (
            self.cluster,
            format!("{}/{app}", self.name),
            json!({"matchLabels": {"app": app}}),
        );
        let container = json!({"name": "main", "image": "registry.example/app:1", "resources": {"requests": {"cpu": dice.pick(&[0, 1, 2, 6, 9])}}});
        let mut spec = json!({"nodeSelector": {"world": self.name}, "tolerations": [{"key": "world", "value": self.name}], "containers": [container]});
        let apart = |key| json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": key, "labelSelector": own}]}});
        match dice.below(10) {
            0 => spec["nodeSelector"]["disk"] = "fast".into(),
            1 => spec["affinity"] = apart("kubernetes.io/hostname"),
            2 => spec["affinity"] = apart("zone"),
            3 => {
                spec["topologySpreadConstraints"] = json!([{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own}])
            }
            4 => spec["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]),
            5 => {
                spec["tolerations"] = json!([{"key": "world", "value": self.name}, {"key": "gpu", "operator": "Exists"}])
            }
            6 => {
                let (key, value) =
                    dice.pick(&[("zone", "z0"), ("kubernetes.io/hostname", &nodes[0])]);
                let volume = cluster.bound_claim(&place, "Retain");
                let terms = json!([{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]);
                cluster.patch(
                    &format!("pv/{volume}"),
                    json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}}),
                );
                spec["volumes"] =
                    json!([{"name": "data", "persistentVolumeClaim": {"claimName": app}}]);
            }
            _ => {}
        }
        let replicas = 1 + dice.below(3);
        let limit = [
            json!({"minAvailable": replicas}),
            json!({"minAvailable": 1}),
            json!({"maxUnavailable": 1}),
            json!({"maxUnavailable": 1}),
        ]
        .get(dice.below(10))
        .cloned();
        cluster.apply(deployment(&place, replicas as u32, spec));
        if self.settled().contains_key(app) {
            cluster.delete(&format!("deployment/{place}"));
            self.settled();
        } else if let Some(mut spec) = limit {
            spec["selector"] = own;
            cluster.apply(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"namespace": self.name, "name": app}, "spec": spec}));
            cluster.await_object(&format!("poddisruptionbudgets/{place}"), |it| {
                it["status"]["currentHealthy"] == replicas
                    && it["status"]["expectedPods"] == replicas
            });
        }
    }

    /// Waits until every pod is ready or has been turned down, and gives the scheduler's words for those that were.
    fn settled(&self) -> BTreeMap<String, String> {
        let mut pending = BTreeMap::new();
        until("the pods settle", || {
            let wanted: u64 = self
                .cluster
                .list(&format!("deployments/{}", self.name))
                .iter()
                .filter_map(|it| it["spec"]["replicas"].as_u64())
                .sum();
            let pods = self.cluster.list(&format!("pods/{}", self.name));
            let condition = |pod: &Value, name: &str, status: &str| {
                pod["status"]["conditions"]
                    .as_array()?
                    .iter()
                    .find(|it| it["type"] == name && it["status"] == status)
                    .cloned()
            };
            let refusal = |pod: &Value| {
                Some((
                    pod["metadata"]["labels"]["app"].as_str()?.to_owned(),
                    condition(pod, "PodScheduled", "False")?["message"].to_string(),
                ))
            };
            pending = pods.iter().filter_map(refusal).collect();
            let is_settled = |pod: &Value| {
                pod["metadata"]["deletionTimestamp"].is_null()
                    && (refusal(pod).is_some() || condition(pod, "Ready", "True").is_some())
            };
            pods.len() as u64 == wanted && pods.iter().all(is_settled)
        });
        pending
    }

    /// With whether the forecast rests on free room.
    fn forecast(&self) -> (Outcome, bool) {
        let report = self
            .cluster
            .product()
            .run(&format!("preflight drain {} -o json", self.drained))
            .report();
        assert_ne!(report.verdict(), "unknown", "{report}");
        let is_stuck = report.verdict() == "blocked";
        let stranded = report
            .findings()
            .iter()
            .filter(|it| it["rule"] == "nowhere-to-run" && !is_stuck);
        let stranded = stranded
            .filter_map(|it| Some(it["object"]["name"].as_str()?.to_owned()))
            .collect();
        (
            Outcome { is_stuck, stranded },
            report.0["findings"]
                .to_string()
                .contains("insufficient cpu"),
        )
    }

    fn drain(&self) -> (Outcome, bool) {
        let kubectl =
            Product::at(Programs::tool("kubernetes-client", "kubectl")).on(&self.cluster.plane);
        let drain = kubectl.run(&format!(
            "drain {} --ignore-daemonsets --timeout 25s",
            self.drained
        ));
        let is_stuck = drain.code != Some(0);
        assert!(!is_stuck || drain.mentions("disruption budget"), "{drain}");
        // A replacement that was turned down while the old pod still ran is tried again after a back-off.
        harness::holds_within(std::time::Duration::from_secs(12), || {
            self.settled().is_empty()
        });
        let pending = self.settled();
        let lacks_room = pending.values().any(|it| it.contains("Insufficient cpu"));
        (
            Outcome {
                is_stuck,
                stranded: pending.into_keys().filter(|_| !is_stuck).collect(),
            },
            lacks_room,
        )
    }
}

#[test]
fn a_forecast_is_wrong_only_where_pods_compete_for_room() {
    let mut tally: BTreeMap<&str, usize> = BTreeMap::new();
    let mut wrong = Vec::new();
    for batch in dice::seeds("0..6").chunks(WORLDS_AT_ONCE) {
        let Some(cluster) = harness::fresh() else {
            return;
        };
        let trial = |seed: u64| {
            let world = World::build(&cluster, seed);
            (seed, world.forecast(), world.drain())
        };
        let trials: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = batch
                .iter()
                .map(|seed| scope.spawn(|| trial(*seed)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        for (seed, (forecast, by_room), (real, lacks_room)) in trials {
            let result = match &real {
                _ if forecast != real
                    && (real.is_stuck
                        || (!forecast.is_stuck
                            && !real.stranded.is_subset(&forecast.stranded))) =>
                {
                    "miss"
                }
                _ if forecast != real => "false alarm",
                Outcome { is_stuck: true, .. } => "right: stuck",
                Outcome { stranded, .. } if stranded.is_empty() => "right: clean",
                _ => "right: pods stranded",
            };
            *tally.entry(result).or_default() += 1;
            if forecast != real {
                let line = format!(
                    "seed {seed}: forecast {forecast:?}, real {real:?}, short of room: {}",
                    by_room || lacks_room
                );
                println!("{line}");
                wrong.extend((!by_room && !lacks_room).then_some(line));
            }
        }
    }
    println!("{tally:?}");
    assert!(wrong.is_empty(), "{wrong:#?}");
}
