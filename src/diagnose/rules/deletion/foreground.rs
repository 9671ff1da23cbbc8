//! A foreground deletion, which waits for the dependents that block it.

use super::{finalizer, hold::Hold};
use crate::{
    diagnose::{
        Case, Lead,
        facts::{contents, owners},
        finalizers::FOREGROUND,
    },
    model::Object,
};

pub fn hold(case: &Case, owner: &Object) -> Hold {
    let dependents = owners::dependents(case, owner.meta());
    let blocks = |dependent: &&Object| {
        owners::reference_to(dependent.meta(), owner.meta())
            .is_some_and(|it| it.block_owner_deletion == Some(true))
    };
    let blocking: Vec<&Object> = dependents.seen.iter().copied().filter(blocks).collect();
    let mut hold = Hold::until_gone(blocking.iter().copied());
    if blocking.iter().any(|dependent| !dependent.meta().is_terminating()) {
        hold.leads.push(Lead::Controller("generic-garbage-collector".into()));
    }
    if blocking.is_empty() {
        hold.inferred.push(
            "No blocking dependent was seen. The garbage collector takes up to 30 s to notice a new kind."
                .into(),
        );
    } else {
        hold.observed.push(format!("Dependents that block it: {}.", contents::tally(blocking)));
        hold.remedies
            .extend(finalizer::removal(case, owner, &FOREGROUND.into()).map(|remedy| remedy.cutting_loop()));
    }
    let gaps = dependents.gaps();
    hold.observed(
        (!gaps.is_empty()).then(|| format!("It may have more dependents. Not listed: {}.", gaps.join("; "))),
    )
}
