//! A custom kind that cannot be read, because its conversion webhook fails.

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule};
use crate::model::objects::Crd;
use crate::model::{Gap, Kind, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "conversion-failing",
    description: "Custom resources are stored in a different version from the one served, and their conversion \
                  webhook fails. The objects cannot be listed or deleted, which blocks the deletion of their \
                  namespaces and their CRD.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// For a kind whose list met this gap.
pub fn examine(case: &Case, kind: Kind, gap: &Gap) -> Option<Finding> {
    if kind.is_built_in() || !matches!(gap, Gap::Failed(_) | Gap::TimedOut) {
        return None;
    }
    let id = ObjectId::cluster(kind::CRD, case.resource(kind)?.qualified());
    let finding = failing(case.optionally(|| case.get::<Crd>(&id)).present()?)?;
    let finding = finding.observed(format!("Listing {kind}: {gap}"));
    Some(match gap {
        Gap::Failed(error) if error.contains("conversion webhook") => finding,
        _ => finding.inferred("The API server cannot fill its cache of a kind while the conversion fails, and then does not name the cause."),
    })
}

/// The API server words it "conversion webhook for GROUP/VERSION, Kind=KIND failed".
pub fn named_in(case: &Case, message: &str) -> Vec<Finding> {
    let named = |rest: &str| {
        let (api_version, rest) = rest.split_once(", Kind=")?;
        let name = rest.split(' ').next()?;
        let kind = [name, name.trim_end_matches("List")].map(|name| Kind::of(api_version, name));
        let id = ObjectId::cluster(
            kind::CRD,
            kind.iter()
                .find_map(|kind| case.resource(*kind))?
                .qualified(),
        );
        Some(
            failing(case.get::<Crd>(&id).present()?)?
                .observed(format!("The controller reports: {message}")),
        )
    };
    message
        .split("conversion webhook for ")
        .skip(1)
        .filter_map(named)
        .collect()
}

fn failing(crd: &Crd) -> Option<Finding> {
    let (id, webhook) = (crd.metadata.id(), crd.spec.conversion.webhook.as_ref()?);
    let summary = format!(
        "The conversion webhook of CRD {} fails, so no {} can be listed or deleted.",
        id.name, crd.spec.names.kind
    );
    let without = "If the webhook was removed permanently, set spec.conversion.strategy to None; objects are then served unconverted";
    let finding = RULE
        .fault(id.clone(), "conversion fails", summary)
        .remedy(Remedy::edit(without, &id).cutting_loop());
    let service = webhook.client_config.service.iter();
    Some(finding.suspects(service.map(|service| Lead::Working(service.id()))))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::model::{Gap, Kind, Observation, Query, Want};

    fn unreadable(gap: Gap) -> Fixture {
        let webhook = "{clientConfig: {service: {namespace: default, name: converter}}}";
        let spec = format!(
            "spec: {{group: example.com, names: {{kind: Widget}}, conversion: {{webhook: {webhook}}}}}"
        );
        let want = Want::Objects(Query::all(Kind::new("example.com", "Widget")));
        Fixture::healthy()
            .deleting("Namespace/shop", "")
            .set("Widget.example.com/default/other", "metadata: {}")
            .set("CustomResourceDefinition/widgets.example.com", &spec)
            .observing(Observation::Failed { want, gap })
    }

    pub fn fixtures() -> [Report; 2] {
        [Gap::Failed("conversion webhook".into()), Gap::Forbidden]
            .map(|gap| unreadable(gap).why("ns/shop"))
    }

    #[test]
    fn a_failing_list_or_the_controllers_report_leads_to_the_webhooks_service() {
        let message = "conversion webhook for example.com/v1, Kind=Widget failed: no endpoints";
        let reported = format!(
            "status: {{conditions: [{{type: NamespaceDeletionContentFailure, status: 'True', message: '{message}'}}]}}"
        );
        for cluster in [
            unreadable(Gap::Failed(message.into())),
            unreadable(Gap::Forbidden).set("Namespace/shop", &reported),
        ] {
            cluster
                .why("ns/shop")
                .assert_gist("blocked object-missing:Service/default/converter");
        }
    }

    #[test]
    fn a_namespace_that_the_controller_got_through_is_not_held() {
        let passed =
            "status: {conditions: [{type: NamespaceDeletionContentFailure, status: 'False'}]}";
        let report = unreadable(Gap::TimedOut)
            .set("Namespace/shop", passed)
            .why("ns/shop");
        report.assert_gist("blocked namespace-terminating:Namespace/shop");
    }

    #[test]
    fn a_forbidden_list_says_nothing_about_the_webhook() {
        let [_, forbidden] = fixtures();
        forbidden.assert_gist("blocked namespace-terminating:Namespace/shop");
    }
}
