//! Which roots have come and gone between reports, without an echo of each flap.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::finding::FindingId;
use super::report::{Judged, Report, Verdict};

/// A root has gone once it has stayed away this long.
const SETTLED: SignedDuration = SignedDuration::from_secs(5);
/// One that is back sooner than this flaps, and must then stay away as long. It is a kubelet's longest back-off, twice.
const CALM: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RootEvent {
    Appeared,
    Cleared,
    /// It is back soon after it had cleared. Nothing more is said of it until it has gone for good.
    Flapping,
}

#[derive(Default)]
pub struct RootChanges(BTreeMap<FindingId, Tracked>);

struct Tracked {
    finding: Judged,
    told: RootEvent,
    /// When it was last seen, or last could not be looked for.
    seen: Timestamp,
}

impl RootChanges {
    /// Call it as time passes too, with the latest report.
    pub fn follow(&mut self, report: &Report, now: Timestamp) -> Vec<(RootEvent, Judged)> {
        let mut events = Vec::new();
        for finding in report.all_roots().map(|root| root.finding) {
            let event = match self.0.get(&finding.id) {
                None => Some(RootEvent::Appeared),
                Some(known) if known.told == RootEvent::Cleared => Some(RootEvent::Flapping),
                Some(known)
                    if known.told == RootEvent::Appeared
                        && finding.severity > known.finding.severity =>
                {
                    Some(RootEvent::Appeared)
                }
                Some(_) => None,
            };
            let tracked = self.0.entry(finding.id.clone()).or_insert(Tracked {
                finding: finding.clone(),
                told: RootEvent::Appeared,
                seen: now,
            });
            tracked.seen = now;
            if let Some(event) = event {
                (tracked.told, tracked.finding) = (event, finding.clone());
                events.push((event, finding.clone()));
            }
        }
        // What cannot be seen has not gone.
        let is_blind = report.connection.is_down() || report.verdict == Verdict::Unknown;
        for tracked in self
            .0
            .values_mut()
            .filter(|it| it.told != RootEvent::Cleared)
        {
            let patience = if tracked.told == RootEvent::Flapping {
                CALM
            } else {
                SETTLED
            };
            if is_blind {
                tracked.seen = now;
            } else if now.duration_since(tracked.seen) >= patience {
                tracked.told = RootEvent::Cleared;
                events.push((RootEvent::Cleared, tracked.finding.clone()));
            }
        }
        self.0
            .retain(|_, it| it.told != RootEvent::Cleared || now.duration_since(it.seen) < CALM);
        events
    }
}

#[cfg(test)]
mod tests {
    use super::RootEvent::*;
    use super::*;
    use crate::diagnose::fixture::{Fixture, NOW};
    use crate::model::{Connection, Outage};

    /// One report every three seconds: `x` has the root, `.` does not, and `?` has no connection.
    fn events(reports: &str) -> Vec<(usize, RootEvent)> {
        let (well, ill) = (
            Fixture::healthy().check(),
            Fixture::healthy()
                .without("ServiceAccount/kube-system/coredns")
                .check(),
        );
        let blind = Report {
            connection: Connection::down(Outage::Refused, ""),
            ..well.clone()
        };
        let mut changes = RootChanges::default();
        let step = |(index, sign)| {
            let report = match sign {
                'x' => &ill,
                '.' => &well,
                _ => &blind,
            };
            let events = changes.follow(report, NOW + SignedDuration::from_secs(3 * index as i64));
            events.into_iter().map(move |(event, _)| (index, event))
        };
        reports.chars().enumerate().flat_map(step).collect()
    }

    #[test]
    fn a_root_is_told_as_it_comes_and_once_it_has_stayed_away() {
        assert_eq!(events(".xx.x.x..."), [(1, Appeared), (8, Cleared)]);
        assert_eq!(events("x?????.."), [(0, Appeared), (7, Cleared)]);
    }

    #[test]
    fn one_that_flaps_is_told_once() {
        let flapping = format!("x..x...x...x{}", ".".repeat(200));
        assert_eq!(
            events(&flapping),
            [(0, Appeared), (2, Cleared), (3, Flapping), (211, Cleared)]
        );
    }
}
