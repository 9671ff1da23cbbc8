//! Everything that a key can do, with its name in a keymap and its line in the help.

use serde::Deserialize;

macro_rules! commands {
    ($($variant:ident $name:literal $description:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        pub enum Command {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Command {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)*
                }
            }
        }
    };
}

commands! {
    Quit "quit" "Leave the console";
    Back "back" "Clear the filter, or go back";
    Help "help" "Show the keys of this view";
    Palette "palette" "Type a command, such as :ns, :ctx or :why KIND/NAME";
    Filter "filter" "Filter the rows, or search the text";
    Suspend "suspend" "Return to the shell, until fg";
    Redraw "redraw" "Draw the whole screen again";
    Up "up" "Move up";
    Down "down" "Move down";
    Top "top" "Go to the top";
    Bottom "bottom" "Go to the bottom";
    PageUp "page-up" "Move up a page";
    PageDown "page-down" "Move down a page";
    HalfPageUp "half-page-up" "Move up half a page";
    HalfPageDown "half-page-down" "Move down half a page";
    DetailUp "detail-up" "Scroll the detail pane up";
    DetailDown "detail-down" "Scroll the detail pane down";
    Open "open" "Open the selected row";
    Fold "fold" "Fold the row, or go to its parent";
    Unfold "unfold" "Unfold the row";
    ToggleFold "toggle-fold" "Fold or unfold the row";
    Next "next" "Go to the next root cause, or match";
    Previous "previous" "Go to the previous root cause, or match";
    Startup "startup" "Show the startup phases";
    Namespaces "namespaces" "Show namespaces";
    Controllers "controllers" "Show controllers";
    Accounts "accounts" "Show ServiceAccounts";
    Machines "machines" "Show machines and nodes";
    Volumes "volumes" "Show PVCs and their PVs";
    History "history" "Show what unwedge has changed";
    Hosts "hosts" "Show the units, certificates and disks of hosts";
    Workloads "workloads" "Show the failing workloads, by root cause";
    Timeline "timeline" "Show what changed, restarted and failed, and when";
    NextView "next-view" "Go to the next view";
    PreviousView "previous-view" "Go to the previous view";
    PickNamespace "pick-namespace" "Narrow the tables to one namespace";
    PickContext "pick-context" "Switch to another context";
    Sort "sort" "Sort by the next column";
    ReverseSort "reverse-sort" "Reverse the order";
    Yaml "yaml" "Show the object as YAML";
    Describe "describe" "Describe the object";
    Events "events" "Show the object's events";
    Logs "logs" "Show the logs of its pods";
    PreviousLogs "previous-logs" "Switch between this run's log and the one before";
    Follow "follow" "Show new lines of the log as they come";
    NextContainer "next-container" "Choose another pod or container";
    Reload "reload" "Read it again";
    Impact "impact" "Preview what deleting the object would remove";
    PreviewDrain "preview-drain" "Preview a drain of the node";
    PreviewRestart "preview-restart" "Preview a restart of the whole cluster";
    Copy "copy" "Copy the remedy, or what is shown";
    CopyNote "copy-note" "Copy the incident note, as Markdown";
    Actions "actions" "List the repairs and other actions";
    Walkthrough "walkthrough" "Walk through the recovery, step by step";
    Override "override" "Override the safety check that blocks a plan, by typing its name";
    Undo "undo" "Undo the selected change";
    Play "play" "Play or pause the recording";
    Faster "faster" "Play faster";
    Slower "slower" "Play slower";
    Step "step" "Step forward";
    StepBack "step-back" "Step back";
    Skip "skip" "Skip 30 seconds forward";
    SkipBack "skip-back" "Skip 30 seconds back";
    NextChange "next-change" "Jump to the next change of verdict";
    PreviousChange "previous-change" "Jump to the previous change of verdict";
    ReplayStart "replay-start" "Jump to the start of the recording";
    ReplayEnd "replay-end" "Jump to the end of the recording";
}

/// A command that works just now. The footer, the help and the dispatch of keys all read one list of these.
#[derive(Clone, Copy, Debug)]
pub struct KeyHint {
    pub command: Command,
    /// Its word in the footer. Without one it is only in the help.
    pub label: Option<&'static str>,
}

impl Command {
    pub fn hinted(self, label: &'static str) -> KeyHint {
        KeyHint {
            command: self,
            label: Some(label),
        }
    }
}

impl From<Command> for KeyHint {
    fn from(command: Command) -> Self {
        Self {
            command,
            label: None,
        }
    }
}

pub fn unhinted(commands: &[Command]) -> impl Iterator<Item = KeyHint> {
    commands.iter().copied().map(KeyHint::from)
}
