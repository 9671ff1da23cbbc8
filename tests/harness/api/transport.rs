//! Blocking HTTP requests to an API server.

use std::sync::LazyLock;
use std::sync::mpsc::Sender;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_util::task::AbortOnDropHandle;

const DEADLINE: Duration = Duration::from_secs(30);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("a runtime")
});

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message} (HTTP status {code:?})")]
pub struct ApiError {
    /// `None` if the server gave no answer.
    pub code: Option<u16>,
    pub message: String,
}

#[derive(Clone)]
pub struct Transport(kube::Client);

impl Transport {
    pub fn connect(kubeconfig: &str) -> Self {
        let kubeconfig = Kubeconfig::from_yaml(kubeconfig).expect("a valid kubeconfig");
        RUNTIME.block_on(async {
            let config =
                kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
                    .await;
            let mut config = config.expect("a usable kubeconfig");
            config.default_retry = false;
            config.disable_compression = true;
            config.proxy_url = None;
            config.headers.push((
                http::header::USER_AGENT,
                http::HeaderValue::from_static("harness"),
            ));
            Self(kube::Client::try_from(config).expect("a client"))
        })
    }

    /// The answer as JSON, or as one string if it is not JSON.
    pub fn send(
        &self,
        request: http::request::Builder,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let body = body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into());
        let request = request.body(body).expect("a valid request");
        let exchange = async {
            let response = self.0.send(request).await?;
            Ok::<_, kube::Error>((
                response.status(),
                response.into_body().collect_bytes().await?,
            ))
        };
        let (status, bytes) = RUNTIME
            .block_on(async { tokio::time::timeout(DEADLINE, exchange).await })
            .map_err(|late| ApiError {
                code: None,
                message: late.to_string(),
            })?
            .map_err(|error| ApiError {
                code: None,
                message: error.to_string(),
            })?;
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        let answer = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::String(text()));
        if status.is_success() {
            return Ok(answer);
        }
        Err(ApiError {
            code: Some(status.as_u16()),
            message: answer["message"].as_str().map_or_else(text, Into::into),
        })
    }

    /// Nudges whenever the collection changes, across restarts of the server, until the handle is dropped.
    pub fn on_change(&self, collection: &str, nudge: Sender<()>) -> AbortOnDropHandle<()> {
        let (client, uri) = (self.0.clone(), format!("{collection}?watch=true"));
        AbortOnDropHandle::new(RUNTIME.spawn(async move {
            loop {
                let request = http::Request::get(&uri)
                    .body(Body::empty())
                    .expect("a valid request");
                if let Ok(mut response) = client.send(request).await {
                    while let Some(Ok(_)) = response.body_mut().frame().await {
                        let _ = nudge.send(());
                    }
                }
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }))
    }
}
