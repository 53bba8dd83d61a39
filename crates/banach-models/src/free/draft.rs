//! The model while it is being trained.

use banach_kernels::{Family, Form, Kernel, Row, Rows};
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, TermShape, runs};
use super::parameters::{Block, Parameters};
use super::signal::Signal;
use crate::error::Result;
use crate::local::weights::Solved;
use crate::local::{Frame, Function};
use crate::model::{Expansion, Map};

/// The ψ of an axis that a term has dropped.
pub const DROPPED: f32 = -30.0;

/// A term's kernel before anything is learned.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Radial {
    pub family: Family,
    /// In the units of the rows, so that a given width comes back to the bit.
    pub width: f64,
}

/// f(x) = b + Σⱼ aⱼ ρⱼ(e^θⱼ Σₖ e^φₖ (xₖ − zⱼₖ)² / μⱼ²), in the units of a [`Frame`]. A [`Layout`] may put
/// stages before that, and give each term its own axes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub frame: Frame,
    pub layout: Layout,
    pub kernels: Vec<Radial>,
    pub parameters: Parameters,
}

impl Draft {
    /// The model with no terms, whose other parameters are all zero.
    pub fn new(frame: Frame, layout: Layout) -> Self {
        let count = if layout.is_plain() {
            frame.origin.len()
        } else {
            layout.coordinates()
        };
        let (signals, outputs) = (layout.signals.iter(), frame.offsets.len());
        let parameters = Parameters::new(|block, values| {
            let (groups, length) = match (block, layout.shape) {
                (Block::Bias, _) => (1, outputs),
                (Block::Effects, _) => (signals.clone().map(Signal::coefficients).sum(), outputs),
                (Block::Warps, _) => (layout.warps().map(|warp| warp.1).sum(), 1),
                (Block::Projection, TermShape::Projection(_)) => (layout.features.len(), count),
                (Block::Scales, _) => (count, 1),
                (Block::Centres, _) | (Block::Axes, TermShape::Axes) => (0, count),
                (Block::Precisions, _) => (0, 1),
                (Block::Weights, _) => (0, outputs),
                (Block::Projection | Block::Axes, _) => (0, 0),
            };
            values.resize(values.len() + groups * length, 0.0);
            length
        });
        Self {
            frame,
            layout,
            kernels: Vec::new(),
            parameters,
        }
    }

    /// The coordinates of a centre.
    pub fn coordinates(&self) -> usize {
        self.parameters.group_length(Block::Centres)
    }

    /// Each signal, with the coefficients of its additive effect.
    pub fn effects(&self) -> impl Iterator<Item = (&Signal, &[f32])> {
        let sizes = self
            .layout
            .signals
            .iter()
            .map(|signal| signal.coefficients() * self.outputs());
        self.layout
            .signals
            .iter()
            .zip(runs(&self.parameters[Block::Effects], sizes))
    }

    /// The projection, features × coordinates.
    pub fn projection(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(
            &self.parameters[Block::Projection],
            self.layout.features.len(),
            self.coordinates(),
        )
    }

    /// Writes each feature's table in turn.
    pub fn tabulate_warps(&self, tables: &mut Vec<f32>) {
        let warps = runs(
            &self.parameters[Block::Warps],
            self.layout.warps().map(|warp| warp.1),
        );
        tables.clear();
        for (feature, ((signal, _), own)) in self.layout.warps().zip(warps).enumerate() {
            let start = tables.len();
            tables.resize(start + signal.rows(), 0.0);
            signal.tabulate(own, 1, &mut tables[start..]);
            if self.layout.is_first(feature) {
                tables[start..]
                    .iter_mut()
                    .zip(&signal.trend)
                    .for_each(|(value, trend)| *value += trend);
            }
        }
    }

    pub fn outputs(&self) -> usize {
        self.frame.offsets.len()
    }

    pub fn terms(&self) -> usize {
        self.kernels.len()
    }

    pub fn centre(&self, term: usize) -> &[f32] {
        self.parameters.group(Block::Centres, term)
    }

    /// The term's 1/width², in the frame's units.
    pub fn precision(&self, term: usize) -> f32 {
        let precision = (self.frame.length / self.kernels[term].width).powi(2) as f32;
        (precision * self.parameters[Block::Precisions][term].exp()).clamp(1e-12, 1e12)
    }

    /// Whether a term looks along an axis of its own.
    pub fn has_axis(&self, term: usize, feature: usize) -> bool {
        self.parameters.group(Block::Axes, term)[feature] > DROPPED
    }

    /// The weights, terms × outputs.
    pub fn weights(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(
            &self.parameters[Block::Weights],
            self.terms(),
            self.outputs(),
        )
    }

    /// The terms that do something.
    pub fn active(&self) -> impl Iterator<Item = usize> {
        /// A term whose weights are under this share of the targets' spread does nothing.
        const DEAD: f32 = 0.005;
        (0..self.terms()).filter(|&term| self.weights().row(term).norm_l2() > DEAD)
    }

    /// The model of just these terms.
    #[must_use]
    pub fn select(&self, terms: impl IntoIterator<Item = usize>) -> Self {
        self.with_terms(terms.into_iter().map(|term| (self, term)))
    }

    /// The model with the terms of another added, which shares its other blocks.
    #[must_use]
    pub fn joined(&self, other: &Self) -> Self {
        let all = [self, other].into_iter();
        self.with_terms(all.flat_map(|of| (0..of.terms()).map(move |term| (of, term))))
    }

    fn with_terms<'a>(&self, terms: impl Iterator<Item = (&'a Self, usize)>) -> Self {
        let terms = terms.map(|(of, term)| (of.kernels[term], (&of.parameters, term)));
        let (kernels, terms): (_, Vec<_>) = terms.unzip();
        Self {
            frame: self.frame.clone(),
            layout: self.layout.clone(),
            kernels,
            parameters: self.parameters.with_terms(&terms),
        }
    }

    /// The model whose only terms are these kernels at these rows, with no weight.
    #[must_use]
    pub fn at_rows<'a>(&self, terms: impl Iterator<Item = (Radial, Row<'a>)>) -> Self {
        let (kernels, rows): (Vec<_>, Vec<_>) = terms.unzip();
        let parameters = self.parameters.with_blank_terms(kernels.len());
        let mut draft = Self {
            frame: self.frame.clone(),
            layout: self.layout.clone(),
            kernels,
            parameters,
        };
        let mut warps = Vec::new();
        self.tabulate_warps(&mut warps);
        for (term, row) in rows.into_iter().enumerate() {
            match row {
                Row::Dense(positions) if !self.layout.is_plain() => {
                    draft.place_located(term, &warps, positions)
                }
                _ => draft.place(term, row),
            }
        }
        draft
    }

    /// Moves a term's centre to where the stages send a located row.
    fn place_located(&mut self, term: usize, warps: &[f32], positions: &[f64]) {
        let tables = runs(warps, self.layout.warps().map(|warp| warp.0.rows()));
        let feature = |((signal, _), table): ((&Signal, _), &[f32])| {
            let position = positions[signal.column];
            let (row, share) = (position as usize, position.fract() as f32);
            table[row] + share * (table[(row + 1).min(table.len() - 1)] - table[row])
        };
        let mut point = Vec::from_iter(self.layout.warps().zip(tables).map(feature));
        if let TermShape::Projection(_) = self.layout.shape {
            let coordinate =
                |column: faer::ColRef<'_, f32>| column.iter().zip(&point).map(|(w, u)| w * u).sum();
            point = self.projection().col_iter().map(coordinate).collect();
        }
        self.parameters
            .group_mut(Block::Centres, term)
            .copy_from_slice(&point);
    }

    /// Moves a plain model's centre to a row.
    pub fn place(&mut self, term: usize, row: Row<'_>) {
        let (Frame { origin, length, .. }, mut dense) =
            (&self.frame, vec![0.0; self.coordinates() + 1]);
        // A row in a subspace has one value more than a centre.
        row.for_each(|column, x| dense[column] = x);
        let centre = self.parameters.group_mut(Block::Centres, term);
        for ((z, x), origin) in centre.iter_mut().zip(dense).zip(origin) {
            *z = ((x - origin) / length) as f32;
        }
    }

    /// Takes the weights (terms × outputs) and the bias, which are in the targets' units.
    pub fn set_weights(&mut self, weights: MatRef<'_, f64>, bias: &[f64]) {
        let Frame {
            offsets, spread, ..
        } = &self.frame;
        let [own_weights, own_bias] = self.parameters.blocks_mut([Block::Weights, Block::Bias]);
        for (own, weight) in own_weights
            .iter_mut()
            .zip(weights.row_iter().flat_map(|row| row.iter()))
        {
            *own = (weight / spread) as f32;
        }
        for ((own, bias), offset) in own_bias.iter_mut().zip(bias).zip(offsets) {
            *own = ((bias - offset) / spread) as f32;
        }
    }

    /// The terms that an exact solve from this model kept, with the weights that it found.
    #[must_use]
    pub fn solved(&self, solved: &Solved<Function>) -> Self {
        let mut draft = self.select(
            solved
                .kept
                .iter()
                .copied()
                .filter(|&atom| atom < self.terms()),
        );
        draft.set_weights(
            solved.expansion.terms.weights(),
            solved.expansion.terms.bias(),
        );
        draft
    }

    /// The terms of a model of the same rows. Where widths are `given`, each term takes the nearest.
    pub fn resume(frame: Frame, model: &Expansion, allowed: &[Radial], given: bool) -> Self {
        let mut empty = Self::new(frame, Layout::default());
        let scales = model
            .feature_scales()
            .filter(|_| !given)
            .unwrap_or_default();
        for (own, scale) in empty.parameters[Block::Scales].iter_mut().zip(scales) {
            *own = 2.0 * scale.abs().max(1e-6).ln() as f32;
        }
        let nearest = |kernel: &Kernel| {
            let (family, width) = match kernel.form() {
                Form::Radial { family, width } => (Some(family), width),
                _ => (None, empty.frame.length),
            };
            let unlike = |own: &&Radial| {
                (
                    Some(own.family) != family,
                    (own.width / width).ln().abs().to_bits(),
                )
            };
            let nearest = *allowed.iter().min_by_key(unlike).unwrap_or(&allowed[0]);
            if given {
                nearest
            } else {
                Radial { width, ..nearest }
            }
        };
        let mut draft = empty.at_rows(
            model
                .kernels()
                .iter()
                .map(nearest)
                .zip(model.centres().iter()),
        );
        draft.set_weights(model.weights(), model.bias());
        draft
    }

    /// A plain model in double precision and in the units of the rows.
    pub fn expansion(&self) -> Result<Expansion> {
        let (frame, parameters) = (&self.frame, &self.parameters);
        let kernel = |(kernel, &precision): (&Radial, &f32)| {
            Kernel::radial(
                kernel.family,
                kernel.width * (-0.5 * f64::from(precision)).exp(),
            )
        };
        let kernels = self
            .kernels
            .iter()
            .zip(&parameters[Block::Precisions])
            .map(kernel);
        let centres = parameters[Block::Centres]
            .iter()
            .zip(frame.origin.iter().cycle());
        let centres =
            Vec::from_iter(centres.map(|(&z, origin)| origin + frame.length * f64::from(z)));
        let (features, centres) = match &self.layout.subspace {
            Some(subspace) => (subspace.features(), subspace.restore(&centres)),
            None => (self.coordinates(), centres),
        };
        let scale = |&logarithm: &f32| (0.5 * f64::from(logarithm.min(20.0))).exp();
        let map = match parameters[Block::Scales]
            .iter()
            .any(|&logarithm| logarithm != 0.0)
        {
            true => Map::Scales(parameters[Block::Scales].iter().map(scale).collect()),
            false => Map::Identity,
        };
        let weight = |term, output| frame.spread * f64::from(self.weights()[(term, output)]);
        let bias = parameters[Block::Bias].iter().zip(&frame.offsets);
        Expansion::new(
            kernels.collect::<Result<_, _>>()?,
            Rows::dense(self.terms(), features, centres)?,
            Mat::from_fn(self.terms(), self.outputs(), weight).as_ref(),
            bias.map(|(&bias, offset)| offset + frame.spread * f64::from(bias))
                .collect(),
        )?
        .with_map(map)
    }
}
