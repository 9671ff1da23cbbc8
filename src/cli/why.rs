//! `unwedge why`.

use super::exit::{Exit, Failure};
use super::input;
use super::invocation::Invocation;
use crate::diagnose::{Case, ResolveError, TypedName, why};
use crate::model::{Inquiry, Kind, ObjectId};
use crate::source::Mode;

pub async fn run(invocation: &Invocation, spelled: &TypedName) -> Result<Exit, Failure> {
    let spelled = invocation.qualify(spelled);
    let explain = |inquiry: &Inquiry| {
        let case = Case::open(inquiry, &invocation.knowledge);
        match invocation.resolve_to_read(&case, &spelled) {
            // Not knowing the kinds is a result, and is reported as one: the API server may be why.
            Err(ResolveError::Unseen { gap, .. }) if !gap.is_passing() => {
                let namespace = spelled.namespace.clone().unwrap_or_default();
                let id = ObjectId::new(Kind::new("", &spelled.kind), namespace, &spelled.name);
                Ok(why(&case, &id))
            }
            resolved => resolved.map(|id| invocation.with_timeline(&case, why(&case, &id))),
        }
    };
    let report = input::open(invocation, Mode::Once)
        .await?
        .settle(invocation.limit(), explain)
        .await?;
    invocation.show_report(&report)
}
