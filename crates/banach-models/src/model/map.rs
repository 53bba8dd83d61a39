//! The stage between the features and the terms.

use banach_kernels::{Kernel, Row, Rows};
use faer::MatMut;
use serde::{Deserialize, Serialize};

use crate::algebra::{add_product, add_scaled, matrix};
use crate::error::Result;

/// What is done to the features before distances are taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Map {
    /// Nothing.
    Identity,
    /// Each feature has a factor s, in the rows and the centres alike: kⱼ(s∘x, s∘zⱼ).
    Scales(Vec<f64>),
    /// The rows are multiplied by a matrix W, and the centres lie among the products: kⱼ(Wx, zⱼ).
    /// These are the rows of W, one for each of a centre's coordinates.
    Projection(Rows<'static>),
    /// Each term looks along a few axes alone, those that its sparse centre stores. These are the
    /// factors s on them, one for each stored value: the squared distance is Σₖ sⱼₖ² (xₖ − zⱼₖ)².
    Axes(Vec<f64>),
}

impl Map {
    /// Whether it is whole, for terms of these kernels and centres.
    pub(super) fn suits(&self, kernels: &[Kernel], centres: &Rows<'_>) -> bool {
        match self {
            Self::Identity => true,
            Self::Scales(scales) => scales.len() == centres.features(),
            Self::Projection(rows) => {
                rows.len() == centres.features() && !rows.is_sparse() && !centres.is_sparse()
            }
            Self::Axes(scales) => {
                centres.is_sparse()
                    && scales.len() == centres.values().len()
                    && kernels.iter().all(Kernel::is_radial)
            }
        }
    }

    pub(super) fn numbers(&self) -> &[f64] {
        match self {
            Self::Identity => &[],
            Self::Scales(scales) | Self::Axes(scales) => scales,
            Self::Projection(rows) => rows.values(),
        }
    }

    /// Whether it is at most a scale for each feature, as in the papers' model.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::Identity | Self::Scales(_))
    }

    pub(crate) fn has_axes(&self) -> bool {
        matches!(self, Self::Axes(_))
    }

    /// Rows of features as the terms see them. Axes are each term's own affair.
    pub(super) fn of_rows<'a>(&self, mut rows: Rows<'a>) -> Result<Rows<'a>> {
        match self {
            Self::Identity | Self::Axes(_) => {}
            Self::Scales(scales) => rows.map_values(|feature, value| value * scales[feature]),
            Self::Projection(projection) => {
                let (count, rank) = (rows.len(), projection.len());
                let mut values = vec![0.0; count * rank];
                let out = MatMut::from_row_major_slice_mut(&mut values, count, rank);
                add_product(
                    out,
                    1.0,
                    matrix(&rows.to_dense()),
                    matrix(projection).transpose(),
                );
                rows = Rows::dense(count, rank, values)?;
            }
        }
        Ok(rows)
    }

    /// The centres in the same space.
    pub(super) fn of_centres<'a>(&self, centres: Rows<'a>) -> Result<Rows<'a>> {
        match self {
            Self::Identity | Self::Scales(_) | Self::Axes(_) => self.of_rows(centres),
            Self::Projection(_) => Ok(centres),
        }
    }

    /// [`Map::of_rows`] for one row. Explanations take it to be linear.
    pub(super) fn of_row(&self, features: &[f64]) -> Vec<f64> {
        match self {
            Self::Identity | Self::Axes(_) => features.to_vec(),
            Self::Scales(scales) => features.iter().zip(scales).map(|(x, s)| x * s).collect(),
            Self::Projection(rows) => rows.iter().map(|w| w.dot(Row::Dense(features))).collect(),
        }
    }

    /// The adjoint of [`Map::of_row`].
    pub(super) fn pull_back(&self, slopes: &[f64]) -> Vec<f64> {
        match self {
            Self::Identity | Self::Scales(_) | Self::Axes(_) => self.of_row(slopes),
            Self::Projection(rows) => {
                let mut back = vec![0.0; rows.features()];
                (rows.iter().zip(slopes)).for_each(|(w, &slope)| add_scaled(&mut back, slope, w));
                back
            }
        }
    }
}
