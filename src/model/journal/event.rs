//! The messages of MicroShift and of systemd that mark a run's progress.
//!
//! The wording is that of `pkg/servicemanager` and `pkg/cmd/run.go` in openshift/microshift.

use serde::{Deserialize, Serialize};

use super::klog::{Klog, field};
use super::run::Ending;
use crate::model::text::Text;

#[derive(Debug, PartialEq)]
pub enum JournalEvent {
    Begins(OpeningLine),
    Release(Text),
    ServiceStarts(Text),
    ServiceReady(Text),
    Ready,
    Ends(Ending),
}

/// The lines that open a run, in their order. Any of them may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum OpeningLine {
    Unit,
    Version,
    Process,
    Services,
}

pub fn of_systemd(message: &str) -> Option<JournalEvent> {
    if matches!(
        message,
        "Starting MicroShift..." | "Starting microshift.service - MicroShift..."
    ) {
        return Some(JournalEvent::Begins(OpeningLine::Unit));
    }
    match message.strip_prefix("microshift.service: ")? {
        news if news.starts_with("start operation timed out") => {
            Some(JournalEvent::Ends(Ending::TimedOut))
        }
        // A process that exits with 0 before it is ready gets only the second line.
        news if news.starts_with("Main process exited")
            || news.starts_with("Failed with result") =>
        {
            Some(JournalEvent::Ends(Ending::Died(news.into())))
        }
        "Deactivated successfully." | "Succeeded." => Some(JournalEvent::Ends(Ending::Stopped)),
        _ => None,
    }
}

pub fn of_microshift(klog: &Klog) -> Option<JournalEvent> {
    let text = klog.text;
    let is_whole = |name: &String| text.contains(&format!("service=\"{name}\""));
    let service = || {
        field(text, "service")
            .filter(is_whole)
            .as_deref()
            .or(klog.service)
            .map(Text::new)
    };
    if let Some((service, error)) = text
        .split_once(" panicked: ")
        .filter(|(name, _)| Some(*name) == klog.service)
    {
        let error = format!("panic: {}", error.split(" trace: ").next().unwrap_or(error));
        return Some(service_failed(service, error));
    }
    let quoted = text.strip_prefix('"').and_then(|it| it.split('"').next());
    Some(match quoted.unwrap_or(text) {
        "Version" => JournalEvent::Release(field(text, "microshift")?.into()),
        "MICROSHIFT STARTING" => JournalEvent::Begins(OpeningLine::Process),
        "MICROSHIFT STARTING SERVICES" => JournalEvent::Begins(OpeningLine::Services),
        "SERVICE STARTING" => JournalEvent::ServiceStarts(service()?),
        "SERVICE READY" => JournalEvent::ServiceReady(service()?),
        "SERVICE FAILED - stopping MicroShift" => {
            service_failed(service()?, field(text, "err").unwrap_or_default())
        }
        "MICROSHIFT READY" => JournalEvent::Ready,
        "MICROSHIFT STOPPING" | "MICROSHIFT STOPPED" => JournalEvent::Ends(Ending::Stopped),
        _ if text.starts_with("microshift-etcd process terminated prematurely") => {
            service_failed("etcd", text)
        }
        _ if klog.level == 'F' => JournalEvent::Ends(Ending::Died(text.into())),
        _ => return None,
    })
}

fn service_failed(service: impl Into<Text>, error: impl Into<Text>) -> JournalEvent {
    let (service, error) = (service.into(), error.into());
    JournalEvent::Ends(Ending::ServiceFailed { service, error })
}

/// Up to 4.14. Its words are common ones, so they count only from the right file or the service itself.
pub fn in_old_wording(klog: &Klog) -> Option<JournalEvent> {
    let text = klog.text;
    match (klog.file, klog.service) {
        ("run.go", None) => match text {
            "Starting MicroShift" => Some(JournalEvent::Begins(OpeningLine::Process)),
            "MicroShift is ready" => Some(JournalEvent::Ready),
            "Stopping services" | "Interrupt received. Stopping services" => {
                Some(JournalEvent::Ends(Ending::Stopped))
            }
            _ => None,
        },
        ("manager.go", Some(service)) if text.strip_prefix("Starting ") == Some(service) => {
            Some(JournalEvent::ServiceStarts(service.into()))
        }
        ("manager.go", Some(service)) => {
            let error = text.strip_prefix(&format!("service {service} exited with error: "))?;
            let error = error.trim_end_matches(", stopping MicroShift");
            Some(service_failed(service, error))
        }
        _ => None,
    }
}

/// Up to 4.14 a service says so itself, if it does at all.
pub fn says_it_is_ready<'a>(klog: &Klog<'a>) -> Option<&'a str> {
    let name = klog
        .text
        .trim_end_matches('!')
        .strip_suffix(" is ready")
        .or(klog.text.strip_suffix(" completed"))?;
    klog.service
        .filter(|service| *service == name.trim_matches('"'))
}

/// Whether admission is waiting for a UID range, and for which namespace if the message says.
pub fn range_wait(message: &str) -> Option<Option<Text>> {
    let has_given_up = message.contains("failed to mutate object for PSA using SCC")
        && message.contains("deadline");
    let namespace = || {
        let (_, rest) = message.split_once("error fetching namespace ")?;
        let quotes = ['\\', '"'];
        let name = rest.trim_start_matches(quotes);
        name.split(quotes).next().map(Text::new)
    };
    (has_given_up || message.contains("unable to find annotation openshift.io/sa.scc."))
        .then(namespace)
}
