//! Files as people really save them, damaged ones, and those past a limit.

use super::*;

fn two_pods() -> Value {
    list("Pod", &[object("Pod", "shop/a"), object("Pod", "shop/b")])
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    open_bytes(bytes).err().expect("a refusal")
}

#[test]
fn a_file_from_windows_reads_as_a_clean_one() {
    for clean in [yaml(&two_pods()), pretty(&two_pods())] {
        let text = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into_bytes(), utf16] {
            let dump = open_bytes(bytes).unwrap();
            assert_eq!(dump.knows(kind::POD, "shop/b"), "present");
            assert!(!dump.remarks().contains("read"), "{}", dump.remarks());
        }
    }
}

#[test]
fn an_unreadable_file_is_named_and_the_rest_is_used() {
    let mut files = must_gather();
    let broken = "apiVersion: v1\nitems:\n- data:\n    key: hunter2\n  kind: Secret\n  type: a: b\nkind: SecretList\n";
    files.push((
        "image/namespaces/dns/core/secrets.yaml".into(),
        broken.into(),
    ));
    let dump = open_folder(&files);
    dump.assert_remarks("dns/core/secrets.yaml");
    dump.assert_remarks("line 6");
    assert!(!dump.remarks().contains("hunter2"), "{}", dump.remarks());
    assert_eq!(dump.knows(kind::SECRET, "dns/tls"), "unseen");
    assert_eq!(dump.knows(kind::POD, "dns/dns-1"), "present");
}

#[test]
fn an_item_that_does_not_fit_its_kind_is_unseen_and_not_absent() {
    let mut pods = two_pods();
    pods["items"][0]["status"] = Value::Null;
    pods["items"][1]["spec"] = json!({"containers": "none"});
    let dump = open_folder(&files([("namespaces/shop/core/pods.yaml", yaml(&pods))]));
    assert_eq!(dump.knows(kind::POD, "shop/a"), "present");
    assert_eq!(dump.knows(kind::POD, "shop/b"), "unseen");
    dump.assert_remarks("Pod \"b\"");
}

#[test]
fn a_list_cut_short_gives_its_whole_items_only() {
    let mut pods = two_pods();
    pods["items"][1]["status"] = json!({"phase": "Running"});
    for (text, cut) in [(yaml(&pods), "status:"), (pretty(&pods), "\"status\"")] {
        let dump = open_bytes(&text[..text.find(cut).unwrap()]).unwrap();
        assert_eq!(dump.knows(kind::POD, "shop/a"), "present");
        assert_eq!(dump.knows(kind::POD, "shop/b"), "unseen");
        dump.assert_remarks("could not be read");
    }
}

#[test]
fn an_archive_cut_anywhere_warns_and_proves_nothing_false() {
    let files = must_gather();
    for (whole, trailer) in [
        (tar(&files), 512),
        (gzip(&tar(&files)), 30),
        (zip(&files), 1200),
    ] {
        let opened = (0..whole.len() - trailer)
            .step_by(32)
            .filter_map(|cut| open_bytes(&whole[..cut]).ok());
        let mut with_the_pod = 0;
        for dump in opened {
            dump.assert_remarks("truncated");
            assert_ne!(dump.knows(kind::POD, "dns/dns-1"), "absent");
            assert_eq!(dump.knows(kind::NODE, "b"), "unseen");
            with_the_pod += usize::from(dump.knows(kind::POD, "dns/dns-1") == "present");
        }
        assert!(with_the_pod > 0);
    }
}

#[test]
fn entries_that_point_outside_touch_nothing() {
    let outside = tempfile::tempdir().unwrap();
    let target = outside.path().join("node.yaml");
    fs::write(&target, yaml(&object("Node", "outside"))).unwrap();
    let pod = yaml(&object("Pod", "shop/a"));
    let archive = tar(&files([
        ("../escaped.yaml", pod.clone()),
        (target.to_str().unwrap(), pod.clone()),
    ]));
    let dump = open_bytes(archive).unwrap();
    assert_eq!(fs::read_dir(dump._folder.path()).unwrap().count(), 1);
    assert!(fs::read_to_string(&target).unwrap().contains("outside"));

    let linked = open(|root| {
        fs::create_dir(root).unwrap();
        fs::write(root.join("pod.yaml"), pod).unwrap();
        std::os::unix::fs::symlink(&target, root.join("node.yaml")).unwrap();
    });
    assert_eq!(linked.unwrap().knows(kind::NODE, "outside"), "unseen");
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    assert!(refusal(gzip(&gzip(&gzip(b"{}")))).contains("compressed more than 2 times"));
    let deep = format!("{}1{}", "[".repeat(5000), "]".repeat(5000));
    assert!(refusal(format!("{{\"spec\": {deep}}}")).contains("recursion limit"));
    let nested: String = (0..500)
        .map(|depth| format!("{}a:\n", " ".repeat(depth)))
        .collect();
    assert!(refusal(nested).to_lowercase().contains("depth"));

    let mut header = tar::Header::new_gnu();
    header.set_path("current.log").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    let bomb = [gzip(header.as_bytes()), gzip(&[0; 1 << 20]).repeat(1024)].concat();
    assert!(refusal(gzip(&bomb)).contains("500 times its size"));
}

#[test]
fn a_file_that_is_no_dump_says_what_would_do() {
    for text in [
        "",
        "NAME  READY  STATUS\nweb   1/1    Running\n",
        "apiVersion: v1\nkind: Config\nusers: []\n",
    ] {
        let said = refusal(text);
        assert!(
            said.contains("no Kubernetes objects. Give a snapshot"),
            "{said}"
        );
    }
    assert!(
        refusal(zip(&files([("inner.tar.gz", "x".into())]))).contains("name inner.tar.gz itself")
    );
}
