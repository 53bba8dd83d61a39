//! A model for `svm-predict`, and a range file for `svm-scale -r`.
//!
//! LIBSVM computes Σ coefficient · exp(−γ‖x − z‖²) − ρ, and gives a positive value the first label.

use super::columns::Columns;
use super::formula::Formula;
use super::probes::{MARGIN, PROMISE, Probes};
use super::rounding::{Arithmetic, Precision};
use super::{Companion, Export, Exporter, Written};
use banach_kernels::{Family, Form};
use banach_models::table::Labels;
use banach_models::{Missing, Model, Warnings, excerpt};

/// How a range file starts: features, sent to −1 and 1.
const RANGE_OPENING: &str = "x\n-1 1\n";

pub(super) fn write(model: &Model, exporter: &Exporter, warnings: &mut Warnings) -> Written {
    let (schema, expansion) = (model.schema(), model.expansion());
    if !model.is_plain() {
        return Err(exporter.worded(
            "it holds only a plain model; fit with {shape=plain} and one {width} or {gamma}",
        ));
    }
    let mut gamma = gamma(model).map_err(|cause| exporter.worded(cause))?;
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
    if model.preprocessing().missing() == Missing::Mean {
        warnings
            .push("LIBSVM has no missing values, so fill them before svm-predict sees them".into());
    }
    let scaled = model.preprocessing().is_scaled() || expansion.feature_scales().is_some();
    let mut first = schema.layout.first_index.unwrap_or(1);
    if scaled && first == 0 {
        warnings.push("svm-scale has no index 0, so the export counts the features from 1".into());
        first = 1;
    }
    let (centres, ranges) = if scaled {
        let formula = Formula::new(model)?;
        let ranges = ranges(&formula);
        let advice = exporter.worded("fit with {scale=none} or a larger width, or try c or onnx");
        check_six_digits(model, &formula, &ranges).map_err(|fault| format!("{fault}; {advice}"))?;
        (scaled_centres(&formula), Some(range_file(&ranges)))
    } else {
        // One unit for all the features moves into γ and the centres, and needs no `svm-scale`.
        let unit = Columns::new(model).unit;
        gamma /= unit * unit;
        (unscaled_centres(model, unit), None)
    };

    let weight = |term: usize| expansion.weights()[(term, 0)];
    let (positive, negative): (Vec<_>, Vec<_>) =
        (0..expansion.terms()).partition(|&term| weight(term) > 0.0);
    let kind = if schema.classes.is_some() {
        "c_svc"
    } else {
        "epsilon_svr"
    };
    let (terms, rho) = (
        expansion.terms(),
        -(expansion.bias()[0] - model.head().cut()),
    );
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
        for (feature, value) in centres[term].iter().filter(|(_, value)| *value != 0.0) {
            text += &format!("{}:{value:?} ", feature + first);
        }
        text += "\n";
    }
    Ok(Export {
        contents: text.into_bytes(),
        rounded: None,
        companion: Some(Companion {
            suffix: ".range",
            opening: RANGE_OPENING,
            contents: ranges.map(String::into_bytes),
        }),
    })
}

/// Each term's features and their values.
type Centres = Vec<Vec<(usize, f64)>>;

fn scaled_centres(formula: &Formula) -> Centres {
    let centres = formula.terms().map(|term| term.centre.iter().copied());
    centres.map(|centre| centre.enumerate().collect()).collect()
}

fn unscaled_centres(model: &Model, unit: f64) -> Centres {
    let centres = model.expansion().centres().iter().map(|centre| {
        let mut pairs = Vec::new();
        centre.for_each(|feature, value| pairs.push((feature, value * unit)));
        pairs
    });
    centres.collect()
}

fn gamma(model: &Model) -> Result<f64, &'static str> {
    let kernels = model.expansion().kernels();
    match kernels.first().map(|kernel| kernel.form()) {
        None => Ok(1.0),
        Some(Form::Radial {
            family: family @ Family::Gaussian,
            width,
        }) if kernels.iter().all(|k| *k == kernels[0]) => Ok(family.gamma_of_width(width)),
        Some(Form::Radial {
            family: Family::Gaussian,
            ..
        }) => Err(
            "it holds one Gaussian of one width, and this model's terms differ; fit with a single {width} or {gamma}",
        ),
        Some(_) => Err("it takes the gaussian kernel only; try c or onnx"),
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
fn ranges(formula: &Formula) -> Vec<(f64, f64)> {
    let range = |(origin, factor): (&f64, &f64)| {
        let reach = Some(factor.recip()).filter(|reach| reach.is_finite());
        let reach = reach.unwrap_or(0.0);
        (origin - reach, origin + reach)
    };
    (formula.origins.iter().zip(&formula.factors))
        .map(range)
        .collect()
}

fn range_file(ranges: &[(f64, f64)]) -> String {
    let line = |(index, (low, high)): (usize, &(f64, f64))| format!("{index} {low:?} {high:?}\n");
    RANGE_OPENING.to_owned() + &(1..).zip(ranges).map(line).collect::<String>()
}

/// `svm-scale` prints with `%g`, so `svm-predict` sees six digits of each feature.
fn check_six_digits(model: &Model, formula: &Formula, ranges: &[(f64, f64)]) -> Result<(), String> {
    let printed = |(value, (low, high)): (&f64, &(f64, f64))| {
        let scaled = -1.0 + 2.0 * (value - low) / (high - low);
        let six_digits = format!("{scaled:.5e}").parse().ok();
        six_digits.filter(|_| low != high).unwrap_or(0.0)
    };
    let scores = |row: &[f64]| {
        let features: Vec<f64> = row.iter().zip(ranges).map(printed).collect();
        Arithmetic::plain(Precision::Double).with_terms(formula, &features, vec![0.0])
    };
    match MARGIN * Probes::new(model).error(scores) {
        error if error <= PROMISE => Ok(()),
        error => Err(format!(
            "svm-scale keeps six digits, so this model may be off by {error:.0e} of the scores' range"
        )),
    }
}
