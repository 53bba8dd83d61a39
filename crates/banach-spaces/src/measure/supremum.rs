//! The supremum of |g| over all of ℝᴰ, by branch and bound.
//!
//! The space is a cube and its outside. Whichever part has the highest bound is split next: a box in
//! two, the outside into a larger cube. This asks of g only a bound on each ball, so it is first-order,
//! and tight in one or two dimensions. Past its budget the enclosure is wider, and still true.

use super::{Continuous, distance};
use crate::Interval;
use std::cmp::Ordering;
use std::collections::BinaryHeap;

/// The relative width at which to stop. At a smooth peak it takes about width^(−D/2) boxes.
const WIDTH: f64 = 1e-9;

/// The budget, which takes a fraction of a second.
const MOST_SPLITS: usize = 200_000;

/// A box, with a bound on |g| in it.
struct Cell<const D: usize> {
    centre: [f64; D],
    half_sides: [f64; D],
    bound: f64,
}

impl<const D: usize> Ord for Cell<D> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bound.total_cmp(&other.bound)
    }
}

impl<const D: usize> PartialOrd for Cell<D> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const D: usize> PartialEq for Cell<D> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<const D: usize> Eq for Cell<D> {}

struct Search<'a, const D: usize> {
    g: &'a Continuous<D>,
    cells: BinaryHeap<Cell<D>>,
    /// Half the side of the cube that the cells fill.
    reach: f64,
    peak: [f64; D],
    height: f64,
}

impl<const D: usize> Search<'_, D> {
    fn add(&mut self, centre: [f64; D], half_sides: [f64; D]) {
        let height = self.g.at(&centre).abs();
        if height > self.height {
            (self.peak, self.height) = (centre, height);
        }
        let bound = (self.g.on_ball)(&centre, distance(&half_sides, &[0.0; D])).magnitude();
        if bound > self.height {
            self.cells.push(Cell {
                centre,
                half_sides,
                bound,
            });
        }
    }

    /// Adds the box moved by ± `shift` along `axis`.
    fn add_pair(&mut self, centre: [f64; D], half_sides: [f64; D], axis: usize, shift: f64) {
        for shift in [-shift, shift] {
            let mut centre = centre;
            centre[axis] += shift;
            self.add(centre, half_sides);
        }
    }

    fn split_highest(&mut self) {
        let Some(Cell {
            centre,
            mut half_sides,
            ..
        }) = self.cells.pop()
        else {
            return;
        };
        if let Some(axis) = (0..D).max_by(|&a, &b| half_sides[a].total_cmp(&half_sides[b])) {
            half_sides[axis] /= 2.0;
            self.add_pair(centre, half_sides, axis, half_sides[axis]);
        }
    }

    /// Triples the cube, by a slab on each face.
    fn widen(&mut self) {
        let mut half_sides = [self.reach; D];
        for axis in 0..D {
            self.add_pair([0.0; D], half_sides, axis, 2.0 * self.reach);
            half_sides[axis] *= 3.0;
        }
        self.reach *= 3.0;
    }

    /// The bounds inside and outside the cube.
    fn bounds(&self) -> (f64, f64) {
        let outside = Interval::from((self.g.beyond)(self.reach)).upper();
        (self.cells.peek().map_or(0.0, |cell| cell.bound), outside)
    }
}

impl<const D: usize> Continuous<D> {
    /// The highest point of |g| that was found, and an enclosure of sup |g| that starts at its height.
    pub fn peak(&self) -> ([f64; D], Interval) {
        let mut search = Search {
            g: self,
            cells: BinaryHeap::new(),
            reach: 1.0,
            peak: [0.0; D],
            height: 0.0,
        };
        search.add([0.0; D], [1.0; D]);
        for _ in 0..MOST_SPLITS {
            match search.bounds() {
                (inside, outside) if inside.max(outside) <= (1.0 + WIDTH) * search.height => break,
                (inside, outside) if inside >= outside => search.split_highest(),
                _ if search.reach < f64::MAX.sqrt() => search.widen(),
                _ => break,
            }
        }
        let (inside, outside) = search.bounds();
        (
            search.peak,
            Interval::from(search.height).including(inside.max(outside)),
        )
    }
}
