//! The matrix Q of a quadratic penalty αᵀQα, for the function f = b + Qα at the rows.

use std::sync::OnceLock;

use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use super::QuadraticSolution;
use crate::{Observer, dense};

/// A symmetric positive semi-definite matrix with a row for each data row, which need not be stored.
///
/// Once the solve's observer says stop, a slow product or block may end early, filled with NaN.
pub trait Gram: Sync {
    /// The order of Q.
    fn rows(&self) -> usize;

    /// Q `vectors`. Most rows of `vectors` are often zero, and are worth skipping.
    fn times(&self, vectors: MatRef<'_, f64>) -> Mat<f64>;

    /// The rows and columns `indices` of Q.
    fn block(&self, indices: &[usize]) -> Mat<f64>;

    /// Q, if it is in memory.
    fn stored(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    /// Called before many products and large blocks are asked for, in case forming Q speeds them up.
    fn prepare(&self, _observer: &dyn Observer) {}

    /// Φ with Q = Φ Φᵀ, if it has far fewer columns than rows.
    fn features(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    /// Φ with Q = Φ Φᵀ, of any width, if that is how Q is defined. Certificates then use it.
    fn factor(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    /// What was taken off each column of [`Gram::factor`], if they are centred.
    fn means(&self) -> &[f64] {
        &[]
    }

    /// Whether [`Gram::factor`] is symmetric once its means are put back.
    fn has_symmetric_factor(&self) -> bool {
        false
    }
}

/// What the columns' means add to each output.
pub(super) fn shifts(means: &[f64], weights: &Mat<f64>) -> Vec<f64> {
    let shift = |c| dense::inner(dense::column(means), weights.subcols(c, 1));
    (0..weights.ncols()).map(shift).collect()
}

/// A stored kernel matrix gives the RKHS penalty.
impl Gram for MatRef<'_, f64> {
    fn rows(&self) -> usize {
        self.nrows().min(self.ncols())
    }

    fn times(&self, vectors: MatRef<'_, f64>) -> Mat<f64> {
        dense::symmetric_times(self.submatrix(0, 0, self.rows(), self.rows()), vectors)
    }

    fn block(&self, indices: &[usize]) -> Mat<f64> {
        dense::select(*self, indices, indices)
    }

    fn stored(&self) -> Option<MatRef<'_, f64>> {
        Some(self.submatrix(0, 0, self.rows(), self.rows()))
    }
}

impl Gram for Mat<f64> {
    fn rows(&self) -> usize {
        self.as_ref().rows()
    }

    fn times(&self, vectors: MatRef<'_, f64>) -> Mat<f64> {
        self.as_ref().times(vectors)
    }

    fn block(&self, indices: &[usize]) -> Mat<f64> {
        self.as_ref().block(indices)
    }

    fn stored(&self) -> Option<MatRef<'_, f64>> {
        Some(self.submatrix(0, 0, self.rows(), self.rows()))
    }
}

/// Q = Φ Φᵀ, which gives the penalty ‖a‖₂² on the weights a = Φᵀα of the columns of Φ.
pub struct FeatureGram<'a> {
    features: MatRef<'a, f64>,
    means: Vec<f64>,
    symmetric: bool,
    /// Q itself, formed if a solver needs it and Φ is too wide to work in its columns.
    product: OnceLock<Mat<f64>>,
}

impl<'a> FeatureGram<'a> {
    /// The columns `features`, rows × atoms. For a problem with a `bias` they are centred in place,
    /// which leaves the problem the same and its matrix far better conditioned.
    pub fn new(mut features: MatMut<'a, f64>, bias: bool) -> Self {
        let centre = |column: faer::ColMut<'_, f64>| {
            let mean = if bias {
                column.as_ref().sum() / column.nrows() as f64
            } else {
                0.0
            };
            faer::zip!(column).for_each(|faer::unzip!(entry)| *entry -= mean);
            mean
        };
        let means = features.as_mut().par_col_iter_mut().map(centre).collect();
        Self {
            features: faer::reborrow::IntoConst::into_const(features),
            means,
            symmetric: false,
            product: OnceLock::new(),
        }
    }

    /// The same for a symmetric matrix, under which the square loss is solved faster.
    pub fn symmetric(features: MatMut<'a, f64>, bias: bool) -> Self {
        Self {
            symmetric: features.nrows() == features.ncols(),
            ..Self::new(features, bias)
        }
    }

    /// A solution's weights and bias on the original columns.
    pub fn function(&self, solution: &QuadraticSolution) -> (Mat<f64>, Vec<f64>) {
        let from_alpha = || dense::transposed_times(self.features, solution.coefficients.as_ref());
        let (weights, bias) = (
            solution.weights.clone().unwrap_or_else(from_alpha),
            &solution.bias,
        );
        let bias = bias
            .iter()
            .zip(shifts(&self.means, &weights))
            .map(|(bias, shift)| bias - shift)
            .collect();
        (weights, bias)
    }
}

impl Gram for FeatureGram<'_> {
    fn rows(&self) -> usize {
        self.features.nrows()
    }

    fn times(&self, vectors: MatRef<'_, f64>) -> Mat<f64> {
        let features = self.features;
        self.product.get().map_or_else(
            || {
                dense::times(
                    features,
                    dense::transposed_times(features, vectors).as_ref(),
                )
            },
            |product| product.times(vectors),
        )
    }

    fn block(&self, indices: &[usize]) -> Mat<f64> {
        let from_features =
            || dense::gram(dense::select_rows(self.features, indices).transpose(), None);
        self.product
            .get()
            .map_or_else(from_features, |product| product.block(indices))
    }

    fn stored(&self) -> Option<MatRef<'_, f64>> {
        self.product.get().map(Mat::as_ref)
    }

    fn prepare(&self, observer: &dyn Observer) {
        if self.features().is_none() && self.stored().is_none() {
            let (rows, known) = (Vec::from_iter(0..self.rows()), Mat::new());
            if let Some(product) = dense::outer_gram(self.features, &rows, known.as_ref(), observer)
            {
                self.product.get_or_init(|| product);
            }
        }
    }

    fn features(&self) -> Option<MatRef<'_, f64>> {
        (2 * self.features.ncols() <= self.rows()).then_some(self.features)
    }

    fn factor(&self) -> Option<MatRef<'_, f64>> {
        Some(self.features)
    }

    fn means(&self) -> &[f64] {
        &self.means
    }

    fn has_symmetric_factor(&self) -> bool {
        self.symmetric
    }
}
