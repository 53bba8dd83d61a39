//! Evenly spaced centres over the rows' bounding box.

use banach_kernels::Rows;

use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::validation::Samples;

/// The most atoms on a grid: its points times the kernels.
const MAX_ATOMS: usize = 1 << 22;
/// Left to itself, a grid has the most points a side that stay within these limits.
const DEFAULT_SIDE: usize = 1025;
const DEFAULT_POINTS: usize = 5000;

#[derive(Clone)]
pub(super) struct Grid {
    /// The least and greatest value of each feature. Where they are equal, the grid has one point.
    ranges: Vec<[f64; 2]>,
    pub(super) side: usize,
}

impl Grid {
    /// The grid that the settings ask for, over the rows that have weight.
    pub(super) fn new(samples: &Samples<'_>, plan: &Plan) -> Result<Self> {
        let rows = samples.rows();
        let (mut ranges, mut stored) = (
            vec![[f64::INFINITY, f64::NEG_INFINITY]; rows.features()],
            vec![0; rows.features()],
        );
        let weighted = samples.weighted_rows();
        let widen = |range: &mut [f64; 2], x: f64| *range = [range[0].min(x), range[1].max(x)];
        for &row in &weighted {
            rows.row(row).for_each(|feature, x| {
                widen(&mut ranges[feature], x);
                stored[feature] += 1;
            });
        }
        ranges
            .iter_mut()
            .zip(stored)
            .filter(|(_, stored)| *stored < weighted.len())
            .for_each(|(range, _)| widen(range, 0.0));

        let axes = ranges.iter().filter(|[low, high]| low < high).count();
        let points = |side: usize| side.saturating_pow(u32::try_from(axes).unwrap_or(u32::MAX));
        let default = || {
            (3..=DEFAULT_SIDE)
                .take_while(|&side| points(side) <= DEFAULT_POINTS)
                .last()
                .unwrap_or(3)
        };
        let side = plan.grid.unwrap_or_else(default);
        let atoms = points(side).saturating_mul(plan.kernels.given().len().max(1));
        let bytes = points(side).saturating_mul(rows.features() * size_of::<f64>());
        if atoms > MAX_ATOMS || bytes > plan.memory / 2 {
            return Err(Error::Refused(format!(
                "a grid of {side} points a side in {axes} dimensions is too large: the limit is {MAX_ATOMS} points \
                 over all kernels, within half of the memory limit; use free centres, which need no grid"
            )));
        }
        Ok(Self { ranges, side })
    }

    /// The grid with half as many cells a side.
    pub(super) fn coarser(&self) -> Self {
        Self {
            ranges: self.ranges.clone(),
            side: self.side / 2 + 1,
        }
    }

    fn sides(&self) -> impl Iterator<Item = usize> {
        self.ranges
            .iter()
            .map(|[low, high]| if low < high { self.side } else { 1 })
    }

    pub(super) fn len(&self) -> usize {
        self.sides().product()
    }

    /// A point's place along each axis. The first axis runs fastest.
    fn places(&self, mut point: usize) -> impl Iterator<Item = usize> {
        self.sides().map(move |side| {
            let place = point % side;
            point /= side;
            place
        })
    }

    /// The point of `finer` that is nearest to one of this grid's.
    pub(super) fn nearest(&self, point: usize, finer: &Self) -> usize {
        let (mut index, mut stride) = (0, 1);
        for (place, side) in self.places(point).zip(finer.sides()) {
            index += stride * ((place * (side - 1) + (self.side - 1) / 2) / (self.side - 1));
            stride *= side;
        }
        index
    }

    pub(super) fn points(&self) -> Result<Rows<'static>> {
        let coordinate = |(place, &[low, high]): (usize, &[f64; 2])| {
            let share = place as f64 / (self.side - 1) as f64;
            (1.0 - share) * low + share * high
        };
        let values: Vec<f64> = (0..self.len())
            .flat_map(|point| self.places(point).zip(&self.ranges).map(coordinate))
            .collect();
        Ok(Rows::dense(self.len(), self.ranges.len(), values)?)
    }
}
