//! What would stop working, by the startup phase that it belongs to.

use super::{AffectedObject, Breakage, applications};
use crate::diagnose::consequences::Removals;
use crate::diagnose::facts::{dependents, system, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Check, Phase, Presence};
use crate::model::objects::{ApiService, Binding, Node};
use crate::model::{ObjectId, kind};

pub fn of(case: &Case, removals: &Removals) -> Vec<Breakage> {
    let of_phase = |phase: &Phase| {
        let mut effects = of_workloads(case, removals, phase);
        for check in &phase.checks {
            effects.extend(match check {
                Check::Bootstrap => of_bootstrap(case, removals),
                Check::Nodes => of_nodes(case, removals),
                Check::Extensions => of_extensions(case, removals),
                _ => Vec::new(),
            });
        }
        if phase.is_last() {
            effects.extend(applications::of(case, removals));
        }
        let phase = (phase.id.clone(), phase.title.clone());
        effects.into_iter().map(move |effect| Breakage {
            phase: phase.clone(),
            effect,
        })
    };
    if removals.all.is_empty() {
        Vec::new()
    } else {
        case.profile.phases.iter().flat_map(of_phase).collect()
    }
}

fn of_workloads(case: &Case, removals: &Removals, phase: &Phase) -> Vec<AffectedObject> {
    let services = phase.services.iter().filter(|id| removals.has(id));
    let mut effects: Vec<AffectedObject> = services
        .map(|id| {
            AffectedObject::new(
                id.clone(),
                "Clients reach this startup phase through this Service.",
            )
        })
        .collect();
    for workload in system::workloads_of(case, phase).seen {
        let (id, spec) = (workload.metadata.id(), workload.pod_spec());
        if removals.has(&id) {
            effects.push(AffectedObject::new(id, "Required by this startup phase."));
            continue;
        }
        let needs = dependents::needs_of(spec, &id.namespace).into_iter();
        let lost = needs.filter(|need| {
            removals.has(need) && !matches!(need.name.as_str(), "default" | "kube-root-ca.crt")
        });
        effects.extend(
            lost.map(|need| {
                AffectedObject::new(need, format!("Required to start new pods of {id}."))
            }),
        );
        let account = id.sibling(kind::SERVICE_ACCOUNT, spec.account());
        effects.extend(
            lost_grants(case, removals, &account)
                .map(|grant| AffectedObject::new(grant, format!("Grants permissions to {id}."))),
        );
    }
    effects
}

/// The bindings of an account, and their roles, that would go.
fn lost_grants(
    case: &Case,
    removals: &Removals,
    account: &ObjectId,
) -> impl Iterator<Item = ObjectId> {
    let is_rbac_touched = removals
        .all
        .iter()
        .any(|removal| removal.object.meta().kind.group == kind::ROLE.group);
    let kinds = [
        (kind::CLUSTER_ROLE_BINDING, ""),
        (kind::ROLE_BINDING, account.namespace.as_str()),
    ];
    let queries = kinds
        .into_iter()
        .filter(|_| is_rbac_touched)
        .map(|(kind, namespace)| crate::model::Query::within(kind, namespace));
    let bindings = queries.flat_map(|query| case.list::<Binding>(query).seen);
    let own = bindings.filter(|binding| binding.accounts().any(|bound| bound == *account));
    own.flat_map(|binding| [binding.metadata.id(), binding.role()])
        .filter(|id| removals.has(id))
        .collect::<Vec<_>>()
        .into_iter()
}

fn of_bootstrap(case: &Case, removals: &Removals) -> Vec<AffectedObject> {
    let lost = |id: ObjectId| {
        let reason = match (
            case.profile
                .namespaces
                .get(&id.name)
                .filter(|_| id.kind == kind::NAMESPACE),
            case.profile.controller_using(&id),
        ) {
            (Some(Presence::Required), _) => {
                "The cluster cannot start without this namespace.".to_owned()
            }
            (Some(Presence::Optional), _) => "This is a system namespace.".to_owned(),
            // The controller manager makes its accounts again.
            (_, Some(controller))
                if id.kind != kind::SERVICE_ACCOUNT
                    || controller.host != "kube-controller-manager" =>
            {
                format!(
                    "Required by the controller {}, which stops working.",
                    controller.name
                )
            }
            _ => return None,
        };
        Some(AffectedObject::new(id, reason))
    };
    let could_matter =
        |id: &ObjectId| id.namespace.is_empty() || case.profile.is_system_namespace(&id.namespace);
    let alone = removals
        .all
        .iter()
        .filter(|removal| !removals.has_namespace_of(removal.object));
    alone
        .map(|removal| removal.object.id())
        .filter(could_matter)
        .filter_map(lost)
        .collect()
}

fn of_nodes(case: &Case, removals: &Removals) -> Vec<AffectedObject> {
    if !removals
        .all
        .iter()
        .any(|removal| removal.object.meta().kind == kind::NODE)
    {
        return Vec::new();
    }
    let (lost, left): (Vec<&Node>, Vec<&Node>) = case
        .all::<Node>(kind::NODE)
        .seen
        .into_iter()
        .partition(|node| removals.has(&node.metadata.id()));
    let control_plane =
        |nodes: &[&Node]| nodes.iter().filter(|node| node.is_control_plane()).count();
    let able = left
        .iter()
        .filter(|node| node.is_control_plane() && node.is_ready())
        .count();
    let effect = |node: &&Node| {
        let reason = if !left.iter().any(|node| node.is_ready()) {
            "No Ready node would be left.".to_owned()
        } else if node.is_control_plane() && able * 2 <= control_plane(&lost) + control_plane(&left)
        {
            format!(
                "Only {able} of {} control-plane nodes would be Ready. If etcd runs on them, it loses quorum.",
                control_plane(&lost) + control_plane(&left)
            )
        } else {
            return None;
        };
        Some(AffectedObject::new(node.metadata.id(), reason))
    };
    lost.iter().filter_map(effect).collect()
}

/// The aggregated APIs that would stay registered with nothing behind them.
fn orphaned_apis(case: &Case, removals: &Removals) -> Vec<ObjectId> {
    let mut apis = case.all::<ApiService>(kind::API_SERVICE).seen;
    apis.retain(|api| {
        api.spec
            .service
            .as_ref()
            .is_some_and(|service| removals.take_backend_of(case, &service.id()))
    });
    apis.iter()
        .map(|api| api.metadata.id())
        .filter(|id| !removals.has(id))
        .collect()
}

fn of_extensions(case: &Case, removals: &Removals) -> Vec<AffectedObject> {
    if !removals.all.iter().any(|removal| {
        removal.object.meta().kind == kind::SERVICE || removal.object.meta().kind.is_workload()
    }) {
        return Vec::new();
    }
    let apis = orphaned_apis(case, removals).into_iter().map(|api| {
        AffectedObject::new(
            api,
            "The API loses its backend, and then no namespace can finish deleting.",
        )
    });
    let hooks = webhooks::configurations(case)
        .seen
        .into_iter()
        .filter(|it| !removals.has(&it.metadata.id()))
        .flat_map(webhooks::hooks_of);
    let hooks = hooks.filter(|hook| {
        hook.webhook.fails_closed()
            && hook
                .backend()
                .is_some_and(|service| removals.take_backend_of(case, &service))
    });
    let refusing = hooks.map(|hook| {
        AffectedObject::new(
            hook.configuration.metadata.id(),
            format!(
                "Webhook {} loses its backend, and then denies every request that it matches.",
                hook.webhook.name
            ),
        )
    });
    apis.chain(refusing).collect()
}
