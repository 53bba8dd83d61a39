//! The legend. It stands above the axes, where it can hide no data.

use crate::Series;
use crate::svg::{Area, START, Svg, shorten, text_width};

const LINE_HEIGHT: f64 = 16.0;
const KEY_WIDTH: f64 = 25.0;
const SPACING: f64 = 14.0;

/// Entries past this many lines are counted instead of listed, so that the plot keeps its room.
const MOST_LINES: usize = 4;

/// Draws the labelled series in centred lines at the top of `area`, and returns the rest of it.
pub(crate) fn draw(svg: &mut Svg, area: Area, series: &[Series]) -> Area {
    let room = area.width - 2.0 * SPACING;
    let width_of = |label: &str| KEY_WIDTH + text_width(label) + SPACING;
    let mut lines: Vec<(f64, Vec<(&Series, String)>)> = Vec::new();
    for series in series.iter().filter(|series| !series.label.is_empty()) {
        let label = shorten(&series.label, room - KEY_WIDTH);
        let width = width_of(&label);
        match lines.last_mut().filter(|(used, _)| used + width <= room) {
            Some((used, entries)) => {
                *used += width;
                entries.push((series, label));
            }
            None => lines.push((width, vec![(series, label)])),
        }
    }
    let mut y = area.y;
    for (used, entries) in lines.iter().take(MOST_LINES) {
        let mut x = area.middle() - (used - SPACING) / 2.0;
        y += LINE_HEIGHT;
        for (series, label) in entries {
            series.draw_key(svg, x, y - 6.0);
            svg.text(x + KEY_WIDTH, y - 2.0, START, label);
            x += width_of(label);
        }
    }
    let unlisted: usize = lines
        .iter()
        .skip(MOST_LINES)
        .map(|(_, entries)| entries.len())
        .sum();
    if unlisted > 0 {
        y += LINE_HEIGHT;
        svg.text(
            area.middle() - 35.0,
            y - 2.0,
            START,
            &format!("and {unlisted} more"),
        );
    }
    area.inset(0.0, y - area.y, 0.0, 0.0)
}
