//! What a controller's error points at, where the cluster confirms it: a denial, a webhook, a Service, a Node.

use super::Stall;
use crate::diagnose::facts::complaints::Complaint;
use crate::diagnose::facts::rbac::{self, Permission};
use crate::diagnose::facts::{services, webhooks, wording};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Next, Recognised};
use crate::diagnose::rules::deletion::forbidden;
use crate::diagnose::rules::startup;
use crate::diagnose::vocabulary::{Finding, Hold, Lead};
use crate::model::objects::Node;
use crate::model::{Identity, Known, ObjectId, kind};

pub fn by_any(case: &Case, stall: &Stall) -> Hold {
    let mut holds = stall.errors().map(|error| by(case, stall, error));
    holds.find(Hold::blocks).unwrap_or_default()
}

pub fn by(case: &Case, stall: &Stall, error: &Complaint) -> Hold {
    let known = error.recognised.as_ref();
    let mut hold = match known.and_then(|it| Some((it, it.signature.next?))) {
        Some((known, Next::Access)) => Hold::by(denial(case, stall, known)),
        Some((known, Next::Admission)) => Hold::by(webhook(case, known)),
        Some((known, Next::Name | Next::Address | Next::Service)) => Hold {
            leads: Vec::from_iter(dead_service(case, stall, known).map(Lead::Working)),
            ..Hold::default()
        },
        _ => Hold::default(),
    };
    if !hold.blocks() {
        hold.leads
            .extend(lost_node(case, stall, error).map(Lead::Working));
    }
    for cause in &mut hold.causes {
        *cause = cause.clone().observed(error.evidence.as_str());
        cause.quotes.extend(error.quote.clone());
    }
    hold
}

fn denial(case: &Case, stall: &Stall, known: &Recognised) -> Option<Finding> {
    let (account, access) = known.denial()?;
    let permission = case.optionally(|| rbac::may(case, &Identity::account(&account), &access));
    matches!(permission, Permission::Denied { .. })
        .then(|| forbidden::in_cleanup(case, &account, &access, &stall.object.id()))
}

fn webhook(case: &Case, known: &Recognised) -> Option<Finding> {
    let name = known.capture("webhook")?;
    let hook = webhooks::all_hooks(case).find(|it| it.webhook.name == *name)?;
    startup::webhook::down(case, hook, None)
}

/// The Service behind an address or a name, if it is absent or has no ready pod.
fn dead_service(case: &Case, stall: &Stall, known: &Recognised) -> Option<ObjectId> {
    let host = known.capture("host")?;
    let home = stall.controller.map_or("", |it| &it.metadata.namespace);
    let present = case
        .optionally(|| services::at(case, host, home))
        .map(|it| it.metadata.id());
    // A shorter name that is no Service's may be a host outside the cluster.
    let id =
        present.or_else(|| services::named(case, host, home).filter(|_| host.contains(".svc")))?;
    services::is_down(case, &id).then_some(id)
}

/// A Node that the object and the error both name, and that is not Ready.
fn lost_node(case: &Case, stall: &Stall, error: &Complaint) -> Option<ObjectId> {
    let named = stall.reached.iter().map(|it| &it.id);
    let mut named =
        named.filter(|id| id.kind == kind::NODE && wording::has_name(&error.text, &id.name));
    named
        .find(|id| matches!(case.get::<Node>(id), Known::Present(node) if !node.is_ready()))
        .cloned()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const HELD: &str = "blocked deletion-held:Widget/shop/orders";

    fn failing(cluster: Fixture, error: &str) -> Report {
        cluster
            .logging(&[&format!("ERROR widget shop/orders: {error}")])
            .why(WIDGET)
    }

    #[test]
    fn a_denial_counts_while_it_still_holds() {
        let denied = |verb: &str, resource: &str, group: &str| {
            let user = "system:serviceaccount:ops:keeper";
            format!(
                r#"User "{user}" cannot {verb} resource "{resource}" in API group "{group}" in the namespace "shop""#
            )
        };
        let forbidden = "blocked finalizer-controller-forbidden:ServiceAccount/ops/keeper";
        let report = failing(stalled_widget(), &denied("delete", "secrets", ""));
        report.assert_gist(forbidden);
        assert!(report.says("has no permission to delete secrets"));
        failing(
            stalled_widget(),
            &denied("update", "widgets", "example.com"),
        )
        .assert_gist(HELD);

        let at_start = format!(
            "E0101 failed to list *v1.Secret: {}",
            denied("list", "secrets", "")
        );
        stalled_widget()
            .logging(&[&at_start])
            .why(WIDGET)
            .assert_gist(forbidden);
    }

    #[test]
    fn a_name_that_does_not_resolve_leads_to_its_service_only_within_the_cluster() {
        let unknown = |host| {
            failing(
                stalled_widget(),
                &format!("dial tcp: lookup {host} on 10.96.0.10:53: no such host"),
            )
        };
        unknown("db.shop.svc.cluster.local").assert_gist("blocked object-missing:Service/shop/db");
        unknown("example.com").assert_gist(HELD);
    }

    #[test]
    fn a_webhook_that_refuses_the_cleanup_is_followed() {
        failing(
            stalled_widget().guarded("DELETE", "gadgets"),
            r#"failed calling webhook "guard": no service"#,
        )
        .assert_gist("blocked object-missing:Service/shop/guard");
    }
}
