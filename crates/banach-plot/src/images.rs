//! A panel of small grey pictures.

use crate::Colour;
use crate::svg::{Area, MIDDLE, Svg, shorten};

/// Levels of grey above white. More would enlarge the file and look the same.
const LEVELS: f64 = 23.0;

/// Pictures of one size, laid out in a grid as large as fits the panel.
#[derive(Clone, Debug)]
pub struct Images {
    title: String,
    width: usize,
    height: usize,
    columns: Option<usize>,
    range: Option<(f64, f64)>,
    images: Vec<(Vec<f64>, String)>,
}

impl Images {
    /// An empty panel for pictures of `width` × `height` pixels.
    pub fn new(width: usize, height: usize) -> Self {
        let (width, height) = (width.max(1), height.max(1));
        Self {
            title: String::new(),
            width,
            height,
            columns: None,
            range: None,
            images: Vec::new(),
        }
    }

    /// The title above the panel.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Fixes the number of pictures in a row.
    pub fn columns(mut self, columns: usize) -> Self {
        self.columns = Some(columns.max(1));
        self
    }

    /// The values drawn as white and as black. By default they are each picture's least and greatest.
    pub fn range(mut self, white: f64, black: f64) -> Self {
        self.range = Some((white, black));
        self
    }

    /// Adds a picture, row by row from the top, with a caption under it.
    pub fn image(
        mut self,
        pixels: impl IntoIterator<Item = f64>,
        caption: impl Into<String>,
    ) -> Self {
        let pixels = pixels
            .into_iter()
            .take(self.width.saturating_mul(self.height))
            .collect();
        self.images.push((pixels, caption.into()));
        self
    }

    pub(crate) fn draw(&self, svg: &mut Svg, area: Area) {
        const GAP: f64 = 6.0;
        let area = svg
            .heading(area, 13.0, &self.title)
            .inset(GAP, GAP, GAP, GAP);
        let captioned = self.images.iter().any(|(_, caption)| !caption.is_empty());
        let below = if captioned { GAP + 14.0 } else { GAP };
        let aspect = self.height as f64 / self.width as f64;
        let side = |columns: usize| {
            let rows = self.images.len().div_ceil(columns) as f64;
            (area.width / columns as f64 - GAP)
                .min((area.height / rows - below) / aspect)
                .max(1.0)
        };
        let roomiest = || (1..=self.images.len()).max_by(|&a, &b| side(a).total_cmp(&side(b)));
        let Some(columns) = self.columns.or_else(roomiest) else {
            return;
        };
        let (width, height) = (side(columns), side(columns) * aspect);
        let left = area.middle() - (columns as f64 * (width + GAP) - GAP) / 2.0;
        for (i, (pixels, caption)) in self.images.iter().enumerate() {
            let x = left + (i % columns) as f64 * (width + GAP);
            let y = area.y + (i / columns) as f64 * (height + below);
            let cell = Area {
                x,
                y,
                width,
                height,
            };
            svg.raster(cell, self.width, &self.greys(pixels));
            svg.push(&format!(r##"<rect {cell} fill="none" stroke="#ccc"/>"##));
            let style = format!(r#"{MIDDLE} font-size="11""#);
            svg.text(
                cell.middle(),
                cell.bottom() + 13.0,
                &style,
                &shorten(caption, 1.1 * (width + GAP)),
            );
        }
    }

    fn greys(&self, pixels: &[f64]) -> Vec<Colour> {
        let (white, black) = self.range.unwrap_or_else(|| {
            let values = || pixels.iter().copied();
            (
                values().fold(f64::INFINITY, f64::min),
                values().fold(f64::NEG_INFINITY, f64::max),
            )
        });
        let grey = |&value: &f64| match (value - white) / (black - white) {
            ink if ink > 0.0 => Colour(0, 0, 0).tint((ink.min(1.0) * LEVELS).round() / LEVELS),
            _ => Colour::WHITE,
        };
        pixels.iter().map(grey).collect()
    }
}
