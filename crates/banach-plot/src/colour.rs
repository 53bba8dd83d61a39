//! Colours and the default palette.

use std::fmt;

/// An sRGB colour: red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Colour(pub u8, pub u8, pub u8);

impl Colour {
    /// The colour of text.
    pub const BLACK: Self = Self(34, 34, 34);
    /// For what stays in the background.
    pub const GREY: Self = Self(136, 136, 136);
    pub(crate) const WHITE: Self = Self(255, 255, 255);

    /// The colour of series or class `index`, from 0. The first seven follow Okabe and Ito's palette
    /// for colour-blind readers; later ones step round the colour wheel by the golden angle.
    pub fn nth(index: usize) -> Self {
        const PALETTE: [Colour; 7] = [
            Colour(0, 114, 178),
            Colour(213, 94, 0),
            Colour(0, 158, 115),
            Colour(204, 121, 167),
            Colour(230, 159, 0),
            Colour(86, 180, 233),
            Colour(85, 85, 85),
        ];
        PALETTE.get(index).copied().unwrap_or_else(|| {
            let hue = index as f64 * 2.399_963;
            let channel = |phase: f64| (120.0 + 85.0 * (hue + phase).cos()) as u8;
            Self(channel(0.0), channel(2.094), channel(4.189))
        })
    }

    /// White at `strength` 0, this colour at 1.
    pub(crate) fn tint(self, strength: f64) -> Self {
        let mix = |c: u8| (255.0 + (f64::from(c) - 255.0) * strength).round() as u8;
        Self(mix(self.0), mix(self.1), mix(self.2))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}
