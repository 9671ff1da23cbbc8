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
    for text in ["", "apiVersion: v1\nkind: Config\nusers: []\n"] {
        let said = refusal(text);
        assert!(
            said.contains("no Kubernetes objects. Give a snapshot"),
            "{said}"
        );
    }
    let table = "$ kubectl get pods\nNAME  READY  STATUS\nweb   1/1    Running\n";
    for said in [
        refusal(table),
        refusal(zip(&files([("pods.txt", table.into())]))),
    ] {
        assert!(
            said.contains("a table from `kubectl get`") && said.contains("-o yaml"),
            "{said}"
        );
    }
    assert!(refusal("Name:         web\nNamespace:    shop\n").contains("`kubectl describe`"));
    assert!(refusal("Mar 01 10:00:00 a systemd[1]: Started x.\n").contains("--journal"));
}

#[test]
fn aliases_are_bounded_over_the_whole_input() {
    let document = format!(
        "---\na: &a [{}]\nb: [{}]\n",
        "x,".repeat(200),
        "*a,".repeat(200)
    );
    let pod = yaml(&object("Pod", "shop/a"));
    assert_eq!(
        open_bytes(format!("{pod}{document}"))
            .unwrap()
            .knows(kind::POD, "shop/a"),
        "present"
    );
    let long = format!(
        "---\na: &a {}\nb: [{}]\n",
        "x".repeat(30_000),
        "*a,".repeat(10_000)
    );
    for bomb in [document.repeat(50), long] {
        assert!(refusal(format!("{pod}{bomb}")).contains("aliases expand"));
    }
    assert!(
        refusal(format!("{{\"spec\": [{}0]}}", "[],".repeat(300_000))).contains("maps and lists")
    );
}

#[test]
fn prompts_and_appended_outputs_read_as_the_data_alone() {
    let (a, b, c) = (
        object("Pod", "shop/a"),
        object("Pod", "shop/b"),
        list("", &[object("Node", "c")]),
    );
    let pasted = format!(
        "Here is the dump:\n```\n[root@cp ~]# kubectl get pod a -o yaml\n{}{}me@cp:~$ kubectl get nodes -o json\n{}error: no such kind\n```\n",
        yaml(&a),
        yaml(&b),
        pretty(&c)
    );
    for bytes in [
        pasted.clone().into_bytes(),
        zip(&files([("output.txt", pasted)])),
    ] {
        let dump = open_bytes(bytes).unwrap();
        let known = [
            dump.knows(kind::POD, "shop/a"),
            dump.knows(kind::POD, "shop/b"),
            dump.knows(kind::NODE, "c"),
        ];
        assert_eq!(known, ["present"; 3]);
        assert!(!dump.remarks().contains("read"), "{}", dump.remarks());
    }
}

#[test]
fn a_cut_within_a_quote_costs_only_that_item() {
    let text = "apiVersion: v1\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: a}}\n- apiVersion: v1\n  message: 'cut";
    assert_eq!(
        open_bytes(text).unwrap().knows(kind::POD, "shop/a"),
        "present"
    );
}

#[test]
fn only_all_of_a_cluster_is_a_whole_picture() {
    let is_partial = |bytes: &[u8]| open_bytes(bytes).unwrap().snapshot.origin.is_partial;
    let whole = tar(&must_gather());
    assert!(!is_partial(&whole));
    assert!(is_partial(&whole[..whole.len() - 2000]));
    assert!(is_partial(
        yaml(&list("", &[object("Node", "a"), object("Pod", "shop/a")])).as_bytes()
    ));
}

#[test]
fn archives_open_within_archives_in_every_compression() {
    let wrap = |name: &str, inner: &[u8]| {
        let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(inner.len() as u64);
        archive.append_data(&mut header, name, inner).unwrap();
        archive.into_inner().unwrap()
    };
    let plain = tar(&must_gather());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(&plain).unwrap();
    for packed in [
        bzip2.finish().unwrap(),
        zstd::encode_all(&plain[..], 1).unwrap(),
        zip(&must_gather()),
    ] {
        let dump = open_bytes(wrap("outer.tgz", &gzip(&wrap("inner.tar.zst", &packed)))).unwrap();
        assert_eq!(dump.knows(kind::POD, "dns/dns-2"), "absent");
        assert_eq!(dump.log("dns", "dns-1"), ["ready|\u{fffd}[2Jserving"]);
    }
    let deep = (0..3).fold(plain, |inner, _| wrap("a.tar", &inner));
    assert!(refusal(deep).contains("nested more than 2 deep"));
}

#[test]
fn redacted_values_cost_no_object() {
    let pod = "- apiVersion: v1\n  kind: Pod\n  metadata: {namespace: shop, name: a, generation: ***HIDDEN***}\n  status:\n    podIP: ***HIDDEN***\n";
    let dump = open_bytes(pod).unwrap();
    assert_eq!(dump.knows(kind::POD, "shop/a"), "present");
    assert!(!dump.remarks().contains("read"), "{}", dump.remarks());
}
