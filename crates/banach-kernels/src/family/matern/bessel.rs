//! The Matérn function M and D = −(t/2) dM/dt for an order f in (0, 1], each scaled by eᵗ.
//!
//! The trapezoid rule on K_f(t) = ∫ exp(−t cosh u) cosh(fu) du converges geometrically, but takes
//! dozens of exponentials. So it fills a table of short polynomials, eight to an octave of t.

use std::cell::RefCell;
use std::f64::consts::{PI, TAU};

/// The nodes of each polynomial, which gains a factor of 34 a node on an eighth of an octave.
const NODES: usize = 11;
/// The bits of t below those that name its piece.
const PIECE_SHIFT: u32 = 49;
/// The table's range of t. Smaller values are rare, and e⁻ᵗ is 0 for larger ones.
const RANGE: [f64; 2] = [1.0 / (1 << 24) as f64, 512.0];
/// The orders whose tables a thread keeps.
const KEPT_TABLES: usize = 8;

pub(super) struct Table {
    order: f64,
    /// 1/Γ(f).
    normaliser: f64,
    /// Chebyshev's nodes on [0, 1].
    nodes: [f64; NODES],
    /// Newton's divided differences on each piece.
    pieces: Vec<[[f64; 2]; NODES]>,
}

/// Runs `work` on this thread's table for the order, making it if need be.
#[inline(always)]
pub(super) fn with_table(order: f64, work: impl FnOnce(&Table)) {
    thread_local!(static TABLES: RefCell<Vec<Table>> = const { RefCell::new(Vec::new()) });
    TABLES.with_borrow_mut(|tables| {
        let known = tables.iter().position(|table| table.order == order);
        if known.is_none() {
            tables.truncate(KEPT_TABLES - 1);
            tables.insert(0, Table::new(order));
        }
        work(&tables[known.unwrap_or(0)]);
    });
}

fn piece_of(t: f64) -> u64 {
    t.to_bits() >> PIECE_SHIFT
}

impl Table {
    fn new(order: f64) -> Self {
        let nodes =
            std::array::from_fn(|k| 0.5 - 0.5 * (PI * (k as f64 + 0.5) / NODES as f64).cos());
        let normaliser = (-ln_gamma(order)).exp();
        let mut table = Self {
            order,
            normaliser,
            nodes,
            pieces: Vec::new(),
        };
        for piece in piece_of(RANGE[0])..piece_of(RANGE[1]) {
            let [start, end] = [piece, piece + 1].map(|piece| f64::from_bits(piece << PIECE_SHIFT));
            let mut differences = nodes.map(|node| table.integrate(start + node * (end - start)));
            for span in 1..NODES {
                for k in (span..NODES).rev() {
                    differences[k] = [0, 1].map(|part| {
                        (differences[k][part] - differences[k - 1][part])
                            / (nodes[k] - nodes[k - span])
                    });
                }
            }
            table.pieces.push(differences);
        }
        table
    }

    /// eᵗM and eᵗD.
    #[inline(always)]
    pub(super) fn scaled(&self, t: f64) -> [f64; 2] {
        let Some(piece) = self
            .pieces
            .get(piece_of(t).wrapping_sub(piece_of(RANGE[0])) as usize)
        else {
            return if t > 0.0 {
                self.integrate(t)
            } else {
                [1.0, 0.0]
            };
        };
        let within =
            (t.to_bits() % (1 << PIECE_SHIFT)) as i64 as f64 / (1_u64 << PIECE_SHIFT) as f64;
        let mut sums = [0.0; 2];
        for (differences, node) in piece.iter().zip(&self.nodes).rev() {
            sums = [0, 1].map(|part| sums[part] * (within - node) + differences[part]);
        }
        sums
    }

    /// M = 2(t/2)ᶠ K_f(t)/Γ(f) and D = t(t/2)ᶠ K₁₋f(t)/Γ(f), times eᵗ.
    #[cold]
    fn integrate(&self, t: f64) -> [f64; 2] {
        // The step resolves a peak of width 1/√t, and the sum ends where the integrand is e⁻⁴⁵.
        let step = 0.1875_f64.min(0.5 / t.sqrt());
        let mut sums = [0.5; 2];
        for u in (1..).map(|k| f64::from(k) * step) {
            let decay = 2.0 * t * (0.5 * u).sinh().powi(2);
            if decay > 45.0 {
                break;
            }
            sums[0] += (-decay).exp() * (self.order * u).cosh();
            sums[1] += (-decay).exp() * ((1.0 - self.order) * u).cosh();
        }
        let factor = step * self.normaliser * (0.5 * t).powf(self.order);
        [2.0 * factor * sums[0], t * sums[1] * factor]
    }
}

/// ln Γ(x) for x > 0, by Stirling's series once x has been stepped past 10.
pub(super) fn ln_gamma(mut x: f64) -> f64 {
    const SERIES: [f64; 7] = [
        1.0 / 12.0,
        -1.0 / 360.0,
        1.0 / 1260.0,
        -1.0 / 1680.0,
        1.0 / 1188.0,
        -691.0 / 360_360.0,
        1.0 / 156.0,
    ];
    let mut product = 1.0;
    while x < 10.0 {
        product *= x;
        x += 1.0;
    }
    let tail = SERIES
        .iter()
        .rev()
        .fold(0.0, |sum, term| sum / (x * x) + term)
        / x;
    (x - 0.5) * x.ln() - x + 0.5 * TAU.ln() + tail - product.ln()
}
