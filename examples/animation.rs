//! Writes `docs/console.svg`: the real console on a pseudo-terminal, stepping through a demo.
//!
//! `cargo build && cargo run --example animation`

#[path = "../tests/harness/mod.rs"]
pub mod harness;

use std::{fmt::Write, path::Path};

use harness::Product;
use vt100::{Cell, Color, Screen};

const COMMAND: &str = "demo corefile-typo --theme dark";
/// Each frame: the keys that lead to it, a text that shows it has come, and its caption.
const FRAMES: [(&str, &str, &str); 4] = [
    (
        "",
        "◀ root",
        "DNS is down. The chain ends at the cause: one line of a ConfigMap.",
    ),
    (
        "\r",
        "esc back",
        "Enter: the evidence, from the pod's log, and the remedy.",
    ),
    (
        "9",
        "ROOT CAUSE",
        "9: the failing workloads, with one row for each cause.",
    ),
    (
        "t",
        "latest first",
        "t: what changed just before, and who changed it.",
    ),
];
const SECONDS_A_FRAME: usize = 4;
const COLUMNS: u16 = 120;
const ROWS: u16 = 22;
/// Of one cell, in pixels.
const WIDTH: u16 = 9;
const HEIGHT: u16 = 19;
const MARGIN: u16 = 12;

#[derive(Clone, PartialEq)]
struct Ink {
    text: String,
    ground: String,
    is_bold: bool,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let example = std::env::current_exe()?;
    let program = example
        .ancestors()
        .nth(2)
        .ok_or("the example is not in a target folder")?
        .join("unwedge");
    let product = Product::at(program);
    let console = product.terminal(COMMAND, COLUMNS, ROWS);
    let mut screens = Vec::new();
    for (keys, awaited, _) in FRAMES {
        console.press(keys);
        console.wait_until(awaited, |screen| {
            screen.contains(awaited) && screen.contains("quit") && !screen.contains("Loading")
        });
        screens.push(console.screen());
    }
    std::fs::write(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/console.svg"),
        animation(&screens)?,
    )?;
    Ok(())
}

fn ink(cell: &Cell) -> Ink {
    let hex = |colour| match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Default | Color::Idx(_) => "none".to_owned(),
    };
    let (text, ground) = if cell.inverse() {
        (cell.bgcolor(), cell.fgcolor())
    } else {
        (cell.fgcolor(), cell.bgcolor())
    };
    Ink {
        text: hex(text),
        ground: hex(ground),
        is_bold: cell.bold(),
    }
}

/// A viewer that does not animate shows the first frame.
fn animation(screens: &[Screen]) -> Result<String, Box<dyn std::error::Error>> {
    let (width, height) = (
        COLUMNS * WIDTH + 2 * MARGIN,
        (ROWS + 2) * HEIGHT + 2 * MARGIN,
    );
    let Ink {
        ground: page,
        text: plain,
        ..
    } = ink(screens[0].cell(0, 0).ok_or("an empty screen")?);
    let (whole, share) = (SECONDS_A_FRAME * screens.len(), 100 / screens.len());
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-size=\"15\" \
         font-family=\"ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace\">\n\
         <style>g {{ animation: turn {whole}s step-end infinite }} \
         @keyframes turn {{ 0% {{ opacity: 1 }} {share}%, 100% {{ opacity: 0 }} }}</style>\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{page}\"/>\n"
    );
    for (index, (screen, (_, _, caption))) in screens.iter().zip(FRAMES).enumerate() {
        let (opacity, delay) = (u8::from(index == 0), index * SECONDS_A_FRAME);
        writeln!(
            svg,
            "<g opacity=\"{opacity}\" style=\"animation-delay: {delay}s\">"
        )?;
        draw(&mut svg, screen, &page)?;
        let (x, y) = (width / 2, height - MARGIN - HEIGHT / 4);
        writeln!(
            svg,
            "<text x=\"{x}\" y=\"{y}\" text-anchor=\"middle\" font-size=\"19\" fill=\"{plain}\">{caption}</text>\n</g>"
        )?;
    }
    Ok(svg + "</svg>\n")
}

fn draw(svg: &mut String, screen: &Screen, page: &str) -> std::fmt::Result {
    for row in 0..ROWS {
        let cells: Vec<(u16, &Cell)> = (0..COLUMNS)
            .filter_map(|column| Some((column, screen.cell(row, column)?)))
            .collect();
        let top = MARGIN + row * HEIGHT;
        for run in cells.chunk_by(|a, b| ink(a.1) == ink(b.1)) {
            let (
                Ink {
                    text: colour,
                    ground,
                    is_bold,
                },
                left,
            ) = (ink(run[0].1), MARGIN + run[0].0 * WIDTH);
            if ground != page {
                let width = run.len() * usize::from(WIDTH);
                writeln!(
                    svg,
                    "<rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{HEIGHT}\" fill=\"{ground}\"/>"
                )?;
            }
            // Each word is put on its own cell, so the grid holds in whatever font the reader has.
            let is_blank = |(_, cell): &(u16, &Cell)| cell.contents().trim().is_empty();
            for word in run.split(is_blank).filter(|word| !word.is_empty()) {
                let text: String = word.iter().map(|(_, cell)| cell.contents()).collect();
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                let (x, y, length) = (
                    MARGIN + word[0].0 * WIDTH,
                    top + HEIGHT * 3 / 4,
                    word.len() * usize::from(WIDTH),
                );
                let weight = if is_bold { " font-weight=\"bold\"" } else { "" };
                writeln!(
                    svg,
                    "<text x=\"{x}\" y=\"{y}\" textLength=\"{length}\" fill=\"{colour}\"{weight}>{text}</text>"
                )?;
            }
        }
    }
    Ok(())
}
