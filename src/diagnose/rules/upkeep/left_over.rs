//! A temporary change that has not been put back.

use itertools::Itertools;

use crate::diagnose::facts::put_back::{self, TemporaryChange};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Depth, Finding, Remedy, Repair, Rule};
use crate::model::Object;

pub const RULE: Rule = Rule {
    id: "left-to-put-back",
    description: "A repair made a temporary change, such as suspending a webhook or retaining a PV during a \
                  rescue, and the annotation that records the change is still on the object.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn survey(case: &Case, depth: Depth) -> Vec<Finding> {
    case.optionally(|| put_back::with_notes(case, depth))
        .into_iter()
        .map(examine)
        .collect()
}

fn examine(object: &Object) -> Finding {
    let summary = match put_back::temporary_changes(object.meta()) {
        Ok(changes) => changes.iter().map(TemporaryChange::describe).join(", and "),
        Err(unreadable) => unreadable.to_string(),
    };
    let finish = Remedy::reversible(
        "Last of all, once the root cause is fixed, revert the temporary changes of the repair",
    );
    RULE.fault(
        object.id(),
        "repair unfinished",
        format!("A repair of {} is not finished: {summary}.", object.id()),
    )
    .observed(format!(
        "{} has the annotation {}.",
        object.id(),
        put_back::KEY
    ))
    .remedy(finish.repair(Repair::PutBack(object.id())))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    const NOTED: &str = r#"
                id: MutatingWebhookConfiguration/injector
                metadata:
                  labels: {unwedge/put-back: "true"}
                  annotations: {unwedge/put-back: '{"version":1,"items":[{"what":"suspension","webhook":"a.example"}]}'}
                "#;

    pub fn fixtures() -> [Report; 2] {
        [Fixture::healthy().with(NOTED), Fixture::healthy()].map(|it| it.check())
    }

    #[test]
    fn a_note_warns_until_it_is_removed() {
        let report = Fixture::healthy().with(NOTED).check();
        report.assert_gist("degraded left-to-put-back:MutatingWebhookConfiguration/injector");
        assert!(report.says("the webhook a.example is suspended"));
    }

    #[test]
    fn a_label_that_was_copied_without_its_note_is_nothing() {
        let copied = "{id: Node/node-a, metadata: {labels: {unwedge/put-back: 'true'}}}";
        Fixture::healthy().with(copied).assert_check("ready");
    }
}
