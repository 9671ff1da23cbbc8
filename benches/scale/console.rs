//! A console on a pseudo-terminal, watched closely enough to time what it shows.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use crate::harness::{PATIENCE, Product, Terminal};

const GLANCE: Duration = Duration::from_micros(400);
/// About as fast as a held key repeats.
const BETWEEN_KEYS: Duration = Duration::from_millis(30);
/// The row from which stepping starts again at the top.
const LAST_STEP: usize = 200;

pub struct Watched {
    pub terminal: Terminal,
    started: Instant,
}

impl Watched {
    pub fn start(product: &Product, line: &str) -> Self {
        Self {
            started: Instant::now(),
            terminal: product.terminal(line, 160, 48),
        }
    }

    /// Counted from the start of the program.
    pub fn time_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> Duration {
        let deadline = Instant::now() + PATIENCE;
        while !holds(&self.terminal.text()) {
            assert!(
                Instant::now() < deadline,
                "the screen never showed {what}:\n{}",
                self.terminal.text()
            );
            sleep(GLANCE);
        }
        self.started.elapsed()
    }

    /// Until the first line has one of these words.
    pub fn time_until_header(&self, words: &[&str]) -> Duration {
        self.time_until(&words.join(" or "), |screen| {
            words.iter().any(|word| header(screen).contains(word))
        })
    }

    /// Counted from now.
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> Duration {
        let before = self.started.elapsed();
        self.time_until(what, holds) - before
    }

    /// Opens the table of that key, and waits for all its rows.
    pub fn open(&self, key: &str, title: &str) {
        self.terminal.press(key);
        self.time_until(title, |screen| {
            let heading = screen.lines().skip(2).find(|line| line.contains(title));
            heading.is_some_and(|line| line.contains(" of ") && !line.contains("loading"))
        });
    }

    /// Steps down the open table, and times each step from the key to the frame with the next row selected.
    pub fn time_keys(&self, mut goes_on: impl FnMut(usize) -> bool) -> Vec<Duration> {
        let mut times = Vec::new();
        while goes_on(times.len()) {
            let before = self.terminal.text();
            // A key must not meet an end of the table. Counting keys would not do, as rows change places.
            let key = if selected_position(&before) < Some(LAST_STEP) {
                "j"
            } else {
                "g"
            };
            let (before, pressed) = (selected_name(&before), Instant::now());
            self.terminal.press(key);
            let has_moved =
                |screen: &str| selected_name(screen).is_some_and(|name| Some(name) != before);
            self.time_until("the next row", has_moved);
            // On busy cores this thread sees a frame milliseconds after it has come.
            times.push(self.terminal.last_written() - pressed);
            sleep(BETWEEN_KEYS);
        }
        times
    }
}

pub fn header(screen: &str) -> &str {
    screen.lines().next().unwrap_or_default()
}

fn selected_name(screen: &str) -> Option<&str> {
    screen.split_once('›')?.1.split_whitespace().nth(1)
}

/// From the "12 of 500" in the table's heading.
fn selected_position(screen: &str) -> Option<usize> {
    screen
        .lines()
        .nth(2)?
        .split_once(" of ")?
        .0
        .rsplit(' ')
        .next()?
        .parse()
        .ok()
}
