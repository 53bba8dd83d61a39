//! The model while it is being trained: one vector of single-precision parameters.

use banach_kernels::{Family, Form, Kernel, Row, Rows};
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::frame::Frame;
use crate::Expansion;
use crate::train::TrainError;

/// A term's kernel before anything is learned.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub family: Family,
    /// In the units of the rows, so that a given width comes back to the bit.
    pub width: f64,
}

/// f(x) = b + Σⱼ aⱼ ρⱼ(e^θⱼ Σₖ e^φₖ (xₖ − zⱼₖ)² / μⱼ²), in the units of a [`Frame`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Draft {
    pub frame: Frame,
    pub shapes: Vec<Shape>,
    /// A record [φ, 0, b] that the terms share, and then a record [z, θ, a] for each term.
    pub parameters: Vec<f32>,
}

/// The parts of a record of parameters, or of its gradient.
pub(super) struct Record<'a> {
    /// A term's centre z, or the shared φ.
    pub position: &'a mut [f32],
    /// A term's θ.
    pub sharpness: &'a mut f32,
    /// A term's weights a, or the bias b.
    pub weights: &'a mut [f32],
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn new(record: &'a mut [f32], features: usize) -> Self {
        let (position, rest) = record.split_at_mut(features);
        let (sharpness, weights) = rest.split_at_mut(1);
        Self {
            position,
            sharpness: &mut sharpness[0],
            weights,
        }
    }
}

impl Draft {
    /// The model with no terms.
    pub fn new(frame: Frame) -> Self {
        Self {
            parameters: vec![0.0; frame.origin.len() + 1 + frame.offsets.len()],
            shapes: Vec::new(),
            frame,
        }
    }

    pub fn features(&self) -> usize {
        self.frame.origin.len()
    }

    pub fn outputs(&self) -> usize {
        self.frame.offsets.len()
    }

    pub fn terms(&self) -> usize {
        self.shapes.len()
    }

    /// The length of a record.
    pub fn stride(&self) -> usize {
        self.features() + 1 + self.outputs()
    }

    pub fn record(&self, term: usize) -> &[f32] {
        &self.parameters[(term + 1) * self.stride()..][..self.stride()]
    }

    pub fn record_mut(&mut self, term: usize) -> Record<'_> {
        let (stride, features) = (self.stride(), self.features());
        Record::new(
            &mut self.parameters[(term + 1) * stride..][..stride],
            features,
        )
    }

    pub fn centre(&self, term: usize) -> &[f32] {
        &self.record(term)[..self.features()]
    }

    /// The term's θ.
    pub fn sharpness(&self, term: usize) -> f32 {
        self.record(term)[self.features()]
    }

    /// The term's 1/width², in the frame's units.
    pub fn precision(&self, term: usize) -> f32 {
        let precision = (self.frame.length / self.shapes[term].width).powi(2) as f32;
        (precision * self.sharpness(term).exp()).clamp(1e-12, 1e12)
    }

    /// The norm of the term's weights.
    pub fn mass(&self, term: usize) -> f32 {
        let weights = &self.record(term)[self.features() + 1..];
        weights.iter().map(|a| a * a).sum::<f32>().sqrt()
    }

    /// The terms that do something.
    pub fn living(&self) -> impl Iterator<Item = usize> {
        /// A term whose weights are under this share of the targets' spread does nothing.
        const DEAD: f32 = 0.005;
        (0..self.terms()).filter(|&term| self.mass(term) > DEAD)
    }

    /// The weights, terms × outputs.
    pub fn weights(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.parameters, self.terms() + 1, self.stride()).submatrix(
            1,
            self.features() + 1,
            self.terms(),
            self.outputs(),
        )
    }

    pub fn bias(&self) -> &[f32] {
        &self.parameters[self.features() + 1..self.stride()]
    }

    /// The φ of each feature.
    pub fn relevances(&self) -> &[f32] {
        &self.parameters[..self.features()]
    }

    /// Adds a term of weight 0.
    pub fn push(&mut self, shape: Shape, centre: &[f32], sharpness: f32) {
        self.shapes.push(shape);
        self.parameters.extend_from_slice(centre);
        self.parameters.push(sharpness);
        self.parameters.extend(vec![0.0; self.outputs()]);
    }

    /// Adds the terms of another draft in the same frame.
    pub fn append(&mut self, other: &Self) {
        self.shapes.extend(&other.shapes);
        self.parameters.extend(&other.parameters[other.stride()..]);
    }

    /// The model of just these terms.
    pub fn select(&self, terms: impl IntoIterator<Item = usize>) -> Self {
        let mut chosen = Self::new(self.frame.clone());
        chosen
            .parameters
            .copy_from_slice(&self.parameters[..self.stride()]);
        for term in terms {
            chosen.shapes.push(self.shapes[term]);
            chosen.parameters.extend_from_slice(self.record(term));
        }
        chosen
    }

    /// A row as a point of the frame.
    pub fn locate(&self, row: Row<'_>) -> Vec<f32> {
        let mut dense = vec![0.0; self.features()];
        row.write_to(&mut dense);
        let Frame { origin, length, .. } = &self.frame;
        let coordinate = |(x, origin): (&f64, &f64)| ((x - origin) / length) as f32;
        dense.iter().zip(origin).map(coordinate).collect()
    }

    /// Takes the weights (terms × outputs) and the bias, which are in the targets' units.
    pub fn set_weights(&mut self, weights: MatRef<'_, f64>, bias: &[f64]) {
        let (spread, first) = (self.frame.spread, self.features() + 1);
        for (output, bias) in bias.iter().enumerate() {
            self.parameters[first + output] = ((bias - self.frame.offsets[output]) / spread) as f32;
            for term in 0..self.terms() {
                self.record_mut(term).weights[output] = (weights[(term, output)] / spread) as f32;
            }
        }
    }

    /// The terms of a model of the same rows. Where widths are `given`, each term takes the nearest.
    pub fn resume(frame: Frame, model: &Expansion, shapes: &[Shape], given: bool) -> Self {
        let mut draft = Self::new(frame);
        if let Some(scales) = model.feature_scales().filter(|_| !given) {
            for (relevance, scale) in draft.parameters.iter_mut().zip(scales) {
                *relevance = 2.0 * scale.abs().max(1e-6).ln() as f32;
            }
        }
        for (kernel, centre) in model.kernels().iter().zip(model.centres().iter()) {
            let (family, width) = match kernel.form() {
                Form::Radial { family, width } => (Some(family), width),
                _ => (None, draft.frame.length),
            };
            let unlike = |shape: &&Shape| {
                (
                    Some(shape.family) != family,
                    (shape.width / width).ln().abs().to_bits(),
                )
            };
            let mut shape = *shapes.iter().min_by_key(unlike).unwrap_or(&shapes[0]);
            if !given {
                shape.width = width;
            }
            draft.push(shape, &draft.locate(centre), 0.0);
        }
        draft.set_weights(model.weights(), model.bias());
        draft
    }

    /// The same function in double precision and in the units of the rows.
    pub fn expansion(&self) -> Result<Expansion, TrainError> {
        let frame = &self.frame;
        let kernel = |(term, shape): (usize, &Shape)| {
            let factor = (-0.5 * f64::from(self.sharpness(term))).exp();
            Kernel::radial(shape.family, shape.width * factor)
        };
        let kernels = self.shapes.iter().enumerate().map(kernel);
        let centres: Vec<f64> = (0..self.terms())
            .flat_map(|term| self.centre(term).iter().zip(&frame.origin))
            .map(|(&z, origin)| origin + frame.length * f64::from(z))
            .collect();
        let scale = |&relevance: &f32| (0.5 * f64::from(relevance.min(20.0))).exp();
        let stretched = self.relevances().iter().any(|&relevance| relevance != 0.0);
        let (weights, bias) = (self.weights(), self.bias().iter().zip(&frame.offsets));
        Ok(Expansion::new(
            kernels.collect::<Result<_, _>>()?,
            Rows::dense(self.terms(), self.features(), centres)?,
            stretched.then(|| self.relevances().iter().map(scale).collect()),
            Mat::from_fn(self.terms(), self.outputs(), |term, output| {
                frame.spread * f64::from(weights[(term, output)])
            }),
            bias.map(|(&bias, offset)| offset + frame.spread * f64::from(bias))
                .collect(),
        )?)
    }
}
