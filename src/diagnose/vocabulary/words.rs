//! Durations, counts and lists as people read them.

use std::fmt::Display;

use jiff::SignedDuration;

use crate::model::Condition;

/// In its largest unit that leaves at least two of them: `90s`, `4m`, `3h`, `12d`.
pub fn span(duration: SignedDuration) -> String {
    let (count, _, unit) = in_its_unit(duration);
    format!("{count}{unit}")
}

/// The shortest duration beyond this one that `span` writes differently.
pub fn next_span(duration: SignedDuration) -> SignedDuration {
    let (count, seconds, _) = in_its_unit(duration);
    SignedDuration::from_secs((count + 1) * seconds)
}

fn in_its_unit(duration: SignedDuration) -> (i64, i64, char) {
    let all = duration.as_secs().max(0);
    let (seconds, unit) = match all {
        ..120 => (1, 's'),
        120..7200 => (60, 'm'),
        7200..172_800 => (3600, 'h'),
        _ => (86_400, 'd'),
    };
    (all / seconds, seconds, unit)
}

/// `1 pod`, `3 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 4;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items
        .by_ref()
        .take(SHOWN)
        .map(|item| item.to_string())
        .collect();
    if let more @ 1.. = items.count() {
        shown.push(format!("{more} more"));
    }
    match shown.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => shown.concat(),
    }
}

/// `Ready=False (Reason): message`.
pub fn condition(condition: &Condition) -> String {
    let reason = condition.reason.non_empty().map(|it| format!(" ({it})"));
    let message = condition.message.non_empty().map(|it| format!(": {it}"));
    let [reason, message] = [reason, message].map(Option::unwrap_or_default);
    format!("{}={:?}{reason}{message}", condition.name, condition.status)
}

/// A clause as the start of a sentence.
pub fn capitalized(clause: &str) -> String {
    let mut letters = clause.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_say_how_many_are_left_out() {
        assert_eq!(
            [some_of(1..2), some_of(1..3), some_of(1..8)],
            ["1", "1 and 2", "1, 2, 3, 4 and 3 more"]
        );
    }
}
