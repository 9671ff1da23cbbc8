//! What a catalogued controller does about one deleted object: what it waits for, deletes and destroys.

use wildmatch::WildMatch;

use super::opt_out::with_spec;
use crate::diagnose::facts::{contents, gitops, storage};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::{AlsoDeleted, CatalogueEntry, Prerequisite};
use crate::model::objects::Pv;
use crate::model::{Object, ObjectId, Text, kind};

/// The object's finalizers whose controllers destroy or delete something, and that it has not opted out of.
pub fn destructive<'a>(case: &Case<'a>, object: &'a Object) -> Vec<(&'a Text, &'a CatalogueEntry)> {
    let meta = object.meta();
    let with_entry =
        |name: &'a Text| Some((name, case.knowledge.finalizers.find(meta.kind, name)?));
    let acts = |entry: &CatalogueEntry| {
        entry.is_destructive() && !entry.unless.iter().any(|it| it.holds(case, object))
    };
    meta.finalizers
        .iter()
        .filter_map(with_entry)
        .filter(|(_, entry)| acts(entry))
        .collect()
}

/// The objects that must go before the controller starts.
pub fn awaited<'a>(case: &Case<'a>, object: &Object, entry: &CatalogueEntry) -> Vec<&'a Object> {
    let (Some(awaited), meta) = (&entry.awaits, object.meta()) else {
        return Vec::new();
    };
    let kinds = contents::kinds(case)
        .into_iter()
        .filter(|kind| awaited.kinds.iter().any(|it| it.fits(*kind)));
    let objects = kinds.flat_map(|kind| case.all_in::<Object>(kind, &meta.namespace).seen);
    let names_it = |other: &&Object| {
        awaited.field.as_ref().is_none_or(|field| {
            field
                .read(case, other)
                .is_some_and(|name| name == meta.name)
        })
    };
    objects.filter(names_it).collect()
}

/// The objects that the controller deletes besides those that the object owns.
pub fn deleted_with<'a>(
    case: &Case<'a>,
    object: &'a Object,
    entry: &CatalogueEntry,
) -> Vec<&'a Object> {
    let meta = object.meta();
    let find = |deleted: &AlsoDeleted| match deleted {
        AlsoDeleted::Deployed { deployed } => {
            let status = with_spec(case, object).and_then(|whole| whole.status.as_deref());
            gitops::deployed(case, *deployed, meta, status)
        }
        AlsoDeleted::Named { kind, named_by } => {
            let name = named_by
                .as_ref()
                .map_or(Some(meta.name.clone()), |field| field.read(case, object));
            let named = name.filter(|name| !name.is_empty()).and_then(|name| {
                let namespace = if case.resource(*kind)?.namespaced {
                    &meta.namespace
                } else {
                    ""
                };
                case.object(&ObjectId::new(*kind, namespace, name))
                    .present()
            });
            named.into_iter().collect()
        }
    };
    entry.deletes.iter().flat_map(find).collect()
}

/// The volumes whose data lives in what the controller destroys.
pub fn backed_volumes<'a>(case: &Case<'a>, object: &Object, entry: &CatalogueEntry) -> Vec<&'a Pv> {
    let (Some(backed), meta) = (&entry.volumes, object.meta()) else {
        return Vec::new();
    };
    let fill = |text: &Text| {
        text.replace("{name}", &meta.name)
            .replace("{namespace}", &meta.namespace)
    };
    let [driver, handle] = [&backed.driver, &backed.handle]
        .map(|text| text.as_ref().map(|it| WildMatch::new(&fill(it))));
    let fits = |pattern: &Option<WildMatch>, value: Option<&Text>| {
        pattern
            .as_ref()
            .is_none_or(|pattern| value.is_some_and(|value| pattern.matches(value)))
    };
    let mut volumes = match &backed.node {
        Some(node) => storage::pinned_to(case, &fill(node)),
        None => case.all(kind::PV).seen,
    };
    volumes.retain(|volume| {
        let csi = volume.spec.csi.as_ref();
        fits(&driver, csi.map(|csi| &csi.driver))
            && fits(&handle, csi.map(|csi| &csi.volume_handle))
    });
    volumes
}

/// The finalizers whose controllers drain this node, or this machine's node.
pub fn draining(case: &Case, object: &Object) -> Vec<Text> {
    if let Object::Machine(machine) = object {
        return vec![machine.own_finalizer().into()];
    }
    let drains = |name: &&Text| {
        let entry = case.knowledge.finalizers.find(object.meta().kind, name);
        entry.is_some_and(|entry| entry.after == Some(Prerequisite::Drain))
    };
    object
        .meta()
        .finalizers
        .iter()
        .filter(drains)
        .cloned()
        .collect()
}
