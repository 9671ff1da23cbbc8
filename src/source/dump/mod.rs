//! Dumps that other tools write: must-gathers, support bundles, sos reports, Insights archives and `kubectl`'s output.

mod bulk;
mod coverage;
mod document;
mod inventory;
mod json;
mod layout;
mod load;
mod log_filter;
mod logs;
mod manifests;
mod moment;
mod parse;
mod paste;
mod server;
mod tail;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use self::inventory::Inventory;
use self::load::Load;
use crate::model::host::Layout;
use crate::model::{Answer, List, Medium, Observation, Origin, Question, Text, Timed, kind};
use crate::source::archive::Archive;
use crate::source::fault::{FileFault, display_name};
use crate::source::journal::JournalReader;
use crate::source::limits::Meter;

pub use self::logs::DumpLogs;
pub use self::manifests::read_manifests;

/// Unreadable files that are named one by one.
const NAMED_PROBLEMS: usize = 10;

struct ObjectFile {
    path: String,
    place: layout::FileScope,
    documents: Vec<document::Manifest>,
}

pub fn read(
    path: &Path,
    archive: Archive,
    meter: &Meter,
    layouts: &[Layout],
) -> Result<Capture, FileFault> {
    let is_pipe = path == "-"
        || path
            .metadata()
            .is_ok_and(|it| !it.is_file() && !it.is_dir());
    let mut load = Load::run(archive, is_pipe, meter)?;
    let is_insights = load
        .files
        .iter()
        .any(|file| file.place == layout::FileScope::Insights(kind::NODE));
    let mut inventory = Inventory::new(std::mem::take(&mut load.files));
    let hosts_only = inventory.is_empty();
    if hosts_only && load.hosts.is_empty() && load.journal.is_none() {
        return Err(load
            .lookalike
            .map_or_else(|| FileFault::NoObjects(why_empty(&load)), FileFault::from));
    }

    // A must-gather and an Insights archive take every node, though they write no list of them.
    let has_lost_a_node =
        load.damage.is_some() || load.problems.keys().any(|path| path.contains("/node"));
    if (load.is_must_gather || is_insights)
        && !has_lost_a_node
        && inventory.holds_the_nodes_of_its_pods()
    {
        inventory.declare_complete(kind::NODE);
    }
    let discovery = Some(server::discovery(&load.groups, &load.resources));
    let discovery = discovery.filter(|discovery| !discovery.resources.is_empty());
    if let Some(discovery) = &discovery {
        let kinds = kind::well_known().iter().map(|known| known.kind);
        kinds
            .filter(|kind| discovery.find(*kind).is_none() && !discovery.is_broken(kind.group))
            .for_each(|unserved| inventory.declare_complete(unserved));
    }

    let saved = load
        .modified
        .max(load.journal.as_ref().map(|journal| journal.until));
    let (at, guess) = moment::of_capture(&inventory, load.stated_time, saved, is_pipe);
    let origin = Origin {
        medium: Medium::Dump,
        hosts_only,
        is_partial: load.damage.is_some()
            || load.has_lost_objects
            || !(hosts_only || inventory.covers_a_cluster()),
        context: display_name(path.file_name().map_or(path, Path::new)),
        namespace: "default".into(),
        remarks: remarks(&load).into_iter().chain(guess).collect(),
        kinds: if discovery.is_some() {
            List::default()
        } else {
            inventory.custom_kinds().collect()
        },
        ..Origin::default()
    };
    let version = load
        .version
        .map(|version| (Question::Version, Answer::Version(version)));
    let discovery =
        discovery.map(|discovery| (Question::Discovery, Answer::Discovery(Arc::new(discovery))));
    let answers = version.into_iter().chain(discovery);
    let observations = [Observation::Origin(origin)]
        .into_iter()
        .chain(answers.map(|(question, answer)| Observation::Answered { question, answer }))
        .chain(inventory.observations())
        .chain(load.hosts.observations(layouts, at))
        .chain(load.journal.iter().flat_map(JournalReader::observations))
        .map(|observation| Timed { at, observation })
        .collect();
    Ok(Capture {
        observations,
        logs: DumpLogs {
            dump: path.to_owned(),
            places: Arc::new(load.logs),
        },
    })
}

fn remarks(load: &Load) -> Vec<Text> {
    let damage = load.damage.iter().map(|error| {
        format!("The archive is truncated or damaged ({error}). What came before that was read.")
    });
    let named = load
        .problems
        .iter()
        .take(NAMED_PROBLEMS)
        .map(|(path, problem)| match path.as_str() {
            "" => format!("Part of the file could not be read: {problem}."),
            path => format!("Could not read all of {path}: {problem}."),
        });
    let others = load.problems.len().saturating_sub(NAMED_PROBLEMS);
    let others = (others > 0).then(|| format!("Other files that could not be read: {others}."));
    damage.chain(named).chain(others).map(Text::from).collect()
}

fn why_empty(load: &Load) -> Text {
    let nothing = "it holds no Kubernetes objects";
    let problem = load.problems.first_key_value();
    match (problem, &load.damage) {
        (_, Some(damage)) => {
            format!("the archive is truncated or damaged before its first object ({damage})")
        }
        (Some((path, problem)), ..) if path.is_empty() => {
            format!("{nothing} that can be read: {problem}")
        }
        (Some((path, problem)), ..) => format!("{nothing} that can be read: {path}: {problem}"),

        _ => nothing.to_owned(),
    }
    .into()
}

#[cfg(test)]
mod tests;

/// All that a file holds, for `Engine::still` or a replay.
pub struct Capture {
    pub observations: Vec<Timed>,
    pub logs: DumpLogs,
}
