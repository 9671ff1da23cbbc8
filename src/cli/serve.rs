//! `unwedge serve`. Every answer is made from the latest reports, so no request reaches a cluster.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::exit::{Exit, Failure, tell};
use super::invocation::Invocation;
use super::{fleet, signals};
use crate::diagnose::Depth;
use crate::diagnose::vocabulary::{Fleet, words};
use crate::output;

struct Server {
    invocation: Invocation,
    reports: watch::Receiver<Fleet>,
}

pub async fn run(invocation: Invocation, listen: &str) -> Result<Exit, Failure> {
    let address = listen
        .strip_prefix(':')
        .map_or(listen.to_owned(), |port| format!("0.0.0.0:{port}"));
    let listener = TcpListener::bind(address).await.map_err(|error| {
        Failure::usage(format!("cannot listen on {listen}: {error}. Give --listen a free address, such as 127.0.0.1:9724."))
    })?;
    let (reports, stop) = (
        fleet::follow(&invocation, Depth::Watched).await?,
        signals::stop_request()?,
    );
    let (clusters, address) = (
        words::count(reports.borrow().0.len(), "cluster"),
        listener.local_addr().map_err(Failure::failed)?,
    );
    tell(format_args!(
        "Following {clusters}. Serving /metrics, /report and /healthz on http://{address}"
    ));
    let routes = Router::new()
        .route(
            "/metrics",
            get(|State(server)| answer(server, Server::metrics)),
        )
        .route(
            "/report",
            get(|State(server)| answer(server, Server::report)),
        )
        .route("/healthz", get(async || "ok\n"))
        .with_state(Arc::new(Server {
            invocation,
            reports,
        }));
    tokio::select! {
        served = axum::serve(listener, routes).into_future() => served.map_err(Failure::failed)?,
        () = stop => {}
    }
    Ok(Exit::Done)
}

/// A large fleet takes a while to write out, and the runtime's threads have the watches to read.
async fn answer(
    server: Arc<Server>,
    write: fn(&Server, &Fleet) -> Result<Response, Failure>,
) -> Response {
    let fleet = server.reports.borrow().clone();
    match tokio::task::spawn_blocking(move || write(&server, &fleet))
        .await
        .map_err(Failure::failed)
        .flatten()
    {
        Ok(response) => response,
        Err(failure) => (StatusCode::INTERNAL_SERVER_ERROR, failure.to_string()).into_response(),
    }
}

impl Server {
    fn metrics(&self, fleet: &Fleet) -> Result<Response, Failure> {
        Ok((
            [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
            self.invocation.metrics(fleet)?,
        )
            .into_response())
    }

    fn report(&self, fleet: &Fleet) -> Result<Response, Failure> {
        let json = match fleet.reports().next() {
            _ if self.invocation.is_fleet() => serde_json::to_string(&output::fleet::fields(fleet)),
            Some(report) => serde_json::to_string(&output::json::report(report)),
            None => {
                return Ok((
                    StatusCode::SERVICE_UNAVAILABLE,
                    "The first report is not ready yet.\n",
                )
                    .into_response());
            }
        };
        Ok((
            [(CONTENT_TYPE, "application/json")],
            json.map_err(Failure::failed)?,
        )
            .into_response())
    }
}
