//! Deletes the registration of an aggregated API whose Service is gone.

use crate::action::plan::{Draft, Planned, PlannedWrite, halt, look, need};
use crate::diagnose::Case;
use crate::model::objects::ApiService;
use crate::model::{Object, ObjectId};

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(api) = look::<ApiService>(case, id)?.filter(|api| !api.metadata.is_terminating())
    else {
        return Ok(());
    };
    let Some(service) = api.spec.service.as_ref().map(|service| service.id()) else {
        return halt(format!("The API server serves {id} itself."));
    };
    if look::<Object>(case, &service)?.is_some() {
        return halt(format!(
            "{service} still exists. Repair the backend of that Service instead."
        ));
    }
    draft.change(PlannedWrite::delete(need(case, id)?));
    let group = &api.spec.group;
    draft.confirm(
        id,
        format!(
            "This removes the API {group}. Terminating namespaces then finish without deleting the objects that this API stored."
        ),
    );
    Ok(())
}
