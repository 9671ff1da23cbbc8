//! The three examples with which each command's help opens.

use clap::Command;
use itertools::Itertools;

const TEMPLATE: &str =
    "{about-with-newline}\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";

/// What it is for, and the line after `unwedge`.
type Example = (&'static str, &'static str);

#[rustfmt::skip]
const EXAMPLES: &[(&str, [Example; 3])] = &[
    ("", [
        ("Open the console on the current context", ""),
        ("Find out why the cluster is not up", "check"),
        ("Try the console without a cluster", "demo"),
    ]),
    ("check", [
        ("Name the root cause", "check"),
        ("Read the hosts too, as when the API server is down", "check --ssh cp-1 --ssh worker-1"),
        ("One line for each of many clusters", "check --contexts 'edge-*'"),
    ]),
    ("why", [
        ("A namespace that stays Terminating", "why namespace shop"),
        ("An application that fails", "why deployment web -n shop"),
        ("A drain that does not finish", "why node/worker-1"),
    ]),
    ("impact", [
        ("What goes with a namespace", "impact namespace shop"),
        ("What a Helm uninstall would delete", "helm get manifest shop -n shop | unwedge impact -f - --via helm -n shop"),
        ("Fail a CI job if a prune would lose data", "impact -f old.yaml --keep new.yaml --fail-on data-loss"),
    ]),
    ("preflight", [
        ("Before a power cut", "preflight restart"),
        ("Before `kubectl drain`", "preflight drain worker-1"),
        ("Before the next minor release", "preflight upgrade"),
    ]),
    ("preflight restart", [
        ("The whole cluster, with the order of the steps", "preflight restart"),
        ("With the units, files and certificates of two hosts", "preflight restart --ssh cp-1 --ssh worker-1"),
        ("One node", "preflight restart cp-1 --ssh cp-1"),
    ]),
    ("preflight drain", [
        ("One node", "preflight drain worker-1"),
        ("Two at once", "preflight drain worker-1 worker-2"),
        ("As a note for a change request", "preflight drain worker-1 -o markdown"),
    ]),
    ("preflight upgrade", [
        ("To the next minor release", "preflight upgrade"),
        ("OpenShift", "preflight upgrade --to 4.19"),
        ("Many clusters", "preflight upgrade --to 1.35 --contexts 'edge-*'"),
    ]),
    ("serve", [
        ("The current context, on loopback", "serve"),
        ("For a Prometheus on another machine", "serve --listen :9723"),
        ("Many clusters", "serve --contexts 'edge-*'"),
    ]),
    ("wait", [
        ("After a reboot", "wait"),
        ("Only until DNS works", "wait --for dns --timeout 5m"),
        ("Until many clusters have been up for a minute", "wait --contexts 'edge-*' --stable-for 1m"),
    ]),
    ("snapshot", [
        ("While all is well, to compare with later", "snapshot good.unwedge"),
        ("For a ticket, with a host", "snapshot incident.unwedge --ssh cp-1 --note 'after the power cut'"),
        ("Each night", "snapshot nightly.unwedge --overwrite"),
    ]),
    ("record", [
        ("Until Ctrl-C", "record restart.unwedge"),
        ("For a quarter of an hour", "record restart.unwedge --for 15m"),
        ("With a host", "record restart.unwedge --ssh cp-1"),
    ]),
    ("protect", [
        ("A PVC, with its PV and its namespace", "protect pvc data -n shop --reason 'the orders'"),
        ("What the cluster starts from", "protect --system"),
        ("See what is protected", "protect --list"),
    ]),
    ("unprotect", [
        ("One PVC", "unprotect pvc data -n shop"),
        ("By label", "unprotect pvc -l app=db -n shop"),
        ("See the plan first", "unprotect --system --dry-run"),
    ]),
    ("finalize", [
        ("See the plan and its safety checks", "finalize namespace shop --dry-run"),
        ("One of several finalizers", "finalize widget blue -n shop --finalizer example.com/cleanup"),
        ("In a script", "finalize widget blue -n shop --confirm blue"),
    ]),
    ("restore", [
        ("See what is missing", "restore --dry-run"),
        ("One ServiceAccount", "restore sa coredns -n kube-system"),
        ("As an older snapshot had it", "restore clusterrole system:coredns --baseline good.unwedge"),
    ]),
    ("repair", [
        ("Keep a PV's data", "repair retain pv pv-data"),
        ("Start a controller again", "repair scale deployment operator -n shop --replicas 1"),
        ("Start a kubelet", "repair start-unit worker-1 kubelet --ssh worker-1"),
    ]),
    ("recover", [
        ("Get the cluster up, one step at a time", "recover"),
        ("Finish a deletion", "recover namespace shop"),
        ("Save a PVC that was deleted while in use", "recover pvc data -n shop"),
    ]),
    ("history", [
        ("All entries", "history"),
        ("One in full", "history 3"),
        ("For a script", "history -o json"),
    ]),
    ("undo", [
        ("The latest entry", "undo"),
        ("An earlier one", "undo 3"),
        ("See the plan first", "undo 3 --dry-run"),
    ]),
    ("demo", [
        ("A controller without its permissions", "demo"),
        ("A typo in the Corefile", "demo corefile-typo"),
        ("As a note for a ticket", "demo machine-stuck -o markdown"),
    ]),
    ("rules", [
        ("All rules", "rules"),
        ("For a script", "rules -o json"),
        ("As a page", "rules -o markdown"),
    ]),
    ("config", [
        ("The settings and their files", "config"),
        ("For a script", "config -o json"),
        ("With a flag laid over them", "config --theme light"),
    ]),
    ("completions", [
        ("In ~/.bashrc, so that the script follows upgrades", "source <(unwedge completions bash)"),
        ("In ~/.zshrc", "source <(unwedge completions zsh)"),
        ("In config.fish", "completions fish | source"),
    ]),
    ("man", [
        ("Read it", "man | man -l -"),
        ("Install it", "man > /usr/local/share/man/man1/unwedge.1"),
        ("Search it", "man | grep -i timeout"),
    ]),
];

/// The arguments of each repair. Their examples differ only in how the step is consented to.
#[rustfmt::skip]
const REPAIRS: &[(&str, &str)] = &[
    ("retain", "pv pv-data"),
    ("scale", "deployment operator -n shop --replicas 1"),
    ("start-unit", "worker-1 kubelet --ssh worker-1"),
    ("swap-off", "worker-1 --ssh worker-1"),
    ("renew-certificates", "cp-1 --ssh cp-1"),
    ("nudge", "deployment web -n shop"),
    ("approve-certificate", "csr csr-8b2kq"),
    ("exempt-namespace", "mutatingwebhookconfiguration injector --webhook inject.example.com --exempt kube-system"),
    ("suspend-webhook", "validatingwebhookconfiguration policy --webhook check.example.com"),
    ("delete-pod", "pod backup-28 -n shop"),
    ("delete-apiservice", "apiservice v1beta1.metrics.k8s.io"),
    ("remove-hook", "machine worker-1 -n openshift-machine-api --hook backup"),
    ("out-of-service", "node worker-1"),
    ("put-back", "validatingwebhookconfiguration policy"),
];

pub fn added_to(program: Command) -> Command {
    add(program, "")
}

fn add(command: Command, path: &str) -> Command {
    let lines = examples(path)
        .into_iter()
        .map(|(purpose, line)| format!("  # {purpose}\n  {line}"))
        .join("\n");
    command
        .help_template(TEMPLATE)
        .before_help(format!("Examples:\n{lines}"))
        .mut_subcommands(|inner| {
            let path = format!("{path} {}", inner.get_name());
            add(inner, path.trim_start())
        })
}

fn examples(path: &str) -> Vec<(&'static str, String)> {
    if let Some((_, arguments)) = REPAIRS
        .iter()
        .find(|(name, _)| path.strip_prefix("repair ") == Some(name))
    {
        let ways = [
            ("See the plan and its safety checks", " --dry-run"),
            ("Make the repair, after a question", ""),
            ("On another cluster", " --context prod"),
        ];
        return ways
            .map(|(purpose, flag)| (purpose, format!("unwedge {path} {arguments}{flag}")))
            .into();
    }
    let line = |line: &str| {
        if line.contains("| unwedge") || line.contains("(unwedge") {
            line.to_owned()
        } else {
            format!("unwedge {line}").trim_end().to_owned()
        }
    };
    let own = EXAMPLES
        .iter()
        .filter(|(name, _)| *name == path)
        .flat_map(|(_, examples)| examples);
    own.map(|(purpose, typed)| (*purpose, line(typed)))
        .collect()
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::args::Arguments;

    #[test]
    fn every_command_has_three_examples_that_parse() {
        let program = Arguments::command();
        let mut open = vec![(String::new(), &program)];
        while let Some((path, command)) = open.pop() {
            let examples = examples(path.trim_start());
            assert_eq!(examples.len(), 3, "{path}");
            for (_, line) in examples {
                let own = line
                    .split(['|', '>', '(', ')'])
                    .map(str::trim)
                    .find(|it| it.starts_with("unwedge"))
                    .unwrap();
                assert!(own.starts_with(&format!("unwedge{path}")), "{line}");
                Arguments::try_parse_from(shlex::split(own).unwrap())
                    .unwrap_or_else(|error| panic!("{line}: {error}"));
            }
            open.extend(
                command
                    .get_subcommands()
                    .map(|it| (format!("{path} {}", it.get_name()), it)),
            );
        }
    }
}
