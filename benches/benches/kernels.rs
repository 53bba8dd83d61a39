//! Kernel matrices, in entries a second, and one row through a small model.

use std::hint::black_box;

use banach_benches::uniform_rows;
use banach_kernels::{Family, Kernel, PointSum, fill_kernel_matrix};
use criterion::{Criterion, Throughput};
use faer::Mat;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let radial = Family::ALL
        .iter()
        .map(|&family| (family.name(), Kernel::radial(family, 3.0).unwrap()));
    let kernels: Vec<_> = radial
        .chain([("polynomial", Kernel::polynomial(3, 1.0).unwrap())])
        .collect();
    for (features, density) in [(2, 1.0), (32, 1.0), (784, 1.0), (784, 0.2)] {
        let (rows, mut matrix) = (
            uniform_rows(1536, features, density),
            Mat::zeros(1536, 1536),
        );
        let mut group =
            criterion.benchmark_group(format!("matrix, {features} features, density {density}"));
        group.throughput(Throughput::Elements(1536 * 1536));
        for &(name, kernel) in &kernels {
            group.bench_function(name, |bench| {
                bench.iter(|| fill_kernel_matrix(kernel, &rows, &rows, matrix.as_mut()))
            });
        }
    }
    let model = PointSum::new(
        &[kernels[0].1; 32],
        &uniform_rows(32, 8, 1.0),
        None,
        Mat::ones(32, 1).as_ref(),
        &[0.0],
    )
    .unwrap();
    criterion.bench_function("one row, 32 terms, 8 features", |bench| {
        bench.iter(|| model.evaluate(black_box(&[0.5; 8]), black_box(&mut [0.0])))
    });
    criterion.final_summary();
}
