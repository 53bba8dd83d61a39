//! Adding terms where the model is most wrong, and merging away those that matter least.

use fastrand::Rng;

use super::draft::Draft;
use super::passes;
use super::selection::Sketch;
use super::trainer::Trainer;
use crate::train::TrainError;

/// The most rows that are scored to find where the model is wrong.
const SCORED_ROWS: usize = 32_768;

impl Trainer<'_> {
    pub(super) fn sketch(
        &self,
        draft: &Draft,
        rows: &[usize],
        columns: usize,
        rng: &mut Rng,
    ) -> Sketch {
        let rows = rng.choose_multiple(rows.iter().copied(), SCORED_ROWS.min(rows.len()));
        let scores = passes::scores(draft, self.samples, &rows);
        let loss = (&*self.loss as _, self.settings.bias);
        Sketch::new((self.samples, &rows), scores.as_ref(), loss, columns, rng)
    }

    /// Terms of weight 0 at these rows, with widths like those that the draft has.
    pub(super) fn candidates(&self, draft: &Draft, rows: &[usize], rng: &mut Rng) -> Draft {
        let mut candidates = draft.select([]);
        for &row in rows {
            let (mut shape, mut sharpness) = (self.shapes[rng.usize(..self.shapes.len())], 0.0);
            if self.settings.needs_width() && draft.terms() > 0 {
                let model = rng.usize(..draft.terms());
                shape.width = draft.shapes[model].width;
                sharpness = draft.sharpness(model);
            }
            candidates.push(
                shape,
                &draft.locate(self.samples.rows().row(row)),
                sharpness,
            );
        }
        candidates
    }

    /// Drops the dead terms, and then adds or merges terms until there are `terms`.
    pub(super) fn resize(
        &self,
        draft: &mut Draft,
        rows: &[usize],
        terms: usize,
        rng: &mut Rng,
    ) -> Result<(), TrainError> {
        *draft = draft.select(draft.living());
        if draft.terms() > terms {
            return self.shrink(draft, rows, terms, rng);
        }
        let (held, wanted) = (draft.terms(), terms - draft.terms());
        if wanted == 0 || self.stop().is_some() {
            return Ok(());
        }
        let pool = 2 * wanted + 32;
        let sketch = self.sketch(draft, rows, held + pool, rng);
        let mut candidates = self.candidates(draft, &sketch.troubled_rows(pool, rng), rng);
        if self.settings.needs_width() {
            // What a model has yet to fit is mostly finer than what it has fitted.
            for term in 0..candidates.terms() {
                *candidates.record_mut(term).sharpness += 2.0 * rng.f32() - 0.5;
            }
        }
        draft.append(&candidates);
        let columns = passes::columns(draft, self.samples, &sketch.rows);
        let added = sketch.additions(columns.as_ref(), held, wanted, 0.0);
        *draft = draft.select((0..held).chain(added));
        Ok(())
    }

    /// Merges terms into the others until there are `terms`.
    pub(super) fn shrink(
        &self,
        draft: &mut Draft,
        rows: &[usize],
        terms: usize,
        rng: &mut Rng,
    ) -> Result<(), TrainError> {
        let sketch = self.sketch(draft, rows, draft.terms(), rng);
        let columns = passes::columns(draft, self.samples, &sketch.rows);
        let model = draft.expansion()?;
        let (mut weights, mut bias) = (model.weights().to_owned(), model.bias().to_vec());
        let kept = sketch.survivors(columns.as_ref(), (&mut weights, &mut bias), terms);
        draft.set_weights(weights.as_ref(), &bias);
        *draft = draft.select(kept);
        Ok(())
    }
}
