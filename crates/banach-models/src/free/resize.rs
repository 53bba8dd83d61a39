//! Adding terms where the model is most wrong, and merging away those that matter least.

use faer::Mat;
use fastrand::Rng;

use super::draft::Draft;
use super::parameters::Block;
use super::passes;
use super::trainer::Trainer;
use crate::error::Result;
use crate::local::Frame;
use crate::local::selection::Sketch;

/// The first terms' width, as a share of the features' spread.
const FIRST_WIDTH: f32 = 0.8;

impl Trainer<'_> {
    pub(super) fn sketch(
        &self,
        draft: &Draft,
        rows: &[usize],
        columns: usize,
        rng: &mut Rng,
    ) -> Result<Sketch> {
        let scores = |rows: &[usize]| Ok(passes::scores(draft, &self.samples, rows));
        Sketch::new(
            (&self.samples, rows),
            scores,
            (&*self.loss, self.plan.bias),
            columns,
            rng,
        )
    }

    /// Terms of weight 0 at these rows, each as wide as some term of the draft if widths are learned.
    pub(super) fn candidates(&self, draft: &Draft, rows: &[usize], rng: &mut Rng) -> Draft {
        let term = |&row: &usize| {
            (
                self.kernels[rng.usize(..self.kernels.len())],
                self.samples.rows().row(row),
            )
        };
        let mut candidates = draft.at_rows(rows.iter().map(term));
        for term in (0..rows.len()).filter(|_| self.plan.kernels.are_chosen() && draft.terms() > 0)
        {
            let like = rng.usize(..draft.terms());
            candidates.kernels[term].width = draft.kernels[like].width;
            candidates.parameters[Block::Precisions][term] =
                draft.parameters[Block::Precisions][like];
            let axes = draft.parameters.group(Block::Axes, like).iter();
            let own = candidates
                .parameters
                .group_mut(Block::Axes, term)
                .iter_mut();
            own.zip(axes).for_each(|(own, like)| *own = like.max(-6.0));
        }
        if !draft.layout.is_plain() && draft.terms() == 0 {
            let spread: f32 = draft.parameters[Block::Scales]
                .iter()
                .map(|scale| scale.exp())
                .sum();
            let width = f64::from(FIRST_WIDTH * spread.sqrt());
            candidates
                .kernels
                .iter_mut()
                .for_each(|kernel| kernel.width = width);
        }
        candidates
    }

    /// Drops the dead terms, and then adds or merges terms until there are `terms`.
    pub(super) fn resize(
        &self,
        draft: &Draft,
        rows: &[usize],
        terms: usize,
        rng: &mut Rng,
    ) -> Result<Draft> {
        let draft = draft.select(draft.active());
        if draft.terms() > terms {
            return self.shrink(&draft, rows, terms, rng);
        }
        let (held, wanted) = (draft.terms(), terms - draft.terms());
        if wanted == 0 || self.stop().is_some() {
            return Ok(draft);
        }
        let pool = 2 * wanted + 32;
        let sketch = self.sketch(&draft, rows, held + pool, rng)?;
        let candidates = self.candidates(&draft, &sketch.troubled_rows(pool, rng), rng);
        let all = draft.joined(&candidates);
        let columns = passes::columns(&all, &self.samples, &sketch.rows);
        Ok(all.select((0..held).chain(sketch.additions(columns.as_ref(), held, wanted, 0.0))))
    }

    /// Merges terms into the others until there are `terms`.
    pub(super) fn shrink(
        &self,
        draft: &Draft,
        rows: &[usize],
        terms: usize,
        rng: &mut Rng,
    ) -> Result<Draft> {
        let sketch = self.sketch(draft, rows, draft.terms(), rng)?;
        let columns = passes::columns(draft, &self.samples, &sketch.rows);
        let (
            Frame {
                spread, offsets, ..
            },
            mut draft,
        ) = (&draft.frame, draft.clone());
        let weight = |term, output| spread * f64::from(draft.weights()[(term, output)]);
        let mut weights = Mat::from_fn(draft.terms(), draft.outputs(), weight);
        let bias = draft.parameters[Block::Bias].iter().zip(offsets);
        let mut bias =
            Vec::from_iter(bias.map(|(&bias, offset)| offset + spread * f64::from(bias)));
        let kept = sketch.survivors(columns.as_ref(), (&mut weights, &mut bias), terms);
        draft.set_weights(weights.as_ref(), &bias);
        Ok(draft.select(kept))
    }
}
