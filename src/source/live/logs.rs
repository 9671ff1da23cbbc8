//! Reads the tail of a container's log, for rules and for the console.

use std::sync::Arc;
use std::time::Duration;

use super::cluster::Cluster;
use super::connect::{ApiResult, ApiSession, Call, RequestError};
use super::discovery::{escape, object_path};
use super::worker::Worker;
use crate::model::{ContainerLog, ContainerRun, Gap, Log, LogId, Observation, Text};

/// A kubelet starts a new file at 10 MiB, and serves only the newest.
const LONGEST: usize = 12 << 20;
/// A log comes through a kubelet, which can hang while the API server is well.
const PATIENCE: Duration = Duration::from_secs(3);
const INTERVAL: Duration = Duration::from_secs(8);

impl Cluster {
    /// Its last lines, as they were written.
    pub async fn log(&self, log: &ContainerLog, lines: usize) -> ApiResult<Vec<Text>> {
        let call = call(&self.session, log, &format!("tailLines={lines}")).await?;
        let text = self.session.send(&call).await?.text().await?;
        Ok(text.lines().map(Text::new).collect())
    }

    /// Sends its last lines and then each new one, until the container ends.
    pub async fn follow_log(
        &self,
        log: &ContainerLog,
        lines: usize,
        mut to: impl FnMut(Vec<Text>),
    ) -> ApiResult<()> {
        let call = call(
            &self.session,
            log,
            &format!("follow=true&tailLines={lines}"),
        )
        .await?;
        let call = call.with_patience(Duration::from_hours(1));
        let (mut reply, mut rest) = (self.session.send(&call).await?, Vec::new());
        while let Some(new) = reply.lines(&mut rest).await? {
            to(String::from_utf8_lossy(&new)
                .lines()
                .map(Text::new)
                .collect());
        }
        Ok(())
    }
}

async fn call(session: &ApiSession, log: &ContainerLog, options: &str) -> ApiResult<Call> {
    Ok(Call::get(format!(
        "{}/log?container={}&previous={}&limitBytes={LONGEST}&{options}",
        object_path(session, &log.pod).await?,
        escape(&log.container),
        log.run == ContainerRun::Previous,
    )))
}

pub async fn serve(worker: Worker, log: ContainerLog) {
    if !worker.shared.reads_logs {
        return worker.report_gap(Gap::NotCaptured).await;
    }
    let mut told = None;
    loop {
        let outcome = tail(&worker, &log).await.map(Arc::new).map_err(Gap::from);
        if told.as_ref() != Some(&outcome) {
            told = Some(outcome.clone());
            let id = LogId::Container(log.clone());
            match outcome {
                Ok(log) => worker.report(Observation::Read { id, log }).await,
                Err(gap) => worker.report_gap(gap).await,
            }
        }
        if !worker.follows() {
            return;
        }
        worker.rest(INTERVAL).await;
    }
}

async fn tail(worker: &Worker, log: &ContainerLog) -> ApiResult<Log> {
    let _slot = worker.shared.logs.take(worker.urgency.clone()).await;
    let options = format!("timestamps=true&tailLines={}", ContainerLog::TAIL);
    let call = call(worker.session(), log, &options)
        .await?
        .with_patience(PATIENCE);
    let text = match worker.session().exchange(&call).await {
        Ok(reply) if reply.status().is_success() => reply.text().await?,
        // The container has not run yet, or that run has been cleared away.
        Ok(reply) if reply.status() == 400 => String::new(),
        Ok(reply) => return Err(reply.into_error().await),
        // The API server passes on a kubelet's 401 as its own.
        Err(RequestError::Unreachable { detail, .. }) => {
            return Err(RequestError::Unreadable(detail));
        }
        Err(error) => return Err(error),
    };
    let lines = text.lines();
    Ok(Log::of_container(lines.filter(|line| {
        !line.starts_with("unable to retrieve container logs for")
    })))
}
