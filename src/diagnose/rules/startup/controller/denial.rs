//! What a controller needs and may not do.

use crate::diagnose::knowledge::profile::Controller;
use crate::diagnose::vocabulary::{Finding, words};
use crate::model::Access;

pub struct Denial<'a> {
    pub controller: &'a Controller,
    pub denied: Vec<&'a Access>,
    /// Whether an access review confirmed it.
    pub reviewed: bool,
}

impl Denial<'_> {
    pub fn consequence(&self) -> String {
        let name = &self.controller.name;
        match &self.denied[..] {
            [] => format!("{name} has none of its permissions"),
            denied => format!("{name} cannot {}", words::some_of(denied)),
        }
    }

    pub fn as_evidence_on(&self, finding: Finding) -> Finding {
        let user = self.controller.identity().user;
        match (self.denied.first(), self.reviewed) {
            (Some(access), true) => {
                finding.observed(format!("Access review: {user} cannot {access}."))
            }
            (Some(access), false) => finding.inferred(format!(
                "No role bound to {user} allows it to {access}. An access review was not possible."
            )),
            (None, _) => finding.observed(format!("The controller acts as {user}.")),
        }
    }
}
