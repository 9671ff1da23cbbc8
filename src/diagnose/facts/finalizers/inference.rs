//! Infers a finalizer's controller from field managers, roles and names.

use super::controller::SearchKey;
use crate::diagnose::facts::pods;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::CatalogueController;
use crate::model::objects::{Binding, PolicyRule, Role, Workload};
use crate::model::{Gap, ObjectId, Query, Text, kind};

#[derive(Clone, Default)]
pub(super) struct Search {
    pub candidates: Vec<Candidate>,
    /// Signs of a controller whose workload is not there.
    pub traces: Vec<String>,
    /// Why there may be workloads that were not seen.
    pub gap: Option<Gap>,
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub workload: ObjectId,
    pub weight: usize,
    pub clues: Vec<String>,
}

const SET_THE_FINALIZER: usize = 16;
const MAY_WRITE_STATUS: usize = 8;
const MAY_WRITE: usize = 4;
const LOST_ITS_GRANT: usize = 2;
const NAMED_AFTER_IT: usize = 1;

/// Programs that write on behalf of people, and the names that project templates give to every controller.
const ANYONE: [&str; 12] = [
    "argocd-controller",
    "controller",
    "curl",
    "Go-http-client",
    "helm",
    "kubectl",
    "kustomize-controller",
    "main",
    "manager",
    "oc",
    "OpenAPI-Generator",
    "operator",
];

impl Search {
    fn add(&mut self, workload: &Workload, weight: usize, clue: String) {
        let workload = workload.metadata.id();
        match self
            .candidates
            .iter_mut()
            .find(|candidate| candidate.workload == workload)
        {
            // The weights are flags, so that many roles count no more than one.
            Some(known) if known.weight & weight != 0 => {}
            Some(known) => {
                known.weight |= weight;
                known.clues.push(clue);
            }
            None => self.candidates.push(Candidate {
                workload,
                weight,
                clues: vec![clue],
            }),
        }
    }
}

impl Candidate {
    /// A known product has helpers that share its name, its image and its account.
    pub fn is_credible_as(&self, controller: &CatalogueController) -> bool {
        let is_named_as_one =
            !controller.names_workloads() || is_named_as_controller(&self.workload.name);
        self.clues.is_empty() || (self.weight > NAMED_AFTER_IT && is_named_as_one)
    }
}

impl SearchKey {
    /// `example.com` of `example.com/cleanup`.
    fn domain(&self) -> &str {
        self.finalizer.split('/').next().unwrap_or_default()
    }

    /// Whether an API group is the controller's own: that of the custom kind, or of the finalizer's name.
    fn is_own_group(&self, group: &str) -> bool {
        let within = |outer: &str, inner: &str| {
            inner
                .strip_suffix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let is_named = self.domain().contains('.')
            && (within(group, self.domain()) || within(self.domain(), group));
        // Many controllers write to Kubernetes' own groups, so a grant on one of those tells nothing.
        kind::is_add_on_group(group) && (group == self.kind.group || is_named)
    }
}

/// The parts of a dotted name that set it apart from others.
pub(super) fn telling_words(name: &str) -> impl Iterator<Item = &str> {
    const COMMON: [&str; 18] = [
        "api",
        "apps",
        "com",
        "controller",
        "csi",
        "dev",
        "driver",
        "finalizer",
        "finalizers",
        "k8s",
        "kubernetes",
        "net",
        "openshift",
        "operator",
        "org",
        "sigs",
        "storage",
        "x-k8s",
    ];
    name.split('.')
        .filter(|word| word.len() > 2 && !COMMON.contains(word))
}

pub(super) fn add_names(subject: &SearchKey, workloads: &[&Workload], search: &mut Search) {
    let is_telling = |manager: &&str| !ANYONE.contains(manager) && !manager.starts_with("kubectl-");
    let manager = subject.manager.as_deref().filter(is_telling);
    let custom_kind =
        kind::is_add_on_group(subject.kind.group).then(|| subject.kind.name.to_lowercase());
    let words: Vec<&str> = telling_words(subject.domain())
        .chain(custom_kind.as_deref())
        .collect();
    for workload in workloads {
        let name = &workload.metadata.name;
        if let Some(manager) = manager.filter(|manager| is_program_of(workload, manager)) {
            search.add(
                workload,
                SET_THE_FINALIZER,
                match subject.finalizer.is_empty() {
                    true => format!("the field manager {manager} wrote them"),
                    false => format!("the field manager {manager} set the finalizer"),
                },
            );
        }
        let names = |word: &&&str| {
            is_named_as_controller(&workload.metadata.name)
                && [format!("{word}-"), format!("{word}s-")]
                    .iter()
                    .any(|part| name.starts_with(part) || name.contains(&format!("-{part}")))
        };
        if let Some(word) = words.iter().find(names) {
            search.add(
                workload,
                NAMED_AFTER_IT,
                format!("it is named after \"{word}\""),
            );
        }
    }
}

fn is_named_as_controller(workload: &str) -> bool {
    ["operator", "controller", "manager"]
        .iter()
        .any(|word| workload.contains(word))
}

/// A client names its field manager after its program, which usually also names its workload or image.
fn is_program_of(workload: &Workload, program: &str) -> bool {
    let name = &workload.metadata.name;
    name.strip_suffix(program)
        .is_some_and(|release| release.is_empty() || release.ends_with('-'))
        || workload.pod_spec().containers.iter().any(|container| {
            container
                .image
                .rsplit('/')
                .next()
                .and_then(|image| image.split([':', '@']).next())
                == Some(program)
        })
}

/// Adds the workloads whose accounts are given the controller's own API group: in `namespace`, or everywhere.
pub(super) fn add_grants(case: &Case, subject: &SearchKey, namespace: &str, search: &mut Search) {
    let (binding_kind, role_kind) = if namespace.is_empty() {
        (kind::CLUSTER_ROLE_BINDING, kind::CLUSTER_ROLE)
    } else {
        (kind::ROLE_BINDING, kind::ROLE)
    };
    let roles = case.list::<Role>(Query::within(role_kind, namespace)).seen;
    let bindings = case.list::<Binding>(Query::within(binding_kind, namespace));
    let strongest = |role: &Role| {
        role.rules
            .iter()
            .filter_map(|rule| grant(case, subject, rule))
            .max()
    };
    // Every installed kind is aggregated into these.
    for binding in bindings
        .seen
        .iter()
        .filter(|it| !matches!(it.role_ref.name.as_str(), "admin" | "edit" | "view"))
    {
        let role = binding
            .accounts()
            .next()
            .and_then(|_| case.get::<Role>(&binding.role()).present());
        let Some((weight, group)) = role.and_then(strongest) else {
            continue;
        };
        for account in binding.accounts() {
            let mut workloads = pods::workloads_in(case, &account.namespace);
            workloads
                .seen
                .retain(|workload| workload.pod_spec().account() == account.name);
            let may = if weight == LOST_ITS_GRANT {
                "watch"
            } else {
                "write to"
            };
            let clue = format!(
                "{} lets ServiceAccount {} {may} {group}",
                binding.metadata.id(),
                account.path()
            );
            if weight == LOST_ITS_GRANT {
                // Dashboards and exporters watch too.
                workloads.seen.retain(|workload| {
                    is_named_as_controller(&workload.metadata.name)
                        || workload.metadata.name == binding.role_ref.name
                });
            } else if workloads.seen.is_empty() && workloads.gap.is_none() {
                search.traces.push(format!(
                    "{clue}, and no workload runs as that ServiceAccount."
                ));
            }
            workloads
                .seen
                .iter()
                .for_each(|workload| search.add(workload, weight, clue.clone()));
        }
    }
    let is_unbound = |role: &&&Role| {
        bindings.gap.is_none()
            && bindings
                .seen
                .iter()
                .all(|it| it.role() != role.metadata.id())
    };
    for role in roles
        .iter()
        .filter(|role| strongest(role).is_some_and(|(weight, _)| weight >= MAY_WRITE))
        .filter(is_unbound)
    {
        let name = &role.metadata.name;
        let stem = ["-manager-role", "-cluster-role", "-clusterrole", "-role"]
            .iter()
            .find_map(|ending| name.strip_suffix(ending));
        let names = [
            stem.unwrap_or(name).to_owned(),
            format!("{}-controller-manager", stem.unwrap_or(name)),
        ];
        let is_namesake = |workload: &&Workload| {
            names.iter().any(|name| {
                workload.metadata.name == **name || workload.pod_spec().account() == **name
            })
        };
        for workload in pods::workloads_in(case, namespace)
            .seen
            .into_iter()
            .filter(is_namesake)
        {
            search.add(
                workload,
                LOST_ITS_GRANT,
                format!(
                    "{} is for this API group, and is named after it",
                    role.metadata.id()
                ),
            );
        }
    }
}

fn grant(case: &Case, subject: &SearchKey, rule: &PolicyRule) -> Option<(usize, Text)> {
    let group = rule
        .api_groups
        .iter()
        .find(|group| subject.is_own_group(group))?;
    // Where the group is the object's own, a grant on another of its kinds is a sibling controller's.
    let plural = case
        .resource(subject.kind)
        .map(|resource| &resource.plural)
        .filter(|_| *group == subject.kind.group);
    let on_kind = rule.resources.iter().filter(|name| {
        plural.is_none_or(|plural| {
            name.split('/')
                .next()
                .is_some_and(|name| name == "*" || *plural == name)
        })
    });
    let weight = on_kind
        .map(|name| {
            if name.contains('/') {
                MAY_WRITE_STATUS
            } else {
                MAY_WRITE
            }
        })
        .max()?;
    if rule.verbs.covers("update") || rule.verbs.covers("patch") {
        return Some((weight, group.clone()));
    }
    rule.verbs
        .covers("watch")
        .then(|| (LOST_ITS_GRANT, group.clone()))
}
