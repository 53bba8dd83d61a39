//! Tables I to IV as Xu's paper prints them, with the optimal objectives that other solvers found.

use banach_optim::{LossKind, Penalty};
use serde::{Deserialize, Serialize};

/// One model, at seven values of λ.
pub struct Table {
    pub name: &'static str,
    pub numeral: &'static str,
    pub loss: LossKind,
    pub penalty: Penalty,
    /// The Gaussian's μ.
    pub width: f64,
    /// In increasing order of λ.
    pub columns: [Column; 7],
}

pub struct Column {
    pub lambda: f64,
    pub printed: Scores,
    /// The least objective, computed independently of this project. It only checks our result.
    pub optimum: f64,
}

/// The three cells of a column. Accuracies are percentages.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scores {
    pub terms: usize,
    pub train: f64,
    pub test: f64,
}

const fn column(lambda: f64, terms: usize, train: f64, test: f64, optimum: f64) -> Column {
    Column {
        lambda,
        printed: Scores { terms, train, test },
        optimum,
    }
}

pub static TABLES: [Table; 4] = [
    Table {
        name: "table-1",
        numeral: "I",
        loss: LossKind::Square,
        penalty: Penalty::L1,
        width: 4.8,
        columns: [
            column(0.5, 1762, 99.46, 98.77, 415.588627682),
            column(0.7, 880, 99.19, 98.82, 473.803391977),
            column(1.4, 481, 98.61, 98.48, 605.478872872),
            column(1.8, 340, 98.34, 98.38, 657.729259958),
            column(4.0, 187, 97.57, 97.79, 845.210112072),
            column(6.0, 142, 97.16, 97.40, 959.955272208),
            column(487.7, 0, 50.67, 50.47, 4069.770290263),
        ],
    },
    Table {
        name: "table-2",
        numeral: "II",
        loss: LossKind::Square,
        penalty: Penalty::L2,
        width: 4.8,
        columns: [
            column(0.005, 8141, 100.00, 99.21, 35.878782257),
            column(1.0, 8141, 99.50, 98.87, 300.777604551),
            column(2.3, 8141, 99.18, 98.72, 368.976520953),
            column(6.0, 8141, 98.69, 98.43, 456.469512380),
            column(43.0, 8141, 97.56, 97.69, 671.877690390),
            column(96.0, 8141, 97.16, 97.25, 774.095635862),
            column(490.0, 8141, 95.93, 96.41, 1026.028368248),
        ],
    },
    Table {
        name: "table-3",
        numeral: "III",
        loss: LossKind::Hinge,
        penalty: Penalty::L1,
        width: 4.0,
        columns: [
            column(0.1, 552, 99.99, 98.72, 73.352915504),
            column(0.2, 481, 99.99, 98.77, 146.234529944),
            column(1.0, 167, 99.08, 98.38, 575.329878833),
            column(2.0, 92, 98.17, 98.09, 846.248754754),
            column(4.0, 56, 97.53, 97.45, 1180.319867504),
            column(10.0, 34, 96.30, 96.27, 1784.760086957),
            column(435.0, 0, 50.67, 50.47, 8032.0),
        ],
    },
    Table {
        name: "table-4",
        numeral: "IV",
        loss: LossKind::Hinge,
        penalty: Penalty::L2,
        width: 4.0,
        columns: [
            column(0.001, 8141, 99.90, 99.02, 0.612247873),
            column(0.2, 8141, 99.84, 98.97, 101.881618120),
            column(2.0, 8141, 99.18, 98.33, 380.230127764),
            column(12.0, 8141, 98.13, 97.89, 683.943482791),
            column(22.0, 8141, 97.68, 97.59, 809.838328814),
            column(47.0, 8141, 97.07, 97.05, 985.833503068),
            column(128.0, 8141, 96.31, 96.41, 1275.365519158),
        ],
    },
];
