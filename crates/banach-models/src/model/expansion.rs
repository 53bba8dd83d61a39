//! The kernel terms of a model: f(x) = b + Σⱼ aⱼ kⱼ(x, zⱼ), after a map of the features.

use banach_kernels::{Kernel, Row, Rows};
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::Map;
use crate::error::{Error, Result};

/// A sum of kernels on scaled features. Each term has its own kernel, and all outputs share the
/// centres. A linear model's centres are the unit vectors of the features that it uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expansion {
    map: Map,
    kernels: Vec<Kernel>,
    centres: Rows<'static>,
    /// One term after another.
    weights: Vec<f64>,
    bias: Vec<f64>,
}

impl Expansion {
    /// Terms from `kernels`, `centres` and `weights` (terms × outputs), with one bias an output.
    pub fn new(
        kernels: Vec<Kernel>,
        centres: Rows<'static>,
        weights: MatRef<'_, f64>,
        bias: Vec<f64>,
    ) -> Result<Self> {
        let agree =
            centres.len() == kernels.len() && weights.shape() == (kernels.len(), bias.len());
        Error::unless(agree, "the numbers of kernels, centres and weights")?;
        let weights = weights
            .row_iter()
            .flat_map(|row| row.iter().copied())
            .collect();
        Ok(Self {
            map: Map::Identity,
            kernels,
            centres,
            weights,
            bias,
        })
    }

    /// These atoms, with no weight.
    pub(crate) fn unweighted(
        kernels: Vec<Kernel>,
        centres: Rows<'static>,
        outputs: usize,
    ) -> Result<Self> {
        let weights = Mat::zeros(kernels.len(), outputs);
        Self::new(kernels, centres, weights.as_ref(), vec![0.0; outputs])
    }

    /// The function that is 0 everywhere.
    pub(crate) fn zero(features: usize, outputs: usize) -> Result<Self> {
        Self::unweighted(Vec::new(), Rows::dense(0, features, Vec::new())?, outputs)
    }

    /// The function that is `bias` everywhere.
    pub(crate) fn constant(features: usize, bias: Vec<f64>) -> Result<Self> {
        let zero = Self::zero(features, bias.len())?;
        Ok(Self { bias, ..zero })
    }

    /// The same terms after another map.
    pub fn with_map(self, map: Map) -> Result<Self> {
        let suits = map.suits(&self.kernels, &self.centres);
        Error::unless(suits, "the map of the features")?;
        Ok(Self { map, ..self })
    }

    /// The terms `kept`, with their rows of other `weights`, and another bias.
    #[must_use]
    pub(crate) fn select(&self, kept: &[usize], weights: MatRef<'_, f64>, bias: Vec<f64>) -> Self {
        let map = match self.map {
            Map::Axes(_) => {
                let all = Vec::from_iter(self.axes());
                Map::Axes(kept.iter().flat_map(|&term| all[term].2).copied().collect())
            }
            Map::Identity | Map::Scales(_) | Map::Projection(_) => self.map.clone(),
        };
        Self {
            map,
            kernels: kept.iter().map(|&term| self.kernels[term]).collect(),
            centres: self.centres.select(kept.iter().copied()),
            weights: kept
                .iter()
                .flat_map(|&term| weights.row(term).iter().copied())
                .collect(),
            bias,
        }
    }

    /// The number of terms.
    pub fn terms(&self) -> usize {
        self.kernels.len()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        match &self.map {
            Map::Projection(matrix) => matrix.features(),
            Map::Identity | Map::Scales(_) | Map::Axes(_) => self.centres.features(),
        }
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// What is done to the features first.
    pub fn map(&self) -> &Map {
        &self.map
    }

    /// Each term's kernel.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Each term's centre zⱼ, in the units of x unless there is a projection.
    pub fn centres(&self) -> &Rows<'static> {
        &self.centres
    }

    /// The factor s on each feature, if that is the map.
    pub fn feature_scales(&self) -> Option<&[f64]> {
        match &self.map {
            Map::Scales(scales) => Some(scales),
            _ => None,
        }
    }

    /// Under [`Map::Axes`], each term's features, with its centre and its factors there.
    pub fn axes(&self) -> impl Iterator<Item = (&[u32], &[f64], &[f64])> {
        let mut rest = if let Map::Axes(scales) = &self.map {
            Some(&scales[..])
        } else {
            None
        };
        self.centres.iter().map_while(move |centre| match centre {
            Row::Sparse(features, values) => {
                Some((features, values, rest.as_mut()?.split_off(..values.len())?))
            }
            Row::Dense(_) => None,
        })
    }

    /// The weights a, terms × outputs.
    pub fn weights(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.weights, self.terms(), self.outputs())
    }

    /// The bias b of each output.
    pub fn bias(&self) -> &[f64] {
        &self.bias
    }

    pub(super) fn is_finite(&self) -> bool {
        let numbers = [
            self.centres.values(),
            &self.weights,
            &self.bias,
            self.map.numbers(),
        ];
        numbers.into_iter().flatten().all(|x| x.is_finite())
    }
}
