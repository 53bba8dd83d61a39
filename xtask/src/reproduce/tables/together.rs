//! The models of one table as the outputs of one, so that scoring takes each kernel value once.

use anyhow::{Context, Result};
use banach_kernels::{Kernel, Rows};
use banach_models::Expansion;
use faer::Mat;

/// Models with one output and one kernel, whose centres are among `rows` and in their order.
pub struct Together<'a> {
    rows: &'a Rows<'a>,
    kernel: Kernel,
    /// Rows × models.
    weights: Mat<f64>,
    bias: Vec<f64>,
}

impl<'a> Together<'a> {
    pub fn new(rows: &'a Rows<'a>) -> Self {
        Self {
            rows,
            kernel: Kernel::LINEAR,
            weights: Mat::new(),
            bias: Vec::new(),
        }
    }

    pub fn push(&mut self, model: &Expansion) -> Result<()> {
        let (output, mut rows) = (self.bias.len(), self.rows.iter().enumerate());
        self.weights
            .resize_with(self.rows.len(), output + 1, |_, _| 0.0);
        for (term, centre) in model.centres().iter().enumerate() {
            let (row, _) =
                (rows.find(|(_, row)| *row == centre)).context("a centre is no training row")?;
            self.weights[(row, output)] = model.weights()[(term, 0)];
            self.kernel = model.kernels()[term];
        }
        self.bias.push(model.bias()[0]);
        Ok(())
    }

    pub fn expansion(self) -> Result<Expansion> {
        let is_used = |&row: &usize| self.weights.row(row).iter().any(|&a| a != 0.0);
        let used = Vec::from_iter((0..self.weights.nrows()).filter(is_used));
        let weights = Mat::from_fn(used.len(), self.bias.len(), |j, c| {
            self.weights[(used[j], c)]
        });
        let kernels = vec![self.kernel; used.len()];
        Ok(Expansion::new(
            kernels,
            self.rows.select(used),
            weights.as_ref(),
            self.bias,
        )?)
    }
}
