//! A function whose linear weights can be solved exactly: kernel terms, and perhaps stages.

use std::ops::Range;

use banach_kernels::Rows;
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::weights::Atoms;
use crate::error::Result;
use crate::model::{Curve, Expansion, add_curves, encode_learned, single};
use crate::plan::Stages;

/// Without stages it reads plain features, and with them coded rows.
///
/// Its atoms are the terms, and then one for each output of each of the `parts` of the additive
/// curves, divided by its penalty over λ. So an ℓ1 penalty on their weights is the one that shaped them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub terms: Expansion,
    pub stages: Option<Stages>,
    /// Runs of additive curves, with each output's norm.
    pub parts: Vec<(Range<usize>, Vec<f64>)>,
    /// What the targets are divided by, or nothing.
    pub units: Vec<f64>,
}

impl From<Expansion> for Function {
    fn from(terms: Expansion) -> Self {
        Self {
            terms,
            stages: None,
            parts: Vec::new(),
            units: Vec::new(),
        }
    }
}

impl Function {
    fn additive(&self) -> &[(usize, Curve)] {
        self.stages.as_ref().map_or(&[], |stages| &stages.additive)
    }

    fn features<'a>(&self, rows: &'a Rows<'_>) -> Result<Rows<'a>> {
        self.stages.as_ref().map_or(Ok(rows.view()), |stages| {
            encode_learned(&stages.encoders, rows)
        })
    }

    /// The same function of targets in their own units, with its numbers in single precision if it has stages.
    pub fn in_own_units(mut self) -> Self {
        if self.stages.is_none() && self.units.is_empty() {
            return self;
        }
        let units = std::mem::take(&mut self.units);
        let unit = |output: usize| units.get(output).copied().unwrap_or(1.0);
        for (_, curve) in self
            .stages
            .iter_mut()
            .flat_map(|stages| &mut stages.additive)
        {
            for values in curve
                .values
                .chunks_mut(curve.gap.len())
                .chain([&mut curve.gap[..]])
            {
                values
                    .iter_mut()
                    .enumerate()
                    .for_each(|(output, value)| *value = single(*value * unit(output)));
            }
        }
        let (terms, all) = (&self.terms, Vec::from_iter(0..self.terms.terms()));
        let weight = |term, output| single(terms.weights()[(term, output)] * unit(output));
        let bias = terms
            .bias()
            .iter()
            .enumerate()
            .map(|(output, bias)| bias * unit(output));
        self.terms = terms.select(
            &all,
            Mat::from_fn(all.len(), terms.outputs(), weight).as_ref(),
            bias.collect(),
        );
        self
    }
}

impl Atoms for Function {
    fn weights(&self) -> Mat<f64> {
        let (terms, outputs) = (self.terms.terms(), self.terms.outputs());
        Mat::from_fn(
            terms + self.parts.len() * outputs,
            outputs,
            |atom, output| match atom.checked_sub(terms) {
                None => self.terms.weights()[(atom, output)],
                Some(at) => self.parts[at / outputs].1[output] * f64::from(at % outputs == output),
            },
        )
    }

    fn bias(&self) -> &[f64] {
        self.terms.bias()
    }

    fn columns(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        let mut columns = self.terms.columns(&self.features(rows)?)?;
        let (terms, outputs) = (self.terms.terms(), self.terms.outputs());
        columns.resize_with(rows.len(), terms + self.parts.len() * outputs, |_, _| 0.0);
        for (index, (curves, norms)) in self.parts.iter().enumerate() {
            let mut own = columns.subcols_mut(terms + index * outputs, outputs);
            add_curves(&self.additive()[curves.clone()], rows, own.as_mut());
            for (column, norm) in own.col_iter_mut().zip(norms) {
                column.iter_mut().for_each(|value| *value /= norm);
            }
        }
        Ok(columns)
    }

    fn scores(&self, rows: &Rows<'_>) -> Result<Mat<f64>> {
        let mut scores = self.terms.scores(&self.features(rows)?)?;
        add_curves(self.additive(), rows, scores.as_mut());
        Ok(scores)
    }

    fn reweighted(&self, kept: &[usize], weights: MatRef<'_, f64>, bias: Vec<f64>) -> Self {
        let (terms, outputs) = (self.terms.terms(), self.terms.outputs());
        let (mut parts, mut additive) = (Vec::new(), Vec::new());
        for (index, (curves, norms)) in self.parts.iter().enumerate() {
            let own = weights.subrows(terms + index * outputs, outputs);
            if own.norm_max() == 0.0 {
                continue;
            }
            let mixing = Mat::from_fn(outputs, outputs, |from, to| own[(from, to)] / norms[from]);
            let mixed = |values: &[f64]| {
                let values = MatRef::from_row_major_slice(values, values.len() / outputs, outputs);
                let mixed = crate::algebra::product(values, mixing.as_ref());
                Vec::from_iter(mixed.row_iter().flat_map(|row| row.iter().copied()))
            };
            let norms = own
                .col_iter()
                .map(|column| column.norm_l2().max(f64::MIN_POSITIVE));
            parts.push((
                additive.len()..additive.len() + curves.len(),
                norms.collect(),
            ));
            for (
                input,
                Curve {
                    domain,
                    values,
                    gap,
                },
            ) in &self.additive()[curves.clone()]
            {
                additive.push((
                    *input,
                    Curve {
                        domain: domain.clone(),
                        values: mixed(values),
                        gap: mixed(gap),
                    },
                ));
            }
        }
        let kept = &kept[..kept.partition_point(|&atom| atom < terms)];
        let stages = self.stages.as_ref().map(|stages| Stages {
            encoders: stages.encoders.clone(),
            additive,
        });
        Self {
            terms: self.terms.select(kept, weights, bias),
            stages,
            parts,
            units: self.units.clone(),
        }
    }
}
