//! Fitting text into a given width.

use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

fn take_width(characters: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    characters.take_while(move |character| {
        used += character.width().unwrap_or(0);
        used <= width
    })
}

/// Cuts the end off, and shows that it did.
pub fn clip(text: &str, width: usize) -> String {
    match width {
        _ if text.width() <= width => text.to_owned(),
        0 => String::new(),
        _ => take_width(text.chars(), width - 1).chain(['…']).collect(),
    }
}

/// Cuts the middle out, because names differ most at their ends.
pub fn abridge(name: &str, width: usize) -> String {
    if name.width() <= width || width < 5 {
        return clip(name, width);
    }
    let tail: Vec<char> = take_width(name.chars().rev(), width / 2).collect();
    take_width(name.chars(), width - 1 - width / 2)
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}

pub fn pad(text: String, width: usize) -> String {
    let missing = width.saturating_sub(text.width());
    text + &" ".repeat(missing)
}

pub fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// One side at each edge. Where they meet, the left one gives way.
pub fn spread<'a>(left: Vec<Span<'a>>, right: Vec<Span<'a>>, width: usize) -> Line<'a> {
    let gap = usize::from(!right.is_empty());
    let mut room = width.saturating_sub(width_of(&right) + gap);
    let mut spans = Vec::new();
    for mut span in left {
        if span.width() > room {
            span.content = clip(&span.content, room).into();
        }
        room = room.saturating_sub(span.width());
        spans.push(span);
    }
    spans.push(Span::raw(" ".repeat(room + gap)));
    spans.extend(right);
    Line::from(spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cut_text_never_outgrows_its_width() {
        assert_eq!(
            [clip("kube-system", 6), abridge("kube-system/coredns", 11)],
            ["kube-…", "kube-…redns"]
        );
        for width in 0..12 {
            assert!(clip("名前空間の名前", width).width() <= width);
            assert!(abridge("名前空間の名前", width).width() <= width);
        }
    }
}
