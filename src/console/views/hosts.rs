//! The hosts that are read. It needs no API server.

use std::sync::Arc;

use super::page::{Content, is_new};
use crate::console::analysis::{Focus, FocusResult};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs;
use crate::diagnose::Severity;
use crate::diagnose::questions::host_sheet::HostSheet;

#[derive(Default)]
pub struct Hosts {
    shown: Option<Arc<Vec<HostSheet>>>,
}

impl Content for Hosts {
    fn title(&self) -> String {
        "Hosts".into()
    }

    fn focus(&self) -> Focus {
        Focus::Hosts
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        if let Some(FocusResult::Hosts(sheets)) = scene.result_for(&Focus::Hosts)
            && is_new(&mut self.shown, sheets)
        {
            reader.set(document(sheets));
        }
    }
}

fn document(sheets: &[HostSheet]) -> Document {
    if sheets.is_empty() {
        return Document::placeholder(
            "No host is read. Run unwedge on a node, or give it --ssh HOST.",
        );
    }
    let mut document = Document::default();
    for sheet in sheets {
        document.heading(&sheet.title);
        for (severity, text) in &sheet.findings {
            let sign = match severity {
                Severity::Blocker => signs::BAD,
                Severity::Warning => signs::WARNING,
                Severity::Note => signs::NOTHING,
            };
            document.signed(sign, text);
        }
        if let Err(gap) = &sheet.sections {
            document.line(ThemeRole::Unknown, format!("Unseen: {gap}"));
        }
        for (heading, rows) in sheet
            .sections
            .iter()
            .flatten()
            .filter(|(_, rows)| !rows.is_empty())
        {
            document.muted(heading);
            let width = rows
                .iter()
                .map(|row| row.name.len())
                .max()
                .unwrap_or_default();
            for row in rows {
                let sign = row.is_well.map_or(signs::NOTHING, |is_well| {
                    if is_well { signs::GOOD } else { signs::WARNING }
                });
                document.labelled(
                    sign.role,
                    format!("  {} ", sign.glyph),
                    format!("{:width$}  {}", row.name.as_str(), row.state),
                );
            }
        }
    }
    document
}
