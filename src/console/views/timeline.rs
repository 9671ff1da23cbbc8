//! What changed, restarted and failed, with the latest at the top.

use super::page::Content;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::diagnose::vocabulary::{Happening, Moment};

#[derive(Default)]
pub struct Timeline {
    shown: Option<Vec<Moment>>,
}

impl Content for Timeline {
    fn title(&self) -> String {
        "Timeline".into()
    }

    fn note(&self, _: &Scene) -> String {
        "latest first, in UTC".into()
    }

    fn focus(&self) -> Focus {
        Focus::Timeline
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        if let (Some(FocusResult::Timeline(seen)), Some(report)) =
            (scene.result_for(&Focus::Timeline), scene.report())
        {
            let moments = Moment::in_order(seen.iter().chain(&report.timeline));
            if self
                .shown
                .as_ref()
                .is_none_or(|shown| !shown.iter().eq(moments.iter().copied()))
            {
                reader.set(document(&moments));
                self.shown = Some(moments.into_iter().cloned().collect());
            }
        }
    }
}

fn document(moments: &[&Moment]) -> Document {
    if moments.is_empty() {
        return Document::placeholder(
            "No change, rollout, restart or deletion was seen in the last hour.",
        );
    }
    let (mut document, mut day) = (Document::default(), String::new());
    for moment in moments.iter().rev() {
        let date = moment.at.strftime("%F").to_string();
        if date != day {
            document.heading(&date);
            day = date;
        }
        let role = match moment.what {
            Happening::Failed(_) | Happening::FailedBy(_) => ThemeRole::Bad,
            Happening::Fault | Happening::Deletion => ThemeRole::Warning,
            Happening::CameBack => ThemeRole::Good,
            Happening::Change | Happening::Rollout | Happening::Restart => ThemeRole::Muted,
        };
        document.labelled(
            role,
            format!("{} {:9}", moment.at.strftime("%T"), moment.what.word()),
            &moment.text,
        );
    }
    document
}
