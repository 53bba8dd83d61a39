//! The few SVG elements that figures are made of.

use crate::Colour;
use std::collections::BTreeMap;
use std::fmt;

/// The size of ordinary text, in pixels.
pub(crate) const FONT: f64 = 12.0;

/// A rectangle of the page, in pixels from its top left corner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    pub fn middle(self) -> f64 {
        self.x + self.width / 2.0
    }

    /// What is left inside the margins. It keeps a pixel, so that scales never divide by zero.
    pub fn inset(self, left: f64, top: f64, right: f64, bottom: f64) -> Self {
        Self {
            x: self.x + left,
            y: self.y + top,
            width: (self.width - left - right).max(1.0),
            height: (self.height - top - bottom).max(1.0),
        }
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, width, height] = [self.x, self.y, self.width, self.height].map(px);
        write!(f, r#"x="{x}" y="{y}" width="{width}" height="{height}""#)
    }
}

/// Rounds to a tenth of a pixel, within the range that every renderer draws.
pub(crate) fn px(value: f64) -> f64 {
    (value.clamp(-1e5, 1e5) * 10.0).round() / 10.0 + 0.0
}

/// An estimate, since the reader's font is unknown.
pub(crate) fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * FONT * 0.58
}

/// `text`, cut with an ellipsis where it would pass `width` pixels.
pub(crate) fn shorten(text: &str, width: f64) -> String {
    let room = ((width / text_width("x")) as usize).max(2);
    if text.chars().count() <= room {
        return text.to_owned();
    }
    text.chars().take(room - 1).chain(['…']).collect()
}

/// XML has no way to hold most control characters, so they are spelt out, as in `\u{7}`.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            c if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => {
                escaped.extend(c.escape_default());
            }
            c => escaped.push(c),
        }
    }
    escaped
}

pub(crate) const START: &str = "";
pub(crate) const MIDDLE: &str = r#" text-anchor="middle""#;
pub(crate) const END: &str = r#" text-anchor="end""#;

/// A document being written.
#[derive(Default)]
pub(crate) struct Svg(String);

impl Svg {
    pub fn push(&mut self, element: &str) {
        self.0.push_str(element);
        self.0.push('\n');
    }

    pub fn finish(self) -> String {
        self.0
    }

    /// The only way in for users' text. `attributes` is ours, and starts with a space.
    pub fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        if !text.is_empty() {
            let (x, y, text) = (px(x), px(y), escape(text));
            self.push(&format!(
                r#"<text x="{x}" y="{y}"{attributes}>{text}</text>"#
            ));
        }
    }

    /// Text turned anticlockwise about its anchor.
    pub fn turned_text(&mut self, x: f64, y: f64, degrees: f64, anchor: &str, text: &str) {
        let turn = format!(
            r#"{anchor} transform="rotate(-{degrees} {} {})""#,
            px(x),
            px(y)
        );
        self.text(x, y, &turn, text);
    }

    /// Writes a title at the top of `area`, and returns the rest of it.
    pub fn heading(&mut self, area: Area, size: f64, title: &str) -> Area {
        if title.is_empty() {
            return area;
        }
        let style = format!(r#"{MIDDLE} font-size="{size}" font-weight="bold""#);
        let title = shorten(title, area.width * FONT / size);
        self.text(area.middle(), area.y + size + 6.0, &style, &title);
        area.inset(0.0, size + 12.0, 0.0, 0.0)
    }

    pub fn stroke(&mut self, path: &str, colour: Colour, attributes: &str) {
        if !path.is_empty() {
            self.push(&format!(
                r#"<path d="{path}" fill="none" stroke="{colour}"{attributes}/>"#
            ));
        }
    }

    /// Fills `area` with rows of cells, the first on top: one path a colour, one stroke a run.
    pub fn raster(&mut self, area: Area, columns: usize, cells: &[Colour]) {
        let rows = cells.len().div_ceil(columns);
        let mut paths = BTreeMap::<Colour, String>::new();
        for (y, row) in cells.chunks(columns).enumerate() {
            let mut x = 0;
            for run in row.chunk_by(|a, b| a == b) {
                if run[0] != Colour::WHITE {
                    *paths.entry(run[0]).or_default() += &format!("M{x} {y}h{}", run.len());
                }
                x += run.len();
            }
        }
        self.push(&format!(
            r#"<svg {area} viewBox="0 -0.5 {columns} {rows}" preserveAspectRatio="none" shape-rendering="crispEdges">"#
        ));
        for (colour, path) in paths {
            self.stroke(&path, colour, "");
        }
        self.push("</svg>");
    }
}
