//! From a known line to the thing to change. The line says where to look, and the cluster confirms it.

pub mod access;
pub mod configuration;
pub mod connection;
pub mod provider;

/// The definition that would serve a kind. Its name has a plural that only its author knows for sure.
fn unserved(case: &Case, said: &Said) -> Option<Finding> {
    let (name, group) = (
        said.capture("missing")?,
        said.capture("api")?.split('/').next()?,
    );
    let is_served = case
        .discovery()
        .ok()?
        .resources
        .iter()
        .any(|it| it.kind.group == group && *name == it.kind.name);
    let lower = name.to_lowercase();
    let plural = match lower
        .strip_suffix('y')
        .filter(|stem| !stem.ends_with(['a', 'e']))
    {
        Some(stem) => format!("{stem}ies"),
        None if lower.ends_with('s') => format!("{lower}es"),
        None => format!("{lower}s"),
    };
    let id = ObjectId::cluster(kind::CRD, format!("{plural}.{group}"));
    let absent = missing::if_absent(case, &id)
        .filter(|_| !is_served && group.contains('.') && !Kind::new(group, name).is_built_in())?;
    Some(absent.inferred(format!(
        "The CRD for {name} in {group} would usually have this name."
    )))
}

#[cfg(test)]
mod tests;

use super::{admission, missing, node};
use crate::diagnose::facts::clues::{Clue, Tone};
use crate::diagnose::facts::resolve;
use crate::diagnose::facts::system::{self, CONTROLLER_MANAGER};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Next, Recognised, recognise};
use crate::diagnose::rules::host;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, words};
use crate::model::Kind;
use crate::model::objects::Pod;
use crate::model::{ObjectId, Text, kind};

/// A known line, and the container that it is from or about.
pub struct Said<'a> {
    pub what: &'a Recognised<'a>,
    pub line: &'a str,
    pub pod: &'a Pod,
    pub container: &'a str,
}

impl Said<'_> {
    fn capture(&self, name: &str) -> Option<&Text> {
        self.what.capture(name)
    }

    fn namespace(&self) -> &Text {
        self.capture("namespace")
            .unwrap_or(&self.pod.metadata.namespace)
    }

    /// The object that the line names, if its kind is one that the cluster serves.
    fn object(&self, case: &Case) -> Option<ObjectId> {
        let spelled = self.capture("kind").or(self.what.signature.kind.as_ref())?;
        let resource = *resolve::resolve_kind(case, spelled).ok()?.first()?;
        let namespace = if resource.namespaced {
            self.namespace().as_str()
        } else {
            ""
        };
        Some(ObjectId::new(
            resource.kind,
            namespace,
            self.capture("name")?,
        ))
    }
}

/// Quotes a container's line in the finding, and in each cause that the line leads to.
pub fn explain(case: &Case, clue: &Clue, pod: &Pod, container: &str, finding: Finding) -> Finding {
    let known = finding.causes.len();
    let finding = clue.quoted_in(case, finding);
    let mut finding = match &clue.recognised {
        Some(what) => follow(
            case,
            &Said {
                what,
                line: &clue.line.message,
                pod,
                container,
            },
            finding,
        ),
        None if clue.tone >= Tone::Error => {
            configuration::if_named(&clue.line.message, pod, container, finding)
        }
        None => finding,
    };
    let found = finding.causes.split_off(known);
    finding.caused_by(
        found
            .into_iter()
            .map(|cause| match cause.quotes.is_empty() {
                true => clue.quoted_in(case, cause),
                false => cause,
            }),
    )
}

/// The same for what the kubelet says of a pod, in its status or an event. The finding already quotes that.
pub fn explain_message(
    case: &Case,
    message: &str,
    pod: &Pod,
    container: &str,
    finding: Finding,
) -> Finding {
    let Some(what) = recognise(&case.knowledge.signatures.of(&["kubelet"]), message) else {
        return finding;
    };
    let known = finding.causes.len();
    let mut finding = follow(
        case,
        &Said {
            what: &what,
            line: message,
            pod,
            container,
        },
        finding,
    );
    let found = finding.causes.split_off(known);
    let quote = format!(
        "The kubelet reports for pod {}: {message}",
        pod.metadata.name
    );
    finding.caused_by(
        found
            .into_iter()
            .map(|cause| cause.observed(quote.as_str())),
    )
}

fn follow(case: &Case, said: &Said, mut finding: Finding) -> Finding {
    if !said.what.means().is_empty() {
        finding = finding.inferred(format!("{}.", words::capitalized(&said.what.means())));
    }
    if let Some(advice) = said.what.remedy() {
        finding.remedies.insert(0, Remedy::reversible(advice));
    }
    let Some(next) = said.what.signature.next else {
        return finding;
    };
    case.optionally(|| match next {
        Next::Name | Next::Dns => connection::name(case, said, finding),
        Next::Service | Next::Address => connection::address(case, said, finding),
        Next::ApiServer => connection::api_server(case, said, finding),
        Next::Access => access::denied(case, said, finding),
        Next::Admission => finding.caused_by(admission::refusal(case, said.line)),
        Next::Object => finding.caused_by(
            said.object(case)
                .and_then(|id| missing::if_absent(case, &id)),
        ),
        Next::Key => configuration::key(case, said, finding),
        Next::File => configuration::file(case, said, finding),
        Next::Configuration => configuration::rejected(said, finding),
        Next::Credentials => configuration::credentials(said, finding),
        Next::Kind => finding.caused_by(unserved(case, said)),
        Next::PullSecret => configuration::pull_secret(case, said, finding),
        Next::Etcd => finding.needs(ObjectId::component("etcd")),
        Next::PodNetwork if !said.pod.spec.host_network => {
            let missing = node::network::missing_on(case, &said.pod.spec.node_name);
            provider::network(case, said.pod, finding.suspects(missing))
        }
        Next::Module | Next::Sysctl | Next::Route | Next::Port | Next::Disk => finding.caused_by(
            host::behind_line(case, &said.pod.spec.node_name, said.container, said.what),
        ),
        Next::PodCidr => finding.needs(ObjectId::component(CONTROLLER_MANAGER)),
        Next::Storage => {
            let drivers = system::of_phase(case, system::STORAGE);
            let claims = said
                .pod
                .claims()
                .map(|name| ObjectId::new(kind::PVC, &said.pod.metadata.namespace, name));
            let drivers = drivers.iter().map(|driver| driver.metadata.id());
            let others = claims
                .chain(drivers)
                .filter(|id| id != finding.object())
                .collect::<Vec<_>>();
            finding.suspects(others.into_iter().map(Lead::Working))
        }
        _ => finding,
    })
}
