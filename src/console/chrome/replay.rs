//! A recording's controls, and its timeline: the verdict and the troubled phases from start to end.

use jiff::{SignedDuration, Timestamp};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::console::analysis::outline::phase_of;
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::signs::{self, Sign};
use crate::console::widgets::text::{clip, pad};
use crate::diagnose::PhaseState;
use crate::engine::{Control, Milestone, Playback};
use crate::model::Text;

const SKIP: SignedDuration = SignedDuration::from_secs(30);
const LABEL_WIDTH: usize = 22;
/// Of the rows that a screen has beyond these, a quarter go to the phases' lanes.
const LEAST_HEIGHT: u16 = 24;

const CONTROLS: [(Command, Control); 11] = [
    (Command::Play, Control::Toggle),
    (Command::PreviousChange, Control::PreviousChange),
    (Command::NextChange, Control::NextChange),
    (Command::Faster, Control::Faster),
    (Command::Slower, Control::Slower),
    (Command::Step, Control::Step),
    (Command::StepBack, Control::StepBack),
    (Command::Skip, Control::Skip(SKIP)),
    (
        Command::SkipBack,
        Control::Skip(SignedDuration::from_secs(-SKIP.as_secs())),
    ),
    (Command::ReplayStart, Control::Start),
    (Command::ReplayEnd, Control::End),
];

pub fn hints(playback: &Playback) -> Vec<KeyHint> {
    let play = match playback.playing {
        true => "pause",
        false if playback.now == playback.end => "replay",
        false => "play",
    };
    let hinted = [
        Command::Play.hinted(play),
        Command::PreviousChange.hinted("earlier"),
        Command::NextChange.hinted("later"),
    ];
    hinted
        .into_iter()
        .chain(unhinted(&CONTROLS.map(|(command, _)| command)))
        .collect()
}

pub fn control(command: Command) -> Option<Control> {
    CONTROLS
        .into_iter()
        .find(|(known, _)| *known == command)
        .map(|(_, control)| control)
}

fn state_of(mark: &Milestone, phase: &Text) -> Option<PhaseState> {
    mark.phases
        .iter()
        .find(|(id, _)| id == phase)
        .map(|(_, state)| *state)
}

/// The phases that were ever in trouble, the worst first.
fn lanes(playback: &Playback, screen_height: u16) -> Vec<&Text> {
    let was = |id: &Text, state| {
        playback
            .marks
            .iter()
            .any(|mark| state_of(mark, id) == Some(state))
    };
    let worst = |id: &Text| {
        [
            PhaseState::Blocked,
            PhaseState::Degraded,
            PhaseState::Starting,
        ]
        .into_iter()
        .position(|state| was(id, state))
    };
    let last = playback.marks.last().into_iter();
    let phases = last.flat_map(|mark| &mark.phases).map(|(id, _)| id);
    let mut lanes: Vec<&Text> = phases.filter(|id| worst(id).is_some()).collect();
    lanes.sort_by_cached_key(|id| worst(id));
    lanes.truncate((screen_height.saturating_sub(LEAST_HEIGHT) / 4).into());
    lanes
}

pub fn height(playback: &Playback, screen_height: u16) -> u16 {
    u16::try_from(lanes(playback, screen_height).len() + 1).unwrap_or(1)
}

pub fn draw(playback: &Playback, area: Rect, frame: &mut Buffer, scene: &Scene) {
    let theme = &scene.theme;
    let clock = |moment: Timestamp| {
        let seconds = moment.duration_since(playback.start).as_secs();
        format!("{}:{:02}", seconds / 60, seconds % 60)
    };
    let state = if playback.playing {
        format!("▶ ×{}", playback.speed)
    } else {
        "paused".into()
    };
    let status = theme.span(
        ThemeRole::Heading,
        format!("{state} {}/{}", clock(playback.now), clock(playback.end)),
    );
    let width = usize::from(area.width).saturating_sub(LABEL_WIDTH + 2);
    let mut lines = Vec::new();
    for id in lanes(playback, frame.area.height) {
        let title = scene
            .report()
            .and_then(|report| phase_of(report, id))
            .map_or(id, |phase| &phase.title);
        let sign_of = |mark: &Milestone| state_of(mark, id).map_or(signs::NOTHING, Sign::from);
        let label = theme.muted(title.to_string());
        lines.push(lane(label, playback, sign_of, width, scene));
    }
    let verdict = |mark: &Milestone| Sign::from(mark.verdict);
    lines.push(lane(status, playback, verdict, width, scene));
    lines
        .iter()
        .zip(area.rows())
        .for_each(|(line, row)| line.render(row, frame));
}

/// Each stretch begins with its sign, so that the bar can be read without colour.
fn lane(
    mut label: Span<'static>,
    playback: &Playback,
    sign_of: impl Fn(&Milestone) -> Sign,
    width: usize,
    scene: &Scene,
) -> Line<'static> {
    let elapsed = |moment: Timestamp| moment.duration_since(playback.start).as_secs_f64();
    let length = elapsed(playback.end).max(f64::EPSILON);
    let column = |moment| (elapsed(moment) / length * width.saturating_sub(1) as f64) as usize;
    let padded = pad(clip(&label.content, LABEL_WIDTH - 1), LABEL_WIDTH);
    label.content = format!(" {padded}").into();
    let mut spans = vec![label];
    let (head, mut before) = (column(playback.now), None);
    for x in 0..width {
        let passed = playback.marks.partition_point(|mark| column(mark.at) <= x);
        let sign = playback.marks[..passed]
            .last()
            .map_or(signs::NOTHING, &sign_of);
        let symbol = match x.cmp(&head) {
            std::cmp::Ordering::Equal => "●",
            _ if before != Some(sign) => sign.glyph,
            std::cmp::Ordering::Less => "━",
            std::cmp::Ordering::Greater => "─",
        };
        before = if x == head { before } else { Some(sign) };
        spans.push(scene.theme.span(sign.role, symbol));
    }
    Line::from(spans)
}
