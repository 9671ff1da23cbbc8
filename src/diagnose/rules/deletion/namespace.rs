//! A terminating namespace, judged by what is really left in it.

use std::collections::BTreeSet;

use super::{conversion, finalizer, held, refused, terminating};
use crate::diagnose::facts::contents::{self, Contents};
use crate::diagnose::facts::namespaces;
use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::{self, api_service};
use crate::diagnose::vocabulary::{Finding, Hold, Lead, Rule, hold, words};
use crate::model::ObjectId;
use crate::model::finalizer::NAMESPACE_CONTENT;
use crate::model::objects::{ApiService, Namespace};
use crate::model::{Object, Slim, Truth, kind};

pub const RULE: Rule = Rule {
    id: "namespace-terminating",
    description: "A namespace is being deleted. Every kind is listed, because the namespace's conditions can \
                  wrongly say that it is empty. The rule follows blocked objects, denied deletes, aggregated APIs \
                  that do not answer, conversion webhooks, and the namespace controller.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const DISCOVERY_FAILURE: &str = "NamespaceDeletionDiscoveryFailure";
const CONTENT_FAILURE: &str = "NamespaceDeletionContentFailure";
const CONTENT_REMAINING: &str = "NamespaceContentRemaining";

pub fn examine(case: &Case, object: &Object, namespace: &Namespace) -> Finding {
    let meta = &namespace.metadata;
    let id = meta.id();
    let summary = if namespace.spec.finalizers.has(NAMESPACE_CONTENT) {
        format!(
            "{id} is Terminating, so nothing can be created in it. The deletion finishes when it is empty and every API has answered."
        )
    } else {
        format!(
            "{id} is Terminating. The deletion no longer waits for its contents, but another finalizer blocks it."
        )
    };
    let progress = meta
        .deletion_timestamp
        .max(namespace.conditions().last_change());
    let finding = held::by_finalizers(case, object)
        .onto(terminating::opening(&RULE, case, meta, summary))
        .since(progress);
    let conditions = namespace.conditions().iter();
    finding.quoting_all(conditions.filter(|condition| condition.status == Truth::True))
}

pub fn hold(case: &Case, object: &Object, finalizer: &str) -> Option<Hold> {
    let namespace = Namespace::from_object(object).filter(|_| finalizer == NAMESPACE_CONTENT)?;
    let left = contents::of_namespace(case, &namespace.metadata.name);
    let mut hold = by_contents(case, namespace, &left)
        .and(by_apis(case, namespace))
        .and(by_conversion(case, namespace, &left));
    let gaps = left.gaps();
    if !gaps.is_empty() {
        hold.observed.push(format!(
            "The namespace may contain more objects. Could not list: {}.",
            gaps.join("; ")
        ));
    } else if left.seen.is_empty() {
        hold.observed
            .push("Every kind was listed, and the namespace is empty.".into());
    }
    if !hold.blocks() {
        hold.inferred.push(
            "Nothing was found that blocks this namespace. The namespace controller starts after 5 s, takes 10 namespaces at a time, \
             and retries a failed one within a minute."
                .into(),
        );
        hold.remedies
            .push(finalizer::nudge(&namespace.metadata.id()));
        for subresource in ["status", "finalize"] {
            let request = AdmissionRequest::new(
                Operation::Update,
                "",
                "namespaces",
                "",
                &namespace.metadata.labels,
            );
            hold.causes.extend(startup::webhook::refusing(
                case,
                &request.subresource(subresource),
            ));
        }
    }
    Some(hold.suspecting(Lead::Controller("namespace-controller".into())))
}

fn by_contents(case: &Case, namespace: &Namespace, left: &Contents) -> Hold {
    let (going, untouched): (Vec<&Object>, Vec<&Object>) = left
        .seen
        .iter()
        .partition(|object| object.meta().is_terminating());
    let has_pods = going.iter().any(|object| object.meta().kind == kind::POD);
    let mut hold = Hold::until_gone(worth_following(case, &going));
    if !going.is_empty() {
        hold.observed.push(format!(
            "Still Terminating in this namespace: {}.",
            contents::tally(going)
        ));
    }
    if !untouched.is_empty() {
        let why = if has_pods {
            "Not deleted until the pods are gone, so there is still time to copy them"
        } else {
            "Not deleted yet"
        };
        hold.observed.push(format!(
            "{why}: {}.",
            contents::tally(untouched.iter().copied())
        ));
    }
    if !left.seen.is_empty()
        && namespace
            .conditions()
            .when(CONTENT_REMAINING, Truth::False)
            .is_some()
    {
        hold.observed.push(format!(
            "The namespace's conditions say that all content was removed, but it still contains {}.",
            words::count(left.seen.len(), "object")
        ));
    }

    let is_due = |object: &&Object| !has_pods || object.meta().kind == kind::POD;
    let due = hold::unlike(untouched.into_iter().filter(is_due));
    let refused: Vec<Finding> = due
        .filter_map(|object| refused::examine(case, object))
        .collect();
    if refused.is_empty() && !has_pods {
        hold.causes.extend(reported_refusal(case, namespace, left));
    }
    hold.and(Hold::by(refused))
}

/// In a mass delete, one pod on a Ready node stands for those with the same finalizers on all the others.
fn worth_following<'a>(case: &Case, going: &[&'a Object]) -> Vec<&'a Object> {
    let mut followed = going.to_vec();
    if namespaces::is_mass_delete(case) {
        let mut met = BTreeSet::new();
        let is_ready = |name| matches!(case.peek(&ObjectId::cluster(kind::NODE, name)), Some(Object::Node(node)) if node.is_ready());
        followed.retain(|object| match object {
            Object::Pod(pod) if is_ready(&pod.spec.node_name) => met.insert((
                &pod.metadata.finalizers,
                pod.metadata.deletion_grace_period_seconds,
            )),
            _ => true,
        });
    }
    followed
}

/// Where no dry run was made, the controller's own report. It may be a minute old.
fn reported_refusal(case: &Case, namespace: &Namespace, left: &Contents) -> Vec<Finding> {
    let Some(failure) = namespace.conditions().when(CONTENT_FAILURE, Truth::True) else {
        return Vec::new();
    };
    let may_remain = !left.unlisted.is_empty()
        || left
            .seen
            .iter()
            .any(|object| !object.meta().is_terminating());
    Vec::from_iter(startup::admission::refusal(case, &failure.message).filter(|_| may_remain))
}

/// One API that does not answer stops every namespace, whether or not they hold any of its kinds.
fn by_apis(case: &Case, namespace: &Namespace) -> Hold {
    let apis = case.all::<ApiService>(kind::API_SERVICE).seen;
    let reported = namespace.conditions().when(DISCOVERY_FAILURE, Truth::True);
    let broken = case
        .discovery()
        .map_or(&[][..], |discovery| &discovery.broken);
    let is_failing = |api: &&ApiService| {
        let (version, group) = api.metadata.name.split_once('.').unwrap_or_default();
        let api_version = format!("{group}/{version}");
        api.spec.service.is_some()
            && (!api.status.conditions.holds("Available")
                || (broken.iter().any(|name| *name == *api_version)
                    && reported.is_some_and(|it| it.message.contains(&api_version))))
    };
    let failing: Vec<_> = apis
        .into_iter()
        .filter(is_failing)
        .map(|api| api.metadata.id())
        .collect();
    let names = words::some_of(failing.iter().map(|id| &id.name));
    let evidence = (!failing.is_empty()).then(|| {
        format!(
            "No namespace can finish deleting while an aggregated API does not answer: {names}."
        )
    });
    Hold {
        leads: failing.into_iter().map(Lead::Working).collect(),
        causes: reported
            .map(|it| api_service::named_in(case, it))
            .unwrap_or_default(),
        ..Hold::default()
    }
    .observed(evidence)
}

/// A kind that cannot be listed holds only the namespaces that have its objects, which the controller's report shows.
fn by_conversion(case: &Case, namespace: &Namespace, left: &Contents) -> Hold {
    let conditions = namespace.conditions();
    let named = conditions
        .when(CONTENT_FAILURE, Truth::True)
        .map(|failure| conversion::named_in(case, &failure.message));
    match named {
        Some(named) if !named.is_empty() => Hold::by(named),
        _ if conditions.when(CONTENT_FAILURE, Truth::False).is_some() => Hold::default(),
        _ => Hold::by(
            left.unlisted
                .iter()
                .filter_map(|(kind, gap)| conversion::examine(case, *kind, gap)),
        ),
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::model::kind;

    fn terminating() -> Fixture {
        Fixture::healthy().deleting("Namespace/shop", "")
    }

    pub fn fixtures() -> [Report; 2] {
        [terminating(), Fixture::healthy()].map(|it| it.why("ns/shop"))
    }

    #[test]
    fn a_held_pod_is_found_although_the_conditions_say_that_nothing_is_left() {
        let report = terminating()
            .set(
                "Namespace/shop",
                "status: {conditions: [{type: NamespaceContentRemaining, status: 'False'}]}",
            )
            .running("shop/agent", "node-a")
            .deleting("Pod/shop/agent", "example.com/flush")
            .set("Secret/shop/keys", "metadata: {}")
            .guarded("DELETE", "secrets")
            .why("ns/shop");
        report.assert_gist("blocked finalizer-abandoned:Finalizer/example.com/flush");
        assert!(report.says("still time to copy them: Secret keys"));
        assert!(report.says("say that all content was removed"));
    }

    #[test]
    fn the_root_says_which_data_goes_once_it_is_repaired() {
        let cluster = bound_claim("Delete")
            .deleting("Namespace/shop", "")
            .deleting("Pod/shop/agent", "example.com/flush");
        let report = cluster.why("ns/shop");
        let root = report.roots(crate::diagnose::vocabulary::Severity::Blocker)[0].finding;
        assert!(
            root.evidence
                .iter()
                .any(|it| it.text.contains("disk (5Gi) and its disk are destroyed"))
        );
        let text = crate::output::text::report(&report, crate::output::Style::default());
        assert!(
            text.contains("still time to copy them: PersistentVolumeClaim data"),
            "{text}"
        );
    }

    #[test]
    fn its_own_webhook_makes_a_loop() {
        let report = terminating()
            .set(WIDGET, "metadata: {}")
            .guarded("DELETE", "widgets")
            .why("ns/shop");
        report.assert_gist("blocked webhook-down:ValidatingWebhookConfiguration/guard (loop)");
    }

    #[test]
    fn a_webhook_for_kinds_that_it_does_not_hold_is_not_blamed() {
        terminating()
            .guarded("DELETE", "widgets")
            .why("ns/shop")
            .assert_gist("blocked namespace-terminating:Namespace/shop");
    }

    #[test]
    fn any_unavailable_api_holds_it() {
        let api = "spec: {service: {namespace: default, name: metrics}}, status: {conditions: [{type: Available, status: 'False'}]}";
        let report = terminating()
            .set("APIService/v1.metrics.example.com", api)
            .why("ns/shop");
        report.assert_gist("blocked object-missing:Service/default/metrics");
    }

    #[test]
    fn it_is_called_empty_only_if_every_kind_was_listed() {
        let empty = terminating().without("ServiceAccount/shop/default");
        assert!(empty.why("ns/shop").says("the namespace is empty"));
        let report = empty.forbidding(kind::SECRET).why("ns/shop");
        assert!(report.says("Could not list: Secret (forbidden)"));
        assert!(!report.says("the namespace is empty"));
    }

    #[test]
    fn a_controller_without_its_binding_is_the_root() {
        let report = terminating()
            .without("ClusterRoleBinding/system:controller:namespace-controller")
            .why("ns/shop");
        assert!(
            report
                .gist()
                .ends_with("ClusterRoleBinding/system:controller:namespace-controller"),
            "{}",
            report.gist()
        );
    }
}
