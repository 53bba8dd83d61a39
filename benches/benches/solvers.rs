//! Each loss to a gap of 10⁻⁶ from a cold start, on a stored kernel matrix.

use banach_benches::{noisy_signs, uniform_rows};
use banach_kernels::{Kernel, gram_matrix};
use banach_optim::{Columns, Control, LossKind, Problem, solve_l1, solve_quadratic};
use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let rows = uniform_rows(1500, 5, 1.0);
    let (targets, matrix) = (
        noisy_signs(&rows),
        gram_matrix(Kernel::gaussian(0.4).unwrap(), &rows),
    );
    let (columns, control) = (Columns::symmetric(matrix.as_ref()), Control::default());
    for kind in LossKind::ALL {
        let loss = kind.build(0.1);
        let problem = Problem::new(&*loss, &targets, 1).unwrap();
        let mut group = criterion.benchmark_group(kind.name());
        group.bench_function("l1", |bench| {
            bench.iter(|| solve_l1(&problem, &columns, 0.3, None, &control).unwrap())
        });
        group.bench_function("rkhs", |bench| {
            bench.iter(|| solve_quadratic(&problem, &matrix, 0.05, None, &control).unwrap())
        });
    }
    criterion.final_summary();
}
