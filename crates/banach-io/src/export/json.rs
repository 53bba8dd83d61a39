//! The whole model as JSON.

use super::columns::Columns;
use super::formula::MAX_DENSE_VALUES;
use super::{Exporter, Written, describe};
use banach_kernels::{Form, Kernel};
use banach_models::table::Labels;
use banach_models::{Curve, Domain, HeldOut, Map as FeatureMap, Model, Warnings};
use serde_json::{Map, Value, json};

/// A kernel as a JSON object: `kernel`, its parameters, and `width` and `gamma` if it has them.
pub fn kernel_json(kernel: &Kernel) -> Map<String, Value> {
    let (name, parameters, _) = describe(kernel);
    let mut object = Map::from_iter([("kernel".into(), name.into())]);
    object.extend(
        parameters
            .into_iter()
            .map(|(name, value)| (name.into(), value.into())),
    );
    match kernel.form() {
        Form::Radial { family, width } => {
            object.extend([
                ("width".into(), width.into()),
                ("gamma".into(), family.gamma_of_width(width).into()),
            ]);
        }
        Form::Polynomial { degree, .. } => object["degree"] = degree.into(),
        _ => {}
    }
    object
}

/// Weighted scores go under a name of their own, beside the plain ones.
fn held_out_json(held: &HeldOut, measure: &str) -> Map<String, Value> {
    let prefix = held.unweighted.map_or("", |_| "weighted_");
    let scores = |score: f64, unweighted: Option<f64>| {
        let mut object = Map::from_iter([(format!("{prefix}{measure}"), json!(score))]);
        object.extend(unweighted.map(|score| (measure.into(), json!(score))));
        object
    };
    let plain = held.unweighted;
    let constant = scores(held.constant_score, plain.map(|own| own.constant_score));
    let linear = |score| scores(score, plain.and_then(|own| own.linear_score));
    let entries = [
        ("constant", json!(constant)),
        ("linear", json!(held.linear_score.map(linear))),
        (
            "random",
            json!(held.random_score.map(|score| scores(score, None))),
        ),
        ("rows", json!(held.rows)),
        ("split", json!(held.split.map(|split| split.0))),
        ("reason", json!(held.split.map(|split| split.1))),
        ("standard_error", json!(held.standard_error)),
    ];
    let mut object = scores(held.score, plain.map(|own| own.score));
    // A model file of version 1 knows only some of these.
    let known = entries
        .into_iter()
        .filter(|(_, value)| held.split.is_some() || !value.is_null());
    object.extend(known.map(|(key, value)| (key.into(), value)));
    object
}

/// A model's task, size, objective and certificate as a JSON object.
pub fn report_json(model: &Model) -> Map<String, Value> {
    let (report, expansion) = (model.report(), model.expansion());
    let (task, measure) = if model.classes().is_some() {
        ("classify", "accuracy")
    } else {
        ("regress", "rmse")
    };
    let held_out = report.held_out.map(|held| held_out_json(&held, measure));
    // A spline has no encoders, and its features are those of the plain model.
    let features = report
        .hinges
        .map_or(expansion.features(), |_| model.schema().features());
    let entries = [
        ("task", json!(task)),
        ("rows", json!(report.rows)),
        ("features", json!(features)),
        ("terms", json!(model.terms())),
        ("knots", json!(model.knots())),
        ("loss", json!(report.loss.name())),
        ("epsilon", json!(report.epsilon)),
        ("penalty", json!(report.penalty.name())),
        ("lambda", json!(report.lambda)),
        ("status", json!(report.certificate.status.name())),
        ("objective", json!(report.certificate.objective)),
        ("dual_bound", json!(report.certificate.dual_bound)),
        ("gap", json!(report.certificate.gap())),
        ("certified_over", json!(report.scope.name())),
        ("peak_ratio", json!(report.peak_ratio)),
        ("held_out", json!(held_out)),
        ("targets", json!(model.schema().targets)),
        ("classes", json!(model.classes().map(Labels::names))),
        ("threshold", threshold_json(model)),
    ];
    let flash = model.integer().map(|own| model.footprint(own).flash);
    let entries = entries
        .into_iter()
        .chain(flash.map(|bytes| ("flash", json!(bytes))));
    entries.map(|(key, value)| (key.into(), value)).collect()
}

fn threshold_json(model: &Model) -> Value {
    let (head, classes) = (model.head(), model.classes());
    json!(head.threshold.zip(classes).map(|(own, classes)| json!({
        "score": own.score,
        "positive": classes.names()[usize::from(own.positive)],
        "recall": own.recall,
        "precision": own.precision,
    })))
}

pub(super) fn write(model: &Model, _: &Exporter, _: &mut Warnings) -> Written {
    let entries = if model.is_plain() {
        plain(model)
    } else {
        in_stages(model)
    };
    let mut object = report_json(model);
    object.extend(entries.into_iter().map(|(key, value)| (key.into(), value)));
    let sharpness = model.classes().map(|_| model.head().sharpness);
    object.insert("sharpness".into(), json!(sharpness));
    // One key a line reads better than one number a line.
    let lines: Vec<String> = object
        .iter()
        .map(|(key, value)| format!("  \"{key}\": {value}"))
        .collect();
    Ok(format!("{{\n{}\n}}\n", lines.join(",\n"))
        .into_bytes()
        .into())
}

/// The keys of the papers' formula.
fn plain(model: &Model) -> Vec<(&'static str, Value)> {
    let (preprocessing, schema, expansion) =
        (model.preprocessing(), model.schema(), model.expansion());
    let columns = Columns::new(model);
    let input = |input: usize| {
        let categories = schema.categories.get(&input).map(Labels::names);
        json!({"name": schema.input_name(input), "categories": categories, "fill": columns.inputs[input].fill})
    };
    let weights = expansion
        .weights()
        .row_iter()
        .map(|row| row.iter().copied().collect::<Value>());
    let (shift, scale) = columns.scaling.clone().unzip();
    vec![
        ("inputs", (0..schema.inputs).map(input).collect()),
        ("feature_names", json!(schema.feature_names())),
        ("missing", json!(preprocessing.missing().name())),
        ("shift", json!(shift)),
        ("scale", json!(scale)),
        ("feature_scales", json!(expansion.feature_scales())),
        (
            "kernels",
            expansion.kernels().iter().map(kernel_json).collect(),
        ),
        centres(model),
        ("weights", weights.collect()),
        ("bias", json!(expansion.bias())),
    ]
}

/// The keys of any other model. They are none of the formula's, so that no reader can mistake them.
fn in_stages(model: &Model) -> Vec<(&'static str, Value)> {
    let (schema, expansion, columns) = (model.schema(), model.expansion(), Columns::new(model));
    let dates = schema.layout.dates();
    let input = |input: usize| {
        let categories = schema.categories.get(&input).map(Labels::names);
        json!({"name": schema.input_name(input), "categories": categories, "date": dates.contains(&input)})
    };
    let mut own_axes = expansion.axes();
    let term = |(term, kernel): (usize, &Kernel)| {
        let mut dense = Vec::new();
        let (axes, centre, factors) = own_axes.next().map_or_else(
            || {
                dense.resize(expansion.centres().features(), 0.0);
                expansion.centres().row(term).write_to(&mut dense);
                (None, json!(dense), None)
            },
            |(axes, centre, factors)| (Some(axes), json!(centre), Some(factors)),
        );
        let weights: Value = expansion.weights().row(term).iter().copied().collect();
        let mut object = kernel_json(kernel);
        let rest = [
            ("axes", json!(axes)),
            ("factors", json!(factors)),
            ("centre", centre),
            ("weights", weights),
        ];
        object.extend(rest.map(|(key, value)| (key.into(), value)));
        object
    };
    let projection = match expansion.map() {
        FeatureMap::Projection(matrix) => {
            matrix.values().chunks(matrix.features().max(1)).collect()
        }
        FeatureMap::Identity | FeatureMap::Scales(_) | FeatureMap::Axes(_) => Value::Null,
    };
    vec![
        ("inputs", (0..schema.inputs).map(input).collect()),
        ("missing", json!(model.preprocessing().missing().name())),
        (
            "encoders",
            columns.encoders.iter().flatten().map(curve_json).collect(),
        ),
        ("shared_factors", json!(expansion.feature_scales())),
        ("projection", projection),
        (
            "kernel_terms",
            expansion.kernels().iter().enumerate().map(term).collect(),
        ),
        (
            "additive",
            columns.additive.iter().map(curve_json).collect(),
        ),
        ("constant", json!(expansion.bias())),
    ]
}

fn curve_json((input, curve): &(usize, Curve)) -> Value {
    let vectors = |values: &[f64]| Value::from_iter(values.chunks(curve.width()));
    let is_number = matches!(curve.domain, Domain::Knots { .. });
    json!({
        "input": input,
        "knots": is_number.then(|| curve.knots()),
        "period": curve.period(),
        "values": vectors(&curve.values),
        "slopes": is_number.then(|| vectors(&curve.end_slopes())),
        "gap": curve.gap,
    })
}

fn centres(model: &Model) -> (&'static str, Value) {
    let centres = model.expansion().centres();
    if centres.is_sparse() && centres.len().saturating_mul(centres.features()) > MAX_DENSE_VALUES {
        let pairs = centres.iter().map(|centre| {
            let mut pairs = Vec::new();
            centre.for_each(|feature, value| pairs.push(json!([feature, value])));
            pairs
        });
        return ("sparse_centres", pairs.collect());
    }
    (
        "centres",
        centres
            .to_dense()
            .values()
            .chunks(centres.features())
            .collect(),
    )
}
