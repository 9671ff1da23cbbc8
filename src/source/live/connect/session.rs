//! The client of one context: made on first use, and made again when its credentials lapse.

use std::fs;
use std::sync::{Mutex as SyncMutex, PoisonError};
use std::time::Duration;

use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use kube::client::Body;
use kube::{Client, Config};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::discovery_cache::DiscoveryCache;
use super::error::{ApiResult, RequestError};
use super::kubeconfig::{KubeconfigError, Target};
use super::plugin::TerminalAccess;
use super::reply::HttpResponse;
use super::{kubeconfig, plugin};
use crate::model::{Medium, Origin, Outage};
use crate::source::link::Clock;

const USER_AGENT: &str = concat!("unwedge/", env!("CARGO_PKG_VERSION"));
/// Credentials are fetched no more often than this, however many requests are turned down.
const RENEWAL_PAUSE: Duration = Duration::from_secs(3);
const PLUGIN_PATIENCE: Duration = Duration::from_secs(15);

pub struct ApiSession {
    pub origin: Origin,
    pub contexts: Vec<String>,
    pub authorities: Vec<Vec<u8>>,
    pub clock: Clock,
    pub discovery: DiscoveryCache,
    /// Names its context, so that `kubectl config use-context` in another window cannot redirect a renewal.
    target: Target,
    opened: Config,
    current: Mutex<Option<Attempt>>,
    heard: SyncMutex<Instant>,
}

struct Attempt {
    at: Instant,
    outcome: ApiResult<SignedIn>,
}

struct SignedIn {
    client: Client,
    config: Config,
    expires: Option<Timestamp>,
}

/// One request.
#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub path: String,
    pub accept: &'static str,
    pub body: Option<Value>,
    /// How long the server may stay silent, before its answer and within it.
    pub patience: Duration,
}

impl Call {
    pub fn get(path: impl Into<String>) -> Self {
        let (accept, patience) = ("application/json, */*", Duration::from_secs(10));
        Self {
            method: Method::GET,
            path: path.into(),
            accept,
            body: None,
            patience,
        }
    }

    pub fn with_body(method: Method, path: impl Into<String>, body: Value) -> Self {
        Self {
            method,
            body: Some(body),
            ..Self::get(path)
        }
    }

    pub fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    fn request(&self) -> Result<Request<Body>, http::Error> {
        let request = Request::builder()
            .method(&self.method)
            .uri(&self.path)
            .header(header::ACCEPT, self.accept);
        let Some(body) = &self.body else {
            return request.body(Body::empty());
        };
        let format = if self.method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        request
            .header(header::CONTENT_TYPE, format)
            .body(body.to_string().into_bytes().into())
    }
}

impl ApiSession {
    pub fn open(target: &Target) -> Result<Self, KubeconfigError> {
        super::tls::install();
        let kubeconfig::Loaded {
            config,
            context,
            contexts,
        } = kubeconfig::load(target)?;
        let url = &config.cluster_url;
        let host = url
            .authority()
            .and_then(|authority| authority.as_str().rsplit('@').next())
            .unwrap_or("");
        let server = format!(
            "{}://{host}{}",
            url.scheme_str().unwrap_or("https"),
            url.path().trim_end_matches('/')
        );
        Ok(Self {
            origin: Origin {
                medium: Medium::Live,
                context: context.as_str().into(),
                server: server.into(),
                namespace: config.default_namespace.as_str().into(),
                ..Origin::default()
            },
            contexts,
            authorities: config.root_cert.clone().unwrap_or_default(),
            clock: Clock::default(),
            discovery: DiscoveryCache::default(),
            target: Target {
                context: Some(context),
                ..target.clone()
            },
            opened: config,
            current: Mutex::default(),
            heard: SyncMutex::new(Instant::now()),
        })
    }

    pub async fn sign_in(&self) {
        let mut current = self.current.lock().await;
        *current = Some(self.attempt(TerminalAccess::Offered).await);
    }

    async fn client(&self) -> ApiResult<Client> {
        let mut current = self.current.lock().await;
        current.take_if(|attempt| {
            let has_lapsed =
                |signed_in: &SignedIn| signed_in.expires.is_some_and(|end| end <= Timestamp::now());
            attempt.at.elapsed() > RENEWAL_PAUSE
                && attempt.outcome.as_ref().map_or(true, has_lapsed)
        });
        let attempt = match &mut *current {
            Some(attempt) => attempt,
            none => none.insert(self.attempt(TerminalAccess::Withheld).await),
        };
        let signed_in = attempt.outcome.as_ref().map_err(Clone::clone)?;
        Ok(signed_in.client.clone())
    }

    /// Makes the next request read the kubeconfig and run its plugin again.
    pub(super) async fn renew(&self) {
        let mut current = self.current.lock().await;
        current.take_if(|attempt| attempt.at.elapsed() > RENEWAL_PAUSE);
    }

    /// Abandons the pooled connections, which a broken path leaves open and mute.
    pub async fn reconnect(&self) {
        if let Some(attempt) = &mut *self.current.lock().await
            && let Ok(signed_in) = &mut attempt.outcome
            && let Ok(client) = Client::try_from(signed_in.config.clone())
        {
            signed_in.client = client;
        }
    }

    async fn attempt(&self, terminal: TerminalAccess) -> Attempt {
        let outcome = self.credentials(terminal).await;
        let outcome =
            outcome.map_err(|cause| RequestError::unreachable(Outage::NoCredentials, cause));
        Attempt {
            at: Instant::now(),
            outcome,
        }
    }

    async fn credentials(&self, terminal: TerminalAccess) -> Result<SignedIn, String> {
        // The user may have logged in again since. A file that now names another server is not followed.
        let mut config = match kubeconfig::load(&self.target) {
            Ok(reread) if reread.config.cluster_url == self.opened.cluster_url => reread.config,
            _ => self.opened.clone(),
        };
        // `kube` would resend writes, and hide an outage from reads for minutes.
        config.default_retry = false;
        config
            .headers
            .push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));
        let (user, mut expires) = (&mut config.auth_info, None);
        // `kube` would send the file's final newline as part of the token.
        if let Some(path) = user.token_file.take() {
            let token = fs::read_to_string(&path)
                .map_err(|error| format!("cannot read {path}: {error}"))?;
            user.token = Some(token.trim().to_owned().into());
        }
        if let Some(plugin) = user.exec.take().filter(|_| user.token.is_none()) {
            let patience = match terminal {
                TerminalAccess::Offered => Duration::MAX,
                TerminalAccess::Withheld => PLUGIN_PATIENCE,
            };
            let credentials = timeout(patience, plugin::run(&plugin, terminal))
                .await
                .map_err(|_| "the exec plugin did not finish; it may be waiting for a login")??;
            expires = credentials.expiration_timestamp;
            credentials.give_to(user);
        }
        let client = Client::try_from(config.clone()).map_err(|error| error.to_string())?;
        Ok(SignedIn {
            client,
            config,
            expires,
        })
    }

    /// When the server last sent anything.
    pub(super) fn last_heard(&self) -> Instant {
        *self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn hear(&self) {
        *self.heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    /// Every request goes out here. Its log has neither headers nor bodies, which can hold secrets.
    pub async fn traced(
        &self,
        request: Request<Body>,
        patience: Duration,
    ) -> ApiResult<Response<Body>> {
        let client = self.client().await?;
        let (method, path) = (request.method().clone(), request.uri().clone());
        let started = Instant::now();
        let answer = timeout(patience, client.send(request)).await;
        let status = match &answer {
            Ok(Ok(response)) => response.status().to_string(),
            Ok(Err(_)) => "no connection".to_owned(),
            Err(_) => "timed out".to_owned(),
        };
        let (context, took) = (&self.origin.context, started.elapsed());
        tracing::debug!(%context, %method, %path, status, ?took, "request");
        Ok(answer.map_err(|_| RequestError::TimedOut)??)
    }

    /// The server's answer, whatever its status. Credentials that it turns down are renewed once.
    pub async fn exchange(&self, call: &Call) -> ApiResult<HttpResponse<'_>> {
        for _ in 0..2 {
            let request = call
                .request()
                .map_err(|error| RequestError::Unreadable(error.to_string().into()))?;
            let response = self.traced(request, call.patience).await?;
            if let Some(date) = response.headers().get(header::DATE)
                && let Ok(date) = DateTimeParser::new().parse_timestamp(date.as_bytes())
            {
                self.clock.observe(date);
            }
            if response.status() != StatusCode::UNAUTHORIZED {
                self.hear();
                return Ok(HttpResponse {
                    session: self,
                    response,
                    patience: call.patience,
                });
            }
            self.renew().await;
        }
        Err(RequestError::unreachable(
            Outage::CredentialsRejected,
            "the API server answered 401 Unauthorized",
        ))
    }

    /// A successful answer. A server that asks for a pause gets it, and then the request again.
    pub async fn send(&self, call: &Call) -> ApiResult<HttpResponse<'_>> {
        let started = Instant::now();
        loop {
            let reply = self.exchange(call).await?;
            if reply.status().is_success() {
                return Ok(reply);
            }
            let pause = reply.retry_after();
            let error = reply.into_error().await;
            let Some(pause) = pause else {
                return Err(error);
            };
            if let RequestError::Status { message, .. } = &error
                && message.contains("conversion webhook")
            {
                return Err(RequestError::Unconvertible {
                    message: message.clone(),
                    pause,
                });
            }
            // Even the last refusal is waited out, so that the caller's own retry does not come early.
            sleep(pause).await;
            if started.elapsed() >= call.patience {
                return Err(error);
            }
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> ApiResult<T> {
        let body = self.send(call).await?.bytes().await?;
        Ok(serde_json::from_slice(&body)?)
    }
}
