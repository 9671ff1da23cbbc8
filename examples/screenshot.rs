//! Writes `docs/console.svg`: the real console on a pseudo-terminal, showing a demo.
//!
//! `cargo build && cargo run --example screenshot`

#[path = "../tests/harness/mod.rs"]
pub mod harness;

use std::{fmt::Write, path::Path};

use harness::Product;
use vt100::{Cell, Color, Screen};

const COMMAND: &str = "demo projects-deleted --theme dark";
const COLUMNS: u16 = 140;
const ROWS: u16 = 31;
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
    console.wait_until("a root cause", |screen| {
        screen.contains("◀") && screen.contains("quit")
    });
    std::fs::write(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/console.svg"),
        svg(&console.screen())?,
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

fn svg(screen: &Screen) -> Result<String, Box<dyn std::error::Error>> {
    let (width, height) = (COLUMNS * WIDTH + 2 * MARGIN, ROWS * HEIGHT + 2 * MARGIN);
    let page = ink(screen.cell(0, 0).ok_or("an empty screen")?).ground;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-size=\"15\" \
         font-family=\"ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{page}\"/>\n"
    );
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
    Ok(svg + "</svg>\n")
}
