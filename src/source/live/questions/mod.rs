//! Serves one question: asks it, and asks again when the answer may have changed.

mod health;
mod metrics;
mod probe;
mod review;
mod webhook;

use std::time::Duration;

use super::connect::{ApiResult, Call};
use super::discovery::discover;
use super::worker::{Worker, backoff};
use crate::model::{Answer, Gap, HealthCheck, Kind, Observation, ProbeOutcome, Question, kind};

const UNTIL_READY: Duration = Duration::from_secs(1);

pub async fn serve(worker: Worker, question: Question) {
    let (mut told, mut failures) = (None, 0);
    loop {
        let outcome = worker
            .persist(|| ask(&worker, &question))
            .await
            .map_err(Gap::from);
        failures = if outcome.is_ok() { 0 } else { failures + 1 };
        let pause = match &outcome {
            Ok(answer) => interval(answer),
            // A starting server refuses all until it has read its roles, and this is how the others learn of that.
            Err(_) if question == Question::Health => UNTIL_READY,
            Err(_) => backoff(failures),
        };
        if told.as_ref() != Some(&outcome) {
            told = Some(outcome.clone());
            let observation = Observation::outcome(question.clone(), outcome);
            worker.report(observation).await;
        }
        if !worker.follows() {
            return;
        }
        worker.rest(pause).await;
    }
}

async fn ask(worker: &Worker, question: &Question) -> ApiResult<Answer> {
    let session = worker.session();
    let _slot = match question {
        Question::Access(_) | Question::Probe(_) => {
            Some(worker.shared.questions.take(worker.urgency.clone()).await)
        }
        _ => None,
    };
    Ok(match question {
        Question::Health => {
            let health = health::read(session).await?;
            let is_failing_etcd = |it: &HealthCheck| it.name == "etcd" && it.failure.is_some();
            let is_down = health.checks.iter().any(is_failing_etcd);
            worker.shared.etcd_is_down.send_replace(is_down);
            Answer::Health(health)
        }
        Question::Version => Answer::Version(session.json(&Call::get("/version")).await?),
        Question::Discovery => Answer::Discovery(discover(session).await?),
        Question::Metrics => Answer::Metrics(worker.unless_hung(metrics::read(session)).await?),
        Question::Started => Answer::Started(worker.unless_hung(metrics::started(session)).await?),
        Question::Host(_) => std::future::pending().await,
        Question::Identity => Answer::Identity(review::identity(session).await?),
        Question::Access(access) => Answer::Allowed(review::allowed(session, access).await?),
        Question::Probe(probe) => {
            Answer::Probe(worker.unless_hung(probe::run(session, probe)).await?)
        }
    })
}

fn interval(answer: &Answer) -> Duration {
    Duration::from_secs(match answer {
        Answer::Health(health) if !health.ready => return UNTIL_READY,
        Answer::Health(_) => 3,
        Answer::Probe(ProbeOutcome::Refused(_)) => 4,
        Answer::Probe(ProbeOutcome::Admitted) => 20,
        Answer::Discovery(_) | Answer::Allowed(_) => 30,
        Answer::Metrics(_) | Answer::Started(_) => 60,
        Answer::Version(_) | Answer::Identity(_) | Answer::Host(_) => 600,
    })
}

/// Whether a change to an object of this kind can change the answer.
pub fn depends_on(question: &Question, changed: Kind) -> bool {
    match question {
        Question::Discovery => matches!(changed, kind::CRD | kind::API_SERVICE),
        Question::Access(_) => changed.group == kind::ROLE.group,
        Question::Probe(_) => bears_on_admission(changed),
        Question::Health
        | Question::Version
        | Question::Metrics
        | Question::Started
        | Question::Host(_)
        | Question::Identity => false,
    }
}

pub fn bears_on_admission(changed: Kind) -> bool {
    use kind::*;
    [ROLE.group, POLICY.group].contains(&changed.group)
        || matches!(
            changed,
            NAMESPACE | SERVICE_ACCOUNT | QUOTA | LIMIT_RANGE | PRIORITY_CLASS | RUNTIME_CLASS
        )
        || matches!(
            changed,
            SCC | ENDPOINT_SLICE | DEPLOYMENT | DAEMON_SET | STATEFUL_SET
        )
}
