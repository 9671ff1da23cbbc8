//! A terminating namespace, judged by what is really left in it.

use super::{
    Rule, conversion, finalizer, held,
    hold::{self, Hold},
    refused, startup,
};
use crate::{
    diagnose::{
        Case, Finding, Lead,
        facts::{
            contents::{self, Contents},
            webhooks::{Operation, Request},
        },
        finalizers::NAMESPACE_CONTENT,
        words,
    },
    model::{
        Object, Truth, kind,
        objects::{ApiService, Namespace},
    },
};

pub const RULE: Rule = Rule {
    id: "namespace-terminating",
    description: "A namespace is being deleted. Every kind is listed, because the conditions can say that nothing \
                  is left while all of it is. It follows held objects, refused deletes, aggregated APIs that \
                  do not answer, conversion webhooks, and the namespace controller.",
};

const DISCOVERY_FAILURE: &str = "NamespaceDeletionDiscoveryFailure";
const CONTENT_FAILURE: &str = "NamespaceDeletionContentFailure";
const CONTENT_REMAINING: &str = "NamespaceContentRemaining";

pub fn examine(case: &Case, object: &Object, namespace: &Namespace) -> Finding {
    let meta = &namespace.metadata;
    let summary = if namespace.spec.finalizers.has(NAMESPACE_CONTENT) {
        "It is Terminating: nothing can be created in it, and it goes once it is empty and every API has answered."
    } else {
        "It is Terminating, and its contents are no longer waited for. Another finalizer holds it."
    };
    let progress = meta.deletion_timestamp.max(namespace.conditions().last_change());
    let finding =
        held::by_finalizers(case, object).onto(held::opening(&RULE, case, meta, summary)).since(progress);
    namespace
        .conditions()
        .iter()
        .filter(|condition| condition.status == Truth::True)
        .fold(finding, Finding::quoting)
}

pub fn hold(case: &Case, namespace: &Namespace) -> Hold {
    let left = contents::of_namespace(case, &namespace.metadata.name);
    let mut hold = by_contents(case, namespace, &left)
        .and(by_apis(case, namespace))
        .and(by_conversion(case, namespace, &left));
    let gaps = left.gaps();
    if !gaps.is_empty() {
        hold.observed.push(format!("There may be more in it. Not listed: {}.", gaps.join("; ")));
    } else if left.seen.is_empty() {
        hold.observed.push("Every kind was listed, and nothing is left in it.".into());
    }
    if !hold.blocks() {
        hold.inferred.push(
            "Nothing seen holds it. The namespace controller starts after 5 s, takes 10 namespaces at a time, \
             and retries a failed one within a minute."
                .into(),
        );
        hold.remedies.push(finalizer::nudge(&namespace.metadata.id()));
        for subresource in ["status", "finalize"] {
            let request = Request::new(Operation::Update, "", "namespaces", "", &namespace.metadata.labels);
            hold.causes.extend(startup::webhook::refusing(case, &request.subresource(subresource)));
        }
    }
    hold.suspecting(Lead::Controller("namespace-controller".into()))
}

fn by_contents(case: &Case, namespace: &Namespace, left: &Contents) -> Hold {
    let (going, untouched): (Vec<&Object>, Vec<&Object>) =
        left.seen.iter().partition(|object| object.meta().is_terminating());
    let has_pods = going.iter().any(|object| object.meta().kind == kind::POD);
    let mut hold = Hold::until_gone(going.iter().copied());
    if !going.is_empty() {
        hold.observed.push(format!("Deleted but held: {}.", contents::tally(going)));
    }
    if !untouched.is_empty() {
        let why = if has_pods {
            "Untouched until the pods are gone, so there is still time to copy them"
        } else {
            "Not deleted yet"
        };
        hold.observed.push(format!("{why}: {}.", contents::tally(untouched.iter().copied())));
    }
    if !left.seen.is_empty() && namespace.conditions().when(CONTENT_REMAINING, Truth::False).is_some() {
        hold.observed.push(format!(
            "Its conditions say that all content was removed, but it holds {}.",
            words::count(left.seen.len(), "object")
        ));
    }
    let is_due = |object: &&Object| !has_pods || object.meta().kind == kind::POD;
    let due = hold::unlike(untouched.into_iter().filter(is_due));
    let refused: Vec<Finding> = due.filter_map(|object| refused::examine(case, object)).collect();
    if refused.is_empty() && !has_pods {
        hold.causes.extend(reported_refusal(case, namespace, left));
    }
    hold.and(Hold::by(refused))
}

/// Where no dry run was made, the controller's own report. It may be a minute old.
fn reported_refusal(case: &Case, namespace: &Namespace, left: &Contents) -> Vec<Finding> {
    let Some(failure) = namespace.conditions().when(CONTENT_FAILURE, Truth::True) else { return Vec::new() };
    let may_remain =
        !left.unlisted.is_empty() || left.seen.iter().any(|object| !object.meta().is_terminating());
    startup::admission::refusal(case, &failure.message).filter(|_| may_remain).into_iter().collect()
}

/// One API that does not answer stops every namespace, whether or not they hold any of its kinds.
fn by_apis(case: &Case, namespace: &Namespace) -> Hold {
    let apis = case.all::<ApiService>(kind::API_SERVICE).seen;
    let reported = namespace.conditions().when(DISCOVERY_FAILURE, Truth::True);
    let broken = case.discovery().map_or(&[][..], |discovery| &discovery.broken);
    let is_failing = |api: &&ApiService| {
        let (version, group) = api.metadata.name.split_once('.').unwrap_or_default();
        let api_version = format!("{group}/{version}");
        api.spec.service.is_some()
            && (!api.status.conditions.holds("Available")
                || (broken.iter().any(|name| *name == *api_version)
                    && reported.is_some_and(|it| it.message.contains(&api_version))))
    };
    let failing: Vec<_> = apis.into_iter().filter(is_failing).map(|api| api.metadata.id()).collect();
    let names = words::some_of(failing.iter().map(|id| &id.name));
    let evidence = (!failing.is_empty())
        .then(|| format!("No namespace can finish while an aggregated API does not answer: {names}."));
    Hold { leads: failing.into_iter().map(Lead::Working).collect(), ..Hold::default() }.observed(evidence)
}

fn by_conversion(case: &Case, namespace: &Namespace, left: &Contents) -> Hold {
    let unreadable = left.unlisted.iter().filter_map(|(kind, gap)| conversion::examine(case, *kind, gap));
    let reported = namespace
        .conditions()
        .when(CONTENT_FAILURE, Truth::True)
        .map(|failure| conversion::named_in(case, &failure.message));
    Hold::by(unreadable.chain(reported.into_iter().flatten()))
}
