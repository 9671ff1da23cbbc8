//! The API server's own readiness checks.

use std::time::Duration;

use futures::future::join_all;
use itertools::Itertools;
use tokio::time::Instant;

use crate::model::{Health, HealthCheck, Text};
use crate::source::live::connect::{ApiResult, ApiSession, Call, RequestError, shape};
use crate::source::live::discovery::escape;

const SUMMARY_PATIENCE: Duration = Duration::from_secs(8);
/// How much longer than the other checks those of a healthy etcd may take.
const SECOND_LOOK: Duration = Duration::from_millis(1500);
/// A check of a dead etcd takes two seconds, unless the server is set to wait longer.
const REASON_PATIENCE: Duration = Duration::from_secs(6);
/// A starting server fails dozens of checks, all for one reason.
const REASONS_ASKED: usize = 4;

pub async fn read(session: &ApiSession) -> ApiResult<Health> {
    match summary(session, "", SUMMARY_PATIENCE).await {
        Err(RequestError::TimedOut) => explain_silence(session).await,
        read => read,
    }
}

/// Either the connection was dead, or the two etcd checks hang. They run one after the other, and OpenShift
/// gives each nine seconds.
async fn explain_silence(session: &ApiSession) -> ApiResult<Health> {
    session.reconnect().await;
    let started = Instant::now();
    let without_etcd = "&exclude=etcd&exclude=etcd-readiness";
    let mut rest = summary(session, without_etcd, SUMMARY_PATIENCE).await?;
    match summary(session, "", SECOND_LOOK + started.elapsed()).await {
        Err(RequestError::TimedOut) => {}
        read => return read,
    }
    let failure = format!(
        "no answer in {} s, while the other checks answer",
        SUMMARY_PATIENCE.as_secs()
    );
    rest.checks.retain(|check| !check.name.starts_with("etcd"));
    let etcd = HealthCheck {
        name: "etcd".into(),
        failure: Some(failure.into()),
    };
    rest.checks.insert(0, etcd);
    rest.ready = false;
    Ok(rest)
}

async fn summary(session: &ApiSession, more: &str, patience: Duration) -> ApiResult<Health> {
    let call = Call::get(format!("/readyz?verbose{more}")).with_patience(patience);
    let reply = session.exchange(&call).await?;
    let ready = reply.status().is_success();
    if !ready && reply.status() != 500 {
        return Err(reply.into_error().await);
    }
    let page = reply.text().await?;
    let mut checks = parse(&page);
    let has_passed = page.trim() == "ok" || page.contains("check passed");
    let is_page = !ready || has_passed || !checks.is_empty();
    shape::unless(is_page, "a page of health checks")?;
    let failing = checks
        .iter_mut()
        .filter(|check| check.failure.is_some())
        .take(REASONS_ASKED);
    let asking: Vec<_> = failing.map(|check| add_reason(session, check)).collect();
    join_all(asking).await;
    Ok(Health { ready, checks })
}

/// The summary withholds reasons. Each check's own page gives one, to those who may read it.
async fn add_reason(session: &ApiSession, check: &mut HealthCheck) {
    let page = check.name.split('/').map(escape).join("/");
    let call = Call::get(format!("/readyz/{page}")).with_patience(REASON_PATIENCE);
    if let Ok(reply) = session.exchange(&call).await
        && reply.status() == 500
        && let Ok(reason) = reply.text().await
    {
        let reason = reason.trim().trim_start_matches("internal server error: ");
        check.failure = Some(reason.into());
    }
}

fn parse(page: &str) -> Vec<HealthCheck> {
    let check = |line: &str| {
        let (name, outcome) = line.get(3..)?.split_once(' ')?;
        let failure = match line.get(..3)? {
            "[+]" => None,
            "[-]" => Some(Text::new(outcome.trim_start_matches("failed: "))),
            _ => return None,
        };
        Some(HealthCheck {
            name: name.into(),
            failure,
        })
    };
    page.lines().filter_map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_marked_line_is_a_check() {
        let checks = parse("[+]ping ok\n[-]etcd failed: reason withheld\nreadyz check failed\n");
        let read: Vec<_> = checks
            .iter()
            .map(|check| (check.name.as_str(), check.failure.as_deref()))
            .collect();
        assert_eq!(read, [("ping", None), ("etcd", Some("reason withheld"))]);
    }
}
