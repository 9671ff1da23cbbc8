//! What keys do, and what holds for every view.

use crossterm::event::Event;
use ratatui::layout::Rect;

use super::{LARGE, SMALL, TestConsole, account_missing, text_of};
use crate::console::shell::TerminalRequest;
use crate::console::theme::make_ascii;
use crate::diagnose::fixture::Fixture;
use crate::model::kind;

#[track_caller]
fn assert_shows(screen: &str, wanted: &[&str]) {
    for text in wanted {
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
    }
}

#[test]
fn the_root_cause_and_its_remedy_show_with_no_key_pressed() {
    let mut console = TestConsole::new(&account_missing(), SMALL);
    assert_shows(
        &console.selected_line(),
        &["ServiceAccount kube-system/coredns", "◀ root"],
    );
    assert_shows(
        &console.screen(),
        &[
            "BLOCKED",
            "1 root cause",
            "unwedge restore serviceaccount/coredns",
        ],
    );
}

#[test]
fn copy_takes_the_remedy_of_the_root_from_anywhere_on_its_chain() {
    let mut console = TestConsole::new(&account_missing(), SMALL);
    console.press("ckckc");
    let [TerminalRequest::Copy(first), rest @ ..] = &console.shell.requests[..] else {
        panic!("{:?}", console.shell.requests)
    };
    assert!(
        first.starts_with("unwedge restore serviceaccount/coredns"),
        "{first}"
    );
    assert_eq!(
        rest,
        [
            TerminalRequest::Copy(first.clone()),
            TerminalRequest::Copy(first.clone())
        ]
    );
}

#[test]
fn the_selection_stays_on_its_object_while_rows_appear_above_it() {
    let mut console = TestConsole::new(&Fixture::healthy(), SMALL);
    assert_shows(&console.press("2G").selected_line(), &["shop"]);
    console.change_to(
        &Fixture::healthy().with("id: Namespace/a\n---\nid: Namespace/b\n---\nid: Namespace/z"),
    );
    assert_shows(&console.selected_line(), &["shop"]);
}

#[test]
fn the_palette_completes_and_opens_any_object() {
    let mut console = TestConsole::new(&account_missing(), LARGE);
    assert_shows(
        &console.press(":wh\tdeploy/kube-system/cor\t\n").screen(),
        &["Why Deployment kube-system/coredns", "◀ root"],
    );
    assert_shows(
        &console.press("\x1b:why ns/shpo\n").screen(),
        &["does not exist", "Did you mean shop?"],
    );
}

#[test]
fn escape_clears_the_filter_before_it_goes_back() {
    let mut console = TestConsole::new(&Fixture::healthy(), SMALL);
    assert_shows(
        &console.press("2/shop\ny/finalizers\n").screen(),
        &["YAML of Namespace shop", "/finalizers: 1 found"],
    );
    assert_shows(&console.press("\x1b").screen(), &["YAML of Namespace shop"]);
    assert!(!console.press("\x1b").screen().contains("kube-system"));
    assert_shows(&console.press("\x1b").screen(), &["kube-system"]);
    assert_shows(&console.selected_line(), &["shop"]);
}

#[test]
fn empty_forbidden_and_filtered_away_read_differently() {
    let screen = |fixture: Fixture, keys| TestConsole::new(&fixture, SMALL).press(keys).screen();
    assert_shows(&screen(Fixture::healthy(), "6"), &["There are no PVCs"]);
    assert_shows(
        &screen(Fixture::healthy().forbidding(kind::PVC), "6"),
        &["Forbidden: you may not list"],
    );
    assert_shows(
        &screen(Fixture::healthy(), "2/nothing"),
        &["None of the 6 matches"],
    );
}

#[test]
fn the_namespace_picker_narrows_the_tables() {
    let screen = TestConsole::new(&Fixture::healthy(), SMALL)
        .press("40flan\n")
        .screen();
    assert!(
        screen.contains("Accounts in kube-flannel") && !screen.contains("coredns"),
        "{screen}"
    );
}

#[test]
fn pasted_text_gives_no_command() {
    let mut console = TestConsole::new(&Fixture::healthy(), SMALL);
    console.shell.take(Event::Paste("q\n".into()));
    assert_eq!(console.shell.requests, []);
}

#[tokio::test]
async fn every_view_draws_at_any_size_and_in_ascii() {
    for keys in [
        "", "\n", "?", ":", "2", "3", "4\n", "4d", "5y", "6", "7", "0", "a", "3i",
    ] {
        let mut console = TestConsole::new(&account_missing(), SMALL);
        let mut frame = console.press(keys).frame();
        make_ascii(&mut frame);
        assert!(text_of(&frame).is_ascii());
        for (width, height) in [0, 1, 2, 5, 17, 40, 110]
            .into_iter()
            .flat_map(|width| [0, 1, 3, 4, 6, 12].map(|height| (width, height)))
        {
            console.shell.draw(Rect::new(0, 0, width, height));
        }
    }
}

#[test]
fn a_user_who_may_read_nothing_is_shown_what_was_unseen() {
    let blind = [kind::NODE, kind::LEASE, kind::POD]
        .into_iter()
        .fold(Fixture::healthy(), Fixture::forbidding);
    let mut console = TestConsole::new(&blind, SMALL);
    assert_shows(&console.selected_line(), &["Unseen"]);
    assert_shows(&console.screen(), &["UNKNOWN", "nodes: forbidden"]);
}

#[test]
fn a_mass_delete_is_counted_and_has_the_system_on_top() {
    let deleted = |name: String| {
        format!(
            "id: Namespace/{name}\nmetadata: {{deletionTimestamp: -5s}}\nspec: {{finalizers: [kubernetes]}}"
        )
    };
    let names = (0..40)
        .map(|number| format!("a{number}"))
        .chain(["kube-node-lease".into()]);
    let mut console = TestConsole::new(
        &Fixture::healthy().with(&names.map(deleted).collect::<Vec<_>>().join("\n---\n")),
        SMALL,
    );
    assert_shows(&console.press("2").screen(), &["41 terminating"]);
    assert_shows(&console.selected_line(), &["kube-node-lease"]);
}
