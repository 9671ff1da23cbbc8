//! A finished frame in ASCII, for consoles that have nothing else.

use ratatui::buffer::Buffer;

/// Done to the whole frame, so that it covers text from the cluster too.
pub fn make_ascii(frame: &mut Buffer) {
    for cell in frame
        .content
        .iter_mut()
        .filter(|cell| !cell.symbol().is_ascii())
    {
        cell.set_char(stand_in(cell.symbol()));
    }
}

fn stand_in(symbol: &str) -> char {
    match symbol {
        "✓" | "╭" | "╮" | "╰" | "╯" | "┌" | "├" => '+',
        "✗" | "×" => 'x',
        "─" | "·" | "–" => '-',
        "│" => '|',
        "└" => '`',
        "…" => '~',
        "◐" => '%',
        "•" => '*',
        "◀" | "←" => '<',
        "▶" | "▸" | "›" | "→" => '>',
        "↑" | "▲" => '^',
        "↓" | "▼" => 'v',
        "↺" => '@',
        "●" => 'O',
        "━" => '=',
        _ => '?',
    }
}
