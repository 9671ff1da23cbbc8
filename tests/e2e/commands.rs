//! Bad input, and the commands that need no cluster.

use crate::harness::{self, Product};

#[test]
fn bad_input_gets_one_message_and_exit_2() {
    let product = Product::offline();
    let refused = |line: &str, message: &str| {
        let outcome = product.run(line).exits(2).says(message);
        assert!(
            outcome.stdout.is_empty() && !outcome.mentions("backtrace"),
            "{}",
            outcome.stderr
        );
    };
    refused("check", "kubeconfig");
    refused("why shop", "give a kind and a name");
    refused("wait --timeout soon", "with its unit");
    refused("wait --for dsn", "no profile has a phase \"dsn\"");
    refused("check --profile k4s", "Choose one of: kubernetes");
    product.write(
        "config/unwedge/profiles/mine.toml",
        "name = 'mine'\nphase = []",
    );
    refused(
        "check",
        "mine.toml:2: unknown field `phase`; did you mean `phases`?",
    );
}

#[test]
fn unknown_kinds_and_names_get_the_nearest_ones() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = cluster.product();
    product
        .run("why deploymnt/web -n shop")
        .exits(2)
        .says("Did you mean deployments");
    product
        .run("why deployment/wbe -n shop")
        .exits(2)
        .says("does not exist");
    product
        .run("why deployment/coredn -n kube-system")
        .exits(2)
        .says("Did you mean coredns");
    product
        .run("why deployment/coredns")
        .exits(2)
        .says("coredns -n kube-system");
}

#[test]
fn a_users_profile_adds_a_phase_with_a_critical_workload() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = cluster.product();
    product.write(
        "config/unwedge/profiles/mine.toml",
        "
        name = 'mine'
        [[phases]]
        id = 'vault'
        needs = ['dns']
        workloads = [{ kind = 'StatefulSet', namespace = 'shop', names = ['vault'], presence = 'required' }]",
    );
    let report = product
        .run("check --profile mine -o json")
        .exits(1)
        .report();
    assert_eq!(
        (
            report.phase("vault"),
            &report.finding("StatefulSet/shop/vault")["state"]
        ),
        (Some("blocked"), &"missing".into())
    );
}

#[test]
fn the_rule_page_is_what_the_program_prints() {
    let printed = Product::offline().run("rules -o markdown").exits(0).stdout;
    assert!(
        printed == include_str!("../../docs/rules.md"),
        "run: cargo run -- rules -o markdown > docs/rules.md"
    );
}

#[test]
fn completions_the_man_page_and_the_settings_are_printed() {
    let product = Product::offline();
    product
        .run("completions bash")
        .exits(0)
        .says("UNWEDGE_COMPLETE");
    product
        .run("man")
        .exits(0)
        .says(".SS wait")
        .says(r"stable\-for");
    product.write("config/unwedge/config.toml", "bell = true");
    let printed = product.run("config -o json --theme dark").exits(0).json();
    assert_eq!(
        (&printed["settings"]["bell"], &printed["settings"]["theme"]),
        (&true.into(), &"dark".into())
    );
}
