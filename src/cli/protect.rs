//! `unwedge protect` and `unwedge unprotect`.

use serde_json::json;

use super::args::typed_name;
use super::args::{Format, Objects, ProtectArgs, UnprotectArgs};
use super::consent::WriteSession;
use super::exit::tell;
use super::exit::{Exit, Failure};
use super::invocation::{Invocation, print};
use super::{selection, transcript};
use crate::action::{Consent, Intent, Line, Tone};
use crate::diagnose::facts::protection::Protection;
use crate::diagnose::facts::{protection, unseen};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, Depth, Repair, TypedName};
use crate::model::{Object, ObjectId, Selector, Text};
use crate::output::json::{reference, unseen};

enum ProtectTarget<'a> {
    System,
    Named(TypedName),
    Matching(Matching<'a>),
}

struct Matching<'a> {
    kinds: &'a str,
    selector: &'a Selector,
    everywhere: bool,
}

fn subject(objects: &Objects) -> Result<ProtectTarget<'_>, Failure> {
    match (&objects.object, &objects.selector) {
        (None, _) => Ok(ProtectTarget::System),
        (Some(kind), None) if objects.name.is_some() => {
            typed_name(kind, objects.name.as_deref()).map(ProtectTarget::Named)
        }
        (Some(typed), None) => typed.parse().map(ProtectTarget::Named).map_err(|advice| {
            Failure::usage(format!("\"{typed}\": {advice}, or take several with -l"))
        }),
        (Some(typed), Some(_)) if typed.contains('/') => Err(Failure::usage(
            "with -l, give only the kind, such as `pvc -l app=db`",
        )),
        (Some(kinds), Some(selector)) => Ok(ProtectTarget::Matching(Matching {
            kinds,
            selector,
            everywhere: objects.all_namespaces,
        })),
    }
}

/// A selector that matches nothing is a mistake: whoever typed it would believe something to be protected.
async fn select(
    session: &WriteSession<'_>,
    Matching {
        kinds,
        selector,
        everywhere,
    }: Matching<'_>,
) -> Result<Vec<ObjectId>, Failure> {
    let typed: Vec<Text> = kinds.split(',').map(Text::new).collect();
    let read = |case: &Case| {
        let namespace = case.snapshot.origin.namespace.non_empty();
        let home = namespace.map_or("default", Text::as_str);
        let mut ids =
            selection::matching(case, &typed, if everywhere { "" } else { home }, selector)?;
        ids.sort();
        ids.dedup();
        if ids.is_empty() {
            let advice = if everywhere {
                String::new()
            } else {
                format!(" Namespaced kinds were looked for in {home}: see -n and -A.")
            };
            return Err(Failure::usage(format!(
                "no {kinds} matches the selector {selector}.{advice}"
            )));
        }
        Ok(ids)
    };
    session.actor.study(read).await
}

pub async fn protect(invocation: &Invocation, arguments: &ProtectArgs) -> Result<Exit, Failure> {
    let subject = subject(&arguments.objects)?;
    let session = WriteSession::open(invocation).await?;
    if arguments.list {
        return list(&session).await;
    }
    let reason = arguments.reason.as_deref().map(Text::new);
    let intent = match subject {
        ProtectTarget::System => Intent::Protect {
            object: None,
            reason,
        },
        ProtectTarget::Named(spelled) => Intent::Protect {
            object: Some(session.resolve(&spelled, |_, _| false).await?),
            reason,
        },
        ProtectTarget::Matching(matching) => Intent::ProtectEach {
            objects: select(&session, matching).await?,
            reason,
        },
    };
    if invocation.flags.dry_run && invocation.flags.output == Format::Yaml {
        return manifests(&session, intent).await;
    }
    session.run(intent).await
}

pub async fn unprotect(
    invocation: &Invocation,
    arguments: &UnprotectArgs,
) -> Result<Exit, Failure> {
    let subject = subject(&arguments.objects)?;
    let session = WriteSession::open(invocation).await?;
    let intent = match subject {
        ProtectTarget::System => Intent::UnprotectSystem,
        ProtectTarget::Named(spelled) => {
            Repair::Unprotect(session.resolve(&spelled, |_, _| false).await?).into()
        }
        ProtectTarget::Matching(matching) => {
            Intent::UnprotectEach(select(&session, matching).await?)
        }
    };
    session.run(intent).await
}

async fn manifests(session: &WriteSession<'_>, intent: Intent) -> Result<Exit, Failure> {
    // Whoever keeps the repository need not be allowed to write to the cluster.
    let plan = session.actor.clone().only_reading().prepare(intent).await;
    let consent = Consent {
        accepted: session.invocation.flags.accept.clone(),
        ..Consent::default()
    };
    if let Some(objection) = plan.standing_objections(&consent).next() {
        return Err(Failure::new(Exit::Refused, &objection.text));
    }
    let warnings = plan.notes().iter().filter(|it| it.tone == Tone::Warning);
    for warning in warnings.map(|note| &note.text).chain(plan.left_out()) {
        tell(format_args!("unwedge: {warning}"));
    }
    let manifests = plan.manifests();
    let documents: Result<Vec<String>, _> = manifests.iter().map(serde_saphyr::to_string).collect();
    print(&documents.map_err(Failure::failed)?.join("---\n"))?;
    Ok(Exit::Done)
}

async fn list(session: &WriteSession<'_>) -> Result<Exit, Failure> {
    let read = |case: &Case| {
        let ((marked, lapses), gaps) = case.tracking(|| {
            let marked: Vec<Object> = protection::marked(case, Depth::Deep)
                .into_iter()
                .cloned()
                .collect();
            (marked, protection::lapses(case))
        });
        (marked, lapses, unseen::gather(case, gaps))
    };
    let (marked, lapses, gaps) = session.actor.study(read).await;
    let lapses = if marked.is_empty() {
        Ok(Vec::new())
    } else {
        lapses
    };
    let mut lines: Vec<Line> = marked.iter().map(row).collect();
    if marked.is_empty() {
        lines.push(Line::plain(match gaps.is_empty() {
            true => "Nothing is protected.",
            false => "Nothing protected was seen.",
        }));
    }
    let lapsed = lapses
        .iter()
        .flatten()
        .map(|(part, state)| format!("{part} is {state}, so this may not be in force."));
    lines.extend(lapsed.map(Line::bad));
    if !gaps.is_empty() {
        let unread = gaps
            .iter()
            .map(|it| format!("{} ({})", it.resource, it.gap));
        lines.push(Line::warning(format!(
            "Unseen: {}.",
            words::some_of(unread)
        )));
    }

    let item = |object: &Object| {
        let (id, meta) = (object.id(), object.meta());
        let mut item = json!(reference(&id));
        item["isGuard"] = json!(Protection::of(meta) == Some(Protection::Guard));
        item["reason"] = json!(protection::reason(meta));
        item["guards"] = protection::guarded(meta)
            .iter()
            .map(|protected| json!(reference(protected)))
            .collect();
        item
    };
    let fields = || {
        json!({
            "apiVersion": "unwedge/v1",
            "protected": marked.iter().map(item).collect::<Vec<_>>(),
            "inForce": lapses.as_ref().ok().map(Vec::is_empty),
            "unseen": gaps.iter().map(unseen).collect::<Vec<_>>(),
        })
    };
    session.invocation.show(
        |style| transcript::text(&lines, style),
        fields,
        || transcript::as_markdown(&lines),
    )?;
    Ok(match lapses {
        Ok(lapses) if !lapses.is_empty() => Exit::NotWell,
        Ok(_) if !marked.is_empty() || gaps.is_empty() => Exit::Done,
        _ => Exit::CouldNotTell,
    })
}

fn row(object: &Object) -> Line {
    let (id, meta) = (object.id(), object.meta());
    if Protection::of(meta) == Some(Protection::Guard) {
        let guarded = words::some_of(protection::guarded(meta));
        Line::quiet(format!("{id}: guards {guarded}"))
    } else {
        let reason = protection::reason(meta).map_or("no reason given", Text::as_str);
        Line::plain(format!("{id}: {reason}"))
    }
}
