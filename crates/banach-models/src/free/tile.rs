//! The scores of a few rows and the gradient of their loss, in single precision on one thread.

use banach_kernels::simd::vectorised;
use faer::{Accum, MatRef};

use super::draft::Draft;
use super::judge::{Judge, Scores, narrow};
use super::lifted::{Lifted, Sums};
use super::lookups::Lookups;
use super::parameters::Block;
use super::points::Points;
use super::single::{matrix, product, sum_pairs};
use crate::validation::Samples;

/// Rounding leaves s uncertain by about this much, and a cusp's slope has no bound below it.
const LEAST_ARGUMENT: f32 = 1e-6;

/// Up to [`TILE`](super::single::TILE) rows, with room for their passes. Matrices have contiguous columns.
#[derive(Default)]
pub(super) struct Tile {
    rows: Vec<usize>,
    /// The rows for a plain model, or else for one with stages before its terms.
    points: Points,
    pub lookups: Lookups,
    /// ρ(s), rows × terms.
    values: Vec<f32>,
    /// dρ/ds, and then the loss's slope in s.
    slopes: Vec<f32>,
    /// The scores, rows × outputs, and then the loss's slopes in them.
    scores: Vec<f32>,
    scratch: Vec<f32>,
}

impl Tile {
    /// Takes these rows of the samples.
    pub fn load(&mut self, draft: &Draft, samples: &Samples<'_>, rows: &[usize]) {
        self.rows.clear();
        self.rows.extend(rows);
        match draft.layout.is_plain() {
            true => self.points.load(&draft.frame, samples, rows),
            false => self.lookups.load(samples, rows),
        }
    }

    /// The kernel's argument s at each row and term, rows × terms.
    pub fn arguments(&mut self, draft: &Draft, lifted: &Lifted) -> &[f32] {
        self.values.resize(self.rows.len() * draft.terms(), 0.0);
        if draft.layout.is_plain() {
            self.points.arguments(lifted, &mut self.values);
        } else if draft.terms() > 0 {
            let points = self.lookups.points(draft, lifted);
            product(
                &mut self.values,
                Accum::Replace,
                points,
                matrix(&lifted.terms, points.ncols()),
            );
        }
        vectorised(
            #[inline(always)]
            || {
                for s in &mut self.values {
                    *s = if *s > LEAST_ARGUMENT {
                        *s
                    } else {
                        LEAST_ARGUMENT
                    };
                }
            },
        );
        &self.values
    }

    /// Computes each term's kernel at each row.
    pub fn activate(&mut self, draft: &Draft, lifted: &Lifted) {
        self.arguments(draft, lifted);
        self.slopes.resize(self.values.len(), 0.0);
        let mut first = 0;
        for run in draft.kernels.chunk_by(|a, b| a.family == b.family) {
            let span = first..first + run.len() * self.rows.len();
            first = span.end;
            let (values, slopes) = (&mut self.values[span.clone()], &mut self.slopes[span]);
            run[0]
                .family
                .profile()
                .apply_with_slopes_f32(values, slopes);
        }
    }

    /// The kernels that [`Tile::activate`] computed, rows × terms.
    pub fn values(&self) -> MatRef<'_, f32> {
        matrix(&self.values, self.rows.len())
    }

    /// Computes the scores, rows × outputs, in the frame's units.
    pub fn forward(&mut self, draft: &Draft, lifted: &Lifted) -> MatRef<'_, f32> {
        self.activate(draft, lifted);
        let len = self.rows.len();
        self.scores.clear();
        for &bias in &draft.parameters[Block::Bias] {
            self.scores.extend(std::iter::repeat_n(bias, len));
        }
        self.lookups.add_effects(lifted, &mut self.scores);
        if draft.terms() > 0 {
            let weights = draft.weights();
            product(
                &mut self.scores,
                Accum::Add,
                matrix(&self.values, len),
                weights,
            );
        }
        matrix(&self.scores, len)
    }

    /// Turns the scores into the loss's slopes, and returns the loss if the judge measures it.
    fn judge(&mut self, draft: &Draft, samples: &Samples<'_>, judge: Judge<'_>) -> f64 {
        let mut scores = self.scored(samples);
        match judge {
            Judge::Loss(loss) => return scores.judge(&draft.frame, loss),
            Judge::Softmax => scores.softmax(&draft.frame),
        }
        0.0
    }

    fn scored<'a>(&'a mut self, samples: &'a Samples<'a>) -> Scores<'a> {
        Scores {
            samples,
            rows: &self.rows,
            scores: &mut self.scores,
        }
    }

    /// Takes `factor` times these slopes in the scores, rows × outputs, in place of a loss's.
    pub fn set_slopes(&mut self, slopes: MatRef<'_, f64>, factor: f64) {
        let slopes = slopes.col_iter().flat_map(|column| column.iter());
        self.scores.clear();
        self.scores
            .extend(slopes.map(|slope| narrow(factor * slope)));
    }

    /// Adds the rows' loss and its gradient, after moving each row by `perturbation` towards a higher
    /// loss. That is adversarial training (Goodfellow, Shlens and Szegedy, 2015), which widens margins.
    pub fn learn(
        &mut self,
        (draft, lifted): (&Draft, &Lifted),
        samples: &Samples<'_>,
        judge: Judge<'_>,
        perturbation: f32,
        sums: &mut Sums,
    ) {
        if perturbation > 0.0 && draft.terms() > 0 {
            self.forward(draft, lifted);
            if samples.classes().is_some() {
                self.scored(samples).favour_rivals();
            } else {
                self.judge(draft, samples, judge);
            }
            self.chain(draft);
            let slopes = matrix(&self.slopes, self.rows.len());
            match draft.layout.is_plain() {
                true => self.points.perturb(lifted, slopes, perturbation),
                false => self.lookups.perturb(lifted, slopes, perturbation),
            }
        }
        self.forward(draft, lifted);
        sums.loss += self.judge(draft, samples, judge);
        self.backward((draft, lifted), sums);
    }

    /// The rows at which [`Tile::learn`] found no slope in any score.
    pub fn flat_rows(&self) -> impl Iterator<Item = usize> {
        let len = self.rows.len();
        (0..len).filter(move |&slot| self.scores[slot..].iter().step_by(len).all(|&s| s == 0.0))
    }

    /// Carries the slopes in the scores back to the kernels' arguments.
    fn chain(&mut self, draft: &Draft) {
        let len = self.rows.len();
        if self.scores.len() > len {
            self.scratch.resize(self.slopes.len(), 0.0);
            let weights = draft.weights().transpose();
            product(
                &mut self.scratch,
                Accum::Replace,
                matrix(&self.scores, len),
                weights,
            );
        }
        vectorised(
            #[inline(always)]
            || {
                if self.scores.len() > len {
                    for (slope, factor) in self.slopes.iter_mut().zip(&self.scratch) {
                        *slope *= factor;
                    }
                    return;
                }
                for (slopes, weight) in self
                    .slopes
                    .chunks_mut(len)
                    .zip(&draft.parameters[Block::Weights])
                {
                    for (slope, factor) in slopes.iter_mut().zip(&self.scores) {
                        *slope *= weight * factor;
                    }
                }
            },
        );
    }

    /// Adds the gradient of the loss that [`Tile::judge`] measured.
    pub fn backward(&mut self, (draft, lifted): (&Draft, &Lifted), sums: &mut Sums) {
        let len = self.rows.len();
        for (sum, slopes) in sums.gradient[Block::Bias]
            .iter_mut()
            .zip(self.scores.chunks(len))
        {
            *sum += sum_pairs(slopes, slopes, |slope, _| slope);
        }
        self.lookups.pull_effects(lifted, &self.scores, sums);
        if draft.terms() == 0 {
            return;
        }
        let scores = matrix(&self.scores, len).transpose();
        product(
            &mut sums.gradient[Block::Weights],
            Accum::Add,
            scores,
            self.values(),
        );
        self.chain(draft);
        match draft.layout.is_plain() {
            true => self.points.pull(lifted, &self.slopes, sums),
            false => self
                .lookups
                .pull((draft, lifted), matrix(&self.slopes, len), sums),
        }
    }
}
