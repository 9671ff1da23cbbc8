//! An object that a controller needs for its cleanup went first.

use jiff::SignedDuration;

use super::Stall;
use crate::diagnose::consequences::remedies::remove_finalizer;
use crate::diagnose::facts::complaints::Complaint;
use crate::diagnose::facts::references::{self, Bond, Reached};
use crate::diagnose::facts::wording;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::Next;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Basis, Finding, Hold, Remedy, Rule};
use crate::model::{Kind, ObjectId, Text, kind};

pub const RULE: Rule = Rule {
    id: "reference-missing",
    description: "A deletion waits for a controller that needs a missing object. Either the deleted object refers \
                  to it, directly or through its owners and their references, or the controller says that it \
                  cannot find it. Unless the controller says so, the link is marked as inferred.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A controller that can do without the object would have finished a small job by then.
const BENEFIT_OF_DOUBT: SignedDuration = SignedDuration::from_secs(10);

/// What the controller says that it lacks.
pub fn named(case: &Case, stall: &Stall) -> Hold {
    let of_complaint = |complaint: &Complaint| {
        let id = lacked(case, stall, complaint)?;
        let summary = format!(
            "{id} is missing, and the controller of {} needs it to finish the deletion.",
            stall.object.id()
        );
        let mut finding = finding(case, stall, &id, summary).observed(complaint.evidence.as_str());
        finding.quotes.extend(complaint.quote.clone());
        Some(finding)
    };
    Hold::by(stall.complaints.iter().find_map(of_complaint))
}

/// What it very likely reads, unless it fails at something else.
pub fn suspected(case: &Case, stall: &Stall) -> Hold {
    let own = stall.object.meta().kind;
    let is_needed = |reached: &&Reached| {
        let Some((last, before)) = reached.path.split_last() else {
            return false;
        };
        let is_all = |bond| before.iter().all(|link| link.bond == bond);
        // A provider reads its own kinds of what its owners name, as a machine's does the cluster's network.
        let is_providers = !before.is_empty()
            && reached.path[0].bond == Bond::Owner
            && last.bond != Bond::Owner
            && reached.id.kind != own
            && reached.id.kind.group == own.group
            && last.from.kind.group != own.group;
        (last.bond == Bond::Input && is_all(Bond::Input)) || is_providers
    };
    let absent = stall.reached.iter().filter(|it| it.object.is_absent());
    let is_time = stall
        .since
        .is_none_or(|since| case.has_lasted(since, BENEFIT_OF_DOUBT));
    let fits_errors = stall.errors().all(|it| wording::speaks_of_lack(&it.text));
    let suspect = |reached: &Reached| {
        let summary = format!(
            "{} is missing, and the controller of {} probably needs it to finish the deletion.",
            reached.id,
            stall.object.id()
        );
        finding(case, stall, &reached.id, summary)
            .inferred("The controller was not seen to mention the missing object. Most controllers read what an object refers to before they clean up.")
    };
    Hold::by(
        absent
            .filter(is_needed)
            .filter(|_| is_time && fits_errors)
            .take(1)
            .map(suspect),
    )
}

fn lacked(case: &Case, stall: &Stall, complaint: &Complaint) -> Option<ObjectId> {
    if let Some((kinds, namespace, name)) = spelled_out(case, complaint) {
        let is_it = |it: &&Reached| it.id.name == name && kinds.contains(&it.id.kind);
        if let Some(reached) = stall
            .reached
            .iter()
            .find(is_it)
            .filter(|_| namespace.is_none())
        {
            return reached.object.is_absent().then(|| reached.id.clone());
        }
        // The API's error gives no namespace.
        let homes = [
            Some(stall.object.meta()),
            stall.controller.map(|it| &it.metadata),
        ];
        let homes = homes.into_iter().flatten().map(|it| it.namespace.clone());
        let homes: Vec<Text> = namespace.map_or_else(|| homes.collect(), |it| vec![it]);
        let places = kinds.iter().flat_map(|kind| {
            homes
                .iter()
                .filter_map(|home| references::place(case, *kind, home, &name))
        });
        let places: Vec<ObjectId> = places.collect();
        let is_absent = |id| case.optionally(|| case.object(id)).is_absent();
        return places
            .first()
            .filter(|_| places.iter().all(is_absent))
            .cloned();
    }
    let text = &complaint.text;
    let is_lack = wording::speaks_of_lack(text) || wording::speaks_of_waiting(text);
    let fit = |reached: &Reached| {
        let has_name = reached.id.name != stall.object.meta().name
            && wording::has_name(text, &reached.id.name);
        let has_kind =
            reached.id.kind != stall.object.meta().kind && wording::has_kind(text, reached.id.kind);
        (has_kind, has_name)
    };
    let absent = stall
        .reached
        .iter()
        .filter(|it| is_lack && it.object.is_absent());
    let best = absent.rev().max_by_key(|it| fit(it))?;
    // Of two Secrets, the one that it names may be there.
    let means_another = |other: &Reached| {
        !other.object.is_absent() && other.id.kind == best.id.kind && fit(other) > fit(best)
    };
    let is_meant = match fit(best) {
        (true, true) => true,
        (false, false) => false,
        _ => wording::speaks_of_lack(text),
    };
    (is_meant && !stall.reached.iter().any(means_another)).then(|| best.id.clone())
}

/// The kinds that it may mean, the namespace if it gives one, and the name.
fn spelled_out(case: &Case, complaint: &Complaint) -> Option<(Vec<Kind>, Option<Text>, Text)> {
    let known = complaint
        .recognised
        .as_ref()
        .filter(|it| it.signature.next == Some(Next::Object));
    let by_signature = known.and_then(|it| {
        let kind = it.capture("kind").or(it.signature.kind.as_ref())?;
        Some((kind.clone(), it.capture("name")?.clone()))
    });
    let (spelling, name) = by_signature.or_else(|| wording::not_found(&complaint.text))?;
    let served = references::served(case).into_iter();
    let kinds: Vec<Kind> = served
        .filter(|it| it.is_spelled(&spelling))
        .map(|it| it.kind)
        .collect();
    let namespace = known.and_then(|it| it.capture("namespace")).cloned();
    (!kinds.is_empty()).then_some((kinds, namespace, name))
}

fn finding(case: &Case, stall: &Stall, id: &ObjectId, summary: String) -> Finding {
    let route = stall
        .reached
        .iter()
        .find(|it| it.id == *id)
        .map(Reached::route);
    let finding = RULE
        .fault(id.clone(), "missing", summary)
        .since(stall.since)
        .observed(format!("The API server has no {id}."))
        .observed_all(route);
    let is_closed =
        |namespace: &ObjectId| case.optionally(|| missing::takes_no_objects(case, namespace));
    let finding = match id.namespace_id().filter(is_closed) {
        Some(namespace) => finding.observed(format!(
            "{id} cannot be re-created while {namespace} is Terminating or missing."
        )).remedy(Remedy::reversible(format!(
            "If the reference allows it, point {} at a copy in another namespace", stall.object.id()
        ))),
        None if id.kind == kind::NODE => finding
            .caution(Basis::Inferred, "A machine can keep running after its Node is deleted. Make sure that it is off before its disks are used elsewhere.")
            .remedy(Remedy::reversible("If the machine still exists, start its kubelet, which registers the Node again")),
        None => finding.remedy(Remedy::reversible(
            format!("Re-create {id} from Git or a backup, and keep it until the objects that refer to it are deleted"),
        )),
    };
    let is_held = stall.object.meta().finalizers.contains(stall.finalizer);
    finding.remedies(remove_finalizer(case, stall.object, stall.finalizer).filter(|_| is_held))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::model::kind;

    const HELD: &str = "blocked deletion-held:Widget/shop/orders";
    const NO_SECRET: &str = "blocked reference-missing:Secret/shop/login";

    fn with_login() -> Fixture {
        stalled_widget().set(WIDGET, "spec: {credentialsSecretRef: {name: login}}")
    }

    pub fn fixtures() -> [Report; 2] {
        [
            with_login(),
            with_login().set("Secret/shop/login", "metadata: {}"),
        ]
        .map(|it| it.why(WIDGET))
    }

    #[test]
    fn it_is_inferred_until_the_controller_names_it() {
        let silent = with_login().why(WIDGET);
        silent.assert_gist(NO_SECRET);
        assert!(silent.says("probably") && silent.says("in spec.credentialsSecretRef"));
        let told = with_login()
            .logging(&["ERROR widget shop/orders: cannot get secret"])
            .why(WIDGET);
        told.assert_gist(NO_SECRET);
        assert!(!told.says("probably"));
    }

    #[test]
    fn what_is_unseen_or_an_output_or_beside_the_error_is_not_blamed() {
        for cluster in [
            with_login().forbidding(kind::SECRET),
            with_login().logging(&["ERROR widget shop/orders: the bucket is not empty"]),
            with_login().set(WIDGET, "metadata: {deletionTimestamp: -2s}"),
            stalled_widget().set(
                WIDGET,
                "spec: {writeConnectionSecretToRef: {kind: Secret, name: login}}",
            ),
            stalled_widget().set(WIDGET, "status: {nodeName: node-z}"),
            stalled_widget().owned(WIDGET, &["v1 ConfigMap gone"]),
        ] {
            cluster.why(WIDGET).assert_gist(HELD);
        }
    }

    #[test]
    fn references_are_followed_through_other_objects() {
        let report = stalled_widget()
            .set(WIDGET, "spec: {providerConfigRef: {name: main}}")
            .set(
                "ProviderConfig.example.com/main",
                "spec: {login: {secretRef: {namespace: shop, name: login}}}",
            )
            .why(WIDGET);
        report.assert_gist(NO_SECRET);
        assert!(report.says(
            "refers to ProviderConfig main in spec.providerConfigRef, which refers to Secret shop/login"
        ));
    }

    #[test]
    fn a_provider_needs_what_the_cluster_of_its_owner_names() {
        let cluster = stalled_widget()
            .owned(WIDGET, &["cluster.x-k8s.io/v1 Machine worker"])
            .set(
                "Machine.cluster.x-k8s.io/shop/worker",
                "spec: {clusterName: edge}",
            )
            .set(
                "Cluster/shop/edge",
                "spec: {infrastructureRef: {apiGroup: example.com, kind: Site, name: edge}}",
            )
            .set("Site.example.com/shop/other", "metadata: {}");
        let told = cluster
            .clone()
            .logging(&[r#"I0101 "Site is not available yet" Widget="shop/orders""#]);
        for (cluster, is_inferred) in [(cluster, true), (told, false)] {
            let report = cluster.why(WIDGET);
            report.assert_gist("blocked reference-missing:Site/shop/edge");
            assert_eq!(report.says("probably"), is_inferred);
        }
    }

    #[test]
    fn an_object_that_only_the_log_names_counts_if_the_cluster_confirms_it() {
        let cluster = stalled_widget()
            .logging(&[r#"ERROR Widget="shop/orders" err="secrets \"login\" not found""#]);
        cluster.why(WIDGET).assert_gist(NO_SECRET);
        cluster
            .set("Secret/ops/login", "metadata: {}")
            .why(WIDGET)
            .assert_gist(HELD);
    }

    #[test]
    fn a_secret_that_went_with_its_namespace_cannot_be_created_again() {
        let report = with_login().deleting("Namespace/shop", "").why("ns/shop");
        report.assert_gist(NO_SECRET);
        assert!(report.says("cannot be re-created") && !report.says("from Git or a backup"));
    }

    #[test]
    fn an_attachment_leads_to_its_absent_node() {
        let attached_to = |node: &str| {
            let error = format!("{{detachError: {{message: node {node} was not found}}}}");
            Fixture::healthy()
                .deleting("VolumeAttachment/link", "external-attacher/acme")
                .set(
                    "VolumeAttachment/link",
                    &format!("spec: {{nodeName: {node}}}, status: {error}"),
                )
                .why("VolumeAttachment/link")
        };
        attached_to("node-z").assert_gist("blocked reference-missing:Node/node-z");
        attached_to("node-a").assert_gist("blocked deletion-held:VolumeAttachment/link");
    }
}
