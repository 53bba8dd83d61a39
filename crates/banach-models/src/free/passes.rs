//! Passes over many rows, on all threads, in fixed blocks that are added in order.

use banach_optim::Loss;
use faer::{Mat, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::judge::Judge;
use super::lifted::{Lifted, Sums};
use super::parameters::Parameters;
use super::single::TILE;
use super::tile::Tile;
use crate::validation::Samples;

/// The most blocks that a pass is cut into. Each holds its own sums.
const BLOCKS: usize = 16;
/// A block with fewer kernel values than this is not worth handing to another thread.
const LEAST_BLOCK: usize = 1 << 15;

/// The loss of some rows and its gradient, in the units of a draft's frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gradient {
    pub(super) loss: f64,
    pub(super) slopes: Parameters,
}

impl Gradient {
    /// The gradient of these rows and the other's.
    #[must_use]
    pub fn plus(mut self, other: &Self) -> Self {
        self.loss += other.loss;
        self.slopes
            .values
            .iter_mut()
            .zip(&other.slopes.values)
            .for_each(|(a, b)| *a += b);
        self
    }
}

/// The gradient of the rows' loss, with each row first moved by `perturbation`.
pub fn gradient(
    draft: &Draft,
    (samples, rows): (&Samples<'_>, &[usize]),
    loss: &dyn Loss,
    perturbation: f32,
) -> Gradient {
    sum(draft, (samples, rows), |tile, lifted, _, sums| {
        tile.learn(
            (draft, lifted),
            samples,
            Judge::Loss(loss),
            perturbation,
            sums,
        );
    })
}

/// The gradient of Σᵢ uᵢ·f(xᵢ), for a `dual` vector u with a row for each of the rows. Its part in a
/// term's weights is η at that term.
pub fn dual_gradient(
    draft: &Draft,
    rows: (&Samples<'_>, &[usize]),
    dual: MatRef<'_, f64>,
) -> Gradient {
    sum(draft, rows, |tile, lifted, first, sums| {
        tile.activate(draft, lifted);
        tile.set_slopes(
            dual.subrows(first, tile.values().nrows()),
            draft.frame.spread / draft.frame.loss,
        );
        tile.backward((draft, lifted), sums);
    })
}

/// Adds up what `add` makes of each loaded tile, given the position of its first row.
fn sum(
    draft: &Draft,
    (samples, rows): (&Samples<'_>, &[usize]),
    add: impl Fn(&mut Tile, &Lifted, usize, &mut Sums) + Sync,
) -> Gradient {
    let least = (LEAST_BLOCK / draft.terms().max(1)).max(1);
    let (lifted, size) = (
        Lifted::new(draft),
        rows.len()
            .div_ceil(BLOCKS)
            .max(least)
            .next_multiple_of(TILE),
    );
    let block = |(index, rows): (usize, &[usize])| {
        let (mut tile, mut sums) = (Tile::default(), Sums::default());
        sums.reset(draft);
        for (offset, rows) in rows.chunks(TILE).enumerate() {
            tile.load(draft, samples, rows);
            add(&mut tile, &lifted, index * size + offset * TILE, &mut sums);
        }
        sums
    };
    let mut blocks: Vec<Sums> = rows
        .par_chunks(size)
        .with_max_len(1)
        .enumerate()
        .map(block)
        .collect();
    let mut total = blocks.pop().unwrap_or_else(|| block((0, &[])));
    blocks.iter().for_each(|block| total.add(block));
    total.unlift(draft, &lifted, 1.0);
    Gradient {
        loss: total.loss,
        slopes: total.gradient,
    }
}

/// The scores in the targets' units, rows × outputs.
pub fn scores(draft: &Draft, samples: &Samples<'_>, rows: &[usize]) -> Mat<f64> {
    let frame = &draft.frame;
    tabulate(
        draft,
        samples,
        rows,
        draft.outputs(),
        |tile, lifted, out| {
            let scores = tile.forward(draft, lifted);
            for (output, column) in out.col_iter_mut().enumerate() {
                for (out, &score) in column.iter_mut().zip(scores.col(output).iter()) {
                    *out = frame.offsets[output] + frame.spread * f64::from(score);
                }
            }
        },
    )
}

/// Each term's kernel, rows × terms.
pub(super) fn columns(draft: &Draft, samples: &Samples<'_>, rows: &[usize]) -> Mat<f64> {
    tabulate(draft, samples, rows, draft.terms(), |tile, lifted, out| {
        tile.activate(draft, lifted);
        faer::zip!(out, tile.values())
            .for_each(|faer::unzip!(out, value)| *out = f64::from(*value));
    })
}

fn tabulate(
    draft: &Draft,
    samples: &Samples<'_>,
    rows: &[usize],
    columns: usize,
    fill: impl Fn(&mut Tile, &Lifted, faer::MatMut<'_, f64>) + Sync,
) -> Mat<f64> {
    let (lifted, mut table) = (Lifted::new(draft), Mat::zeros(rows.len(), columns));
    if !rows.is_empty() {
        let tiles = table.par_row_chunks_mut(TILE).zip(rows.par_chunks(TILE));
        tiles.for_each_init(Tile::default, |tile, (out, rows)| {
            tile.load(draft, samples, rows);
            fill(tile, &lifted, out);
        });
    }
    table
}
