//! A kernel after a linear map of its inputs.

use banach_spaces::KernelFunction;
use faer::linalg::solvers::DenseSolveCore;
use faer::{ColRef, Mat, MatRef};

use crate::{Kernel, KernelError, Rows, kernel_matrix};

/// k(Ax, Az), for an invertible matrix A. The map keeps a kernel admissible, and gives it a width
/// for each direction.
#[derive(Clone, Debug)]
pub struct MappedKernel {
    kernel: Kernel,
    map: Mat<f64>,
    inverse: Mat<f64>,
}

impl MappedKernel {
    /// `kernel` after the square, invertible `map`.
    pub fn new(kernel: Kernel, map: MatRef<'_, f64>) -> Result<Self, KernelError> {
        KernelError::check_shape("columns in the map", map.nrows().max(1), map.ncols())?;
        let inverse = map.partial_piv_lu().inverse();
        let condition = map.norm_l2() * inverse.norm_l2();
        if !(inverse.is_all_finite() && condition * f64::EPSILON < 1.0) {
            return Err(KernelError::Parameter {
                name: "the map's condition number",
                value: if condition.is_nan() {
                    f64::INFINITY
                } else {
                    condition
                },
                reason: "the map must be invertible, or the kernel does not vanish at infinity",
            });
        }
        Ok(Self {
            kernel,
            map: map.to_owned(),
            inverse,
        })
    }

    /// The kernel that acts on the mapped rows.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// Ax for each row x. A fit of [`MappedKernel::kernel`] to these is a fit of the mapped kernel.
    pub fn map_rows(&self, rows: &Rows<'_>) -> Result<Rows<'static>, KernelError> {
        let (len, features) = (rows.len(), self.map.ncols());
        KernelError::check_shape("features", features, rows.features())?;
        let mapped =
            &self.map * MatRef::from_column_major_slice(rows.to_dense().values(), features, len);
        let values: Vec<f64> = (0..len)
            .flat_map(|row| mapped.col_as_slice(row))
            .copied()
            .collect();
        Rows::dense(len, features, values)
    }

    /// The matrix k(Axᵢ, Azⱼ), rows × centres.
    pub fn matrix(&self, rows: &Rows<'_>, centres: &Rows<'_>) -> Result<Mat<f64>, KernelError> {
        kernel_matrix(self.kernel, &self.map_rows(rows)?, &self.map_rows(centres)?)
    }

    /// The gradient in z, which is 0 at a cusp.
    pub fn gradient(&self, x: &[f64], z: &[f64]) -> Result<Vec<f64>, KernelError> {
        let gradient = self.kernel.gradient(
            &product(self.map.as_ref(), x)?,
            &product(self.map.as_ref(), z)?,
        )?;
        product(self.map.transpose(), &gradient)
    }

    /// |det A| L̂(A⁻ᵀω); see [`Kernel::frequency_response`]. ω needs one entry a feature.
    pub fn frequency_response(&self, frequency: &[f64]) -> Option<f64> {
        let mapped = product(self.inverse.transpose(), frequency).ok()?;
        Some(self.map.determinant().abs() * self.kernel.frequency_response(&mapped)?)
    }
}

fn product(matrix: MatRef<'_, f64>, point: &[f64]) -> Result<Vec<f64>, KernelError> {
    KernelError::check_shape("features", matrix.ncols(), point.len())?;
    Ok((matrix * ColRef::from_slice(point))
        .iter()
        .copied()
        .collect())
}

impl KernelFunction for MappedKernel {
    /// NaN for points of another dimension than the map's.
    fn evaluate(&self, x: &[f64], z: &[f64]) -> f64 {
        match (product(self.map.as_ref(), x), product(self.map.as_ref(), z)) {
            (Ok(x), Ok(z)) => self.kernel.evaluate(&x, &z),
            _ => f64::NAN,
        }
    }
}

#[cfg(test)]
mod tests {
    use faer::mat;

    use super::*;
    use crate::Family;

    fn sheared() -> MappedKernel {
        let kernel = Kernel::radial(Family::matern(3.5).unwrap(), 0.8).unwrap();
        MappedKernel::new(kernel, mat![[2.0, 0.5], [-0.3, 1.0]].as_ref()).unwrap()
    }

    #[test]
    fn the_response_inverts_a_numerical_fourier_transform() {
        let (kernel, omega, step) = (sheared(), [1.5, -0.7], 0.05);
        let axis = || (-200..=200).map(|k| f64::from(k) * step);
        let points: Vec<f64> = axis()
            .flat_map(|x| axis().flat_map(move |y| [x, y]))
            .collect();
        let rows = Rows::dense(points.len() / 2, 2, &points[..]).unwrap();
        let values = kernel
            .matrix(&rows, &Rows::dense(1, 2, vec![0.0; 2]).unwrap())
            .unwrap();
        let waves = points
            .chunks(2)
            .map(|x| (omega[0] * x[0] + omega[1] * x[1]).cos());
        let transform: f64 = waves
            .zip(values.col(0).iter())
            .map(|(wave, value)| wave * value * step * step)
            .sum();
        assert!((transform * kernel.frequency_response(&omega).unwrap() - 1.0).abs() < 1e-8);
    }

    #[test]
    fn the_gradient_matches_differences() {
        let (kernel, x) = (sheared(), [0.3, -0.2]);
        let rise =
            kernel.evaluate(&x, &[0.1, 0.4 + 1e-6]) - kernel.evaluate(&x, &[0.1, 0.4 - 1e-6]);
        assert!((rise / 2e-6 - kernel.gradient(&x, &[0.1, 0.4]).unwrap()[1]).abs() < 1e-8);
    }

    #[test]
    fn a_singular_map_is_refused() {
        let error =
            MappedKernel::new(Kernel::LINEAR, mat![[1.0, 2.0], [2.0, 4.0]].as_ref()).unwrap_err();
        assert!(error.to_string().contains("invertible"));
    }
}
