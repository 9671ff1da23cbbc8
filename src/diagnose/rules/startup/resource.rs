//! A custom resource that says it is not ready. Few mean that the cluster is unwell, so it is told only when asked about.

use super::missing;
use crate::diagnose::facts::{references, wording};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule};
use crate::model::{Object, ObjectId, Truth};

pub const RULE: Rule = Rule {
    id: "resource-not-ready",
    description: "The custom resource that `why` is asked about has a Ready, Available or Synced condition that is False. \
                  Objects that are named in both its spec and that condition are checked next.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, id: &ObjectId) -> Option<Finding> {
    let object = case
        .peek(id)
        .filter(|it| matches!(it, Object::Other(_)) && !it.meta().is_terminating())?;
    let conditions = &references::whole(case, object)?
        .status
        .as_deref()?
        .conditions;
    let failing = ["Ready", "Available", "Synced"]
        .into_iter()
        .find_map(|name| conditions.when(name, Truth::False))?;
    let mut named = references::reach(case, object);
    named.retain(|it| {
        it.id.name != id.name
            && wording::has_name(&failing.message, &it.id.name)
            && !it.is_ancestor()
    });
    let reason = failing.message.non_empty().unwrap_or(&failing.reason);
    let absent = named
        .iter()
        .filter_map(|it| Some(missing::if_absent(case, &it.id)?.observed(it.route())));
    let present = named
        .iter()
        .filter(|it| !it.object.is_absent())
        .map(|it| Lead::Working(it.id.clone()));
    let finding = RULE.waiting(
        id.clone(),
        "not ready",
        format!("{id} is not {}: {reason}", failing.name),
    );
    Some(
        finding
            .since(failing.last_transition_time)
            .quoting(failing)
            .caused_by(absent)
            .suspects(present)
            .remedy(Remedy::describe("Read the resource's events", id)),
    )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn fixtures() -> [Report; 2] {
        ["False", "True"].map(|status| {
            let yaml = format!(
                "id: Backup.example.com/default/nightly\nspec: {{secretRef: {{name: keys}}}}\n\
                 status: {{conditions: [{{type: Ready, status: '{status}', message: cannot read keys}}]}}"
            );
            Fixture::healthy().with(&yaml).why("Backup.example.com/default/nightly")
        })
    }

    #[test]
    fn what_its_condition_names_is_the_root_if_it_is_missing() {
        fixtures()[0].assert_gist("blocked object-missing:Secret/default/keys");
    }
}
