//! The lines of `check --watch`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::json::{self, API_VERSION};
use super::outline;
use super::style::{Emphasis, Style};
use crate::diagnose::vocabulary::RootEvent;
use crate::diagnose::{Judged, Report, Severity};

pub struct WatchLine<'a> {
    pub at: Timestamp,
    pub report: &'a Report,
    /// `None` for the line that gives the verdict alone.
    pub change: Option<&'a (RootEvent, Judged)>,
}

impl WatchLine<'_> {
    pub fn text(&self, style: Style) -> String {
        let verdict = self.report.verdict;
        let (tone, word, rest) = match self.change {
            None => (
                outline::verdict_tone(verdict),
                verdict.to_string().to_uppercase(),
                outline::tally(self.report),
            ),
            Some((RootEvent::Cleared, root)) => (
                Emphasis::Good,
                "cleared".into(),
                format!("{}. The cluster is {verdict}.", root.object()),
            ),
            Some((RootEvent::Flapping, root)) => {
                (Emphasis::Warning, "flapping".into(), root.sentence())
            }
            Some((RootEvent::Appeared, root)) if root.severity == Severity::Blocker => {
                (Emphasis::Bad, "blocker".into(), root.sentence())
            }
            Some((RootEvent::Appeared, root)) => {
                (Emphasis::Warning, "warning".into(), root.sentence())
            }
        };
        let word = style.paint(tone, &format!("{word:8}"));
        format!(
            "{:.0}  {}  {word}  {rest}",
            self.at, self.report.origin.context
        )
        .trim_end()
        .to_owned()
    }

    pub fn fields(&self) -> Value {
        let mut fields = json!({
            "apiVersion": API_VERSION,
            "time": self.at,
            "context": self.report.origin.context,
            "verdict": self.report.verdict,
            "event": "verdict",
        });
        if let Some((event, root)) = self.change {
            (fields["event"], fields["finding"]) = (json!(event), json!(json::finding(root)));
        }
        fields
    }
}
