//! The first line: the context, the state of the connection, and the verdict.

use jiff::Timestamp;
use ratatui::text::{Line, Span};

use crate::console::analysis::{AnalysisResult, is_startup_judged, startup_phases};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::signs::{self, Sign};
use crate::console::widgets::text::{abridge, spread, width_of};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{PhaseState, Severity, Verdict};
use crate::model::{Connection, Gap, Medium};

/// `lost` is when the connection broke off, if it had been up.
pub fn line(width: usize, lost: Option<Timestamp>, scene: &Scene) -> Line<'static> {
    let theme = &scene.theme;
    let (sign, word, more) = scene
        .analysis
        .as_ref()
        .map_or((signs::WAITING, "CHECKING".into(), None), verdict);
    let badge = if sign == signs::WAITING {
        theme.style(ThemeRole::Muted)
    } else {
        theme.badge(sign.role)
    };
    let mut right = vec![Span::styled(format!(" {} {word} ", sign.glyph), badge)];
    right.push(Span::raw(
        more.map(|more| format!(" {more} ")).unwrap_or_default(),
    ));

    let dot = || theme.muted(" · ");
    let (role, state) = connection(lost, scene);
    let mut states = vec![dot(), theme.span(role, state)];
    if scene.is_readonly() && scene.is_live() {
        states.extend([dot(), theme.span(ThemeRole::Warning, "read-only")]);
    }

    // On a narrow screen the distribution goes first, then the program's name, and last the middle of the context.
    let room = width.saturating_sub(width_of(&right) + width_of(&states) + 2);
    let context = match scene.context_colour {
        Some(colour) => {
            let name = abridge(&scene.origin.context, room.saturating_sub(2));
            Span::styled(format!(" {name} "), theme.context_badge(colour))
        }
        None => theme.span(ThemeRole::Heading, abridge(&scene.origin.context, room)),
    };
    let mut left = vec![context];
    let name = theme.span(ThemeRole::Key, "unwedge  ");
    if width_of(&left) + name.width() <= room {
        left.insert(0, name);
    }
    if let Some(report) = scene
        .report()
        .filter(|report| width_of(&left) + report.distribution.len() + 3 <= room)
    {
        left.extend([dot(), theme.muted(report.distribution.to_string())]);
    }
    spread([vec![Span::raw(" ")], left, states].concat(), right, width)
}

fn connection(lost: Option<Timestamp>, scene: &Scene) -> (ThemeRole, String) {
    let Some(report) = scene.report() else {
        return match scene.is_live() {
            true => (ThemeRole::Muted, "connecting".into()),
            false => (ThemeRole::Muted, "reading".into()),
        };
    };
    let taken = report.at.strftime("%F %R UTC");
    match (report.origin.medium, &report.connection) {
        (Medium::Journal, _) => (ThemeRole::Muted, "journal".into()),
        (Medium::Dump, _) => (ThemeRole::Muted, format!("dump of {taken}")),
        (Medium::Recording, _) if scene.source.player().is_some() => {
            (ThemeRole::Muted, "replay".into())
        }
        (Medium::Recording, _) => (ThemeRole::Muted, format!("snapshot of {taken}")),
        (Medium::Live, Connection::Unknown) => (ThemeRole::Muted, "connecting".into()),
        (Medium::Live, Connection::Down { .. }) => match lost {
            Some(since) => (
                ThemeRole::Bad,
                format!("no connection {}, stale", scene.age(since)),
            ),
            None => (ThemeRole::Bad, "no connection".into()),
        },
        (Medium::Live, Connection::Up)
            if report.unseen.iter().any(|unseen| unseen.gap == Gap::Stale) =>
        {
            (ThemeRole::Warning, "stale, catching up".into())
        }
        (Medium::Live, Connection::Up) => (ThemeRole::Good, "live".into()),
    }
}

/// Until everything has answered once, only what is already certain is said.
fn verdict(analysis: &AnalysisResult) -> (Sign, String, Option<String>) {
    let report = analysis.report();
    let has_started =
        is_startup_judged(report) && startup_phases(report).all(|phase| phase.state.is_up());
    if analysis.verdict().is_none() {
        return match has_started {
            true => (
                signs::GOOD,
                "STARTED".into(),
                Some("checking the rest".into()),
            ),
            false => (signs::WAITING, "CHECKING".into(), None),
        };
    }
    let roots = |severity, noun: &str| Some(words::count(report.roots(severity).len(), noun));
    let more = match report.verdict {
        Verdict::Blocked => roots(Severity::Blocker, "root cause"),
        Verdict::Degraded => roots(Severity::Warning, "warning"),
        Verdict::Starting => {
            let states = report.phases.iter().map(|phase| phase.state);
            let present = states.filter(|state| *state != PhaseState::Absent);
            let up = present.clone().filter(|state| state.is_up()).count();
            Some(format!("{up} of {} phases up", present.count()))
        }
        Verdict::Unknown => Some("could not tell".into()),
        Verdict::Ready => None,
    };
    let word = report.verdict.to_string().to_uppercase();
    (report.verdict.into(), word, more)
}
