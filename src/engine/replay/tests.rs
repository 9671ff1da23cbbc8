//! A recorded outage, wound back and forth.

use super::*;
use crate::diagnose::fixture::{Fixture, KNOWLEDGE, NOW};
use crate::diagnose::{Case, Depth, Verdict, check};
use crate::model::{Connection, Gap, Observation, Outage, Query, SourceId, kind};

fn second(offset: i64) -> Timestamp {
    NOW + SignedDuration::from_secs(offset)
}

fn healthy() -> Vec<Timed> {
    let snapshot = Fixture::healthy().snapshot();
    snapshot.observations().map(|it| it.at(NOW)).collect()
}

/// Healthy, down from second 2 to second 5, and recorded until second 8, by when no lease has been renewed.
fn outage() -> (Engine, Player) {
    let refused = Connection::down(Outage::Refused, "refused");
    let down = Observation::Connection(SourceId::Api, refused);
    let stale = Observation::list_failed(Query::all(kind::CONFIG_MAP), Gap::Stale);
    let relisted = Observation::listed(Query::all(kind::CONFIG_MAP), Vec::new());
    let up = Observation::Connection(SourceId::Api, Connection::Up);
    let later = [
        (2, down),
        (2, stale),
        (5, up),
        (5, relisted),
        (8, Observation::Tick),
    ];
    let later = later.map(|(at, observation)| observation.at(second(at)));
    let timed = healthy().into_iter().chain(later);
    let (engine, player) = Engine::replaying(timed.collect(), &KNOWLEDGE);
    (engine, player.unwrap())
}

fn report(engine: &mut Engine) -> Report {
    engine
        .pass(|inquiry| check(&Case::open(inquiry, &KNOWLEDGE), Depth::Watched))
        .result
}

#[tokio::test]
async fn controls_wind_the_engine_to_the_state_of_that_moment() {
    let (mut engine, player) = outage();
    assert_eq!(engine.now(), second(8));
    let skip = |seconds| Control::Skip(SignedDuration::from_secs(seconds));
    for (control, at, verdict) in [
        (Control::PreviousChange, 5, Verdict::Starting),
        (skip(-1), 4, Verdict::Blocked),
        (Control::Start, 0, Verdict::Ready),
        (Control::NextChange, 2, Verdict::Blocked),
        (Control::Step, 5, Verdict::Starting),
        (Control::StepBack, 2, Verdict::Blocked),
        (skip(3600), 8, Verdict::Starting),
    ] {
        player.send(control);
        engine.changed().await;
        assert_eq!(
            (engine.now(), report(&mut engine).verdict),
            (second(at), verdict),
            "{control:?}"
        );
    }
}

#[tokio::test]
async fn playing_at_the_end_starts_over_and_stops_at_the_end() {
    let (mut engine, player) = outage();
    [Control::Faster; 5]
        .into_iter()
        .chain([Control::Toggle])
        .for_each(|control| player.send(control));
    engine.changed().await;
    assert_eq!((engine.now(), player.status().speed), (second(0), 32.0));
    while player.status().playing {
        engine.changed().await;
    }
    assert_eq!(engine.now(), second(8));
}

#[tokio::test]
async fn the_end_state_has_the_timings_of_the_recorded_start() {
    let (mut engine, player) = outage();
    let mut report = report(&mut engine);
    player.time(&mut report);
    let api_server = report.phases.iter().find(|it| it.id == "api-server");
    let timing = api_server.unwrap().timing.unwrap();
    assert_eq!(timing.ready_after, SignedDuration::from_secs(3));
}

#[test]
fn a_snapshot_has_no_player() {
    assert!(Engine::replaying(healthy(), &KNOWLEDGE).1.is_none());
}
