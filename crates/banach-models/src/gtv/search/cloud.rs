//! The rows as point masses, in blocks of near neighbours, so that a far block is bounded whole.

use faer::MatRef;

use crate::gtv::site::{MAX_FEATURES, Point, Points};

/// The points in a block, one a SIMD lane.
pub(super) const BLOCK: usize = 64;
pub(super) type Lanes = [f64; BLOCK];

/// The distinct points in the order of a k-d tree, each with the rows that lie on it. Equal rows
/// must be added up first: on a cusp, their separate bounds would never cancel.
pub(super) struct Layout(Vec<(Point, Vec<usize>)>);

/// The points at which the dual is not zero.
pub(super) struct Cloud {
    pub(super) blocks: Vec<Block>,
    pub(super) outputs: usize,
    /// Σ ‖uᵢ‖.
    pub(super) mass: f64,
}

/// Spare lanes repeat the first point, with no mass.
pub(super) struct Block {
    pub(super) coordinates: [Lanes; MAX_FEATURES],
    /// uᵢ, one entry an output.
    pub(super) duals: Vec<Lanes>,
    /// ‖uᵢ‖.
    pub(super) sizes: Lanes,
    pub(super) mass: f64,
    pub(super) extent: [Point; 2],
}

/// The lowest and highest corners of the box around some points.
pub(super) fn extent(points: impl Iterator<Item = Point>) -> [Point; 2] {
    let empty = [
        [f64::INFINITY; MAX_FEATURES],
        [f64::NEG_INFINITY; MAX_FEATURES],
    ];
    points.fold(empty, |[low, high], point| {
        [
            std::array::from_fn(|axis| low[axis].min(point[axis])),
            std::array::from_fn(|axis| high[axis].max(point[axis])),
        ]
    })
}

fn sort_into_tree(points: &mut [(Point, Vec<usize>)]) {
    if points.len() <= BLOCK {
        return;
    }
    let [low, high] = extent(points.iter().map(|point| point.0));
    let longest = (0..MAX_FEATURES)
        .max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b])))
        .unwrap_or(0);
    let middle = (points.len() / 2).next_multiple_of(BLOCK);
    points.select_nth_unstable_by(middle, |a, b| a.0[longest].total_cmp(&b.0[longest]));
    let (left, right) = points.split_at_mut(middle);
    sort_into_tree(left);
    sort_into_tree(right);
}

impl Layout {
    pub(super) fn new(points: &Points) -> Self {
        let mut rows: Vec<usize> = (0..points.len()).collect();
        rows.sort_by(|&a, &b| {
            points
                .get(a)
                .partial_cmp(&points.get(b))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        let equal = rows.chunk_by(|&a, &b| points.get(a) == points.get(b));
        let mut distinct: Vec<_> = equal
            .map(|rows| (points.get(rows[0]), rows.to_vec()))
            .collect();
        sort_into_tree(&mut distinct);
        Self(distinct)
    }

    pub(super) fn weigh(&self, dual: MatRef<'_, f64>) -> Cloud {
        let outputs = dual.ncols();
        let total = |rows: &[usize], output: usize| {
            rows.iter().map(|&row| dual[(row, output)]).sum::<f64>()
        };
        let live: Vec<_> = self
            .0
            .iter()
            .filter(|(_, rows)| (0..outputs).any(|output| total(rows, output) != 0.0))
            .collect();
        let block = |points: &[&(Point, Vec<usize>)]| {
            let dual = |output| {
                std::array::from_fn(|lane| {
                    points
                        .get(lane)
                        .map_or(0.0, |point| total(&point.1, output))
                })
            };
            let duals: Vec<Lanes> = (0..outputs).map(dual).collect();
            let sizes: Lanes = std::array::from_fn(|lane| {
                duals
                    .iter()
                    .fold(0.0_f64, |size, dual| size.hypot(dual[lane]))
            });
            Block {
                coordinates: std::array::from_fn(|axis| {
                    std::array::from_fn(|lane| points.get(lane).unwrap_or(&points[0]).0[axis])
                }),
                mass: sizes.iter().sum(),
                extent: extent(points.iter().map(|point| point.0)),
                duals,
                sizes,
            }
        };
        let blocks: Vec<Block> = live.chunks(BLOCK).map(block).collect();
        Cloud {
            mass: blocks.iter().map(|block| block.mass).sum(),
            blocks,
            outputs,
        }
    }
}

impl Block {
    pub(super) fn point(&self, lane: usize) -> Point {
        std::array::from_fn(|axis| self.coordinates[axis][lane])
    }
}
