//! The time of a journal's line, in the forms and languages that `journalctl` writes it.

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, Timestamp, Zoned};

use crate::model::journal::{Klog, field};

/// How the short name of each month begins in the locales that are common on servers. The longest match counts.
const MONTHS: [&str; 12] = [
    "jan ene gen sty led oca tam ian янв січ",
    "feb fév fev lut úno şub hel фев лют",
    "mar mär mrz mrt maa már bře мар бер",
    "apr avr abr kwi dub nis huh ápr апр кві",
    "may mai mag mei maj kvě tou máj мая май тра",
    "jun juin giu cze čen haz kes jún iun июн чер",
    "jul juil lug lip čec tem hei júl iul июл лип",
    "aug aoû ago sie srp ağu elo авг сер",
    "sep set wrz zář eyl syy sze сен вер",
    "oct okt ott out paź říj eki lok окт жов",
    "nov lis kas marr ноя лис",
    "dec dez déc dic des gru pro ara jou дек гру",
];

/// From the words before the program's name. `None` if they are no journal's, and `Some(None)` if they tell no
/// time of day. `now` supplies the year and the zone that the `short` form lacks.
pub fn of_prefix(words: &[&str], now: &Zoned) -> Option<Option<Timestamp>> {
    Some(match *words {
        // short-monotonic
        [since_boot, ..] if since_boot.starts_with('[') => None,
        // short-full
        [_weekday, date, time, ..] if date.len() == 10 && time.contains(':') => {
            let local = format!("{date}T{time}").parse().ok();
            local.and_then(|local| now.time_zone().to_timestamp(local).ok())
        }
        [name, day, time, ..] if time.contains(':') => short(name, day, time, now),
        // short-iso and short-unix
        [stamp] | [stamp, _] => stamp.parse().ok().or_else(|| {
            let seconds = SignedDuration::try_from_secs_f64(stamp.parse().ok()?).ok()?;
            Timestamp::from_duration(seconds).ok()
        }),
        _ => return None,
    })
}

fn short(name: &str, day: &str, time: &str, now: &Zoned) -> Option<Timestamp> {
    latest(month(name)?, day.parse().ok()?, time.parse().ok()?, now)
}

fn month(name: &str) -> Option<i8> {
    // Chinese, Japanese and Korean number them.
    if let Ok(number) = name.trim_end_matches(|c: char| !c.is_ascii_digit()).parse() {
        return Some(number);
    }
    let name = name.to_lowercase();
    let starts = (1..)
        .zip(MONTHS)
        .flat_map(|(number, starts)| starts.split(' ').map(move |start| (start, number)));
    let (_, number) = starts
        .filter(|(start, _)| name.starts_with(start))
        .max_by_key(|(start, _)| start.len())?;
    Some(number)
}

/// The latest such date that is not to come, allowing a day for a device in another zone.
fn latest(month: i8, day: i8, time: Time, now: &Zoned) -> Option<Timestamp> {
    let limit = now
        .timestamp()
        .checked_add(SignedDuration::from_hours(24))
        .ok()?;
    let in_year = |year| {
        let local = Date::new(year, month, day).ok()?.to_datetime(time);
        now.time_zone().to_timestamp(local).ok()
    };
    (now.year() - 4..=now.year() + 1)
        .rev()
        .filter_map(in_year)
        .find(|at| *at <= limit)
}

/// The line's time with the microseconds that only a klog header has, or else the time that its message states.
pub fn of_message(message: &str, line: Option<Timestamp>, now: &Zoned) -> Option<Timestamp> {
    let Some(klog) = Klog::parse(message) else {
        return line.or_else(|| field(message, "time")?.parse().ok());
    };
    match line {
        Some(at)
            if at.subsec_nanosecond() == 0
                && at.as_second() % 60 == i64::from(klog.time.second()) =>
        {
            Timestamp::new(at.as_second(), klog.time.subsec_nanosecond()).ok()
        }
        Some(at) => Some(at),
        None => {
            let (month, day) = klog.date.split_at(2);
            latest(month.parse().ok()?, day.parse().ok()?, klog.time, now)
        }
    }
}
