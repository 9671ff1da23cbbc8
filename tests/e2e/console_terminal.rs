//! The console's handling of its terminal. No API server ever answers here, which must make no difference.

use std::{net::TcpListener, process::Command};

use crate::harness::{Product, Terminal, key};

/// Two contexts on a port that takes connections and says nothing.
fn unanswered() -> (Product, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let product = Product::offline();
    let kubeconfig = serde_json::json!({
        "current-context": "prod-eu",
        "clusters": [{"name": "silent", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        "users": [{"name": "me", "user": {"token": "none"}}],
        "contexts": [
            {"name": "prod-eu", "context": {"cluster": "silent", "user": "me"}},
            {"name": "staging", "context": {"cluster": "silent", "user": "me"}},
        ],
    });
    let path = product.write("kubeconfig", kubeconfig.to_string());
    (product.kubeconfig(path), listener)
}

#[test]
fn it_draws_and_takes_keys_before_any_answer_and_leaves_the_terminal_as_it_was() {
    let (product, _server) = unanswered();
    let mut console = product.terminal("--mouse", 80, 24);
    console.wait_for("prod-eu");
    console.press("?");
    console.wait_for("In this view");
    assert!(String::from_utf8_lossy(&console.written()).contains("connecting"));
    assert!(!console.is_restored());
    console.press("q");
    assert!(console.wait_for_exit().success());
    assert!(console.is_restored());
}

#[test]
fn a_signal_restores_the_terminal() {
    let (product, _server) = unanswered();
    for signal in ["TERM", "HUP", "INT", "QUIT"] {
        let mut console = product.terminal("", 80, 24);
        console.wait_for("1 Startup");
        console.signal(signal);
        console.wait_for_exit();
        assert!(console.is_restored(), "after {signal}");
    }
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_until_fg() {
    let (product, _server) = unanswered();
    let program = product.command("");
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-mc", "\"$0\"; echo back in the shell; read line; fg"])
        .arg(program.get_program());
    shell.envs(
        program
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let mut console = Terminal::start(&shell, 80, 24);
    console.wait_for("1 Startup");
    console.press("\x1a");
    console.wait_for("back in the shell");
    assert!(console.is_restored());
    console.press(key::ENTER);
    console.wait_for("1 Startup");
    console.press("q");
    console.wait_for_exit();
    assert!(console.is_restored());
}

#[test]
fn ascii_and_no_color_hold_for_the_whole_screen() {
    let (product, _server) = unanswered();
    let product = product.env("NO_COLOR", "1");
    let console = product.terminal("--ascii --theme dark --keymap serial", 160, 48);
    console.wait_for("1 Startup");
    console.press("?");
    console.wait_for("In this view");
    let written = String::from_utf8(console.written()).unwrap();
    assert!(written.is_ascii(), "{written:?}");
    let screen = console.screen();
    for cell in (0..48)
        .flat_map(|row| (0..160).map(move |column| (row, column)))
        .filter_map(|(row, column)| screen.cell(row, column))
    {
        assert_eq!([cell.fgcolor(), cell.bgcolor()], [vt100::Color::Default; 2]);
    }
}

#[test]
fn a_context_is_switched_on_request_and_the_kubeconfig_is_left_alone() {
    let (product, _server) = unanswered();
    let before = std::fs::read(product.path("kubeconfig")).unwrap();
    let console = product.terminal("", 80, 24);
    console.wait_for("prod-eu");
    console.press(":ctx nowhere\r");
    console.wait_for("The context was not switched");
    console.press("Xstag\r");
    console.wait_until("only the new context", |screen| {
        screen.contains("unwedge  staging") && !screen.contains("prod-eu")
    });
    assert_eq!(std::fs::read(product.path("kubeconfig")).unwrap(), before);
}

#[test]
fn a_mistake_in_a_keymap_is_told_before_the_screen_is_taken() {
    let (product, _server) = unanswered();
    product.write(
        "config/unwedge/keymaps/default.toml",
        "[keys]\nyaml = ['q']\n",
    );
    let mut console = product.terminal("", 400, 24);
    assert_eq!(console.wait_for_exit().exit_code(), 2);
    assert!(
        console
            .text()
            .contains("default.toml:2: `q` is given to `yaml`"),
        "{}",
        console.text()
    );
}

#[test]
fn a_closed_terminal_or_pipe_ends_it_quietly() {
    let (product, _server) = unanswered();
    let program = product.command("");
    // The shell outlives the terminal, to write down how the program ended.
    let mut shell = portable_pty::CommandBuilder::new("/bin/sh");
    shell.args(["-c", "trap : HUP; \"$0\"; echo $? > \"$1\""]);
    shell.args([program.get_program(), product.path("status").as_os_str()]);
    program
        .get_envs()
        .for_each(|(name, value)| shell.env(name, value.unwrap_or_default()));
    for round in 0..20 {
        let pty = portable_pty::native_pty_system()
            .openpty(Default::default())
            .unwrap();
        let mut child = pty.slave.spawn_command(shell.clone()).unwrap();
        std::io::Read::read_exact(&mut pty.master.try_clone_reader().unwrap(), &mut [0; 200])
            .unwrap();
        // Before, while and after the console starts to read keys.
        std::thread::sleep(std::time::Duration::from_millis(round * round));
        drop(pty);
        crate::harness::until("the program ends", || child.try_wait().unwrap().is_some());
        assert_eq!(
            std::fs::read_to_string(product.path("status")).unwrap(),
            "0\n"
        );
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut wait = product.command("wait --timeout 1s");
    let status = wait
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status()
        .unwrap();
    assert!(matches!(status.code(), Some(1 | 3)), "{status}");
}
