//! A recorded outage, wound back and forth.

use super::*;
use crate::diagnose::fixture::{Fixture, KNOWLEDGE, NOW};
use crate::diagnose::{Case, Depth, Verdict, check};
use crate::model::{Connection, Gap, Observation, Outage, Query, SourceId, Want, kind};

fn second(offset: i64) -> Timestamp {
    NOW + SignedDuration::from_secs(offset)
}

/// Healthy, down from second 2 to second 5, and recorded until second 8.
fn outage() -> (Engine, Player) {
    let healthy: Vec<_> = Fixture::healthy()
        .snapshot()
        .observations()
        .map(|observation| (0, observation))
        .collect();
    let down = Observation::Connection(
        SourceId::Api,
        Connection::Down {
            outage: Outage::Refused,
            detail: "refused".into(),
        },
    );
    let stale = Observation::Failed {
        want: Want::Objects(Query::all(kind::CONFIG_MAP)),
        gap: Gap::Stale,
    };
    let relisted = Observation::Listed {
        query: Query::all(kind::CONFIG_MAP),
        objects: Vec::new(),
    };
    let up = Observation::Connection(SourceId::Api, Connection::Up);
    let later = [
        (2, down),
        (2, stale),
        (5, up),
        (5, relisted),
        (8, Observation::Tick),
    ];
    let timed = healthy
        .into_iter()
        .chain(later)
        .map(|(at, observation)| Timed {
            at: second(at),
            observation,
        });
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
    for (control, at, verdict) in [
        (Control::PreviousChange, 5, Verdict::Ready),
        (
            Control::Skip(SignedDuration::from_secs(-1)),
            4,
            Verdict::Blocked,
        ),
        (Control::Start, 0, Verdict::Ready),
        (Control::NextChange, 2, Verdict::Blocked),
        (Control::Step, 5, Verdict::Ready),
        (Control::StepBack, 2, Verdict::Blocked),
        (
            Control::Skip(SignedDuration::from_hours(1)),
            8,
            Verdict::Ready,
        ),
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
    let api_server = report
        .phases
        .iter()
        .find(|phase| phase.id == "api-server")
        .unwrap();
    assert_eq!(
        api_server.timing.unwrap().ready_after,
        SignedDuration::from_secs(3)
    );
}

#[test]
fn a_snapshot_has_no_player() {
    let instant = Fixture::healthy()
        .snapshot()
        .observations()
        .map(|observation| Timed {
            at: NOW,
            observation,
        })
        .collect();
    assert!(Engine::replaying(instant, &KNOWLEDGE).1.is_none());
}
