//! Vector-valued polynomials on the cube [−1, 1]ᵈ, and bounds on their norm there.

use crate::gtv::site::{MAX_FEATURES, Point};

/// The monomials up to a degree, in order of degree, so that cutting a polynomial short lowers it.
pub(super) struct Monomials {
    pub(super) dimension: usize,
    pub(super) exponents: Vec<[usize; MAX_FEATURES]>,
    /// How many monomials have each degree or less.
    pub(super) counts: Vec<usize>,
    /// The index of each monomial times each coordinate, below the top degree.
    pub(super) raised: Vec<[usize; MAX_FEATURES]>,
    /// The least value of each monomial on the cube, 0 or −1. The greatest is 1.
    least: Vec<f64>,
    /// For each axis, how the monomials expand under t ↦ (1 + t)/2, in their own order.
    halvings: Vec<Vec<Share>>,
}

/// What one monomial adds to another on the upper half of an axis, and on the lower half.
struct Share {
    from: u16,
    to: u16,
    factors: [f64; 2],
}

/// A polynomial on a part of the cube, in that part's own coordinates.
#[derive(Clone)]
pub(super) struct Piece {
    /// One polynomial an output, each of `terms` coefficients.
    coefficients: Vec<f64>,
    terms: usize,
    /// A bound on the terms that were cut off.
    cut: f64,
    /// The halvings so far, which take the axes in turn.
    depth: usize,
    pub(super) centre: Point,
    /// The norm at the centre.
    pub(super) value: f64,
    /// A bound on the norm.
    pub(super) upper: f64,
}

impl Monomials {
    pub(super) fn new(dimension: usize, degree: usize) -> Self {
        let reach = |axis: usize| 0..=if axis < dimension { degree } else { 0 };
        let mut exponents: Vec<_> = reach(2)
            .flat_map(|c| reach(1).flat_map(move |b| (0..=degree).map(move |a| [a, b, c])))
            .filter(|powers| powers.iter().sum::<usize>() <= degree)
            .collect();
        let key =
            |powers: &[usize; MAX_FEATURES]| (powers.iter().sum::<usize>(), powers[2], powers[1]);
        exponents.sort_by_key(key);
        let with_power = |mut powers: [usize; MAX_FEATURES], axis: usize, power| {
            powers[axis] = power;
            exponents
                .binary_search_by_key(&key(&powers), key)
                .unwrap_or(usize::MAX)
        };
        let halving = |axis: usize| {
            let mut shares = Vec::new();
            for (from, &powers) in exponents.iter().enumerate() {
                let (power, mut binomial) = (powers[axis], 1.0);
                for kept in 0..=power {
                    let factor = binomial / f64::from(1 << power);
                    let sign = if (power - kept) % 2 == 0 { 1.0 } else { -1.0 };
                    let to = with_power(powers, axis, kept) as u16;
                    shares.push(Share {
                        from: from as u16,
                        to,
                        factors: [sign * factor, factor],
                    });
                    binomial = binomial * (power - kept) as f64 / (kept + 1) as f64;
                }
            }
            shares
        };
        Self {
            dimension,
            counts: (0..=degree)
                .map(|top| exponents.partition_point(|powers| key(powers).0 <= top))
                .collect(),
            raised: exponents
                .iter()
                .map(|&powers| {
                    std::array::from_fn(|axis| with_power(powers, axis, powers[axis] + 1))
                })
                .collect(),
            least: exponents
                .iter()
                .map(|powers| {
                    if powers.iter().all(|power| power % 2 == 0) {
                        0.0
                    } else {
                        -1.0
                    }
                })
                .collect(),
            halvings: (0..dimension).map(halving).collect(),
            exponents,
        }
    }

    /// The whole cube, for one full run of coefficients an output. Top degrees that add up to less
    /// than `negligible` are cut off.
    pub(super) fn piece(&self, coefficients: Vec<f64>, negligible: f64) -> Piece {
        let terms = self.exponents.len();
        let piece = Piece {
            coefficients,
            terms,
            cut: 0.0,
            depth: 0,
            centre: Point::default(),
            value: 0.0,
            upper: 0.0,
        };
        self.finish(piece, negligible)
    }

    /// The 2ᵈ half-size cubes of the whole cube, but for those found to stay within `limit`, whose
    /// bounds raise `settled`.
    pub(super) fn octants(
        &self,
        whole: Piece,
        limit: f64,
        negligible: f64,
        settled: &mut f64,
    ) -> Vec<Piece> {
        let mut pieces = vec![whole];
        for _ in 0..self.dimension {
            let (within, open): (Vec<_>, Vec<_>) =
                pieces.into_iter().partition(|piece| piece.upper <= limit);
            *settled = within
                .iter()
                .fold(*settled, |bound, piece| bound.max(piece.upper));
            pieces = open
                .iter()
                .flat_map(|piece| self.halves(piece, negligible))
                .collect();
        }
        pieces
    }

    /// Tries to bound the norm on `piece` by `limit`, in at most `budget` halvings. The result has
    /// the bound that was proved and the highest value seen, with its place as the centre.
    pub(super) fn maximise(
        &self,
        piece: &Piece,
        limit: f64,
        negligible: f64,
        budget: usize,
    ) -> Summit {
        let mut summit = Summit {
            place: piece.centre,
            value: piece.value - piece.cut,
            upper: piece.upper,
        };
        if piece.upper <= limit || piece.value + piece.cut >= limit {
            return summit;
        }
        let (mut open, mut settled) = (vec![piece.clone()], 0.0_f64);
        for _ in 0..budget {
            let Some(piece) = open.pop() else { break };
            let mut halves = self.halves(&piece, negligible);
            halves.sort_by(|a, b| a.value.total_cmp(&b.value));
            let hopeless = halves[1].value + halves[1].cut >= limit;
            for half in halves {
                if half.value - half.cut > summit.value {
                    (summit.place, summit.value) = (half.centre, half.value - half.cut);
                }
                if half.upper <= limit {
                    settled = settled.max(half.upper);
                } else {
                    open.push(half);
                }
            }
            if hopeless {
                break;
            }
        }
        summit.upper = summit.upper.min(
            open.iter()
                .fold(settled, |bound, piece| bound.max(piece.upper)),
        );
        summit
    }

    fn halves(&self, piece: &Piece, negligible: f64) -> [Piece; 2] {
        let axis = piece.depth % self.dimension;
        let shares = &self.halvings[axis];
        let shares =
            &shares[..shares.partition_point(|share| usize::from(share.from) < piece.terms)];
        let mut both = vec![[0.0; 2]; piece.coefficients.len()];
        for (source, both) in piece
            .coefficients
            .chunks(piece.terms)
            .zip(both.chunks_mut(piece.terms))
        {
            for share in shares {
                let (coefficient, sums) = (
                    source[usize::from(share.from)],
                    &mut both[usize::from(share.to)],
                );
                *sums = [0, 1].map(|side| sums[side] + share.factors[side] * coefficient);
            }
        }
        let offset = 0.5_f64.powi((piece.depth / self.dimension + 1) as i32);
        [0, 1].map(|side| {
            let mut centre = piece.centre;
            centre[axis] += [-offset, offset][side];
            let coefficients = both.iter().map(|sums| sums[side]).collect();
            self.finish(
                Piece {
                    coefficients,
                    centre,
                    depth: piece.depth + 1,
                    ..*piece
                },
                negligible,
            )
        })
    }

    /// Cuts off what is negligible, and works out the value and the bound.
    fn finish(&self, mut piece: Piece, negligible: f64) -> Piece {
        let mut kept = piece.terms;
        for &count in self.counts[2..]
            .iter()
            .rev()
            .filter(|&&count| count < piece.terms)
        {
            let top = piece
                .coefficients
                .chunks(piece.terms)
                .flat_map(|output| &output[count..kept]);
            let size: f64 = top.map(|coefficient| coefficient.abs()).sum();
            // Each cut may use a quarter of what is left, so that deeper pieces can cut too.
            if size > 0.25 * (negligible - piece.cut) || size.is_nan() {
                break;
            }
            (kept, piece.cut) = (count, piece.cut + size);
        }
        let outputs = piece.coefficients.len() / piece.terms;
        for output in 1..outputs {
            piece.coefficients.copy_within(
                output * piece.terms..output * piece.terms + kept,
                output * kept,
            );
        }
        piece.coefficients.truncate(outputs * kept);
        piece.terms = kept;
        let upper;
        (piece.value, upper) = match outputs {
            1 => (
                piece.coefficients[0].abs(),
                self.scalar_bound(&piece.coefficients),
            ),
            _ => self.vector_bound(&piece.coefficients, kept),
        };
        piece.upper = if upper.is_nan() {
            f64::INFINITY
        } else {
            upper + piece.cut
        };
        piece
    }

    /// Bounds |p|. The parabola along each axis is maximised exactly, and each other term alone.
    fn scalar_bound(&self, p: &[f64]) -> f64 {
        let rise = |slope: f64, bend: f64| {
            if slope < -2.0 * bend {
                -0.25 * slope * slope / bend
            } else {
                slope + bend
            }
        };
        let range = |index: usize| {
            let other = self.least[index] * p[index];
            if p[index] > 0.0 {
                [p[index], other]
            } else {
                [other, p[index]]
            }
        };
        let (mut high, mut low) = (p[0], p[0]);
        for [top, bottom] in (self.counts[1]..p.len()).map(range) {
            (high, low) = (high + top, low + bottom);
        }
        for axis in 0..self.dimension {
            let linear = self.raised[0][axis];
            let (slope, square) = (p[linear].abs(), self.raised[linear][axis]);
            high += rise(slope, p[square]) - range(square)[0];
            low -= rise(slope, -p[square]) + range(square)[1];
        }
        high.max(-low)
    }

    /// ‖p(0)‖, and a bound on ‖p‖ from the part along p(0) and the part across it, which starts at
    /// 0 and so counts only to second order.
    fn vector_bound(&self, p: &[f64], terms: usize) -> (f64, f64) {
        let value = p
            .iter()
            .step_by(terms)
            .map(|constant| constant * constant)
            .sum::<f64>()
            .sqrt();
        let direction = |output: &[f64]| if value > 0.0 { output[0] / value } else { 0.0 };
        let (mut along, mut across) = (vec![0.0; terms], vec![0.0; terms]);
        for output in p.chunks(terms) {
            let share = direction(output);
            along
                .iter_mut()
                .zip(output)
                .for_each(|(along, coefficient)| *along += share * coefficient);
        }
        for output in p.chunks(terms) {
            let share = direction(output);
            for ((across, along), coefficient) in across.iter_mut().zip(&along).zip(output) {
                *across += (coefficient - share * along).powi(2);
            }
        }
        let across: f64 = across.iter().map(|squared| squared.sqrt()).sum();
        (value, self.scalar_bound(&along).hypot(across))
    }
}

/// What [`Monomials::maximise`] learnt: the norm is at least `value` at `place`, and at most `upper`.
pub(super) struct Summit {
    pub(super) place: Point,
    pub(super) value: f64,
    pub(super) upper: f64,
}
