//! An answer's body, read as it arrives and never waited for without a limit.

use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use tokio::time::timeout;

use super::error::{ApiResult, RequestError};
use super::session::ApiSession;
use crate::model::Text;

const LONGEST_PAUSE: u64 = 60;
const LONGEST_PAGE: usize = 200;

pub struct HttpResponse<'a> {
    pub(super) session: &'a ApiSession,
    pub(super) response: Response<Body>,
    pub(super) patience: Duration,
}

impl HttpResponse<'_> {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    /// The pause that an overloaded or starting server asks for.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let asked = self.response.headers().get(header::RETRY_AFTER);
        let seconds = asked.and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        let seconds = match self.status() {
            StatusCode::TOO_MANY_REQUESTS => seconds.unwrap_or(1),
            StatusCode::SERVICE_UNAVAILABLE => seconds?,
            _ => return None,
        };
        Some(Duration::from_secs(seconds.clamp(1, LONGEST_PAUSE)))
    }

    pub async fn chunk(&mut self) -> ApiResult<Option<Bytes>> {
        let frame = timeout(self.patience, self.response.body_mut().frame()).await;
        let frame = frame.map_err(|_| RequestError::TimedOut)?.transpose()?;
        self.session.hear();
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub async fn bytes(mut self) -> ApiResult<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    pub async fn text(self) -> ApiResult<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).into_owned())
    }

    /// The next whole lines, each with its newline. `rest` keeps an unfinished line between calls.
    pub async fn lines(&mut self, rest: &mut Vec<u8>) -> ApiResult<Option<Vec<u8>>> {
        while let Some(chunk) = self.chunk().await? {
            let Some(end) = chunk.iter().rposition(|byte| *byte == b'\n') else {
                rest.extend_from_slice(&chunk);
                continue;
            };
            let mut lines = std::mem::replace(rest, chunk[end + 1..].to_vec());
            lines.extend_from_slice(&chunk[..=end]);
            return Ok(Some(lines));
        }
        Ok(None)
    }

    /// The message of the API's `Status`, or the start of whatever a proxy sent in its place.
    pub async fn into_error(self) -> RequestError {
        #[derive(Deserialize)]
        struct StatusBody {
            message: Text,
        }
        let status = self.status();
        let body = self.text().await.unwrap_or_default();
        let message = serde_json::from_str(&body)
            .map(|StatusBody { message }| message)
            .unwrap_or_else(|_| {
                let page: String = body.chars().take(LONGEST_PAGE).collect();
                format!("{status} {page}").trim_end().into()
            });
        RequestError::Status {
            code: status.as_u16(),
            message,
        }
    }
}
