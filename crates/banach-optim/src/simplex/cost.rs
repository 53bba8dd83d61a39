//! The piecewise-linear cost of one quantity: a row's score, a weight or the bias.

use crate::loss::Tube;

/// The linear piece on which a quantity lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Piece {
    Below,
    Inside,
    Above,
}

/// An end of the tube. Where the two coincide, `Lower` stands for both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kink {
    Lower,
    Upper,
}

impl Tube {
    pub(super) fn position(&self, kink: Kink) -> f64 {
        if kink == Kink::Lower {
            self.lower
        } else {
            self.upper
        }
    }

    pub(super) fn slope_on(&self, piece: Piece) -> f64 {
        match piece {
            Piece::Below => -self.below,
            Piece::Inside => 0.0,
            Piece::Above => self.above,
        }
    }

    /// The piece that is entered by leaving a kink upwards or downwards.
    pub(super) fn beyond(&self, kink: Kink, upwards: bool) -> Piece {
        match (kink, upwards) {
            (Kink::Lower, false) => Piece::Below,
            (Kink::Lower, true) if self.lower < self.upper => Piece::Inside,
            (Kink::Upper, false) => Piece::Inside,
            (_, true) => Piece::Above,
        }
    }

    /// The rise of the slope across a kink.
    pub(super) fn jump(&self, kink: Kink) -> f64 {
        self.slope_on(self.beyond(kink, true)) - self.slope_on(self.beyond(kink, false))
    }

    /// The kink at which a piece ends in this direction, if it ends.
    #[inline]
    pub(super) fn next_kink(&self, piece: Piece, upwards: bool) -> Option<Kink> {
        let kink = match (piece, upwards) {
            (Piece::Below, false) | (Piece::Above, true) => return None,
            (Piece::Inside, true) => Kink::Upper,
            (Piece::Above, false) if self.lower < self.upper => Kink::Upper,
            _ => Kink::Lower,
        };
        self.position(kink).is_finite().then_some(kink)
    }

    /// The piece that holds t. Within `noise` of a kink, the `previous` piece stands.
    pub(super) fn piece_at(&self, t: f64, previous: Option<Piece>, noise: f64) -> Piece {
        let holds = |piece| match piece {
            Piece::Below => t <= self.lower + noise,
            Piece::Inside => self.lower - noise <= t && t <= self.upper + noise,
            Piece::Above => t >= self.upper - noise,
        };
        match previous {
            Some(piece) if holds(piece) => piece,
            _ if t < self.lower => Piece::Below,
            _ if t >= self.upper => Piece::Above,
            _ => Piece::Inside,
        }
    }
}
