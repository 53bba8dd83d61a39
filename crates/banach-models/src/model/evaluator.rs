//! The layouts in which terms are evaluated. They are derived from a model, and are no part of it.

use banach_kernels::simd::vectorised;
use banach_kernels::{Form, KernelSum, PointSum, Row, Rows};
use faer::{ColRef, Mat, MatMut};
use rayon::prelude::*;

use super::{Expansion, Map};
use crate::algebra::{add_product, matrix};
use crate::error::{Error, Result};

/// The rows whose kernel values one thread holds at a time: one tile of the kernels.
pub(crate) const BLOCK: usize = 384;

impl Expansion {
    /// f at each row, rows × outputs, on all cores.
    pub fn scores(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        Batch::new(self)?.scores(self, rows)
    }

    /// Each term's kernel at each row, rows × terms.
    pub(crate) fn columns(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        Batch::new(self)?.columns(self, rows)
    }
}

/// Terms laid out for many rows at a time. Terms with axes of their own need no layout.
#[derive(Clone, Debug)]
pub(super) struct Batch(Option<KernelSum<'static>>);

impl Batch {
    pub fn new(terms: &Expansion) -> Result<Self> {
        if terms.map().has_axes() {
            return Ok(Self(None));
        }
        let centres = terms.map().of_centres(terms.centres().clone())?;
        let sum = KernelSum::new(terms.kernels().to_vec(), centres)?;
        Ok(Self(Some(sum)))
    }

    pub fn scores(&self, terms: &Expansion, rows: &Rows<'_>) -> Result<Mat<f64>> {
        tabulate(terms, rows, terms.outputs(), |block, mut out| {
            match &self.0 {
                Some(sum) => out.copy_from(sum.apply(block, terms.weights())?),
                None => {
                    let mut columns = Mat::zeros(block.len(), terms.terms());
                    fill_along_axes(terms, block, columns.as_mut());
                    add_product(out.as_mut(), 1.0, columns.as_ref(), terms.weights());
                }
            }
            for (column, bias) in out.col_iter_mut().zip(terms.bias()) {
                column.iter_mut().for_each(|score| *score += bias);
            }
            Ok(())
        })
    }

    pub fn columns(&self, terms: &Expansion, rows: &Rows<'_>) -> Result<Mat<f64>> {
        tabulate(terms, rows, terms.terms(), |block, out| {
            match &self.0 {
                Some(sum) => sum.fill(block, out)?,
                None => fill_along_axes(terms, block, out),
            }
            Ok(())
        })
    }
}

/// Terms laid out for one row at a time.
#[derive(Clone, Debug)]
pub(super) struct Single(Option<PointSum>);

impl Single {
    pub fn new(terms: &Expansion) -> Result<Self> {
        let scales = match terms.map() {
            Map::Axes(_) => return Ok(Self(None)),
            Map::Scales(scales) => Some(&scales[..]),
            Map::Identity | Map::Projection(_) => None,
        };
        let (kernels, centres) = (terms.kernels(), terms.centres());
        let sum = PointSum::new(kernels, centres, scales, terms.weights(), terms.bias())?;
        Ok(Self(Some(sum)))
    }

    /// The room that [`Single::score`] needs: a place for each coordinate of a projection.
    pub fn room(terms: &Expansion) -> Vec<f64> {
        match terms.map() {
            Map::Projection(matrix) => vec![0.0; matrix.len()],
            Map::Identity | Map::Scales(_) | Map::Axes(_) => Vec::new(),
        }
    }

    /// Writes f at one dense row.
    pub fn score(
        &self,
        terms: &Expansion,
        row: &[f64],
        room: &mut [f64],
        scores: &mut [f64],
    ) -> Result<()> {
        match (&self.0, terms.map()) {
            (Some(sum), Map::Projection(matrix)) => {
                room.iter_mut()
                    .zip(matrix.iter())
                    .for_each(|(out, own)| *out = own.dot(Row::Dense(row)));
                sum.evaluate(room, scores)?;
            }
            (Some(sum), _) => sum.evaluate(row, scores)?,
            (None, _) => {
                scores.copy_from_slice(terms.bias());
                for (term, axes) in terms.axes().enumerate() {
                    let mut value = [0.0];
                    along_axes(terms, term, axes, |feature| &row[feature..], &mut value);
                    let weights = terms.weights().row(term).iter();
                    scores
                        .iter_mut()
                        .zip(weights)
                        .for_each(|(score, a)| *score += a * value[0]);
                }
            }
        }
        Ok(())
    }
}

/// Writes a term's kernel at some rows, whose values of a feature are its `column`.
#[inline(always)]
fn along_axes<'a>(
    terms: &Expansion,
    term: usize,
    (features, centre, scales): (&[u32], &[f64], &[f64]),
    column: impl Fn(usize) -> &'a [f64],
    values: &mut [f64],
) {
    if let Form::Radial { family, width } = terms.kernels()[term].form() {
        values.fill(0.0);
        for ((&feature, z), scale) in features.iter().zip(centre).zip(scales) {
            let (column, scale) = (column(feature as usize), scale / width);
            values
                .iter_mut()
                .zip(column)
                .for_each(|(sum, x)| *sum += (scale * (x - z)).powi(2));
        }
        family.profile().apply(values);
    }
}

fn fill_along_axes(terms: &Expansion, rows: &Rows<'_>, out: MatMut<'_, f64>) {
    let (columns, mut values) = (matrix(&rows.to_dense()).to_owned(), vec![0.0; rows.len()]);
    vectorised(
        #[inline(always)]
        || {
            for ((term, axes), mut out) in terms.axes().enumerate().zip(out.col_iter_mut()) {
                along_axes(
                    terms,
                    term,
                    axes,
                    |feature| columns.col_as_slice(feature),
                    &mut values,
                );
                out.copy_from(ColRef::from_slice(&values));
            }
        },
    );
}

/// A matrix with a row for each row. `fill` gets the mapped rows a block at a time, so that they
/// are never copied whole.
fn tabulate(
    terms: &Expansion,
    rows: &Rows<'_>,
    columns: usize,
    fill: impl Fn(&Rows<'_>, MatMut<'_, f64>) -> Result<()> + Sync,
) -> Result<Mat<f64>> {
    if rows.features() != terms.features() {
        let (expected, found) = (terms.features(), rows.features());
        return Err(Error::Data(format!(
            "expected {expected} features, found {found}"
        )));
    }
    let mut table = Mat::zeros(rows.len(), columns);
    if rows.is_empty() {
        return Ok(table);
    }
    if *terms.map() == Map::Identity {
        return fill(rows, table.as_mut()).map(|()| table);
    }
    let blocks = table.par_row_chunks_mut(BLOCK).enumerate();
    blocks.try_for_each(|(index, out)| {
        let block = rows.slice(index * BLOCK..index * BLOCK + out.nrows());
        fill(&terms.map().of_rows(block)?, out)
    })?;
    Ok(table)
}
