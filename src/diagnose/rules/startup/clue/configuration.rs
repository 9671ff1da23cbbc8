//! A line about a file or a key, followed to the ConfigMap or Secret that it comes from.

use super::Said;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on, words};
use crate::model::objects::{Pod, VolumeMount};
use crate::model::{ObjectId, Text, kind};
use crate::settings::nearest;

pub const REJECTED: Rule = Rule {
    id: "configuration-rejected",
    description: "A container logs an error about a file that the pod mounts from a ConfigMap or Secret. Or the \
        container's credentials are rejected, and the pod uses only one Secret.",
    #[cfg(test)]
    fixtures: super::tests::rejected_fixtures,
};

pub const KEY: Rule = Rule {
    id: "key-missing",
    description: "A pod needs a key that its ConfigMap or Secret does not have. Only the names of keys are read.",
    #[cfg(test)]
    fixtures: super::tests::key_fixtures,
};

/// The ConfigMaps and Secrets that fill a volume.
fn sources(pod: &Pod, volume: &str) -> Vec<ObjectId> {
    let Some(volume) = pod.spec.volumes.iter().find(|it| it.name == volume) else {
        return Vec::new();
    };
    let projected = volume.projected.iter().flat_map(|it| &it.sources);
    // The volume of the account's token is in every pod, and is not the user's to change.
    if projected
        .clone()
        .any(|it| it.service_account_token.is_some())
    {
        return Vec::new();
    }
    let maps = volume
        .config_map
        .iter()
        .chain(projected.clone().flat_map(|it| &it.config_map));
    let secrets = projected.flat_map(|it| &it.secret).map(|it| &it.name);
    let secrets = secrets.chain(volume.secret.iter().map(|it| &it.secret_name));
    let named = maps
        .map(|it| (kind::CONFIG_MAP, &it.name))
        .chain(secrets.map(|name| (kind::SECRET, name)));
    named
        .map(|(kind, name)| ObjectId::new(kind, &pod.metadata.namespace, name))
        .collect()
}

/// Each of the container's mounts that is filled from exactly one ConfigMap or Secret.
fn mounts<'a>(pod: &'a Pod, container: &str) -> Vec<(&'a VolumeMount, ObjectId)> {
    let all = pod
        .spec
        .container(container)
        .into_iter()
        .flat_map(|it| &it.volume_mounts);
    all.filter_map(|mount| {
        let [source] = <[ObjectId; 1]>::try_from(sources(pod, &mount.name)).ok()?;
        Some((mount, source))
    })
    .collect()
}

/// The mount that holds a file. For no file, or a relative one, the container's only ConfigMap.
fn mount_of<'a>(
    pod: &'a Pod,
    container: &str,
    file: Option<&Text>,
) -> Option<(&'a VolumeMount, ObjectId)> {
    let mut mounts = mounts(pod, container);
    match file.filter(|file| file.starts_with('/')) {
        Some(file) => {
            mounts.retain(|(mount, _)| {
                std::path::Path::new(file.as_str()).starts_with(mount.mount_path.as_str())
            });
            mounts
                .into_iter()
                .max_by_key(|(mount, _)| mount.mount_path.len())
        }
        None => {
            mounts.retain(|(_, source)| source.kind == kind::CONFIG_MAP);
            mounts
                .pop()
                .filter(|(_, last)| mounts.iter().all(|(_, source)| source == last))
        }
    }
}

fn blame(
    pod: &Pod,
    (mount, source): (&VolumeMount, ObjectId),
    summary: String,
    effect: Finding,
) -> Finding {
    let mut correct = Remedy::edit(format!("Correct the {}", source.kind), &source);
    if effect.object().kind.is_workload() {
        let lines = [
            kubectl_on("edit", &source, &[]),
            kubectl_on("rollout restart", effect.object(), &[]),
        ];
        let advice = format!(
            "Correct the {}, and restart the pods that read it",
            source.kind
        );
        correct = Remedy::reversible(advice).command(lines.join(" && "));
    }
    let cause = REJECTED
        .fault(source.clone(), "rejected", summary)
        .of_nature(effect.nature)
        .since(effect.since)
        .observed(format!(
            "Pod {} mounts the {} at {}.",
            pod.metadata.name, source.kind, mount.mount_path
        ))
        .remedy(correct);
    effect.caused_by([cause])
}

/// Blames the container's one ConfigMap for a setting that the line shows to be wrong.
pub fn wrong_setting(said: &Said, summary: String, effect: Finding) -> Finding {
    match mount_of(said.pod, said.container, None) {
        Some(mount) => blame(said.pod, mount, summary, effect),
        None => effect,
    }
}

pub fn rejected(said: &Said, effect: Finding) -> Finding {
    let Some(mount) = mount_of(said.pod, said.container, said.capture("file")) else {
        return effect;
    };
    let summary = format!(
        "Container {} rejects {}: {}.",
        said.container,
        mount.1,
        said.what.means()
    );
    blame(said.pod, mount, summary, effect)
}

/// For an error that no signature knows, but that names a mounted file.
pub fn if_named(line: &str, pod: &Pod, container: &str, effect: Finding) -> Finding {
    let is_named = |mount: &VolumeMount| {
        mount.mount_path.matches('/').count() > 1 && line.contains(mount.mount_path.as_str())
    };
    match mounts(pod, container)
        .into_iter()
        .find(|(mount, _)| is_named(mount))
    {
        Some(mount) => {
            let summary = format!("Container {container} fails on a file from {}.", mount.1);
            blame(pod, mount, summary, effect)
        }
        None => effect,
    }
}

pub fn file(case: &Case, said: &Said, effect: Finding) -> Finding {
    let Some(file) = said.capture("file").filter(|file| file.starts_with('/')) else {
        return effect;
    };
    let Some((mount, source)) = mount_of(said.pod, said.container, Some(file)) else {
        return effect.observed(format!("The pod mounts no ConfigMap or Secret at {file}."));
    };
    let key = file
        .strip_prefix(mount.mount_path.as_str())
        .unwrap_or_default()
        .trim_start_matches('/');
    let key = if key.is_empty() {
        mount.sub_path.as_str()
    } else {
        key
    };
    // The program does not say which keys there are, so they must have been seen.
    let is_seen = case
        .peek(&source)
        .is_some_and(|it| it.meta().data_keys().next().is_some())
        || case.object(&source).is_absent();
    effect.caused_by(lacks_key(case, &source, key).filter(|_| is_seen))
}

pub fn key(case: &Case, said: &Said, effect: Finding) -> Finding {
    let of_volume = said
        .capture("volume")
        .map(|volume| sources(said.pod, volume));
    let holders = of_volume.unwrap_or_else(|| said.object(case).into_iter().collect());
    let key = said.capture("key").map_or("", Text::as_str);
    effect.caused_by(
        holders
            .iter()
            .find_map(|holder| lacks_key(case, holder, key)),
    )
}

fn lacks_key(case: &Case, holder: &ObjectId, key: &str) -> Option<Finding> {
    if let Some(absent) = missing::if_absent(case, holder) {
        return Some(absent);
    }
    let keys = case
        .object(holder)
        .present()
        .map(|it| it.meta().data_keys().collect::<Vec<_>>())
        .unwrap_or_default();
    if key.is_empty() || keys.contains(&key) {
        return None;
    }
    let near = nearest(key, keys.iter().copied())
        .first()
        .map(|near| format!(" A similar key is {near}."))
        .unwrap_or_default();
    let listed =
        (!keys.is_empty()).then(|| format!("The keys of {holder} are {}.", words::some_of(&keys)));
    let finding = KEY.fault(
        holder.clone(),
        "key missing",
        format!("{holder} has no key {key}, which a pod needs.{near}"),
    );
    Some(finding.observed_all(listed).remedy(Remedy::edit(
        format!("Add the key {key}, or change the pod to use an existing key"),
        holder,
    )))
}

pub fn pull_secret(case: &Case, said: &Said, effect: Finding) -> Finding {
    let named = &said.pod.spec.image_pull_secrets;
    let ids: Vec<ObjectId> = named
        .iter()
        .map(|it| ObjectId::new(kind::SECRET, &said.pod.metadata.namespace, &it.name))
        .collect();
    let absent: Vec<Finding> = ids
        .iter()
        .filter_map(|id| missing::if_absent(case, id))
        .collect();
    let note = match &ids[..] {
        [] => "The pod has no imagePullSecrets.".to_owned(),
        ids => format!("The pod pulls images with {}.", words::some_of(ids)),
    };
    effect.observed(note).caused_by(absent)
}

/// With several Secrets, nothing says which of them holds the password.
pub fn credentials(said: &Said, effect: Finding) -> Finding {
    let mut secrets = said.pod.spec.required_configuration();
    secrets.retain(|(kind, _)| *kind == kind::SECRET);
    let [(kind, name)] = secrets[..] else {
        return effect;
    };
    if !effect.causes.is_empty() {
        return effect;
    }
    let id = said.pod.metadata.id().sibling(kind, name);
    let cause = REJECTED
        .fault(
            id.clone(),
            "refused",
            format!(
                "Container {} gets its credentials from {id}, and {}.",
                said.container,
                said.what.means()
            ),
        )
        .of_nature(effect.nature)
        .since(effect.since)
        .inferred(format!(
            "Pod {} uses only this Secret. The Secret's values were not read.",
            said.pod.metadata.name
        ))
        .remedy(Remedy::edit(
            "Put valid credentials in the Secret, and restart the pods that read it",
            &id,
        ));
    effect.caused_by([cause])
}
