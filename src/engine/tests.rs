//! Several sources on one engine, and several engines in one process.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use crate::model::{
    Connection, Gap, Inquiry, Log, LogId, LogLine, Observation, Outage, SourceId, Want,
};
use crate::source::Link;

fn kubelet_of(host: &str) -> LogId {
    LogId::Program {
        source: SourceId::Host(host.into()),
        program: "kubelet".into(),
    }
}

/// A host that answers each want for its log with one line: its own name.
async fn attach(link: &Link, host: &'static str, state: Connection) {
    let (mut port, id) = (link.port(), kubelet_of(host));
    port.tell([Observation::Connection(id.source(), state.clone())])
        .await;
    tokio::spawn(async move {
        let want = Want::Lines(id.clone());
        while !state.is_down() && port.wants.changed().await.is_ok() {
            if port.wants.borrow().contains_key(&want) {
                let mut log = Log::default();
                log.push(LogLine {
                    message: host.into(),
                    ..LogLine::default()
                });
                let (id, log) = (id.clone(), Arc::new(log));
                port.tell([Observation::Read { id, log }]).await;
            }
        }
    });
}

async fn examine(hosts: [(&'static str, Connection); 2]) -> [Result<String, Gap>; 3] {
    let link = Link::new(Default::default());
    for (host, state) in hosts {
        attach(&link, host, state).await;
    }
    let mut engine = Engine::running(link);
    engine.catch_up();
    let first_lines = |inquiry: &Inquiry| {
        ["a", "b", "c"].map(|host| Ok(inquiry.log(kubelet_of(host))?.lines[0].message.to_string()))
    };
    engine.settle(Duration::from_secs(60), first_lines).await
}

#[tokio::test]
async fn each_engine_hears_its_own_sources_and_waits_for_none_that_is_down() {
    let down = Connection::down(Outage::Refused, "");
    let one = tokio::spawn(examine([("a", Connection::Up), ("b", down)]));
    let other = tokio::spawn(examine([("b", Connection::Up), ("c", Connection::Up)]));
    let cut_off = Err(Gap::Failed("no connection".into()));
    assert_eq!(
        one.await.unwrap(),
        [Ok("a".into()), cut_off, Err(Gap::NotCaptured)]
    );
    assert_eq!(
        other.await.unwrap(),
        [Err(Gap::NotCaptured), Ok("b".into()), Ok("c".into())]
    );
}
