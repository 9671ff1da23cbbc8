//! `impact -f`: an uninstall or a prune, as the tool in question would carry it out.

use std::collections::BTreeSet;

use super::{AffectedObject, Impact, PreviewedOperation, impact};
use crate::diagnose::facts::gitops::Removal;
use crate::diagnose::facts::unseen;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::GitOpsTool;
use crate::diagnose::vocabulary::{Cascade, words};
use crate::model::{Known, Object, ObjectId};

pub struct Manifests {
    pub old: Vec<Object>,
    /// `None` for an uninstall.
    pub new: Option<Vec<Object>>,
    pub tool: Option<GitOpsTool>,
    /// For objects that name none.
    pub namespace: Option<String>,
}

pub fn of_manifests(case: &Case, manifests: &Manifests, cascade: Cascade) -> Impact {
    let removal = if manifests.new.is_some() {
        Removal::Prune
    } else {
        Removal::Uninstall
    };
    let context = case
        .snapshot
        .origin
        .namespace
        .non_empty()
        .map(|it| it.as_str());
    let home = manifests
        .namespace
        .as_deref()
        .or(context)
        .unwrap_or("default");
    let staying: BTreeSet<ObjectId> = manifests
        .new
        .iter()
        .flatten()
        .map(|it| locate(case, it, home))
        .collect();
    let (mut targets, mut spared, mut absent) = (Vec::new(), Vec::new(), Vec::new());
    let ((), gaps) = case.tracking(|| {
        for manifest in &manifests.old {
            let id = locate(case, manifest, home);
            if staying.contains(&id) {
                continue;
            }
            match look_up(case, &id) {
                Known::Present(live) => match manifests
                    .tool
                    .and_then(|it| Some((it, it.spares(live.meta(), manifest.meta(), removal)?)))
                {
                    Some((tool, setting)) => spared.push(AffectedObject::new(
                        id,
                        format!("Kept by {}, because of {setting}.", tool.title()),
                    )),
                    None => targets.push(id),
                },
                Known::Absent => absent.push(id),
                Known::Unseen(_) => targets.push(id),
            }
        }
    });
    let mut impact = impact(case, &targets, PreviewedOperation::Delete(cascade));
    for row in unseen::gather(case, gaps) {
        if !impact
            .unseen
            .iter()
            .any(|known| known.resource == row.resource)
        {
            impact.unseen.push(row);
        }
    }
    let deleted: BTreeSet<ObjectId> = impact.deleted.iter().map(|it| it.object.clone()).collect();
    for kept in spared {
        match deleted.contains(&kept.object) {
            true => impact.remarks.push(
                format!(
                    "{} is marked to be kept, but is deleted with its namespace, owner or CRD.",
                    kept.object
                )
                .into(),
            ),
            false => impact.kept.push(kept),
        }
    }
    if !absent.is_empty() {
        impact.remarks.push(
            format!(
                "Not in the cluster, so not counted: {}.",
                words::some_of(&absent)
            )
            .into(),
        );
        // With the wrong namespace or context, every prune would look harmless.
        let is_installed = |manifest| {
            !case
                .optionally(|| look_up(case, &locate(case, manifest, home)))
                .is_absent()
        };
        if !manifests.old.iter().any(is_installed) {
            impact.is_complete = false;
            impact.remarks.push("No object of these manifests is in the cluster. Check the context, and the namespace given with -n.".into());
        }
    }
    impact
}

/// A chart may give a namespace to a kind that has none, and the server then drops it.
fn locate(case: &Case, manifest: &Object, home: &str) -> ObjectId {
    let meta = manifest.meta();
    match case.optionally(|| case.resource(meta.kind)) {
        Some(resource) if !resource.namespaced => ObjectId::cluster(meta.kind, &meta.name),
        _ => ObjectId::new(
            meta.kind,
            meta.namespace.non_empty().map_or(home, |it| it.as_str()),
            &meta.name,
        ),
    }
}

fn look_up<'a>(case: &Case<'a>, id: &ObjectId) -> Known<&'a Object> {
    let is_unserved = || {
        case.discovery()
            .is_ok_and(|it| it.find(id.kind).is_none() && !it.is_broken(id.kind.group))
    };
    if !id.kind.is_built_in() && is_unserved() {
        Known::Absent
    } else {
        case.object(id)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::gate::{Gate, Harm};
    use super::*;
    use crate::diagnose::fixture::Fixture;
    use crate::model::kind;

    /// The judgement on removing a ConfigMap that has these annotations in its manifest and in the cluster.
    fn deletes(tool: GitOpsTool, removal: Removal, rendered: &str, live: &str) -> bool {
        let annotations: serde_json::Value =
            serde_saphyr::from_str(&format!("{{{rendered}}}")).unwrap();
        let manifest = Object::decode(
            kind::CONFIG_MAP,
            &json!({"metadata": {"name": "a", "annotations": annotations}}),
        )
        .unwrap();
        let manifests = Manifests {
            old: vec![manifest],
            new: (removal == Removal::Prune).then(Vec::new),
            tool: Some(tool),
            namespace: Some("shop".into()),
        };
        let cluster = Fixture::healthy().with(&format!(
            "id: ConfigMap/shop/a\nmetadata: {{annotations: {{{live}}}}}"
        ));
        let impact = cluster.examine(|case| of_manifests(case, &manifests, Cascade::Background));
        assert_eq!(impact.deleted.len() + impact.kept.len(), 1);
        impact.kept.is_empty()
    }

    #[test]
    fn each_tool_has_its_own_ways_to_keep_an_object() {
        use GitOpsTool::*;
        let (keep, options) = (
            "helm.sh/resource-policy: keep",
            "argocd.argoproj.io/sync-options",
        );
        for (tool, rendered, live, by_uninstall, by_prune) in [
            (Helm, keep, "", false, true),
            (Helm, "", keep, true, false),
            (ArgoCd, keep, keep, false, true),
            (
                ArgoCd,
                "",
                &format!("{options}: 'Validate=false, Prune=false'"),
                true,
                false,
            ),
            (ArgoCd, "", &format!("{options}: Delete=false"), false, true),
            (FluxKustomization, keep, keep, true, true),
            (
                FluxKustomization,
                "",
                "kustomize.toolkit.fluxcd.io/prune: Disabled",
                false,
                false,
            ),
        ] {
            let outcome = [Removal::Uninstall, Removal::Prune]
                .map(|removal| deletes(tool, removal, rendered, live));
            assert_eq!(
                outcome,
                [by_uninstall, by_prune],
                "{tool:?} {rendered} {live}"
            );
        }
    }

    #[test]
    fn manifests_for_another_namespace_do_not_pass_a_gate() {
        let judge = |namespace: &str| {
            let old = vec![
                Object::decode(kind::CONFIG_MAP, &json!({"metadata": {"name": "a"}})).unwrap(),
            ];
            let manifests = Manifests {
                old,
                new: None,
                tool: None,
                namespace: Some(namespace.into()),
            };
            let impact = Fixture::healthy()
                .with("id: ConfigMap/shop/a")
                .examine(|case| of_manifests(case, &manifests, Cascade::Background));
            Gate::judge(&impact, &[Harm::DataLoss])
        };
        assert_eq!(
            ["shop", "default"].map(judge),
            [Gate::Passed, Gate::CannotTell]
        );
    }
}
