//! Whole screens, at the smallest size that is supported and at a roomy one.

use super::{LARGE, SMALL, TestConsole, account_missing};
use crate::diagnose::fixture::Fixture;

fn assert_screens(name: &str, fixture: &Fixture, keys: &str) {
    for size @ (width, height) in [SMALL, LARGE] {
        let screen = TestConsole::new(fixture, size).press(keys).screen();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("{name}-{width}x{height}"), screen);
        });
    }
}

#[test]
fn startup() {
    assert_screens("startup-blocked", &account_missing(), "");
    assert_screens("startup-ready", &Fixture::healthy(), "");
}

#[test]
fn tables() {
    assert_screens("controllers", &account_missing(), "3");
    assert_screens("accounts", &account_missing(), "4");
    assert_screens("machines", &Fixture::healthy(), "5");
}

#[test]
fn many_victims_of_one_fault_are_one_row() {
    let victim = |index| {
        format!(
            "id: Deployment/shop/web-{index}\nspec: {{selector: {{matchLabels: {{app: web-{index}}}}}, template: {{spec: {{priorityClassName: high}}}}}}\n---\n"
        )
    };
    assert_screens(
        "workloads",
        &account_missing().with(&(0..40).map(victim).collect::<String>()),
        "9",
    );
}

#[test]
fn timeline() {
    let edited = "id: Deployment/kube-system/coredns\nmetadata: {managedFields: [{manager: kubectl-edit, time: -5m}]}";
    assert_screens("timeline", &account_missing().with(edited), "t");
}

#[test]
fn previews() {
    assert_screens("preview-restart", &Fixture::healthy(), "R");
    let bare = "id: Pod/shop/bare\nspec: {nodeName: node-a}\nstatus: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";
    assert_screens("preview-drain", &Fixture::healthy().with(bare), "5D");
}
