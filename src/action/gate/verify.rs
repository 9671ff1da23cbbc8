//! Asks the API server whether a change of protection has taken effect, with dry-run deletes.

use std::iter::repeat;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::actor::Actor;
use crate::action::plan::{Draft, Line};
use crate::diagnose::Case;
use crate::diagnose::vocabulary::words;
use crate::model::objects::POLICY_NAME;
use crate::model::{Gap, ObjectId, Probe, ProbeOutcome};

/// An API server takes about a second to load a new policy.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
enum DeleteReply {
    Admitted,
    Protected,
    /// Something else refuses it first, as with `kube-system`, so the policy has no say.
    Forestalled,
    Unseen(Gap),
}

fn probe(case: &Case, id: &ObjectId) -> DeleteReply {
    match case.probe(Probe::Delete(id.clone())) {
        Ok(ProbeOutcome::Admitted) => DeleteReply::Admitted,
        Ok(ProbeOutcome::Refused(message)) if message.contains(POLICY_NAME) => {
            DeleteReply::Protected
        }
        Ok(ProbeOutcome::Refused(_)) => DeleteReply::Forestalled,
        Err(gap) => DeleteReply::Unseen(gap),
    }
}

impl Actor {
    pub(super) async fn verify(
        &self,
        draft: &Draft,
        tell: &mut (impl FnMut(Line) + Send),
    ) -> Result<(), String> {
        let resisting = draft.must_resist.iter().zip(repeat(DeleteReply::Admitted));
        let yielding = draft.must_yield.iter().zip(repeat(DeleteReply::Protected));
        let mut open: Vec<_> = resisting.chain(yielding).collect();
        let (deadline, mut untested) = (Instant::now() + PATIENCE, Vec::new());
        while !open.is_empty() {
            let replies: Vec<DeleteReply> = self
                .study(|case| open.iter().map(|(id, _)| probe(case, id)).collect())
                .await;
            let mut replies = replies.into_iter();
            open.retain(|(id, wrong)| match replies.next() {
                Some(DeleteReply::Unseen(gap)) => {
                    untested.push(format!("{id} ({gap})"));
                    false
                }
                reply => reply.as_ref() == Some(wrong),
            });
            match open.first() {
                Some((id, reply)) if Instant::now() > deadline => {
                    let state = match reply {
                        DeleteReply::Admitted => "accepted",
                        _ => "refused",
                    };
                    return Err(format!(
                        "The change was written, but a dry-run delete of {id} is still {state}."
                    ));
                }
                Some(_) => sleep(Duration::from_millis(300)).await,
                None => {}
            }
        }
        if !untested.is_empty() {
            let text = format!(
                "Not verified: unwedge could not run a dry-run delete of {}.",
                words::some_of(untested)
            );
            tell(Line::warning(text));
        } else if !draft.must_resist.is_empty() {
            let objects = words::count(draft.must_resist.len(), "object");
            tell(Line::good(format!(
                "Verified: the API server refuses a dry-run delete of {objects}."
            )));
        }
        Ok(())
    }
}
