//! Picks a few series out of `/metrics`, which runs to megabytes.

use jiff::Timestamp;

use crate::model::DeprecatedApi;
use crate::model::{Metrics, WebhookMetrics};
use crate::source::live::connect::{ApiResult, ApiSession, Call, RequestError, shape};

pub async fn read(session: &ApiSession) -> ApiResult<Metrics> {
    let call = Call::get("/metrics").accepting("text/plain");
    let mut reply = session.send(&call).await?;
    let (mut metrics, mut rest, mut has_series) = (Metrics::default(), Vec::new(), false);
    while let Some(lines) = reply.lines(&mut rest).await? {
        for line in String::from_utf8_lossy(&lines).lines() {
            has_series |= line.starts_with("apiserver_");
            add(&mut metrics, line);
        }
    }
    metrics.deprecated_apis.get_or_insert_default();
    shape::unless(has_series, "an API server's metrics").map(|()| metrics)
}

pub async fn started(session: &ApiSession) -> ApiResult<Timestamp> {
    let call = Call::get("/metrics/slis").accepting("text/plain");
    let mut metrics = Metrics::default();
    for line in session.send(&call).await?.text().await?.lines() {
        add(&mut metrics, line);
    }
    metrics
        .process_start
        .ok_or_else(|| RequestError::Unreadable("no process_start_time_seconds".into()))
}

fn add(metrics: &mut Metrics, line: &str) -> Option<()> {
    if let Some(seconds) = line.strip_prefix("process_start_time_seconds ") {
        metrics.process_start = Timestamp::from_second(seconds.parse::<f64>().ok()? as i64).ok();
        return Some(());
    }
    let (series, rest) = line.strip_prefix("apiserver_")?.split_once('{')?;
    let (labels, value) = rest.rsplit_once("} ")?;
    let value: f64 = value.parse().ok()?;
    let label = |name: &str| {
        let mut pairs = labels.split(',').filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value.trim_matches('"'))
    };
    if series == "requested_deprecated_apis" {
        metrics
            .deprecated_apis
            .get_or_insert_default()
            .push(DeprecatedApi {
                group: label("group")?.into(),
                version: label("version")?.into(),
                resource: label("resource")?.into(),
                removed_release: label("removed_release").filter(|it| !it.is_empty())?.into(),
            });
        return Some(());
    }
    let series = series.strip_prefix("admission_webhook_")?;
    let name = label("name")?;
    let known = metrics
        .webhooks
        .iter()
        .position(|webhook| webhook.name == name)
        .unwrap_or_else(|| {
            metrics.webhooks.push(WebhookMetrics {
                name: name.into(),
                ..WebhookMetrics::default()
            });
            metrics.webhooks.len() - 1
        });
    let webhook = &mut metrics.webhooks[known];
    match series {
        "admission_duration_seconds_count" => webhook.calls += value as u64,
        "admission_duration_seconds_sum" => webhook.seconds += value,
        "fail_open_count" => webhook.failed_open += value as u64,
        "rejection_count" if label("error_type")? != "no_error" => {
            webhook.failed_closed += value as u64
        }
        _ => {}
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_are_summed_for_each_webhook_and_denials_are_not_failures() {
        let page = r#"
apiserver_admission_webhook_admission_duration_seconds_count{name="a.example",operation="CREATE"} 3
apiserver_admission_webhook_admission_duration_seconds_count{name="a.example",operation="UPDATE"} 4
apiserver_admission_webhook_admission_duration_seconds_sum{name="a.example",operation="UPDATE"} 1.5
apiserver_admission_webhook_fail_open_count{name="a.example",type="admit"} 2
apiserver_admission_webhook_rejection_count{error_type="no_error",name="a.example"} 9
apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="a.example"} 1
process_start_time_seconds 1.70000000012e+09"#;
        let mut metrics = Metrics::default();
        for line in page.lines() {
            add(&mut metrics, line);
        }
        let webhook = WebhookMetrics {
            name: "a.example".into(),
            calls: 7,
            seconds: 1.5,
            failed_open: 2,
            failed_closed: 1,
        };
        assert_eq!(metrics.webhooks, [webhook]);
        assert_eq!(
            metrics.process_start.map(Timestamp::as_second),
            Some(1_700_000_000)
        );
    }
}
