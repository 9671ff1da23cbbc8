//! From the line on which a host's program fails to the thing to change there. The reading confirms it.

use super::{certificates, files, machine, network, procedure};
use crate::diagnose::facts::clues::Clue;
use crate::diagnose::facts::hosts::Site;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Next, Recognised};
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, words};
use crate::model::Text;
use crate::model::host::{FileRole, Procedure};

/// `upstream` is what the program needs, if that is down.
pub fn explain(
    case: &Case,
    site: &Site,
    program: &str,
    clue: Option<&Clue>,
    upstream: impl FnOnce() -> Option<Finding>,
    mut finding: Finding,
) -> Finding {
    let known = clue.and_then(|clue| clue.recognised.as_ref());
    let next = known.and_then(|it| it.signature.next);
    let own = files::unparsed_of(site, program)
        .or_else(|| known.and_then(|known| confirmed(site, program, known)));
    let own = own.map(|cause| {
        clue.into_iter()
            .fold(cause, |cause, clue| clue.quoted_in(case, cause))
    });
    let may_be_an_effect =
        known.is_none() || next.is_some_and(|it| it.is_connection() || it == Next::Datastore);
    let general = || match next {
        Some(Next::Datastore) if known.is_some_and(|it| it.signature.procedure.is_some()) => {
            machine::disk(site)
        }
        _ => upstream()
            .or_else(|| machine::disk(site))
            .or_else(|| network::address(site)),
    };
    let cause = own.or_else(|| may_be_an_effect.then(general).flatten());
    if let Some(clue) = clue {
        finding = clue.quoted_in(case, finding);
    }
    match cause {
        Some(cause) => finding.caused_by([cause]),
        None => known
            .into_iter()
            .fold(finding, |finding, known| by_hand(site, known, finding)),
    }
}

pub fn confirmed(site: &Site, program: &str, known: &Recognised) -> Option<Finding> {
    let capture = |name| known.capture(name).map(Text::as_str);
    let problem = format!("{program} fails on this file, because {}.", known.means());
    let found = match known.signature.next? {
        Next::Swap => machine::swap(site),
        Next::Disk => machine::disk(site),
        Next::Clock => machine::clock(site),
        Next::Certificate => certificates::invalid(site)
            .or_else(|| files::unopened(site, program, capture("file")?))
            .or_else(|| certificates::uncovered(site)),
        Next::Etcd | Next::ApiServer => {
            certificates::invalid(site).filter(|it| it.nature == Nature::Fault)
        }
        Next::HostAddress => network::address(site).or_else(|| {
            let lost = capture("host").filter(|it| {
                it.parse().is_ok_and(|it| {
                    site.addresses
                        .as_ref()
                        .is_some_and(|all| !all.contains(&it))
                })
            })?;
            Some(network::address_lost(site, lost))
        }),
        Next::HostName => Some(network::renamed(
            site,
            capture("known").filter(|known| *known != site.name.as_str())?,
        )),
        Next::Route => network::route(site),
        Next::Port => network::port_taken(site, capture("port")?.parse().ok()?, program),
        Next::Module => network::module(site, capture("module")?),
        Next::Sysctl => Some(network::sysctl(
            site,
            capture("name")?,
            capture("value")?,
            format!("{}.", words::capitalized(&known.means())),
        )),
        Next::Resolver => files::resolver(site),
        Next::Cgroups => files::cgroup_driver(site),
        Next::Flag => {
            let key = capture("flag")
                .or(capture("option"))
                .or(capture("gate").and(Some("feature-gates")));
            files::setting(site, program, key, &problem)
        }
        Next::File => {
            let path = capture("file")?;
            let manifest = site.manifests().find(|file| file.path == path);
            let refused = |file| {
                files::unparsed(site, file).or_else(|| {
                    Some(files::invalid(
                        site,
                        path,
                        None,
                        "The kubelet does not accept this file as a pod.",
                    ))
                })
            };
            manifest.map_or_else(|| files::unopened(site, program, path), refused)
        }
        Next::Configuration => {
            let own = site
                .files
                .iter()
                .find(|file| file.program == program && file.role != FileRole::Flags);
            let path = capture("file")
                .filter(|path| path.starts_with('/'))
                .or(own.map(|file| file.path.as_str()))?;
            let line = capture("line").and_then(|line| line.parse().ok());
            files::unopened(site, program, path)
                .filter(|_| site.lacks(path))
                .or_else(|| Some(files::invalid(site, path, line, &problem)))
        }
        Next::Runtime => {
            let runtime = site.unit(crate::model::host::UnitRole::Runtime)?.program();
            let (file, it) = site
                .setting(runtime, &["disabled_plugins"])
                .filter(|(_, it)| it.value.contains("cri"))?;
            Some(files::invalid(
                site,
                &file.path,
                Some(it.line),
                "This setting disables the CRI plugin, which the kubelet needs.",
            ))
        }
        _ => None,
    }?;
    Some(if found.nature == Nature::Remark {
        found.of_nature(Nature::Fault)
    } else {
        found
    })
}

/// Where the program itself is the root: the signature's advice, or the distribution's steps for its datastore.
fn by_hand(site: &Site, known: &Recognised, mut finding: Finding) -> Finding {
    let procedure = known.signature.procedure;
    if procedure == Some(Procedure::Restore) {
        finding = finding.observed(match site.backups.first() {
            Some(newest) => format!("The newest backup on this host is {newest}."),
            None => "No snapshot or backup was found in the usual places on this host.".into(),
        });
    }
    let steps = procedure
        .map(|it| procedure::steps(site, it, &[("old", "OLD_ADDRESS"), ("new", "NEW_ADDRESS")]))
        .unwrap_or_default();
    let advice = known
        .remedy()
        .filter(|_| steps.is_empty())
        .map(Remedy::reversible);
    finding
        .remedies
        .splice(..0, advice.into_iter().chain(steps));
    finding
}
