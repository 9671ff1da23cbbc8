//! `unwedge impact`.

use super::args::CascadeArg;
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use super::selection::matching;
use super::{args, input};
use crate::diagnose::questions::impact::{self, PreviewedOperation};
use crate::diagnose::vocabulary::Cascade;
use crate::diagnose::{Case, TypedName, resolve};
use crate::model::{Inquiry, ObjectId, Selector, Text, kind};
use crate::output;
use crate::source::Mode;

/// What the user would delete.
enum Targets {
    Named(Vec<TypedName>),
    Matching {
        kinds: Vec<Text>,
        selector: Selector,
        everywhere: bool,
    },
}

pub async fn run(invocation: &Invocation, arguments: &args::ImpactArgs) -> Result<Exit, Failure> {
    let namespace = invocation.flags.namespace.as_deref().map(Text::new);
    let targets = targets(arguments, namespace.as_ref()).map_err(Failure::usage)?;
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
            Targets::Named(all) => all
                .iter()
                .map(|spelled| named(&case, spelled))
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
    invocation.show(
        |style| output::impact::text(&impact, style),
        || output::impact::fields(&impact),
        || output::impact::markdown(&impact),
    )?;
    Ok(if impact.is_complete {
        Exit::Done
    } else {
        Exit::CouldNotTell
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

fn named(case: &Case, spelled: &TypedName) -> Result<ObjectId, Failure> {
    let id = resolve(case, spelled)?;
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
