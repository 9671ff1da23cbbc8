//! A pod of the control plane that does not run, by its manifest, its process and its log files.

use jiff::SignedDuration;

use super::{certificates, files, trail, units};
use crate::diagnose::facts::clues::{Clue, Ended, last_words};
use crate::diagnose::facts::hosts::Site;
use crate::diagnose::facts::hosts::is_api_ready;
use crate::diagnose::facts::journal;
use crate::diagnose::facts::units::Unit;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::Next;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Rule};
use crate::model::host::{HostFile, UnitRole};
use crate::model::{ContainerRun, LogId, SourceId};

pub const RULE: Rule = Rule {
    id: "static-pod-down",
    description: "etcd, the API server, the controller manager or the scheduler is not running on a host that should \
        run it, keeps exiting, or logs that its datastore is full, damaged or without quorum.",
    #[cfg(test)]
    fixtures: super::tests::static_pod_fixtures,
};

/// The API server gives up on etcd after 20s, so a process that is older than this has got going.
const SETTLED: SignedDuration = SignedDuration::from_secs(45);
const STILL_SO: SignedDuration = SignedDuration::from_secs(30);

pub fn examine(case: &Case, site: &Site) -> Examined {
    let pods: Vec<_> = site.static_pods().collect();
    let stopping: Vec<Finding> = pods
        .iter()
        .filter_map(|pod| down(case, site, pod))
        .collect();
    let is_yaml = |file: &&HostFile| file.path.ends_with(".yaml") || file.path.ends_with(".yml");
    let unparsed = site
        .manifests()
        .filter(is_yaml)
        .filter_map(|file| files::unparsed(site, file));
    let doubles = site
        .manifests()
        .filter(|file| file.syntax_error.is_none())
        .filter_map(|file| {
            let main = site
                .manifest(&file.program)
                .filter(|main| main.path != file.path)?;
            let problem = format!(
                "This file defines the same pod as {}. The kubelet may run either one.",
                main.path
            );
            let mut finding = files::invalid(site, &file.path, None, &problem);
            finding.remedies = vec![Remedy::reversible(
                "Move this file out of the manifests folder",
            )];
            Some(finding)
        });
    Examined {
        is_present: !pods.is_empty(),
        detail: (!pods.is_empty())
            .then(|| format!("{}/{}", pods.len() - stopping.len(), pods.len())),
        impairing: unparsed.chain(doubles).collect(),
        stopping,
        gap: None,
    }
}

fn clue<'a>(
    case: &Case<'a>,
    site: &Site,
    pod: &str,
    run: ContainerRun,
    ended: Ended,
) -> Option<Clue<'a>> {
    let id = LogId::StaticPod {
        target: site.target.clone(),
        pod: pod.into(),
        run,
    };
    let log = case.optionally(|| case.log(id.clone())).ok()?;
    let lines = log.lines.iter().filter(|line| {
        ended == Ended::Exited || line.at.is_some_and(|at| site.age_of(at) < STILL_SO)
    });
    last_words(case, &id, &[pod], lines, ended)
}

pub fn down(case: &Case, site: &Site, pod: &str) -> Option<Finding> {
    let started = site.processes.as_ref()?.get(pod);
    site.static_pods().find(|it| *it == pod)?;
    let id = site.component_id(pod);
    let is_api_up = case.is_reachable() && !journal::is_alone(case);
    let last_words = match started {
        None => clue(case, site, pod, ContainerRun::Current, Ended::Exited),
        Some(&start) if !is_api_up && site.age_of(start) < SETTLED => {
            clue(case, site, pod, ContainerRun::Previous, Ended::Exited)
        }
        Some(_) => None,
    };
    let manifest = site.manifest(pod);
    let (finding, clue) = match last_words {
        _ if started.is_none() && manifest.is_none_or(|file| file.syntax_error.is_some()) => {
            return without_manifest(site, pod, manifest);
        }
        Some(clue) => {
            let because = clue
                .means()
                .map(|means| format!(", because {means}"))
                .unwrap_or_default();
            let is_lasting =
                clue.recognised.is_some() && !clue.next().is_some_and(Next::is_connection);
            let may_pass = started.is_some() || (site.is_early() && !is_lasting);
            (
                RULE.fault(
                    id,
                    "keeps exiting",
                    format!("{pod} keeps exiting{because}."),
                )
                .waiting_if(may_pass),
                clue,
            )
        }
        None if started.is_none() => return Some(never_started(case, site, pod)),
        None if pod == "kube-apiserver"
            && !is_api_up
            && started.is_some_and(|&start| site.age_of(start) < SETTLED) =>
        {
            return Some(
                RULE.waiting(id, "starting", "kube-apiserver has just started.")
                    .caused_by(down(case, site, "etcd").or_else(|| certificates::invalid(site))),
            );
        }
        None => {
            let clue = self::clue(case, site, pod, ContainerRun::Current, Ended::Running)?;
            let next = clue.next().filter(|next| {
                pod == "etcd"
                    && (*next == Next::Datastore || (*next == Next::Quorum && !is_api_ready(case)))
            })?;
            let finding = RULE.fault(
                id,
                "failing",
                format!("{pod} is running, but {}.", clue.means()?),
            );
            (
                finding.waiting_if(next == Next::Quorum && site.is_early()),
                clue,
            )
        }
    };
    let upstream = || {
        let needed = match pod {
            "etcd" => None,
            "kube-apiserver" => down(case, site, "etcd"),
            _ => down(case, site, "kube-apiserver"),
        };
        units::first_down(case, site)
            .or(needed)
            .or_else(|| certificates::invalid(site))
    };
    Some(trail::explain(
        case,
        site,
        pod,
        Some(&clue),
        upstream,
        finding,
    ))
}

fn without_manifest(site: &Site, pod: &str, manifest: Option<&HostFile>) -> Option<Finding> {
    let cause = match manifest {
        Some(file) => files::unparsed(site, file)?,
        // A report need not hold the manifests.
        None if site.booted.is_none() => return None,
        None => files::missing(
            site,
            &format!("{}/{pod}.yaml", site.layout.manifests.as_ref()?),
            "the kubelet",
        ),
    };
    let summary = format!("{pod} is not running, because its manifest is missing or invalid.");
    // A distribution that is one process writes its manifests as it starts.
    let cause = cause.waiting_if(site.node_program() != "kubelet");
    Some(
        RULE.fault(site.component_id(pod), "no manifest", summary)
            .caused_by([cause]),
    )
}

fn never_started(case: &Case, site: &Site, pod: &str) -> Finding {
    let summary = format!("{pod} is not running, and has logged nothing since the host booted.");
    let kubelet = site.unit(UnitRole::Node);
    let finding = RULE
        .waiting(site.component_id(pod), "not started", summary)
        .since(site.moment(case, site.booted.max(kubelet.and_then(|it| it.changed))));
    let elsewhere = || {
        let (file, it) = site.setting("kubelet", &["staticPodPath", "pod-manifest-path"])?;
        let folder = site
            .layout
            .manifests
            .as_ref()
            .filter(|folder| *folder != it.value.trim_end_matches('/'))?;
        Some(files::invalid(
            site,
            &file.path,
            Some(it.line),
            &format!(
                "{} is \"{}\", but the manifests are in {folder}.",
                it.key, it.value
            ),
        ))
    };
    let by_kubelet = || {
        let program = site.host.unit(UnitRole::Node)?.program();
        let clue = Unit::in_journal(case, SourceId::Host(site.target.clone()), program)?
            .complaint_naming(case, pod)?;
        let manifest = site.manifest(pod)?;
        let problem = format!(
            "The kubelet cannot start the {pod} pod, because {}.",
            clue.means()?
        );
        let cause = trail::confirmed(site, program, clue.recognised.as_ref()?)
            .unwrap_or_else(|| files::invalid(site, &manifest.path, None, &problem));
        Some(clue.quoted_in(case, cause))
    };
    let cause = units::first_down(case, site)
        .or_else(elsewhere)
        .or_else(|| files::resolver(site))
        .or_else(by_kubelet);
    finding.caused_by(cause.or_else(|| super::machine::disk(site)))
}
