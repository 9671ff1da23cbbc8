//! What an object names, what those name in turn, and what names it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use super::finalizers::with_spec;
use crate::diagnose::knowledge::Case;
use crate::model::objects::{Other, Reference, ReferenceShape};
use crate::model::{ApiResource, Kind, Known, Meta, Object, ObjectId, Text, kind};

const LONGEST_PATH: usize = 3;
const MOST_REACHED: usize = 40;

/// The built-in kinds that the name of a field may stand for.
const COMMON_TARGETS: [Kind; 6] = [
    kind::SECRET,
    kind::CONFIG_MAP,
    kind::SERVICE_ACCOUNT,
    kind::NODE,
    kind::PVC,
    kind::STORAGE_CLASS,
];
/// A field with one of these words names what the controller makes, or what it is used by.
const OUTPUT_WORDS: [&str; 7] = [
    "write", "publish", "target", "template", "resource", "claim", "consumer",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bond {
    Owner,
    /// Its controller very likely reads the target.
    Input,
    /// Its controller reports the target as its own work.
    Status,
    /// The target may well be gone in a deletion that goes as it should.
    Loose,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub from: ObjectId,
    pub field: Text,
    pub bond: Bond,
    pub to: ObjectId,
}

#[derive(Clone, Debug)]
pub struct Reached<'a> {
    pub id: ObjectId,
    pub object: Known<&'a Object>,
    /// From the first object to this one.
    pub path: Vec<Link>,
}

impl Reached<'_> {
    pub fn is_ancestor(&self) -> bool {
        self.path.iter().all(|link| link.bond == Bond::Owner)
    }

    /// `Machine a/b belongs to Cluster a/c, which names Network a/d in spec.networkRef.`
    pub fn route(&self) -> String {
        let step = |link: &Link| match link.bond {
            Bond::Owner => format!("belongs to {}", link.to),
            _ => format!("refers to {} in {}", link.to, link.field),
        };
        let steps: Vec<String> = self.path.iter().map(step).collect();
        let start = self.path.first().map_or(&self.id, |link| &link.from);
        format!("{start} {}.", steps.join(", which "))
    }
}

/// The object with its spec and status. Never a Secret: reading that whole would fetch its data.
pub fn whole<'a>(case: &Case<'a>, object: &'a Object) -> Option<&'a Other> {
    let is_custom = !object.meta().kind.is_built_in() && !object.meta().kind.group.is_empty();
    is_custom.then(|| with_spec(case, object)).flatten()
}

/// What it names itself. Owners come first.
pub fn links(case: &Case, object: &Object) -> Vec<Link> {
    let meta = object.meta();
    let link = |field: &str, bond, to: Option<ObjectId>| {
        let to = to.filter(|to| !to.name.is_empty())?;
        let (from, field) = (meta.id(), field.into());
        Some(Link {
            from,
            field,
            bond,
            to,
        })
    };
    let owners = meta.owner_references.iter().map(|owner| {
        let id = place(case, owner.kind(), &meta.namespace, &owner.name);
        link("metadata.ownerReferences", Bond::Owner, id)
    });
    let cluster = |name: &Text| {
        let id = meta.id().sibling(kind::CAPI_CLUSTER, name);
        link("spec.clusterName", Bond::Input, Some(id))
    };
    let named = match object {
        Object::VolumeAttachment(it) => {
            let node = ObjectId::cluster(kind::NODE, &it.spec.node_name);
            let volume = ObjectId::cluster(kind::PV, &it.spec.source.persistent_volume_name);
            vec![
                link("spec.nodeName", Bond::Input, Some(node)),
                link("spec.source", Bond::Input, Some(volume)),
            ]
        }
        Object::Machine(it) => vec![
            cluster(&it.spec.cluster_name),
            link("spec.infrastructureRef", Bond::Loose, it.infrastructure()),
            link("spec.bootstrap.configRef", Bond::Loose, it.bootstrap()),
        ],
        Object::MachineGroup(it) => vec![
            cluster(&it.spec.cluster_name),
            link("spec.infrastructureRef", Bond::Loose, it.infrastructure()),
        ],
        _ => whole(case, object)
            .iter()
            .flat_map(|whole| &whole.references)
            .map(|it| link(&it.field, bond(it), target(case, meta, it)))
            .collect(),
    };
    owners.chain(named).flatten().collect()
}

/// All that it names within a few steps, the nearest first.
pub fn reach<'a>(case: &Case<'a>, object: &'a Object) -> Vec<Reached<'a>> {
    let mut met = BTreeSet::from([object.id()]);
    let mut open = VecDeque::from([(object, Vec::new())]);
    let mut reached = Vec::new();
    while let Some((from, path)) = open.pop_front() {
        for link in links(case, from) {
            if reached.len() >= MOST_REACHED || !met.insert(link.to.clone()) {
                continue;
            }
            let (id, found) = (link.to.clone(), case.optionally(|| case.object(&link.to)));
            let path = [&path[..], &[link]].concat();
            if let Known::Present(next) = found
                && path.len() < LONGEST_PATH
            {
                open.push_back((next, path.clone()));
            }
            reached.push(Reached {
                id,
                object: found,
                path,
            });
        }
    }
    reached
}

/// The link by which a spec of `user` names `used`.
pub fn use_of(case: &Case, user: &Object, used: &ObjectId) -> Option<Link> {
    let is_use = |link: &Link| link.to == *used && matches!(link.bond, Bond::Input | Bond::Loose);
    links(case, user).into_iter().find(is_use)
}

/// How many labels two API groups share at their ends. 0 unless that makes them one product's.
pub fn kinship(one: &str, other: &str) -> usize {
    let shared = one.rsplit('.').zip(other.rsplit('.'));
    let shared = shared.take_while(|(one, other)| one == other).count();
    let is_shared_domain = [".k8s.io", ".x-k8s.io", ".kubernetes.io", ".openshift.io"]
        .iter()
        .any(|domain| one.ends_with(domain));
    if shared > 1 + usize::from(is_shared_domain) {
        shared
    } else {
        0
    }
}

pub fn served<'a>(case: &Case<'a>) -> Vec<&'a ApiResource> {
    match case.optionally(|| case.discovery()) {
        Ok(discovery) => discovery.resources.iter().collect(),
        Err(_) => {
            let known = kind::well_known().iter();
            known.chain(&case.snapshot.origin.kinds).collect()
        }
    }
}

/// `None` if the kind is not served, or needs a namespace and has none.
pub fn place(case: &Case, kind: Kind, namespace: &Text, name: &str) -> Option<ObjectId> {
    match case.optionally(|| case.resource(kind))?.namespaced {
        true => Some(ObjectId::new(kind, namespace.non_empty()?, name)),
        false => Some(ObjectId::cluster(kind, name)),
    }
}

fn bond(reference: &Reference) -> Bond {
    let field = reference.field.to_lowercase();
    let is_output = OUTPUT_WORDS.iter().any(|word| field.contains(word));
    // Most fields that end in `Name` name something outside the cluster.
    let is_sure = ["secretname", "classname", ".nodename"]
        .iter()
        .any(|ending| field.ends_with(ending));
    match reference.shape {
        _ if reference.is_in_status() => Bond::Status,
        _ if is_output => Bond::Loose,
        ReferenceShape::Object => Bond::Input,
        ReferenceShape::Name if is_sure => Bond::Input,
        ReferenceShape::Name | ReferenceShape::Listed => Bond::Loose,
    }
}

fn target(case: &Case, from: &Meta, reference: &Reference) -> Option<ObjectId> {
    let kind = match (reference.kind.non_empty(), &reference.group) {
        (Some(name), Some(group)) => Kind::new(group, name),
        _ => likeliest_kind(case, from.kind, reference)?,
    };
    let namespace = reference.namespace.non_empty().unwrap_or(&from.namespace);
    place(case, kind, namespace, &reference.name)
}

/// `None` where two kinds fit equally well.
fn likeliest_kind(case: &Case, from: Kind, reference: &Reference) -> Option<Kind> {
    let stem = crate::diagnose::vocabulary::words::capitalized(reference.stem());
    let fit = |kind: Kind| {
        let kinship = kinship(from.group, kind.group);
        let letters = match reference.kind.non_empty() {
            Some(name) => (*name == kind.name).then_some(name.len())?,
            None if stem.is_empty() => return None,
            // `credentialsSecret` is a Secret, and `blockPool` a CephBlockPool.
            None if stem.ends_with(kind.name)
                && (kinship > 0 || COMMON_TARGETS.contains(&kind)) =>
            {
                kind.name.len()
            }
            None if kind.name.ends_with(&stem) && kind.group == from.group && kind != from => {
                stem.len() - 1
            }
            None => return None,
        };
        Some((Reverse((letters, kinship, kind.is_built_in())), kind))
    };
    let fits: BTreeSet<_> = served(case).iter().filter_map(|it| fit(it.kind)).collect();
    let mut fits = fits.into_iter();
    let (best, kind) = fits.next()?;
    fits.next()
        .is_none_or(|(next, _)| next != best)
        .then_some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::Fixture;

    #[test]
    fn the_name_of_a_field_tells_the_kind_of_its_target() {
        let cluster = Fixture::healthy().with(
            "
            id: ProviderConfig.aws.example.com/near
            ---
            id: ProviderConfig.gcp.example.com/far
            ---
            id: Bucket.s3.aws.example.com/shop/logs
            spec:
              providerConfigRef: {name: main}
              credentialsSecretName: login
              issuerRef: {kind: ConfigMap, name: ca, namespace: ops}
              regionName: north",
        );
        let mut targets: Vec<String> = cluster.examine(|case| {
            let id = ObjectId::new(Kind::new("s3.aws.example.com", "Bucket"), "shop", "logs");
            let links = links(case, case.peek(&id).unwrap());
            let spell = |link: &Link| format!("{} {}", link.to.kind.for_kubectl(), link.to.path());
            links.iter().map(spell).collect()
        });
        targets.sort();
        let expected = [
            "configmap ops/ca",
            "providerconfig.aws.example.com main",
            "secret shop/login",
        ];
        assert_eq!(targets, expected);
    }

    #[test]
    fn groups_are_akin_only_within_one_product() {
        assert!(kinship("infrastructure.cluster.x-k8s.io", "cluster.x-k8s.io") > 0);
        assert_eq!(kinship("kueue.x-k8s.io", "cluster.x-k8s.io"), 0);
        assert_eq!(kinship("one.io", "other.io"), 0);
    }
}
