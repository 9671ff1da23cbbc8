//! A plan as an action writes it: changes, and all that speaks against them. Nothing here can write.

use super::edit::PlannedWrite;
use super::guard::{Confirmation, Guard, Objection};
use super::intent::Intent;
use super::line::Line;
use super::write::Write;
use crate::diagnose::Case;
use crate::diagnose::facts::gitops;
use crate::model::{ApiResource, Kind, Known, ObjectId, Slim};

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub title: Option<String>,
    pub changes: Vec<PlannedWrite>,
    /// What is run on a host. A plan has these or changes, never both.
    pub scripts: Vec<Write>,
    /// What the user should know before agreeing.
    pub notes: Vec<Line>,
    pub objections: Vec<Objection>,
    pub confirmations: Vec<Confirmation>,
    /// Parts of the request that cannot be done, while the rest can.
    pub left_out: Vec<String>,
    /// What would be better done first, or instead.
    pub safer: Vec<Intent>,

    /// Objects whose delete the API server must refuse afterwards.
    pub must_resist: Vec<ObjectId>,
    /// Objects whose delete the policy must let pass afterwards.
    pub must_yield: Vec<ObjectId>,
    /// The history entry that it takes back.
    pub undoes: Option<u64>,
    /// The kinds that it touches, as the cluster serves them.
    pub resources: Vec<ApiResource>,
}

/// Ends the planning, with the reason that nothing can be done.
#[derive(Debug)]
pub struct CannotPlan(pub String);

pub type Planned = Result<(), CannotPlan>;

pub fn halt<T>(reason: impl Into<String>) -> Result<T, CannotPlan> {
    Err(CannotPlan(reason.into()))
}

/// The object, if it exists. There is no planning around one that is unseen.
pub fn look<'a, T: Slim>(case: &Case<'a>, id: &ObjectId) -> Result<Option<&'a T>, CannotPlan> {
    match case.get(id) {
        Known::Present(object) => Ok(Some(object)),
        Known::Absent => Ok(None),
        Known::Unseen(gap) => halt(format!("{id} cannot be read ({gap}).")),
    }
}

pub fn need<'a, T: Slim>(case: &Case<'a>, id: &ObjectId) -> Result<&'a T, CannotPlan> {
    look(case, id)?.ok_or_else(|| CannotPlan(format!("{id} does not exist.")))
}

impl Draft {
    pub fn change(&mut self, change: PlannedWrite) {
        self.changes.push(change);
    }

    pub fn object(&mut self, guard: Guard, text: impl Into<String>) {
        self.objections.push(Objection {
            guard: Some(guard),
            text: text.into(),
        });
    }

    /// An objection that nobody can override.
    pub fn refuse(&mut self, text: String) {
        self.objections.push(Objection { guard: None, text });
    }

    /// The guard of each objection, or `None` where nobody can override it.
    pub fn guards(&self) -> impl Iterator<Item = Option<Guard>> {
        self.objections.iter().map(|objection| objection.guard)
    }

    /// The objects whose names must be typed.
    pub fn to_confirm(&self) -> impl Iterator<Item = &ObjectId> {
        self.confirmations.iter().map(|it| &it.object)
    }

    pub fn resource(&self, kind: Kind) -> Option<&ApiResource> {
        self.resources.iter().find(|resource| resource.kind == kind)
    }

    pub fn confirm(&mut self, object: &ObjectId, why: impl Into<String>) {
        self.confirmations
            .push(Confirmation::new(object.clone(), why.into()));
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.say(Line::plain(text));
    }

    pub fn warn(&mut self, text: impl AsRef<str>) {
        self.say(Line::warning(text));
    }

    fn say(&mut self, line: Line) {
        if !self.notes.contains(&line) {
            self.notes.push(line);
        }
    }

    pub fn creates(&self, id: &ObjectId) -> bool {
        self.changes
            .iter()
            .any(|change| change.object == *id && change.seen.is_none())
    }

    pub fn name_reverters(&mut self) {
        let edited = self
            .changes
            .iter()
            .filter(|change| !change.only_marks())
            .filter_map(|change| change.seen.as_ref());
        let managed = edited.filter(|object| !object.meta().is_terminating());
        let warnings: Vec<String> = managed
            .filter_map(|object| {
                let tool = gitops::manager(object.meta())?;
                Some(format!(
                    "{tool} manages {}, and may revert this. Change it at its source too.",
                    object.id()
                ))
            })
            .collect();
        warnings.iter().for_each(|warning| self.warn(warning));
    }

    pub fn note_resources(&mut self, case: &Case) {
        let touched = self.changes.iter().map(|change| &change.object);
        for id in touched.chain(self.confirmations.iter().map(|it| &it.object)) {
            let served = || case.optionally(|| case.discovery().ok()?.find(id.kind));
            let known = id.kind.well_known().filter(|it| !it.version.is_empty());
            if let Some(resource) = known.or_else(served)
                && !self.resources.contains(resource)
            {
                self.resources.push(resource.clone());
            }
        }
    }
}
