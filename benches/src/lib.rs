//! Synthetic data for the criterion benchmarks, which `cargo bench -p banach-benches` runs.

use banach_kernels::Rows;

/// Rows in the unit cube, of which about `density` of the values are not zero.
pub fn uniform_rows(len: usize, features: usize, density: f64) -> Rows<'static> {
    let mut rng = fastrand::Rng::with_seed(0);
    let values: Vec<f64> = (0..len * features)
        .map(|_| if rng.f64() < density { rng.f64() } else { 0.0 })
        .collect();
    Rows::dense(len, features, values).expect("there are len × features values")
}

/// Noisy labels of ±1 from a curved boundary in the first two features of dense rows.
pub fn noisy_signs(rows: &Rows<'_>) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    rows.values()
        .chunks(rows.features())
        .map(|x| ((6.0 * x[0]).sin() + x[1] + 0.4 * rng.f64() - 0.7).signum())
        .collect()
}
