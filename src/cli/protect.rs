//! `unwedge protect` and `unwedge unprotect`.

use serde_json::json;

use super::{
    Exit, Failure, Invocation,
    args::{Format, Protect, Unprotect},
    consent::Session,
    invocation::print,
    transcript,
};
use crate::{
    action::{Consent, Intent, Line, Tone},
    diagnose::{
        Case, Depth, Repair, Unseen,
        facts::protection::{self, Standing},
        words,
    },
    model::{Object, Text},
    output::json::{reference, unseen},
};

pub async fn protect(invocation: &Invocation, arguments: &Protect) -> Result<Exit, Failure> {
    let session = Session::open(invocation).await?;
    if arguments.list {
        return list(&session).await;
    }
    let object = match &arguments.object {
        Some(spelled) => Some(session.resolve(spelled, |_, _| false).await?),
        None => None,
    };
    let intent = Intent::Protect { object, reason: arguments.reason.as_deref().map(Text::new) };
    if invocation.flags.dry_run && invocation.flags.output == Format::Yaml {
        return manifests(&session, intent).await;
    }
    session.run(intent).await
}

pub async fn unprotect(invocation: &Invocation, arguments: &Unprotect) -> Result<Exit, Failure> {
    let session = Session::open(invocation).await?;
    let intent = match &arguments.object {
        Some(spelled) => Repair::Unprotect(session.resolve(spelled, |_, _| false).await?).into(),
        None => Intent::UnprotectSystem,
    };
    session.run(intent).await
}

async fn manifests(session: &Session<'_>, intent: Intent) -> Result<Exit, Failure> {
    // Whoever keeps the repository need not be allowed to write to the cluster.
    let plan = session.actor.clone().only_reading().prepare(intent).await;
    let consent = Consent { accepted: session.invocation.flags.accept.clone(), ..Consent::default() };
    if let Some(objection) = plan.standing_objections(&consent).next() {
        return Err(Failure::new(Exit::Refused, &objection.text));
    }
    let documents: Result<Vec<String>, _> = plan.manifests().iter().map(serde_saphyr::to_string).collect();
    print(&documents.map_err(Failure::failed)?.join("---\n"))?;
    Ok(Exit::Done)
}

async fn list(session: &Session<'_>) -> Result<Exit, Failure> {
    let read = |case: &Case| {
        let ((marked, lapses), gaps) = case.tracking(|| {
            let marked: Vec<Object> = protection::marked(case, Depth::Deep).into_iter().cloned().collect();
            (marked, protection::lapses(case))
        });
        (marked, lapses, Unseen::gather(case, gaps))
    };
    let (marked, lapses, gaps) = session.actor.study(read).await;
    let lapses = if marked.is_empty() { Ok(Vec::new()) } else { lapses };
    let mut lines: Vec<Line> = marked.iter().map(row).collect();
    if marked.is_empty() {
        lines.push(Line::new(
            Tone::Plain,
            if gaps.is_empty() { "Nothing is protected." } else { "Nothing protected was seen." },
        ));
    }
    let lapsed = lapses
        .iter()
        .flatten()
        .map(|(part, state)| format!("{part} is {state}, so none of this is in force."));
    lines.extend(lapsed.map(|text| Line::new(Tone::Bad, text)));
    let unread = gaps.iter().map(|unseen| format!("{} ({})", unseen.resource, unseen.gap));
    lines.extend(
        (!gaps.is_empty()).then(|| Line::new(Tone::Warning, format!("Unseen: {}.", words::some_of(unread)))),
    );

    let item = |object: &Object| {
        let (id, meta) = (object.id(), object.meta());
        let mut item = json!(reference(&id));
        item["isGuard"] = json!(Standing::of(meta) == Some(Standing::Guard));
        item["reason"] = json!(protection::reason(meta));
        item["guards"] = protection::wards(meta).iter().map(|ward| json!(reference(ward))).collect();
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
    match Standing::of(meta) {
        Some(Standing::Guard) => {
            Line::new(Tone::Quiet, format!("{id}: guards {}", words::some_of(protection::wards(meta))))
        }
        _ => Line::new(
            Tone::Plain,
            format!("{id}: {}", protection::reason(meta).map_or("no reason given", Text::as_str)),
        ),
    }
}
