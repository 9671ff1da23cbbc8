//! The API server's own readiness checks.

use std::time::Duration;

use futures::future::join_all;
use itertools::Itertools;
use tokio::time::Instant;

use crate::model::{Health, HealthCheck, Text};
use crate::source::live::connect::{ApiResult, ApiSession, Call, RequestError, shape};
use crate::source::live::discovery::escape;

const READYZ: &str = "/readyz";
const LIVEZ: &str = "/livez";
const SUMMARY_PATIENCE: Duration = Duration::from_secs(8);
/// How much longer than the other checks those of a healthy etcd may take.
const SECOND_LOOK: Duration = Duration::from_millis(1500);
/// A check of a dead etcd takes two seconds, unless the server is set to wait longer.
const REASON_PATIENCE: Duration = Duration::from_secs(6);
/// A starting server fails dozens of checks, all for one reason.
const REASONS_ASKED: usize = 4;

pub async fn read(session: &ApiSession) -> ApiResult<Health> {
    let mut health = match summary(session, READYZ, "", SUMMARY_PATIENCE).await {
        Err(RequestError::TimedOut) => explain_silence(session).await,
        read => read,
    }?;
    if !health
        .checks
        .iter()
        .any(|check| check.name.starts_with("etcd"))
        && let Some(etcd) = etcd_by_livez(session).await
    {
        health.ready &= etcd.failure.is_none();
        health.checks.insert(0, etcd);
    }
    Ok(health)
}

/// OpenShift and MicroShift leave etcd out of `/readyz`, but not out of `/livez`.
async fn etcd_by_livez(session: &ApiSession) -> Option<HealthCheck> {
    let failure = match summary(session, LIVEZ, "", SUMMARY_PATIENCE).await {
        Ok(live) => {
            live.checks
                .into_iter()
                .find(|check| check.name == "etcd")?
                .failure
        }
        Err(RequestError::TimedOut) => {
            summary(session, LIVEZ, "&exclude=etcd", SECOND_LOOK)
                .await
                .ok()?;
            Some(silence())
        }
        Err(_) => return None,
    };
    Some(HealthCheck {
        name: "etcd".into(),
        failure: failure.map(|reason| format!("{reason} (by /livez)").into()),
    })
}

fn silence() -> Text {
    format!(
        "no answer in {} s, while the other checks answer",
        SUMMARY_PATIENCE.as_secs()
    )
    .into()
}

/// Either the connection was dead, or the two etcd checks hang. They run one after the other, and OpenShift
/// gives each nine seconds.
async fn explain_silence(session: &ApiSession) -> ApiResult<Health> {
    session.reconnect().await;
    let started = Instant::now();
    let without_etcd = "&exclude=etcd&exclude=etcd-readiness";
    let mut rest = summary(session, READYZ, without_etcd, SUMMARY_PATIENCE).await?;
    match summary(session, READYZ, "", SECOND_LOOK + started.elapsed()).await {
        Err(RequestError::TimedOut) => {}
        read => return read,
    }
    rest.checks.retain(|check| !check.name.starts_with("etcd"));
    let etcd = HealthCheck {
        name: "etcd".into(),
        failure: Some(silence()),
    };
    rest.checks.insert(0, etcd);
    rest.ready = false;
    Ok(rest)
}

async fn summary(
    session: &ApiSession,
    endpoint: &str,
    more: &str,
    patience: Duration,
) -> ApiResult<Health> {
    let call = Call::get(format!("{endpoint}?verbose{more}")).with_patience(patience);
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
    let asking: Vec<_> = failing
        .map(|check| add_reason(session, endpoint, check))
        .collect();
    join_all(asking).await;
    Ok(Health { ready, checks })
}

/// The summary withholds reasons. Each check's own page gives one, to those who may read it.
async fn add_reason(session: &ApiSession, endpoint: &str, check: &mut HealthCheck) {
    let page = check.name.split('/').map(escape).join("/");
    let call = Call::get(format!("{endpoint}/{page}")).with_patience(REASON_PATIENCE);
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
