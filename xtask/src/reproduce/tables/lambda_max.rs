//! λ_max for the two ℓ1 tables, confirmed by a fit on each side of it.

use super::{Context, Pair, TABLES};
use crate::output;
use anyhow::{Result, ensure};
use banach_models::train;
use serde_json::json;

/// How far to each side of λ_max the two fits lie.
const STEP: f64 = 1e-3;

pub fn run(context: &Context) -> Result<()> {
    let pair = Pair::new(context.mnist_pair()?)?;
    let (mut rows, mut data) = (Vec::new(), Vec::new());
    for table in [&TABLES[0], &TABLES[2]] {
        let mut settings = table.settings();
        // Just below λ_max the first term gains only about STEP² of the objective.
        settings.tolerance = 1e-10;
        let lambda_max = train::lambda_max(&pair.train, &settings, &())?;
        let fits = pair.fit_each(
            &settings,
            &[(1.0 - STEP) * lambda_max, (1.0 + STEP) * lambda_max],
        )?;
        let (below, above) = (fits[0].scores.terms, fits[1].scores.terms);
        ensure!(
            below > 0 && above == 0,
            "Table {}: {below} terms below {lambda_max}, {above} above",
            table.numeral
        );
        let printed = table.columns[6].lambda;
        rows.push(vec![
            table.numeral.into(),
            table.loss.name().into(),
            format!("{lambda_max:.7}"),
            printed.to_string(),
            below.to_string(),
            above.to_string(),
        ]);
        data.push(json!({"table": table.numeral, "lambda_max": lambda_max, "printed": printed}));
    }
    let header = [
        "table",
        "loss",
        "λ_max",
        "the paper's last λ",
        "terms 0.1% below",
        "terms 0.1% above",
    ];
    let page = format!(
        "# The least λ with no terms\n\n{}\n\
         For the square loss, λ_max = ‖Kᵀ(y − ȳ)‖∞. For the hinge loss the paper has no formula, and found its λ by \
         trial. Here it is the value of a linear programme: the least ‖Kᵀu‖∞ over the subgradients u of the loss at \
         the best constant model, with Σ uᵢ = 0.\n",
        output::table(&header, rows)
    );
    context.out.json("lambda-max", &data)?;
    context.out.page("lambda-max", &page)
}
