//! The tool that keeps an object as a repository describes it.

use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::GitOpsTool;
use crate::model::objects::OtherStatus;
use crate::model::{Kind, Meta, Object, Query, Selector, kind};

/// Where there is no inventory, what is looked for by label: the kinds that hold data, or take others along.
const WEIGHTY: [Kind; 6] = [
    kind::NAMESPACE,
    kind::CRD,
    kind::PVC,
    kind::DEPLOYMENT,
    kind::STATEFUL_SET,
    kind::DAEMON_SET,
];

/// Such as `Argo CD (application shop)`.
pub fn manager(meta: &Meta) -> Option<String> {
    let tracked = meta
        .annotations
        .get("argocd.argoproj.io/tracking-id")
        .and_then(|id| id.split(':').next());
    let argo = tracked.or(meta
        .labels
        .get("argocd.argoproj.io/instance")
        .map(|name| name.as_str()));
    let flux = |label: &str, kind: &str| {
        meta.labels
            .get(label)
            .map(|name| format!("Flux ({kind} {name})"))
    };
    argo.map(|name| format!("Argo CD (application {name})"))
        .or_else(|| flux("kustomize.toolkit.fluxcd.io/name", "Kustomization"))
        .or_else(|| flux("helm.toolkit.fluxcd.io/name", "HelmRelease"))
}

/// What the tool deletes in this cluster together with `source`, an Application or the like.
pub fn deployed<'a>(
    case: &Case<'a>,
    tool: GitOpsTool,
    source: &Meta,
    status: Option<&OtherStatus>,
) -> Vec<&'a Object> {
    let mut objects: Vec<&Object> = match status.filter(|it| it.lists_objects()) {
        Some(status) => status
            .objects()
            .filter_map(|id| case.object(&id).present())
            .collect(),
        None => {
            let selector = Selector::equals(tool.name_label(), &source.name);
            WEIGHTY
                .iter()
                .flat_map(|kind| case.list(Query::all(*kind).labelled(&selector)).seen)
                .collect()
        }
    };
    // The inventory may be of another cluster, whose objects have namesakes here.
    objects.retain(|object| {
        tool.has_marked(object.meta(), source)
            && tool
                .spares(object.meta(), object.meta(), Removal::Uninstall)
                .is_none()
    });
    objects
}

impl GitOpsTool {
    fn name_label(self) -> &'static str {
        match self {
            Self::ArgoCd => "app.kubernetes.io/instance",
            Self::FluxKustomization => "kustomize.toolkit.fluxcd.io/name",
            Self::Helm => "helm.toolkit.fluxcd.io/name",
        }
    }

    fn has_marked(self, meta: &Meta, source: &Meta) -> bool {
        if self != Self::ArgoCd {
            let namespace = meta
                .labels
                .get(&self.name_label().replace("/name", "/namespace"));
            return meta.labels.is(self.name_label(), &source.name)
                && namespace == Some(&source.namespace);
        }
        // The label is configurable, and an Application outside Argo CD's own namespace has that as a prefix.
        let names_it = |mark: &str| {
            mark == &*source.name || mark == format!("{}_{}", source.namespace, source.name)
        };
        let tracked = meta
            .annotations
            .get("argocd.argoproj.io/tracking-id")
            .and_then(|id| id.split(':').next());
        tracked.is_some_and(names_it) || meta.labels.iter().any(|(_, value)| names_it(value))
    }

    /// The setting for which the tool leaves this object in the cluster.
    pub fn spares(self, live: &Meta, manifest: &Meta, removal: Removal) -> Option<&'static str> {
        const KEEP: &str = "helm.sh/resource-policy";
        let has_option = |wanted: &str| {
            let options = live.annotations.get("argocd.argoproj.io/sync-options");
            options.is_some_and(|all| all.split(',').any(|option| option.trim() == wanted))
        };
        let tells_flux = |name: &str, value: &str| {
            let key = format!("kustomize.toolkit.fluxcd.io/{name}");
            [&live.labels, &live.annotations]
                .iter()
                .filter_map(|it| it.get(&key))
                .any(|it| it.eq_ignore_ascii_case(value))
        };
        let is_kept = (
            live.annotations.is(KEEP, "keep"),
            "helm.sh/resource-policy: keep",
        );
        let is_hook = (manifest.annotations.has("helm.sh/hook"), "helm.sh/hook");
        let settings = match (self, removal) {
            // An uninstall goes by the release's manifest, whatever the value. An upgrade goes by the object.
            (Self::Helm, Removal::Uninstall) => {
                vec![(manifest.annotations.has(KEEP), is_kept.1), is_hook]
            }
            (Self::Helm, Removal::Prune) => vec![is_kept, is_hook],
            (Self::ArgoCd, Removal::Uninstall) => vec![
                is_kept,
                (has_option("Delete=false"), "the sync option Delete=false"),
                (live.kind == kind::CRD, "its rule for CRDs"),
            ],
            (Self::ArgoCd, Removal::Prune) => {
                vec![(has_option("Prune=false"), "the sync option Prune=false")]
            }
            (Self::FluxKustomization, _) => vec![
                (
                    tells_flux("prune", "disabled"),
                    "kustomize.toolkit.fluxcd.io/prune: disabled",
                ),
                (
                    tells_flux("reconcile", "disabled"),
                    "kustomize.toolkit.fluxcd.io/reconcile: disabled",
                ),
                (
                    tells_flux("ssa", "Ignore"),
                    "kustomize.toolkit.fluxcd.io/ssa: Ignore",
                ),
            ],
        };
        settings
            .into_iter()
            .find_map(|(applies, setting)| applies.then_some(setting))
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ArgoCd => "Argo CD",
            Self::FluxKustomization => "Flux",
            Self::Helm => "Helm",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Removal {
    /// The release or the application is deleted.
    Uninstall,
    /// A new version of it no longer has the object.
    Prune,
}
