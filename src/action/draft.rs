//! A plan as an action writes it: changes, and all that speaks against them. Nothing here can write.

use super::{
    Confirmation, Guard, Intent, Line, Objection, Tone,
    change::Change,
    cost,
    repairs::{self, Brief},
};
use crate::{
    diagnose::{Case, Unseen, facts::gitops},
    model::{ApiResource, Known, ObjectId, Slim},
};

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub title: Option<String>,
    pub changes: Vec<Change>,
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
pub struct Halt(pub String);

pub type Planned = Result<(), Halt>;

pub fn halt<T>(reason: impl Into<String>) -> Result<T, Halt> {
    Err(Halt(reason.into()))
}

/// The object, if it exists. There is no planning around one that is unseen.
pub fn look<'a, T: Slim>(case: &Case<'a>, id: &ObjectId) -> Result<Option<&'a T>, Halt> {
    match case.get(id) {
        Known::Present(object) => Ok(Some(object)),
        Known::Absent => Ok(None),
        Known::Unseen(gap) => halt(format!("{id} cannot be read ({gap}).")),
    }
}

pub fn need<'a, T: Slim>(case: &Case<'a>, id: &ObjectId) -> Result<&'a T, Halt> {
    look(case, id)?.ok_or_else(|| Halt(format!("{id} does not exist.")))
}

impl Draft {
    /// Whatever an action looks up and does not get is an objection, without the action having to say so.
    pub fn of(case: &Case, brief: &Brief, intent: &Intent) -> Self {
        let mut draft = Self::default();
        match case.tracking(|| repairs::plan(case, brief, intent, &mut draft)) {
            (Err(Halt(text)), _) => {
                draft.changes.clear();
                draft.objections.push(Objection { guard: None, text });
            }
            (Ok(()), gaps) if !gaps.is_empty() => {
                draft.object(
                    Guard::Unseen,
                    format!("The guards could not read {}.", Unseen::in_words(case, gaps)),
                );
            }
            (Ok(()), _) => {}
        }
        if draft.changes.is_empty() {
            let nothing_else = draft.left_out.drain(..).map(|text| Objection { guard: None, text });
            draft.objections.extend(nothing_else);
        } else {
            cost::weigh(case, intent, &mut draft);
            draft.name_reverters();
            draft.note_resources(case);
        }
        draft
    }

    pub fn change(&mut self, change: Change) {
        self.changes.push(change);
    }

    pub fn object(&mut self, guard: Guard, text: impl Into<String>) {
        self.objections.push(Objection { guard: Some(guard), text: text.into() });
    }

    pub fn confirm(&mut self, object: &ObjectId, why: impl Into<String>) {
        self.confirmations.push(Confirmation::new(object.clone(), why.into()));
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.say(Line::new(Tone::Plain, text));
    }

    pub fn warn(&mut self, text: impl AsRef<str>) {
        self.say(Line::new(Tone::Warning, text));
    }

    fn say(&mut self, line: Line) {
        if !self.notes.contains(&line) {
            self.notes.push(line);
        }
    }

    pub fn creates(&self, id: &ObjectId) -> bool {
        self.changes.iter().any(|change| change.object == *id && change.seen.is_none())
    }

    fn name_reverters(&mut self) {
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

    fn note_resources(&mut self, case: &Case) {
        let touched = self.changes.iter().map(|change| &change.object);
        for id in touched.chain(self.confirmations.iter().map(|confirmation| &confirmation.object)) {
            let served = || case.optionally(|| case.discovery().ok()?.find(id.kind));
            let resource = id.kind.well_known().filter(|known| !known.version.is_empty()).or_else(served);
            let new = resource.filter(|resource| !self.resources.contains(resource)).cloned();
            self.resources.extend(new);
        }
    }
}
