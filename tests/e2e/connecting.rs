//! Reaching a cluster as `kubectl` would, and as users who may read little of it.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::{fs, thread};

use serde_json::json;

use crate::harness::{self, Cluster, PodFault, Product, pod};

/// Exits with 0 for a user who may read accounts, and with 3 for one who may not.
const QUESTION: &str = "why sa/default -n default";

fn edited(
    product: &Product,
    path: impl AsRef<std::path::Path>,
    from: &str,
    to: &str,
) -> std::path::PathBuf {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from), "{from} is not in {text}");
    product.write("edited.kubeconfig", text.replace(from, to))
}

#[test]
fn a_list_of_kubeconfigs_is_merged_and_its_missing_files_are_skipped() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (product, namespace) = (cluster.product(), cluster.own_namespace());
    cluster.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": "local"}}));
    let contexts = json!({
        "current-context": "work",
        "users": [{"name": "guest", "user": {"token": cluster.plane.token("nobody")}}],
        "contexts": [
            {"name": "work", "context": {"cluster": "test", "user": "test", "namespace": namespace}},
            {"name": "guest", "context": {"cluster": "test", "user": "guest"}},
        ],
    });
    let files = [
        product.path("absent"),
        product.write("contexts", contexts.to_string()),
        cluster.plane.kubeconfig("admin"),
    ];
    let product = product.env("KUBECONFIG", std::env::join_paths(files).unwrap());

    product.run("why sa/local").exits(0);
    product.run("why sa/local --context test").exits(2);
    product.run(&format!("{QUESTION} --context guest")).exits(3);
    product
        .run("check --context prod")
        .exits(2)
        .says("\"prod\"")
        .says("guest, test, work");
}

#[test]
fn a_kubeconfig_that_cannot_be_used_is_named_with_its_fault() {
    let product = Product::offline();
    product
        .run("check")
        .exits(2)
        .says("no kubeconfig")
        .says("--kubeconfig");
    product
        .run("check --kubeconfig absent.yaml")
        .exits(2)
        .says("absent.yaml");

    product.write(
        "kubeconfig",
        "users:\n- name: me\n  user: {token: hunter2, [\n",
    );
    assert!(
        !product
            .run("check")
            .exits(2)
            .says("not a valid kubeconfig")
            .mentions("hunter2")
    );
    product.write("kubeconfig", "");
    product.run("check").exits(2).says("no current context");
    product.write(
        "kubeconfig",
        "current-context: a\ncontexts: [{name: a, context: {cluster: gone}}]",
    );
    product
        .run("check")
        .exits(2)
        .says("its cluster \"gone\" is not defined");
}

#[test]
fn certificates_token_files_and_impersonation_say_who_asks() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = cluster.product();
    product.run(&format!("{QUESTION} --as nobody")).exits(3);
    product
        .run(&format!("{QUESTION} --as nobody --as-group system:masters"))
        .exits(0);

    let product = product.kubeconfig(
        cluster
            .plane
            .kubeconfig_for_certificate("dana", "system:masters"),
    );
    product.run(QUESTION).exits(0);
    assert!(product.reads().iter().any(|request| request.user == "dana"));

    let file = product.write("token", cluster.plane.token("admin") + "\n");
    let kubeconfig = cluster
        .plane
        .kubeconfig_with(cluster.plane.address(), &json!({"tokenFile": file}));
    product.kubeconfig(kubeconfig).run(QUESTION).exits(0);
}

fn with_plugin(cluster: &Cluster, script: &str) -> Product {
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "IfAvailable",
        "command": "sh", "args": ["-c", script], "env": [{"name": "TOKEN", "value": cluster.plane.token("admin")}],
    });
    cluster.product().kubeconfig(
        cluster
            .plane
            .kubeconfig_with(cluster.plane.address(), &json!({"exec": exec})),
    )
}

#[test]
fn an_exec_plugin_runs_once_and_its_failure_is_told_in_its_own_words() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = with_plugin(
        cluster,
        r#"echo run >> runs; printf '{"status": {"token": "%s"}}' "$TOKEN""#,
    );
    product.run(QUESTION).exits(0);
    assert_eq!(fs::read_to_string(product.path("runs")).unwrap(), "run\n");

    let failed = with_plugin(
        cluster,
        r#"echo "$TOKEN"; echo "please log in" >&2; exit 1"#,
    )
    .run("check");
    assert!(
        !failed
            .exits(3)
            .says("please log in")
            .mentions(&cluster.plane.token("admin"))
    );
}

#[test]
fn an_exec_plugin_that_waits_for_a_login_is_ended() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = with_plugin(cluster, "echo $$ >> started; exec sleep 600");
    product
        .run("check --timeout 150s")
        .exits(3)
        .says("waiting for a login");
    let started = fs::read_to_string(product.path("started")).unwrap();
    let is_running =
        |id: &str| fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty());
    harness::until("no plugin is left", || !started.lines().any(is_running));
}

#[test]
fn an_exec_plugin_may_prompt_before_the_console_opens() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let script = r#"printf 'PIN? ' >&2; read -r pin; [ "$pin" = 42 ] && printf '{"status": {"token": "%s"}}' "$TOKEN""#;
    let product = with_plugin(cluster, script);
    let console = product.terminal("", 100, 30);
    console.wait_for("PIN?");
    console.press("42\r");
    console.wait_until("a live connection", |screen| {
        screen
            .lines()
            .next()
            .is_some_and(|top| top.contains("live"))
    });
}

/// An HTTP proxy that joins every tunnel to `server`, and tells what each one asked for.
fn tunnel_to(server: SocketAddr) -> (SocketAddr, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (asked, requests)) = (listener.local_addr().unwrap(), channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let _ = asked.send(
                lines
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            let server = TcpStream::connect(server).unwrap();
            for (mut from, mut to) in [
                (client.try_clone().unwrap(), server.try_clone().unwrap()),
                (server, client),
            ] {
                thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    (address, requests)
}

#[test]
fn a_proxy_carries_the_requests_unless_the_server_is_this_machine() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (server, direct) = (cluster.plane.address(), cluster.plane.kubeconfig("admin"));
    let (proxy, requests) = tunnel_to(server);
    let product = cluster
        .product()
        .env("HTTPS_PROXY", format!("http://{proxy}"));
    product.run(QUESTION).exits(0);
    assert_eq!(requests.try_iter().count(), 0);

    let named = edited(
        &product,
        &direct,
        "    server:",
        &format!("    proxy-url: http://{proxy}\n    server:"),
    );
    let product = product
        .without_env("HTTPS_PROXY")
        .env("NO_PROXY", "127.0.0.1")
        .kubeconfig(named);
    product.run(QUESTION).exits(0);
    assert!(
        requests
            .try_recv()
            .unwrap()
            .starts_with(&format!("CONNECT {server}"))
    );
}

fn grant(cluster: &Cluster, namespace: &str, user: &str, verbs: &[&str]) {
    let (version, metadata) = (
        "rbac.authorization.k8s.io/v1",
        json!({"namespace": namespace, "name": user}),
    );
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]);
    cluster.apply(
        json!({"apiVersion": version, "kind": "Role", "metadata": metadata, "rules": rules}),
    );
    cluster.apply(json!({
        "apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
        "roleRef": {"kind": "Role", "name": user}, "subjects": [{"kind": "User", "name": user}],
    }));
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default");
    let api = cluster.plane.api_as(user, &[]);
    harness::until("the role is in force", || {
        api.request("GET", &path, None).is_ok()
    });
}

#[test]
fn a_limited_user_learns_what_can_be_known_and_what_could_not_be_read() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let namespace = cluster.own_namespace();
    let crashing = format!("{namespace}/crashing");
    cluster
        .kubelet
        .afflict(&crashing, PodFault::CrashLoop("no database".into()));
    cluster.apply(pod(&crashing, json!({})));
    cluster.await_mention(&format!("pods/{namespace}"), "CrashLoopBackOff");
    let as_user = |user, verbs| {
        grant(cluster, &namespace, user, verbs);
        cluster
            .product()
            .kubeconfig(cluster.plane.kubeconfig_for_certificate(user, "people"))
    };

    let report = as_user("lister", &["get", "list"])
        .run(&format!("check -n {namespace} -o json"))
        .report();
    assert_eq!(
        report.objects("warning"),
        [format!("Pod/{crashing}")],
        "{report}"
    );
    assert!(report.objects("blocker").is_empty(), "{report}");
    let unseen = report.0["unseen"].as_array().unwrap();
    assert!(
        unseen
            .iter()
            .any(|gap| gap["resource"] == "nodes" && gap["reason"] == "forbidden"),
        "{report}"
    );

    let getter = as_user("getter", &["get"]);
    getter
        .run(&format!("why pod/crashing -n {namespace}"))
        .exits(1)
        .says("no database");
    getter
        .run(&format!("why sa/absent -n {namespace}"))
        .exits(2);
    getter.run(QUESTION).exits(3);
}

#[test]
fn the_log_shows_requests_wants_and_passes_and_no_secret() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (product, namespace) = (cluster.product(), cluster.own_namespace());
    let metadata = json!({"namespace": namespace, "name": "keys"});
    cluster.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"key": "aHVudGVyMg=="}}));
    let path = product.write("log", "earlier\n");
    let line = format!(
        "finalize secret/keys -n {namespace} --dry-run --log-file {}",
        path.display()
    );
    let product = product.env("RUST_LOG", "trace");
    product.run(&line);

    let log = fs::read_to_string(path).unwrap();
    for part in [
        "earlier\n",
        "request",
        "/secrets",
        "200 OK",
        "wanted",
        "pass",
    ] {
        assert!(log.contains(part), "{part} is not in {log}");
    }
    for secret in [
        "aHVudGVyMg",
        "hunter2",
        "Bearer",
        &cluster.plane.token("admin"),
    ] {
        assert!(!log.contains(secret), "{secret} is in {log}");
    }
}
