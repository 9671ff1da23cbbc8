//! Completion in a shell, which calls this program back for each word, so that contexts, kinds and names are offered.

use std::ffi::OsStr;
use std::time::Duration;

use clap::{ArgMatches, Command, CommandFactory, FromArgMatches};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate, Shell};
use itertools::Itertools;

use super::args::{Arguments, Flags};
use super::exit::{Exit, Failure};
use super::invocation::{Invocation, print};
use super::{fleet, input};
use crate::diagnose::{Case, resolve_kind, shell_line};
use crate::model::{Object, kind};
use crate::source::{self, Mode};

const VARIABLE: &str = "UNWEDGE_COMPLETE";
/// A prompt that hangs is worse than one that offers nothing.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn script(shell: Shell) -> Result<Exit, Failure> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let completer = shells
        .completer(&shell.to_string())
        .ok_or_else(|| Failure::usage(format!("{shell} is not supported")))?;
    completer
        .write_registration(VARIABLE, "unwedge", "unwedge", "unwedge", &mut script)
        .map_err(Failure::failed)?;
    print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
}

/// Ends the process if a shell has called it.
pub fn answer_if_asked() {
    CompleteEnv::with_factory(|| with_completers(Arguments::command()))
        .var(VARIABLE)
        .complete();
}

fn with_completers(command: Command) -> Command {
    let command = command.mut_args(|argument| {
        let offer: fn(&Typed, &str) -> Vec<String> = match argument.get_id().as_str() {
            "context" | "contexts" => {
                |typed, _| source::contexts(&typed.invocation.target()).unwrap_or_default()
            }
            "namespace" => |typed, _| typed.names("namespaces"),
            "nodes" => |typed, _| typed.names("nodes"),
            "object" | "objects" => Typed::objects,
            "name" if argument.get_possible_values().is_empty() => Typed::objects,
            _ => return argument,
        };
        argument.add(ArgValueCompleter::new(move |word: &OsStr| {
            let word = word.to_string_lossy();
            let offered = Typed::so_far()
                .map(|typed| offer(&typed, &word))
                .unwrap_or_default();
            // A shell would put a name from the cluster on the command line as it is.
            let fitting = offered
                .into_iter()
                .filter(|it| it.starts_with(&*word) && shell_line([it.as_str()]) == *it);
            fitting
                .sorted()
                .dedup()
                .map(CompletionCandidate::new)
                .collect()
        }))
    });
    command.mut_subcommands(with_completers)
}

/// The words before the one that is completed.
struct Typed {
    invocation: Invocation,
    /// A kind that stands alone, as in `why pvc`.
    kind: Option<String>,
}

impl Typed {
    fn so_far() -> Option<Self> {
        let mut words = std::env::args_os()
            .skip_while(|word| word != "--")
            .skip(1)
            .collect_vec();
        words.pop();
        let parse = |words: &[_]| {
            Arguments::command()
                .ignore_errors(true)
                .try_get_matches_from(words)
                .ok()
        };
        // The last may be a flag that still lacks its value.
        let read = |matches: ArgMatches| Some((Flags::from_arg_matches(&matches).ok()?, matches));
        let (flags, matches) = parse(&words)
            .and_then(read)
            .or_else(|| read(parse(words.split_last()?.1)?))?;
        let innermost =
            std::iter::successors(Some(&matches), |it| Some(it.subcommand()?.1)).last()?;
        let first = ["object", "objects"]
            .iter()
            .find_map(|id| innermost.try_get_one::<String>(id).ok().flatten());
        Some(Self {
            invocation: Invocation::new(Flags {
                no_host: true,
                ssh: Vec::new(),
                journal: None,
                ..flags
            })
            .ok()?,
            kind: first.filter(|it| !it.contains('/')).cloned(),
        })
    }

    fn objects(&self, word: &str) -> Vec<String> {
        match (&self.kind, word.split_once('/')) {
            (Some(kind), _) => self.names(kind),
            (None, Some((kind, _))) => self
                .names(kind)
                .iter()
                .map(|name| format!("{kind}/{name}"))
                .collect(),
            (None, None) => {
                let served = self
                    .ask(|case| case.discovery().map(|it| it.resources.clone()).ok())
                    .flatten();
                let resources = served.unwrap_or_else(|| kind::well_known().to_vec());
                resources
                    .iter()
                    .flat_map(|it| it.short_names.iter().chain([&it.plural]))
                    .map(ToString::to_string)
                    .collect()
            }
        }
    }

    fn names(&self, kind: &str) -> Vec<String> {
        let list = |case: &Case| {
            let home = case
                .snapshot
                .origin
                .namespace
                .non_empty()
                .map_or("default", |it| it.as_str());
            let resources = resolve_kind(case, &kind.into())
                .unwrap_or_default()
                .into_iter();
            let objects = resources.flat_map(|it| {
                case.all_in::<Object>(it.kind, if it.namespaced { home } else { "" })
                    .seen
            });
            objects.map(|it| it.meta().name.to_string()).collect()
        };
        self.ask(list).unwrap_or_default()
    }

    fn ask<T>(&self, question: impl Fn(&Case) -> T) -> Option<T> {
        let invocation = &self.invocation;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .ok()?;
        let answer = runtime.block_on(async {
            let mut engine = match &invocation.flags.from {
                Some(path) if path == "-" => return None,
                Some(_) => input::open(invocation, Mode::Once).await.ok()?,
                // Unlike `input`, this lets no plugin prompt.
                None => fleet::open(invocation, Mode::Once),
            };
            Some(
                engine
                    .settle(PATIENCE, |inquiry| {
                        question(&Case::open(inquiry, &invocation.knowledge))
                    })
                    .await,
            )
        });
        runtime.shutdown_background();
        answer
    }
}
