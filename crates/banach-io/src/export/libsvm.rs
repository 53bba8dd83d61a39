//! A model for `svm-predict`, and a range file for `svm-scale -r`.
//!
//! LIBSVM computes Σ coefficient · exp(−γ‖x − z‖²) − ρ, and gives a positive value the first label.

use super::formula::affine_map;
use super::{Exporter, Written};
use banach_kernels::{Family, Form};
use banach_models::table::Labels;
use banach_models::{Model, Warnings, excerpt};

pub(super) fn write(model: &Model, _: &Exporter, warnings: &mut Warnings) -> Written {
    let (schema, expansion) = (model.schema(), model.expansion());
    let gamma = gamma(model)?;
    if expansion.outputs() > 1 {
        return Err(
            "it holds two classes or one output; past two, its classes vote in pairs".into(),
        );
    }
    if let Some(&input) = schema.categories.keys().next() {
        return Err(format!(
            "it has no text columns, and `{}` is one",
            excerpt(&schema.input_name(input))
        ));
    }
    if !model.preprocessing().fills().is_empty() {
        warnings
            .push("LIBSVM has no missing values, so fill them before svm-predict sees them".into());
    }
    let scaled = model.preprocessing().scaling().is_some() || expansion.feature_scales().is_some();
    let mut first = schema.layout.first_index.unwrap_or(1);
    if scaled && first == 0 {
        warnings.push("svm-scale has no index 0, so the export counts the features from 1".into());
        first = 1;
    }

    let weight = |term: usize| expansion.weights()[(term, 0)];
    let (positive, negative): (Vec<_>, Vec<_>) =
        (0..expansion.terms()).partition(|&term| weight(term) > 0.0);
    let kind = if schema.classes.is_some() {
        "c_svc"
    } else {
        "epsilon_svr"
    };
    let (terms, rho) = (expansion.terms(), -expansion.bias()[0]);
    let mut text = format!(
        "svm_type {kind}\nkernel_type rbf\ngamma {gamma:?}\nnr_class 2\ntotal_sv {terms}\nrho {rho:?}\n"
    );
    if let Some(classes) = &schema.classes {
        let [earlier, later] = whole_labels(classes, warnings);
        text += &format!(
            "label {later} {earlier}\nnr_sv {} {}\n",
            positive.len(),
            negative.len()
        );
    }
    text += "SV\n";
    for term in positive.into_iter().chain(negative) {
        text += &format!("{:?} ", weight(term));
        expansion.centres().row(term).for_each(|feature, value| {
            let value = value
                * expansion
                    .feature_scales()
                    .map_or(1.0, |scales| scales[feature]);
            if value != 0.0 {
                text += &format!("{}:{value:?} ", feature + first);
            }
        });
        text += "\n";
    }
    let range = scaled.then(|| (".range", range_file(model).into_bytes()));
    Ok([("", text.into_bytes())].into_iter().chain(range).collect())
}

fn gamma(model: &Model) -> Result<f64, String> {
    let kernels = model.expansion().kernels();
    match kernels.first().map(|kernel| kernel.form()) {
        None => Ok(1.0),
        Some(Form::Radial { family: family @ Family::Gaussian, width }) if kernels.iter().all(|k| *k == kernels[0]) => {
            Ok(family.gamma_of_width(width))
        }
        Some(Form::Radial { family: Family::Gaussian, .. }) => {
            Err("it holds one Gaussian of one width, and this model's terms differ; fit with a single --width or --gamma".into())
        }
        Some(_) => Err("it takes the gaussian kernel only; try c or onnx".into()),
    }
}

/// LIBSVM's labels are C integers.
fn whole_labels(classes: &Labels, warnings: &mut Warnings) -> [i32; 2] {
    match classes.numbers() {
        Some(&[a, b]) if [a, b].iter().all(|&label| f64::from(label as i32) == label) => {
            [a as i32, b as i32]
        }
        _ => {
            let [earlier, later] = [0, 1].map(|class| excerpt(&classes.names()[class]));
            warnings.push(format!(
                "LIBSVM's labels are whole numbers, so `{earlier}` is -1 and `{later}` is 1"
            ));
            [-1, 1]
        }
    }
}

/// `svm-scale` sends each feature's two listed values to −1 and 1, and extends the line past them.
/// It drops a feature whose two values are equal.
fn range_file(model: &Model) -> String {
    let (shifts, factors) = affine_map(model);
    let mut text = String::from("x\n-1 1\n");
    for (index, (shift, factor)) in (1..).zip(shifts.into_iter().zip(factors)) {
        let reach = Some(factor.recip())
            .filter(|reach| reach.is_finite())
            .unwrap_or(0.0);
        text += &format!("{index} {:?} {:?}\n", shift - reach, shift + reach);
    }
    text
}
