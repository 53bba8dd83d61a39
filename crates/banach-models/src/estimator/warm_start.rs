//! Carries an earlier model's terms over to the scaling of new rows.

use crate::error::{Error, Result};
use crate::{Expansion, Model, Preprocessing};
use banach_kernels::Kernel;

/// The earlier model's function, with its centres at the same places in the new scaled units.
pub(super) fn rescaled(earlier: &Model, new: &Preprocessing) -> Result<Expansion> {
    let old = earlier.preprocessing();
    let (was, is) = (old.schema(), new.schema());
    let renamed = !was.names.is_empty() && !is.names.is_empty() && was.names != is.names;
    let relabelled = was.classes.as_ref().map(|c| c.len()) != is.classes.as_ref().map(|c| c.len());
    let differences = [
        (was.inputs != is.inputs || renamed, "columns"),
        (was.categories != is.categories, "categories"),
        (
            was.outputs() != is.outputs() || relabelled,
            "classes or targets",
        ),
    ];
    if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
        return Err(Error::Refused(format!(
            "the model to start from has other {what} than these rows"
        )));
    }
    let expansion = earlier.expansion();
    // A linear model's centres are directions, which no scaling moves.
    if old.scaling() == new.scaling() || expansion.kernels().contains(&Kernel::LINEAR) {
        return Ok(expansion.clone());
    }
    let moved = |feature, value| new.scaled(feature, old.unscaled(feature, value));
    let mut centres = expansion.centres().clone();
    if (0..centres.features()).any(|feature| moved(feature, 0.0) != 0.0) {
        centres = centres.to_dense().into_owned();
    }
    centres.map_values(moved);
    let scale =
        |of: &Preprocessing, feature: usize| of.scaling().map_or(1.0, |(_, scale)| scale[feature]);
    let stretch =
        |(feature, factor): (usize, &f64)| factor * scale(new, feature) / scale(old, feature);
    let scales = expansion
        .feature_scales()
        .map(|all| all.iter().enumerate().map(stretch).collect());
    let (kernels, weights) = (expansion.kernels().to_vec(), expansion.weights().to_owned());
    Ok(Expansion::new(
        kernels,
        centres,
        scales,
        weights,
        expansion.bias().to_vec(),
    )?)
}
