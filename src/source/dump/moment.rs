//! When a dump was taken. Few say so, and every age counts from it.

use jiff::{SignedDuration, Timestamp};

use super::inventory::Inventory;
use crate::model::objects::{Event, Lease};
use crate::model::{Object, Text, kind};

/// What comes through a pipe this long after the newest time in it is more likely an old file than a quiet cluster.
const LONGEST_QUIET: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Events expire after an hour, so a dump that holds some was taken within an hour of the newest.
const EVENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The time, and a remark where that is a guess. `stated` is by the collecting tool, and `saved`
/// stands in where the dump holds no time.
pub fn of_capture(
    inventory: &Inventory,
    stated: Option<Timestamp>,
    saved: Option<Timestamp>,
    is_pipe: bool,
) -> (Timestamp, Option<Text>) {
    let written = inventory.all().filter_map(last_write).max();
    // A node's clock may be wrong, so the leases of the control plane come first.
    let renewals = inventory.of::<Lease>(kind::LEASE).filter_map(|lease| {
        let is_control_plane = lease.metadata.namespace != "kube-node-lease";
        Some((is_control_plane, lease.last_renewal()?))
    });
    if let Some(known) = renewals.max().map(|(_, renewed)| renewed).max(stated) {
        return (written.map_or(known, |written| written.max(known)), None);
    }

    let has_events = inventory.of::<Event>(kind::EVENT).next().is_some();
    let longest = if has_events {
        EVENT_LIFETIME
    } else {
        LONGEST_QUIET
    };
    let (moment, basis) = match (inventory.reported.max(written), saved) {
        (Some(newest), Some(now))
            if is_pipe && now >= newest && now.duration_since(newest) <= longest =>
        {
            (now, "when it was read")
        }
        (Some(newest), _) => (newest, "the newest time in it"),
        (None, saved) => (saved.unwrap_or(Timestamp::UNIX_EPOCH), "when it was saved"),
    };
    let remark =
        format!("The dump does not say when it was taken. Ages count from {moment:.0}, {basis}.");
    (moment, Some(remark.into()))
}

/// The latest time in an object that the API server's own clock gave.
fn last_write(object: &Object) -> Option<Timestamp> {
    let meta = object.meta();
    let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or(0).into());
    let deleted = meta
        .deletion_timestamp
        .and_then(|due| due.checked_sub(grace).ok());
    meta.managed_fields
        .iter()
        .filter_map(|entry| entry.time)
        .chain(meta.creation_timestamp)
        .chain(deleted)
        .max()
}

/// The last line of a must-gather's `timestamp`, which is Go's `2021-08-03 12:14:13.63 +0200 CEST m=+138.3`.
pub fn stated_in(text: &str) -> Option<Timestamp> {
    let read = |line: &str| {
        let mut words = line.split_whitespace();
        format!("{}T{}{}", words.next()?, words.next()?, words.next()?)
            .parse()
            .ok()
    };
    text.lines().filter_map(read).max()
}
