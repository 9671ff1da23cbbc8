//! `unwedge impact`.

use std::path::PathBuf;

use itertools::Itertools;

use super::args::CascadeArg;
use super::args::ToolArg;
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use super::selection::matching;
use super::{args, input};
use crate::diagnose::knowledge::catalogue::GitOpsTool;
use crate::diagnose::questions::impact::gate::Gate;
use crate::diagnose::questions::impact::manifests::{Manifests, of_manifests};
use crate::diagnose::questions::impact::{self, PreviewedOperation};
use crate::diagnose::vocabulary::Cascade;
use crate::diagnose::{Case, TypedName};
use crate::model::{Inquiry, ObjectId, Selector, Text, kind};
use crate::output;
use crate::source::Mode;
use crate::source::read_manifests;

/// What the user would delete.
enum Targets {
    Named(Vec<TypedName>),
    Manifests(Manifests),
    Matching {
        kinds: Vec<Text>,
        selector: Selector,
        everywhere: bool,
    },
}

pub async fn run(invocation: &Invocation, arguments: &args::ImpactArgs) -> Result<Exit, Failure> {
    let namespace = invocation.flags.namespace.as_deref().map(Text::new);
    let targets = match arguments.filename[..] {
        [] => targets(arguments, namespace.as_ref()).map_err(Failure::usage)?,
        _ => Targets::Manifests(manifests(invocation, arguments)?),
    };
    let cascade = match arguments.cascade {
        CascadeArg::Background => Cascade::Background,
        CascadeArg::Foreground => Cascade::Foreground,
        CascadeArg::Orphan => Cascade::Orphan,
        CascadeArg::Unset => Cascade::Unset,
    };
    let operation = match arguments.replicas {
        Some(replicas) => PreviewedOperation::Scale(replicas),
        None if arguments.evict => PreviewedOperation::Evict,
        None => PreviewedOperation::Delete(cascade),
    };
    let foresee = |inquiry: &Inquiry| {
        let case = Case::open(inquiry, &invocation.knowledge);
        let ids = match &targets {
            Targets::Manifests(manifests) => return Ok(of_manifests(&case, manifests, cascade)),
            Targets::Named(all) => all
                .iter()
                .map(|spelled| named(invocation, &case, spelled))
                .collect::<Vec<_>>()
                .into_iter()
                .collect(),
            Targets::Matching {
                kinds,
                selector,
                everywhere,
            } => {
                let home = namespace
                    .as_ref()
                    .or(case.snapshot.origin.namespace.non_empty())
                    .map_or("default", Text::as_str);
                matching(&case, kinds, if *everywhere { "" } else { home }, selector)
            }
        };
        let ids: Vec<ObjectId> = ids?;
        ids.iter().try_for_each(|id| fits(operation, id))?;
        Ok::<_, Failure>(impact::impact(&case, &ids, operation))
    };
    let impact = input::open(invocation, Mode::Once)
        .await?
        .settle(invocation.limit(), foresee)
        .await?;
    let gate = (!arguments.fail_on.is_empty()).then(|| Gate::judge(&impact, &arguments.fail_on));
    invocation.show(
        |style| output::impact::text(&impact, gate.as_ref(), style),
        || output::impact::fields(&impact, gate.as_ref()),
        || output::impact::markdown(&impact, gate.as_ref()),
    )?;
    Ok(match gate {
        Some(Gate::Failed(_)) => Exit::NotWell,
        Some(Gate::CannotTell) => Exit::CouldNotTell,
        _ if impact.is_complete => Exit::Done,
        _ => Exit::CouldNotTell,
    })
}

fn manifests(invocation: &Invocation, arguments: &args::ImpactArgs) -> Result<Manifests, Failure> {
    let flags = &invocation.flags;
    let paths = arguments.filename.iter().chain(&arguments.keep).chain(
        [&flags.from, &flags.journal, &flags.baseline]
            .into_iter()
            .flatten(),
    );
    if paths.filter(|path| *path == "-").count() > 1 {
        return Err(Failure::usage(
            "only one of -f, --keep and --from can read standard input",
        ));
    }
    let read = |paths: &[PathBuf]| {
        paths
            .iter()
            .map(|path| read_manifests(path))
            .flatten_ok()
            .collect::<Result<Vec<_>, _>>()
    };
    let old = read(&arguments.filename)?;
    // As when the command before the pipe has failed.
    if old.is_empty() {
        return Err(Failure::usage(
            "the manifests given with -f hold no object. Check the command that printed them.",
        ));
    }
    Ok(Manifests {
        old,
        new: (!arguments.keep.is_empty())
            .then(|| read(&arguments.keep))
            .transpose()?,
        tool: arguments.via.map(|tool| match tool {
            ToolArg::Helm => GitOpsTool::Helm,
            ToolArg::Argocd => GitOpsTool::ArgoCd,
            ToolArg::Flux => GitOpsTool::FluxKustomization,
        }),
        namespace: flags.namespace.clone(),
    })
}

fn targets(arguments: &args::ImpactArgs, namespace: Option<&Text>) -> Result<Targets, String> {
    let words = &arguments.objects;
    if arguments.all || arguments.selector.is_some() {
        let ([kinds], false) = (&words[..], words.iter().any(|word| word.contains('/'))) else {
            return Err(
                "with --all or -l, give only the kind, such as `impact namespaces --all`".into(),
            );
        };
        let selector = arguments.selector.clone().unwrap_or_default();
        return Ok(Targets::Matching {
            kinds: kinds.split(',').map(Text::new).collect(),
            selector,
            everywhere: arguments.all_namespaces,
        });
    }
    if arguments.all_namespaces {
        return Err("-A needs --all or -l".into());
    }
    let typed: Vec<String> = match &words[..] {
        [kind] if !kind.contains('/') => {
            return Err(format!(
                "name an object as {kind}/NAME, or take several with --all or -l"
            ));
        }
        [kind, names @ ..] if !kind.contains('/') => {
            names.iter().map(|name| format!("{kind}/{name}")).collect()
        }
        _ => words.clone(),
    };
    let spell = |typed: &String| {
        let spelled: TypedName = typed
            .parse()
            .map_err(|advice| format!("\"{typed}\": {advice}"))?;
        Ok(TypedName {
            namespace: spelled.namespace.clone().or(namespace.cloned()),
            ..spelled
        })
    };
    typed
        .iter()
        .map(spell)
        .collect::<Result<_, String>>()
        .map(Targets::Named)
}

fn fits(operation: PreviewedOperation, id: &ObjectId) -> Result<(), Failure> {
    match operation {
        PreviewedOperation::Evict if id.kind != kind::POD => Err(Failure::usage(format!(
            "only a Pod can be evicted, not {id}"
        ))),
        PreviewedOperation::Scale(_) if !id.kind.has_replicas() => {
            Err(Failure::usage(format!("{id} has no replicas to scale")))
        }
        _ => Ok(()),
    }
}

fn named(invocation: &Invocation, case: &Case, spelled: &TypedName) -> Result<ObjectId, Failure> {
    let id = invocation.resolve_to_read(case, spelled)?;
    if !id.kind.is_api_object() {
        return Err(Failure::usage(format!(
            "{id} is no API object, so it cannot be deleted"
        )));
    }
    if case.object(&id).is_absent() {
        return Err(Failure::usage(format!(
            "{id} does not exist, so there is nothing to delete. `unwedge why` shows what needs it."
        )));
    }
    Ok(id)
}
