//! Why a request had no useful answer.

use std::error::Error;
use std::io;
use std::iter::successors;
use std::time::Duration;

use rustls::{AlertDescription, CertificateError};

use crate::model::{Gap, Kind, Outage, Text};

pub type ApiResult<T> = Result<T, RequestError>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RequestError {
    /// The request did not reach an API server that knows the user.
    #[error("{detail}")]
    Unreachable { outage: Outage, detail: Text },
    #[error("{message}")]
    Status { code: u16, message: Text },
    /// The server asks for a pause, but waiting will not help: it cannot convert the objects of this kind.
    #[error("{message}")]
    Unconvertible { message: Text, pause: Duration },
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("the API server ended the watch early")]
    CutShort,
    #[error("the answer cannot be read: {0}")]
    Unreadable(Text),
    #[error("this cluster does not serve the kind {0}")]
    NotServed(Kind),
    #[error("the API {0} does not answer")]
    BrokenApi(&'static str),
    #[error("{0} is served by an aggregated API, which may not honour a dry run")]
    Aggregated(Kind),
    #[error("no dry run that this user may make reached it")]
    NotCalled,
}

impl RequestError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The pause that the server asked for, if it has yet to be taken.
    pub fn pause(&self) -> Option<Duration> {
        match self {
            Self::Unconvertible { pause, .. } => Some(*pause),
            _ => None,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub(super) fn unreachable(outage: Outage, detail: impl Into<Text>) -> Self {
        Self::Unreachable {
            outage,
            detail: detail.into(),
        }
    }
}

impl From<RequestError> for Gap {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Status { code: 403, .. } => Self::Forbidden,
            RequestError::TimedOut | RequestError::Status { code: 504, .. } => Self::TimedOut,
            error => Self::Failed(error.to_string().into()),
        }
    }
}

impl From<serde_json::Error> for RequestError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string().into())
    }
}

impl From<kube::Error> for RequestError {
    fn from(error: kube::Error) -> Self {
        let first: &(dyn Error + 'static) = &error;
        let causes = || successors(Some(first), |error| cause(*error));
        let outage = causes().find_map(outage).unwrap_or(Outage::Other);
        if causes().any(|cause| io_kind(cause) == Some(io::ErrorKind::UnexpectedEof)) {
            return Self::unreachable(outage, "the other side closed the connection");
        }
        Self::unreachable(outage, causes().last().unwrap_or(first).to_string())
    }
}

/// `io::Error::source` skips the error that it wraps, which is where TLS errors are.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

fn io_kind(error: &(dyn Error + 'static)) -> Option<io::ErrorKind> {
    error.downcast_ref().map(io::Error::kind)
}

fn outage(error: &(dyn Error + 'static)) -> Option<Outage> {
    if let Some(error) = error.downcast_ref::<rustls::Error>() {
        return tls_outage(error);
    }
    match io_kind(error) {
        Some(io::ErrorKind::ConnectionRefused) => Some(Outage::Refused),
        Some(io::ErrorKind::TimedOut) => Some(Outage::TimedOut),
        _ if error.is::<kube::client::AuthError>() => Some(Outage::NoCredentials),
        // The connector's error type is private, so its words are all there is.
        _ => error
            .to_string()
            .starts_with("dns error")
            .then_some(Outage::NameNotFound),
    }
}

fn tls_outage(error: &rustls::Error) -> Option<Outage> {
    use {AlertDescription as Alert, CertificateError as Certificate};
    match error {
        rustls::Error::InvalidCertificate(fault) => Some(match fault {
            Certificate::Expired | Certificate::ExpiredContext { .. } => Outage::CertificateExpired,
            Certificate::NotValidYet | Certificate::NotValidYetContext { .. } => {
                Outage::CertificateNotYetValid
            }
            _ => Outage::CertificateUntrusted,
        }),
        rustls::Error::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRequired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::UnknownCA,
        ) => Some(Outage::CredentialsRejected),
        _ => None,
    }
}
