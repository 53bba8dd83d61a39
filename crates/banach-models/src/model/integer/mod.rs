//! The one integer form of a model, behind a budget of flash, `predict`, and the C and Rust exports.
//!
//! `rounding` lays a model's numbers on lattices, by `gathering` and `scaling` them. `arithmetic` says
//! what is computed from them, and `proof` that nothing overflows. `packing` makes one string of bits
//! of them, `footprint` says what that takes on a device, and `restoring` turns them back into stages.

mod arithmetic;
mod footprint;
mod gathering;
mod inputs;
mod packing;
mod profile;
mod proof;
mod restoring;
mod rounding;
mod scaling;

use serde::{Deserialize, Serialize};

pub(crate) use arithmetic::Room;
pub use footprint::Footprint;
pub use inputs::IntegerInput;
pub use packing::Packed;
use profile::Profiles;
pub(crate) use restoring::ramp;
pub(crate) use rounding::Fineness;

/// A model in whole numbers. It needs no floating point, no division and no sum past 32 bits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Integer(pub(crate) Form<i32>);

/// Shares of the way between two knots, and kernels' values, have this many bits.
const FRACTION: u32 = 15;
/// The most that a feature or a coordinate can be, of either sign.
const MOST: i32 = i16::MAX as i32;

/// The stages of an integer model. Its learned numbers are whole, or else still to be rounded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Form<T> {
    pub inputs: Vec<IntegerInput>,
    /// 8 for unsigned bytes, or 16 or 32 for signed numbers, of which the least stands for a gap.
    pub input_bits: u32,
    /// Whether each curve has a last row for a gap.
    pub takes_gaps: bool,
    /// How the inputs become the features, if no curves do that.
    pub pooling: Option<Pooling>,
    /// In the order of their inputs.
    pub curves: Vec<Lookup<T>>,
    /// The rows of a projection of the features, or none.
    pub directions: Vec<Direction<T>>,
    /// Until the directions are rounded, they act on the features less these, if there are any.
    pub middles: Vec<i32>,
    pub terms: Vec<Term<T>>,
    pub has_axes: bool,
    pub profiles: Profiles,
    /// In the steps of the additive part.
    pub bias: Vec<T>,
    pub bits: Bits,
    pub shifts: Shifts,
    /// An output is its score times its unit, which is a power of two, plus its origin.
    pub units: Vec<f64>,
    pub origins: Vec<f64>,
}

/// The bits of each number of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bits {
    pub direction: u32,
    pub centre: u32,
    pub factor: u32,
    pub weight: u32,
}

impl Bits {
    /// Whether they are so few that finer steps are worth clipping the largest numbers, for which
    /// training then makes up. With more, every number fits.
    pub fn clips(self) -> bool {
        self.centre < 8
    }

    /// Whether they are the most that there can be, which only an export takes, as its last resort.
    fn are_finest(self) -> bool {
        self.centre == FRACTION
    }
}

/// The powers of two that each number of a kind is multiplied by, or for `distance`, divided by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shifts {
    pub feature: u32,
    pub additive: u32,
    pub centre: u32,
    pub distance: u32,
}

/// Each feature is the sum of a square of inputs, less their least values. A table is an image of one
/// row, in squares of one cell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pooling {
    /// The inputs in a row of the image, and the first one of the first square.
    pub stride: usize,
    pub first: usize,
    pub side: usize,
    pub rows: usize,
    pub columns: usize,
    /// The sums are divided by this power of two.
    pub shift: u32,
}

impl Pooling {
    /// Each of so many inputs is its own feature.
    pub fn none(inputs: usize) -> Self {
        Self {
            stride: inputs,
            first: 0,
            side: 1,
            rows: 1,
            columns: inputs,
            shift: 0,
        }
    }

    /// The inputs of each feature.
    pub fn squares(self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        (0..self.rows * self.columns).map(move |feature| {
            let (row, column) = (feature / self.columns, feature % self.columns);
            let corner = self.first + (row * self.stride + column) * self.side;
            (0..self.side).flat_map(move |down| {
                (0..self.side).map(move |across| corner + down * self.stride + across)
            })
        })
    }
}

/// A curve, as a table of vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lookup<T> {
    pub input: usize,
    /// Whether it adds to the scores. Otherwise it makes the next features.
    pub is_additive: bool,
    pub width: usize,
    /// Counted from the input's least value, or as phases. A curve of categories has none, and has a
    /// row for each and then one for any other.
    pub knots: Vec<u32>,
    pub cycle: Option<Cycle>,
    pub bits: u32,
    pub values: Vec<T>,
}

/// The phase of an input x is the high 16 bits of x · `rate` + `start`, modulo 2³².
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cycle {
    pub rate: u32,
    pub start: u32,
    /// In the file's units.
    pub period: f64,
}

/// A coordinate: `weights` · features / 2^`shift` + `offset`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Direction<T> {
    pub weights: Vec<T>,
    pub shift: u32,
    pub offset: T,
}

/// A term adds `weights` · its kernel / 2^`shift` to the scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Term<T> {
    /// The coordinates that it reads, if the form has axes.
    pub axes: Vec<usize>,
    pub centre: Vec<T>,
    /// The square roots of the factors on its distances: one for each axis, or else one for all.
    pub roots: Vec<T>,
    pub profile: usize,
    pub weights: Vec<T>,
    pub shift: u32,
}

/// The kinds of learned numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Feature,
    Effect,
    Direction,
    Offset,
    Centre,
    Root,
    Weight,
    Bias,
}

/// The bits of an offset or a bias, at most, and of the longest field that an export reads at once.
const LONGEST: u32 = 24;

/// The least and the greatest signed number of so many bits.
fn signed_range(bits: u32) -> (i32, i32) {
    (-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
}

impl<T> Form<T> {
    pub fn features(&self) -> usize {
        let encoders = self.curves.iter().filter(|curve| !curve.is_additive);
        let pooled = self.pooling.map(|own| own.rows * own.columns);
        pooled.unwrap_or_else(|| encoders.map(|curve| curve.width).sum())
    }

    /// The length of the vectors that the terms see.
    pub fn coordinates(&self) -> usize {
        if self.directions.is_empty() {
            self.features()
        } else {
            self.directions.len()
        }
    }

    /// The coordinate of each value of a term's centre, and the position of its root.
    pub fn axes_of<'t>(
        &self,
        term: &'t Term<T>,
    ) -> impl Iterator<Item = (usize, usize)> + use<'t, T> {
        (0..term.centre.len()).map(|at| term.axes.get(at).map_or((at, 0), |&axis| (axis, at)))
    }

    /// The power of two that a root's square is divided by, so that it has at most 16 bits.
    pub fn root_shift(&self) -> u32 {
        (2 * self.bits.factor).saturating_sub(16)
    }

    /// Every run of learned numbers, with its kind and the values that they may take.
    pub fn runs_mut(&mut self) -> impl Iterator<Item = (Kind, (i32, i32), &mut [T])> {
        let (bits, limit) = (self.bits, self.feature_limit());
        let curves = self.curves.iter_mut().map(move |curve| {
            let ((low, high), values) = (signed_range(curve.bits), &mut curve.values[..]);
            match curve.is_additive {
                true => (Kind::Effect, (low, high), values),
                false => (Kind::Feature, (low.max(-limit), high.min(limit)), values),
            }
        });
        let directions = self.directions.iter_mut().flat_map(move |own| {
            [
                (
                    Kind::Direction,
                    signed_range(bits.direction),
                    &mut own.weights[..],
                ),
                (
                    Kind::Offset,
                    signed_range(LONGEST),
                    std::slice::from_mut(&mut own.offset),
                ),
            ]
        });
        let terms = self.terms.iter_mut().flat_map(move |term| {
            [
                (
                    Kind::Centre,
                    signed_range(bits.centre),
                    &mut term.centre[..],
                ),
                (Kind::Root, (1, (1 << bits.factor) - 1), &mut term.roots[..]),
                (
                    Kind::Weight,
                    signed_range(bits.weight),
                    &mut term.weights[..],
                ),
            ]
        });
        let bias = (Kind::Bias, signed_range(LONGEST), &mut self.bias[..]);
        curves.chain(directions).chain(terms).chain([bias])
    }

    /// The most that an encoder's value can be, in its steps.
    fn feature_limit(&self) -> i32 {
        let projected =
            (!self.directions.is_empty()).then(|| projected_limit(self.features(), self.bits));
        projected.unwrap_or(MOST) >> self.shifts.feature
    }

    /// The same stages, with each learned number converted.
    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Form<U> {
        let all = |numbers: &[T]| numbers.iter().map(&convert).collect();
        let curve = |own: &Lookup<T>| Lookup {
            input: own.input,
            is_additive: own.is_additive,
            width: own.width,
            knots: own.knots.clone(),
            cycle: own.cycle,
            bits: own.bits,
            values: all(&own.values),
        };
        let direction = |own: &Direction<T>| Direction {
            weights: all(&own.weights),
            shift: own.shift,
            offset: convert(&own.offset),
        };
        let term = |own: &Term<T>| Term {
            axes: own.axes.clone(),
            centre: all(&own.centre),
            roots: all(&own.roots),
            profile: own.profile,
            weights: all(&own.weights),
            shift: own.shift,
        };
        Form {
            inputs: self.inputs.clone(),
            input_bits: self.input_bits,
            takes_gaps: self.takes_gaps,
            pooling: self.pooling,
            curves: self.curves.iter().map(curve).collect(),
            directions: self.directions.iter().map(direction).collect(),
            middles: self.middles.clone(),
            terms: self.terms.iter().map(term).collect(),
            has_axes: self.has_axes,
            profiles: self.profiles.clone(),
            bias: all(&self.bias),
            bits: self.bits,
            shifts: self.shifts,
            units: self.units.clone(),
            origins: self.origins.clone(),
        }
    }
}

/// The most that each of so many features can be, if a direction's sum is to stay under 2³⁰.
fn projected_limit(features: usize, bits: Bits) -> i32 {
    let most = ((1_usize << 30) - 1) / (features.max(1) << (bits.direction - 1));
    most.min(MOST as usize) as i32
}
