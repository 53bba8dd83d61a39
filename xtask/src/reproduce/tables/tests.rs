//! The four tables on a small subset, checked against an interior-point solver and then pinned.

use super::*;
use banach_optim::LossKind;
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT};

/// A sparse matrix from its (row, column, value) entries.
fn sparse(rows: usize, columns: usize, entries: Vec<(usize, usize, f64)>) -> CscMatrix<f64> {
    let (i, (j, values)) = entries
        .into_iter()
        .map(|(i, j, value)| (i, (j, value)))
        .unzip();
    CscMatrix::new_from_triplets(rows, columns, i, j, values)
}

/// The least objective by Clarabel, on a kernel matrix from the formula.
///
/// The variables are the weights a, bounds on |a|, bounds on the rows' errors, and the bias.
fn optimum(table: &Table, lambda: f64, samples: &Samples<'_>) -> f64 {
    let (n, signs) = (samples.len(), samples.targets());
    let (size, error, bias) = (n, 2 * n, 3 * n);
    let kernel = |i: usize, j: usize| {
        let distance = samples
            .rows()
            .row(i)
            .squared_distance(samples.rows().row(j));
        (-0.5 * distance / table.width.powi(2)).exp()
    };
    let (mut linear, mut quadratic) = (vec![0.0; bias + 1], Vec::new());
    let (mut constraints, mut limits) = (Vec::new(), Vec::new());
    let mut at_most = |terms: Vec<(usize, f64)>, limit: f64| {
        constraints.extend(terms.into_iter().map(|(j, value)| (limits.len(), j, value)));
        limits.push(limit);
    };
    for (i, &y) in signs.iter().enumerate() {
        // side · (1 − y f(xᵢ)) ≤ errorᵢ
        let shortfall = |side: f64| {
            let weights = (0..n).map(|j| (j, -side * y * kernel(i, j)));
            weights
                .chain([(bias, -side * y), (error + i, -1.0)])
                .collect()
        };
        at_most(shortfall(1.0), -1.0);
        if table.loss == LossKind::Hinge {
            at_most(vec![(error + i, -1.0)], 0.0);
            linear[error + i] = 1.0;
        } else {
            at_most(shortfall(-1.0), 1.0);
            quadratic.push((error + i, error + i, 1.0));
        }
        at_most(vec![(i, 1.0), (size + i, -1.0)], 0.0);
        at_most(vec![(i, -1.0), (size + i, -1.0)], 0.0);
        match table.penalty {
            Penalty::L1 => linear[size + i] = lambda,
            _ => quadratic.push((size + i, size + i, 2.0 * lambda)),
        }
    }
    let mut solver = DefaultSolver::new(
        &sparse(bias + 1, bias + 1, quadratic),
        &linear,
        &sparse(limits.len(), bias + 1, constraints),
        &limits,
        &[NonnegativeConeT(limits.len())],
        DefaultSettings {
            verbose: false,
            ..DefaultSettings::default()
        },
    )
    .unwrap();
    solver.solve();
    solver.solution.obj_val
}

/// Each gap is far finer than the digits shown, so that they hold on any machine.
#[test]
fn the_tables_on_a_small_subset() {
    let Split { train, test } = Split::bundled().unwrap();
    let (train, test) = (train.sevens_and_nines(101), test.sevens_and_nines(400));
    let pair = Pair::new(&Split { train, test }).unwrap();
    for table in &TABLES {
        let mut settings = table.settings();
        settings.tolerance = 1e-10;
        let row = |(lambda, fit): (f64, Fit)| {
            let error = fit.objective / optimum(table, lambda, &pair.train) - 1.0;
            let (name, gap) = (table.name, fit.gap);
            assert!(
                gap <= 1e-9 && error.abs() <= TOLERANCE,
                "{name} at λ = {lambda}: gap {gap:e}, error {error:e}"
            );
            let [terms, train, test] = page::cells(fit.scores);
            vec![
                lambda.to_string(),
                terms,
                train,
                test,
                format!("{:.3e}", fit.objective),
            ]
        };
        let fits = pair.fit_each(&settings, &table.lambdas()).unwrap();
        let rows = table.lambdas().into_iter().zip(fits).map(row);
        let header = ["λ", "terms", "train", "test", "objective"];
        insta::assert_snapshot!(table.name, crate::output::table(&header, rows));
    }
}
