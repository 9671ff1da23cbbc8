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
