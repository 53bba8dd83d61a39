//! A panel with two axes.

use crate::axis::{Axis, Scale};
use crate::frame::Frame;
use crate::series::DASHES;
use crate::svg::{Area, END, MIDDLE, START, Svg, px, shorten, text_width};
use crate::{Cells, Colour, Series, legend};

/// The longest tick label, in pixels.
const LABEL_ROOM: f64 = 110.0;

/// A panel with two axes, which fit its contents unless told otherwise.
#[derive(Clone, Debug, Default)]
pub struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    equal_aspect: bool,
    cells: Option<Cells>,
    series: Vec<Series>,
    colours_used: usize,
    horizontals: Vec<(f64, String)>,
    texts: Vec<(f64, f64, String)>,
}

impl Plot {
    /// An empty plot with linear axes.
    pub fn new() -> Self {
        Self::default()
    }

    /// The title above the panel.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Names the horizontal axis.
    pub fn x_label(mut self, label: impl Into<String>) -> Self {
        self.x.label = label.into();
        self
    }

    /// Names the vertical axis.
    pub fn y_label(mut self, label: impl Into<String>) -> Self {
        self.y.label = label.into();
        self
    }

    /// Makes the horizontal axis logarithmic.
    pub fn log_x(mut self) -> Self {
        self.x.log = true;
        self
    }

    /// Makes the vertical axis logarithmic.
    pub fn log_y(mut self) -> Self {
        self.y.log = true;
        self
    }

    /// Fixes the horizontal axis. What lies outside is clipped.
    pub fn x_range(mut self, left: f64, right: f64) -> Self {
        self.x.range = Some((left, right));
        self
    }

    /// Fixes the vertical axis. What lies outside is clipped.
    pub fn y_range(mut self, bottom: f64, top: f64) -> Self {
        self.y.range = Some((bottom, top));
        self
    }

    /// Puts names at x = 0, 1, 2, … in place of numbers.
    pub fn x_categories(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.x_marks((0..).map(f64::from).zip(names.into_iter().map(Into::into)))
    }

    /// Marks these values of x with these labels, if there are any, in place of round numbers.
    pub fn x_marks(mut self, marks: impl IntoIterator<Item = (f64, String)>) -> Self {
        self.x.marks = marks.into_iter().collect();
        self
    }

    /// Puts names at y = 0, 1, 2, … in place of numbers.
    pub fn y_categories(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.y_marks((0..).map(f64::from).zip(names.into_iter().map(Into::into)))
    }

    /// Marks these values of y with these labels, if there are any, in place of round numbers.
    pub fn y_marks(mut self, marks: impl IntoIterator<Item = (f64, String)>) -> Self {
        self.y.marks = marks.into_iter().collect();
        self
    }

    /// Gives a unit the same length on both axes, so that circles are round.
    pub fn equal_aspect(mut self) -> Self {
        self.equal_aspect = true;
        self
    }

    /// Adds a series on top of the earlier ones. Without a colour it takes the palette's next.
    pub fn series(mut self, mut series: Series) -> Self {
        if series.colour.is_none() {
            series.colour = Some(Colour::nth(self.colours_used));
            self.colours_used += 1;
        }
        self.series.push(series);
        self
    }

    /// Sets the grid of cells behind the series. The axes then end at its edges.
    pub fn cells(mut self, cells: Cells) -> Self {
        self.cells = Some(cells);
        self
    }

    /// Adds a dashed reference line at height `y`. The label may be empty.
    pub fn horizontal(mut self, y: f64, label: impl Into<String>) -> Self {
        self.horizontals.push((y, label.into()));
        self
    }

    /// Writes `text` beside the point (x, y), on the side that has room.
    pub fn text(mut self, x: f64, y: f64, text: impl Into<String>) -> Self {
        self.texts.push((x, y, text.into()));
        self
    }

    pub(crate) fn draw(&self, svg: &mut Svg, area: Area) {
        let area = svg.heading(area, 13.0, &self.title);
        let area = legend::draw(svg, area, &self.series);
        let frame = self.draw_axes(svg, area);
        // A nested viewport clips without an id, which could clash when figures share a web page.
        let [x, y, width, height] = [
            frame.area.x,
            frame.area.y,
            frame.area.width,
            frame.area.height,
        ]
        .map(px);
        svg.push(&format!(
            r#"<svg {} viewBox="{x} {y} {width} {height}">"#,
            frame.area
        ));
        if let Some(cells) = &self.cells {
            cells.draw(svg, &frame);
        }
        self.draw_references(svg, &frame);
        for series in &self.series {
            series.draw(svg, &frame);
        }
        self.draw_texts(svg, &frame);
        svg.push("</svg>");
        svg.push(&format!(
            r##"<rect {} fill="none" stroke="#999"/>"##,
            frame.area
        ));
    }

    fn scales(&self) -> (Scale, Scale) {
        let (x_edges, y_edges) = self.cells.as_ref().map(Cells::edges).unzip();
        let points = || self.series.iter().flat_map(Series::extent);
        let xs = points().map(|p| p.0);
        let ys = points()
            .map(|p| p.1)
            .chain(self.horizontals.iter().map(|line| line.0));
        (self.x.scale(x_edges, xs), self.y.scale(y_edges, ys))
    }

    /// Draws the grid, the ticks and the axes' names, and returns the frame that they leave.
    fn draw_axes(&self, svg: &mut Svg, panel: Area) -> Frame {
        let (x, y) = self.scales();
        let ticks = |axis: &Axis, scale, room| {
            let mut ticks = axis.ticks(scale, room);
            ticks
                .iter_mut()
                .for_each(|tick| tick.1 = shorten(&tick.1, LABEL_ROOM));
            let widest = ticks
                .iter()
                .map(|tick| text_width(&tick.1))
                .fold(0.0, f64::max);
            (ticks, widest)
        };
        let (y_ticks, y_width) = ticks(&self.y, y, (panel.height - 50.0) / 42.0);
        let (x_ticks, x_width) = ticks(&self.x, x, (panel.width - 70.0) / 52.0);
        let name_room = |axis: &Axis| if axis.label.is_empty() { 0.0 } else { 18.0 };
        let left = y_width + 14.0 + name_room(&self.y);
        let slanted = (x_width + 2.0) * x_ticks.len() as f64 > panel.width - left - 18.0;
        let x_height = if slanted { 0.72 * x_width + 18.0 } else { 20.0 };
        let mut area = panel.inset(left, 8.0, 18.0, x_height + 6.0 + name_room(&self.x));
        if self.equal_aspect {
            let unit = (area.width / x.span().abs()).min(area.height / y.span().abs());
            let spare = (area.width - unit * x.span().abs()) / 2.0;
            area = area.inset(spare, 0.0, spare, area.height - unit * y.span().abs());
        }
        let frame = Frame { area, x, y };

        let mut grid = String::new();
        for (at, label) in x_ticks
            .iter()
            .filter_map(|(v, label)| Some((frame.x_pixel(*v)?, label)))
        {
            grid += &frame.down(at);
            match slanted {
                true => svg.turned_text(at + 4.0, area.bottom() + 12.0, 45.0, END, label),
                false => svg.text(at, area.bottom() + 16.0, MIDDLE, label),
            }
        }
        for (at, label) in y_ticks
            .iter()
            .filter_map(|(v, label)| Some((frame.y_pixel(*v)?, label)))
        {
            grid += &frame.across(at);
            svg.text(area.x - 6.0, at + 4.0, END, label);
        }
        if self.cells.is_none() {
            svg.stroke(&grid, Colour(234, 234, 234), "");
        }
        let (x_name, y_name) = (
            shorten(&self.x.label, panel.width),
            shorten(&self.y.label, panel.height),
        );
        svg.text(
            area.middle(),
            area.bottom() + x_height + 14.0,
            MIDDLE,
            &x_name,
        );
        svg.turned_text(
            area.x - y_width - 14.0,
            area.y + area.height / 2.0,
            90.0,
            MIDDLE,
            &y_name,
        );
        frame
    }

    fn draw_references(&self, svg: &mut Svg, frame: &Frame) {
        let area = frame.area;
        for (y, label) in self
            .horizontals
            .iter()
            .filter_map(|(y, label)| Some((frame.y_pixel(*y)?, label)))
        {
            svg.stroke(&frame.across(y), Colour::GREY, DASHES);
            let baseline = if y < area.y + 18.0 { y + 14.0 } else { y - 5.0 };
            svg.text(area.x + 6.0, baseline, r##" fill="#666""##, label);
        }
    }

    fn draw_texts(&self, svg: &mut Svg, frame: &Frame) {
        for (x, y, text) in &self.texts {
            if let Some((x, y)) = frame.pixel(*x, *y) {
                let (x, anchor) = beside(x, text, frame.area);
                svg.text(
                    x,
                    if y < frame.area.y + 20.0 {
                        y + 16.0
                    } else {
                        y - 7.0
                    },
                    anchor,
                    text,
                );
            }
        }
    }
}

/// Where to anchor `text` so that it stands next to `x` and inside `area`.
fn beside(x: f64, text: &str, area: Area) -> (f64, &'static str) {
    if x + text_width(text) + 8.0 > area.right() {
        (x - 6.0, END)
    } else {
        (x + 6.0, START)
    }
}
