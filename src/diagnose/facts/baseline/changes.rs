//! How one object differs from its earlier self, in the fields that can stop a start.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnose::vocabulary::words::some_of;
use crate::model::objects::{Binding, Role, Taint, Webhook, Workload};
use crate::model::{Access, Labels, Object, Text};

/// Each reads on from the object's name: `lost create on pods`.
pub fn between(before: &Object, now: &Object) -> Vec<String> {
    let mut changes = Changes::default();
    let (old, new) = (before.meta(), now.meta());
    changes.flag(
        "is being deleted",
        old.is_terminating(),
        new.is_terminating(),
    );
    changes.flag(
        "has autoupdate turned off",
        old.opts_out_of_autoupdate(),
        new.opts_out_of_autoupdate(),
    );
    match (before, now) {
        (Object::Role(before), Object::Role(now)) => {
            changes.grants("lost", before, now);
            changes.grants("gained", now, before);
        }
        (Object::Binding(before), Object::Binding(now)) => {
            changes.value("role", before.role(), now.role());
            changes.set("subject", subjects(before), subjects(now));
        }
        (Object::Workload(before), Object::Workload(now)) => changes.workload(before, now),
        (Object::Namespace(_), _) => {
            changes.set("label", pairs(&old.labels, ""), pairs(&new.labels, ""));
            let ranges = |annotations| pairs(annotations, "openshift.io/sa.scc.");
            changes.set(
                "annotation",
                ranges(&old.annotations),
                ranges(&new.annotations),
            );
        }
        (Object::WebhookConfiguration(before), Object::WebhookConfiguration(now)) => {
            changes.webhooks(&before.webhooks, &now.webhooks);
        }
        (Object::Node(before), Object::Node(now)) => {
            changes.flag(
                "is cordoned",
                before.spec.unschedulable,
                now.spec.unschedulable,
            );
            let taints = |taints: &[Taint]| {
                taints
                    .iter()
                    .map(|it| format!("{}:{:?}", it.key, it.effect))
                    .collect()
            };
            changes.set(
                "taint",
                taints(&before.spec.taints),
                taints(&now.spec.taints),
            );
            let [before, now] = [before, now].map(|node| &node.status.node_info.kubelet_version);
            changes.value("kubelet", before, now);
        }
        (Object::Service(before), Object::Service(now)) => {
            changes.set(
                "selector",
                pairs(&before.spec.selector, ""),
                pairs(&now.spec.selector, ""),
            );
        }
        (Object::Quota(before), Object::Quota(now)) => {
            changes.set(
                "limit",
                pairs(&before.spec.hard, ""),
                pairs(&now.spec.hard, ""),
            );
        }
        (Object::Scc(before), Object::Scc(now)) => {
            let names = |names: &[Text]| names.iter().map(Text::to_string).collect();
            changes.set("user", names(&before.users), names(&now.users));
            changes.set("group", names(&before.groups), names(&now.groups));
        }
        (Object::ApiService(before), Object::ApiService(now)) => {
            changes.flag("has another backend", false, before.spec != now.spec)
        }
        (Object::Policy(_), _) => changes.flag(
            "was edited",
            false,
            old.uid == new.uid && old.generation != new.generation,
        ),
        _ => {}
    }
    changes.0
}

#[derive(Default)]
struct Changes(Vec<String>);

impl Changes {
    fn flag(&mut self, words: &str, before: bool, now: bool) {
        self.0.extend((now && !before).then(|| words.to_owned()));
    }

    fn value(&mut self, what: &str, before: impl ToString, now: impl ToString) {
        let [before, now] = [before.to_string(), now.to_string()]
            .map(|it| if it.is_empty() { "none".into() } else { it });
        self.0
            .extend((before != now).then(|| format!("changed {what} from {before} to {now}")));
    }

    fn set(&mut self, what: &str, before: BTreeSet<String>, now: BTreeSet<String>) {
        for (verb, members) in [("lost", &before - &now), ("gained", &now - &before)] {
            self.0.extend(
                (!members.is_empty()).then(|| format!("{verb} {what} {}", some_of(&members))),
            );
        }
    }

    /// What one role allows and the other does not, however their rules are arranged.
    fn grants(&mut self, verb: &str, role: &Role, other: &Role) {
        let mut verbs_on: BTreeMap<String, BTreeSet<&Text>> = BTreeMap::new();
        for rule in &role.rules {
            let any = [Text::default()];
            let names = if rule.resource_names.is_empty() {
                &any[..]
            } else {
                &rule.resource_names
            };
            let targets = rule
                .api_groups
                .iter()
                .flat_map(|group| rule.resources.iter().map(move |it| (group, it)));
            for ((group, resource), name) in
                targets.flat_map(|target| names.iter().map(move |name| (target, name)))
            {
                for granted in &rule.verbs {
                    let verb = granted.clone();
                    let group = group.clone();
                    let resource = resource.clone();
                    let name = name.clone();
                    let target = format!("{resource} {name}").trim_end().to_owned();
                    if !other.allows(&Access {
                        verb,
                        group,
                        resource,
                        name,
                        ..Access::default()
                    }) {
                        verbs_on.entry(target).or_default().insert(granted);
                    }
                }
            }
            for (url, granted) in rule
                .non_resource_urls
                .iter()
                .flat_map(|url| rule.verbs.iter().map(move |it| (url, it)))
            {
                if !other
                    .rules
                    .iter()
                    .any(|it| it.verbs.covers(granted) && it.non_resource_urls.covers(url))
                {
                    verbs_on.entry(url.to_string()).or_default().insert(granted);
                }
            }
        }
        let grants = verbs_on.iter().map(|(target, verbs)| {
            format!(
                "{} on {target}",
                verbs
                    .iter()
                    .map(|verb| verb.as_str())
                    .collect::<Vec<_>>()
                    .join("/")
            )
        });
        self.0
            .extend((!verbs_on.is_empty()).then(|| format!("{verb} {}", some_of(grants))));
    }

    fn workload(&mut self, before: &Workload, now: &Workload) {
        if let (Some(before), Some(now)) = (before.spec.replicas, now.spec.replicas) {
            self.value("replicas", before, now);
        }
        self.flag("is paused", before.spec.paused, now.spec.paused);
        let (before, now) = (before.pod_spec(), now.pod_spec());
        self.value("ServiceAccount", before.account(), now.account());
        self.value(
            "PriorityClass",
            &before.priority_class_name,
            &now.priority_class_name,
        );
        self.set(
            "node selector",
            pairs(&before.node_selector, ""),
            pairs(&now.node_selector, ""),
        );
        let [old, new] = [before, now].map(|spec| {
            spec.all_containers()
                .map(|it| it.image.to_string())
                .collect()
        });
        self.set("image", old, new);
        let [old, new] = [before, now].map(|spec| {
            let keys = spec
                .tolerations
                .iter()
                .map(|it| it.key.non_empty().map_or("of all taints", Text::as_str));
            keys.map(String::from).collect()
        });
        self.set("toleration", old, new);
        let [old, new] = [before, now].map(|spec| {
            spec.required_configuration()
                .iter()
                .map(|(kind, name)| format!("{kind} {name}"))
                .collect()
        });
        self.set("dependency on", old, new);
    }

    fn webhooks(&mut self, before: &[Webhook], now: &[Webhook]) {
        let names = |webhooks: &[Webhook]| {
            webhooks
                .iter()
                .map(|webhook| webhook.name.to_string())
                .collect()
        };
        self.set("webhook", names(before), names(now));
        for (old, new) in before
            .iter()
            .filter_map(|old| Some((old, now.iter().find(|new| new.name == old.name)?)))
        {
            self.value(
                &format!("the failure policy of {}", new.name),
                &old.failure_policy,
                &new.failure_policy,
            );
            // Not every baseline holds the versions of a rule.
            let [old_scope, new_scope] = [old, new].map(|it| {
                let rules = it.rules.iter().map(|rule| {
                    (
                        &rule.operations,
                        &rule.api_groups,
                        &rule.resources,
                        &rule.scope,
                    )
                });
                (
                    rules.collect::<Vec<_>>(),
                    &it.namespace_selector,
                    &it.object_selector,
                )
            });
            self.flag(
                &format!("changed what {} matches", new.name),
                false,
                old_scope != new_scope,
            );
            self.flag(
                &format!("changed the backend of {}", new.name),
                false,
                old.client_config != new.client_config,
            );
        }
    }
}

fn pairs(labels: &Labels, prefix: &str) -> BTreeSet<String> {
    labels
        .iter()
        .filter(|(key, _)| key.starts_with(prefix))
        .map(|(key, value)| format!("{key}={value}"))
        .collect()
}

fn subjects(binding: &Binding) -> BTreeSet<String> {
    let people = binding
        .subjects
        .iter()
        .filter(|subject| subject.kind != "ServiceAccount");
    let people = people.map(|subject| format!("{} {}", subject.kind, subject.name));
    binding
        .accounts()
        .map(|account| account.to_string())
        .chain(people)
        .collect()
}
