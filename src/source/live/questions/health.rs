//! The API server's own readiness checks.

use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::Instant;

use crate::model::{Health, HealthCheck, Text};
use crate::source::live::connect::{ApiSession, Call, RequestError, shape};
use crate::source::live::discovery::escape;

const SUMMARY_PATIENCE: Duration = Duration::from_secs(8);
/// How much longer than the other checks those of a healthy etcd may take.
const SECOND_LOOK: Duration = Duration::from_millis(1500);
/// A check of a dead etcd takes two seconds, unless the server is set to wait longer.
const REASON_PATIENCE: Duration = Duration::from_secs(6);
/// A starting server fails dozens of checks, all for one reason.
const REASONS_ASKED: usize = 4;

pub async fn read(session: &ApiSession) -> Result<Health, RequestError> {
    match summary(session, "", SUMMARY_PATIENCE).await {
        Err(RequestError::TimedOut) => explain_silence(session).await,
        read => read,
    }
}

/// Either the connection was dead, or the two etcd checks hang. They run one after the other, and OpenShift
/// gives each nine seconds.
async fn explain_silence(session: &ApiSession) -> Result<Health, RequestError> {
    session.reconnect().await;
    let started = Instant::now();
    let mut rest = summary(
        session,
        "&exclude=etcd&exclude=etcd-readiness",
        SUMMARY_PATIENCE,
    )
    .await?;
    match summary(session, "", SECOND_LOOK + started.elapsed()).await {
        Err(RequestError::TimedOut) => {}
        read => return read,
    }
    let failure = format!(
        "no answer in {} s, while the other checks answer",
        SUMMARY_PATIENCE.as_secs()
    );
    rest.checks.retain(|check| !check.name.starts_with("etcd"));
    rest.checks.insert(
        0,
        HealthCheck {
            name: "etcd".into(),
            failure: Some(failure.into()),
        },
    );
    Ok(Health {
        ready: false,
        ..rest
    })
}

async fn summary(
    session: &ApiSession,
    more: &str,
    patience: Duration,
) -> Result<Health, RequestError> {
    let call = Call {
        patience,
        ..Call::get(format!("/readyz?verbose{more}"))
    };
    let reply = session.exchange(&call).await?;
    let ready = reply.status().is_success();
    if !ready && reply.status() != 500 {
        return Err(reply.into_error().await);
    }
    let page = reply.text().await?;
    let mut checks = parse(&page);
    let has_passed = page.trim() == "ok" || page.contains("check passed");
    shape::unless(
        !ready || has_passed || !checks.is_empty(),
        "a page of health checks",
    )?;
    let failing = checks
        .iter_mut()
        .filter(|check| check.failure.is_some())
        .take(REASONS_ASKED);
    let asking: Vec<_> = failing.map(|check| add_reason(session, check)).collect();
    stream::iter(asking)
        .buffer_unordered(REASONS_ASKED)
        .count()
        .await;
    Ok(Health { ready, checks })
}

/// The summary withholds reasons. Each check's own page gives one, to those who may read it.
async fn add_reason(session: &ApiSession, check: &mut HealthCheck) {
    let page: Vec<String> = check.name.split('/').map(escape).collect();
    let call = Call {
        patience: REASON_PATIENCE,
        ..Call::get(format!("/readyz/{}", page.join("/")))
    };
    if let Ok(reply) = session.exchange(&call).await
        && reply.status() == 500
        && let Ok(reason) = reply.text().await
    {
        check.failure = Some(
            reason
                .trim()
                .trim_start_matches("internal server error: ")
                .into(),
        );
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
