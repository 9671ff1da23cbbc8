//! Prints figures as the rows of a Markdown table, each beside its target.

use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Mebibytes(f64),
    Percent(f64),
    PerSecond(f64),
    Count(usize),
}

impl Figure {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Mebibytes(value) | Self::Percent(value) | Self::PerSecond(value) => value,
            Self::Count(count) => count as f64,
        }
    }

    fn text(self) -> String {
        let value = self.value();
        match self {
            Self::Time(_) if value < 0.02 => format!("{:.1} ms", value * 1e3),
            Self::Time(_) if value < 1.0 => format!("{:.0} ms", value * 1e3),
            Self::Time(_) => format!("{value:.2} s"),
            Self::Mebibytes(_) => format!("{value:.0} MiB"),
            Self::Percent(_) => format!("{value:.2}%"),
            Self::PerSecond(_) => format!("{value:.0}/s"),
            Self::Count(count) => count.to_string(),
        }
    }
}

pub fn millis(count: u64) -> Figure {
    Figure::Time(Duration::from_millis(count))
}

pub fn heading(title: &str) {
    println!("\n### {title}\n\n| | Measured | Target |\n|---|---|---|");
}

pub fn row(name: &str, figures: &[Figure]) {
    println!(
        "| {name} | {} | |",
        figures
            .iter()
            .map(|figure| figure.text())
            .collect::<Vec<_>>()
            .join(", ")
    );
}

pub fn row_with_limit(name: &str, figure: Figure, limit: Figure) {
    let outcome = if figure.value() <= limit.value() {
        "met"
    } else {
        "**missed**"
    };
    println!(
        "| {name} | {} | {}: {outcome} |",
        figure.text(),
        limit.text()
    );
}

pub fn percentile(mut samples: Vec<Duration>, percent: usize) -> Figure {
    samples.sort();
    Figure::Time(samples[(samples.len() * percent).div_ceil(100) - 1])
}
