//! `unwedge why`.

use super::{Exit, Failure, Invocation, input};
use crate::{
    diagnose::{Case, ResolveError, Spelled, resolve, why},
    model::{Inquiry, Kind, ObjectId},
    source::Mode,
};

pub async fn run(invocation: &Invocation, spelled: &Spelled) -> Result<Exit, Failure> {
    let namespace =
        spelled.namespace.clone().or_else(|| invocation.flags.namespace.as_deref().map(Into::into));
    let spelled = Spelled { namespace, ..spelled.clone() };
    let explain = |inquiry: &Inquiry| {
        let case = Case::open(inquiry, &invocation.handbook);
        match resolve(&case, &spelled) {
            // Not knowing the kinds is a result, and is reported as one: the API server may be why.
            Err(ResolveError::Unseen { gap, .. }) if !gap.is_passing() => Ok(why(
                &case,
                &ObjectId::new(
                    Kind::new("", &spelled.kind),
                    spelled.namespace.clone().unwrap_or_default(),
                    &spelled.name,
                ),
            )),
            resolved => resolved.map(|id| why(&case, &id)),
        }
    };
    let report = input::open(invocation, Mode::Once).await?.settle(invocation.limit(), explain).await?;
    invocation.show_report(&report)
}
