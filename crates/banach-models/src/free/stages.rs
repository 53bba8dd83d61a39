//! From a draft with stages to the function that it stands for, in the units of the coded rows.

use banach_kernels::{Kernel, Rows};
use faer::Mat;

use super::draft::Draft;
use super::layout::{TermShape, runs};
use super::lifted::{Lifted, table_sizes};
use super::objective::Objective;
use super::parameters::Block;
use super::single::sum_pairs;
use crate::error::Result;
use crate::local::Function;
use crate::model::{Encoder, Expansion, Map};
use crate::plan::Stages;

/// A block of an effect is zero within this many of the penalty's roundings.
const ZERO: f32 = 3.0;
/// A warp drops the knots at which it bends by less than this, in its own spread.
const WARP_TOLERANCE: f64 = 2e-4;

impl Draft {
    /// The same function in double precision, without the details that are too faint to matter.
    pub fn function(&self, objective: &Objective) -> Result<Function> {
        if self.layout.is_plain() {
            return self.expansion().map(Function::from);
        }
        let draft = self.without_faint_effects(objective);
        let (lifted, outputs, spread) = (Lifted::new(&draft), self.outputs(), self.frame.spread);
        let (warp_rows, effect_rows) = table_sizes(&draft);
        let warps = self
            .layout
            .warps()
            .zip(runs(&lifted.warps, warp_rows))
            .filter(|_| self.terms() > 0);
        let encoders = warps.map(|((signal, _), table)| {
            (
                signal.input,
                Encoder::Learned(Box::new(signal.curve(table, 1, 1.0, WARP_TOLERANCE))),
            )
        });
        let (mut additive, mut parts) = (Vec::new(), Vec::new());
        for ((signal, own), table) in draft.effects().zip(runs(&lifted.effects, effect_rows)) {
            let norm = objective.effect_norm(&draft, signal, own);
            if norm > 0.0 {
                let squares = |output: usize| {
                    own[output..]
                        .iter()
                        .step_by(outputs)
                        .map(|a| f64::from(a * a))
                        .sum::<f64>()
                };
                let total: f64 = (0..outputs).map(squares).sum();
                let norms = (0..outputs).map(|output| norm * (squares(output) / total).max(1e-12));
                parts.push((additive.len()..additive.len() + 1, Vec::from_iter(norms)));
                let tolerance = spread * f64::from(objective.faint());
                additive.push((
                    signal.input,
                    signal.curve(table, outputs, spread, tolerance),
                ));
            }
        }
        // With several outputs, an atom for each output of each curve would outnumber the terms.
        if outputs > 1 && !parts.is_empty() {
            let norm = |output: usize| parts.iter().map(|part| part.1[output]).sum();
            parts = vec![(0..additive.len(), (0..outputs).map(norm).collect())];
        }
        let stages = Some(Stages {
            encoders: encoders.collect(),
            additive,
        });
        Ok(Function {
            terms: self.terms_of_features(&lifted)?,
            stages,
            parts,
            units: self.layout.units.clone(),
        })
    }

    /// The same model without the blocks of its effects that the penalty has all but zeroed.
    pub fn without_faint_effects(&self, objective: &Objective) -> Self {
        let (mut draft, outputs, mut start) = (self.clone(), self.outputs(), 0);
        for (signal, values) in self.effects() {
            for (span, _) in signal.penalties(signal.coefficients(), outputs) {
                let own = &values[span.clone()];
                if sum_pairs(own, own, |a, b| a * b).sqrt() < ZERO * objective.faint() {
                    draft.parameters[Block::Effects][start..][span].fill(0.0);
                }
            }
            start += values.len();
        }
        draft
    }

    fn terms_of_features(&self, lifted: &Lifted) -> Result<Expansion> {
        let (frame, terms) = (&self.frame, self.terms());
        let wide = |values: &[f32]| Vec::from_iter(values.iter().copied().map(f64::from));
        let count = if terms > 0 { self.coordinates() } else { 0 };
        let mut centres = Rows::dense(terms, count, wide(&self.parameters[Block::Centres]))?;
        let mut widths = Vec::from_iter(
            lifted
                .precisions
                .iter()
                .map(|precision| precision.sqrt().recip()),
        );
        let map = match self.layout.shape {
            _ if terms == 0 => Map::Identity,
            TermShape::Scales => {
                Map::Scales(lifted.metric.iter().map(|w| f64::from(w.sqrt())).collect())
            }
            TermShape::Projection(rank) => {
                let matrix = self
                    .projection()
                    .col_iter()
                    .flat_map(|column| column.iter().map(|&w| f64::from(w)));
                Map::Projection(Rows::dense(
                    rank,
                    self.layout.features.len(),
                    Vec::from_iter(matrix),
                )?)
            }
            TermShape::Axes => {
                let (mut starts, mut features, mut values, mut scales) =
                    (vec![0], Vec::new(), Vec::new(), Vec::new());
                for (term, axes) in lifted.axes().enumerate() {
                    for feature in (0..count).filter(|&feature| self.has_axis(term, feature)) {
                        features.push(feature as u32);
                        values.push(f64::from(self.centre(term)[feature]));
                        scales.push(f64::from(axes[feature].sqrt()));
                    }
                    starts.push(values.len());
                }
                centres = Rows::sparse(count, starts, features, values)?;
                widths.fill(1.0);
                Map::Axes(scales)
            }
        };
        let kernels = self
            .kernels
            .iter()
            .zip(widths)
            .map(|(own, width)| Kernel::radial(own.family, width.into()));
        let weights = Mat::from_fn(terms, self.outputs(), |term, output| {
            frame.spread * f64::from(self.weights()[(term, output)])
        });
        let bias = self.parameters[Block::Bias].iter().zip(&frame.offsets);
        let bias = bias.map(|(&bias, offset)| offset + frame.spread * f64::from(bias));
        Expansion::new(
            kernels.collect::<Result<_, _>>()?,
            centres,
            weights.as_ref(),
            bias.collect(),
        )?
        .with_map(map)
    }
}
