//! The tool that keeps an object as a repository describes it.

use crate::model::Meta;

/// Such as `Argo CD (application shop)`.
pub fn manager(meta: &Meta) -> Option<String> {
    let tracked = meta.annotations.get("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
    let argo = tracked.or(meta.labels.get("argocd.argoproj.io/instance").map(|name| name.as_str()));
    let flux = |label: &str, kind: &str| meta.labels.get(label).map(|name| format!("Flux ({kind} {name})"));
    argo.map(|name| format!("Argo CD (application {name})"))
        .or_else(|| flux("kustomize.toolkit.fluxcd.io/name", "Kustomization"))
        .or_else(|| flux("helm.toolkit.fluxcd.io/name", "HelmRelease"))
}
