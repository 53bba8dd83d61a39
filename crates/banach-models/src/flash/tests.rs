//! The gradient against differences, and the real pass against the integer arithmetic.

use banach_kernels::{Kernel, Rows};
use banach_optim::{Certificate, LossKind, Penalty, Status};
use faer::Mat;

use super::pass::{Batch, Pass};
use super::shaking::pooled;
use crate::model::integer::{Bits, Fineness, Form, Pooling};
use crate::model::{
    Curve, Domain, Encoder, Expansion, Head, Map, Model, Preprocessing, Report, Scope,
};
use crate::table::{Missing, Schema};

const INPUTS: usize = 3;
const TERMS: usize = 5;

fn model(shape: usize) -> Model {
    let mut random = fastrand::Rng::with_seed(shape as u64);
    let mut numbers = |count: usize| Vec::from_iter((0..count).map(|_| 2.0 * random.f64() - 1.0));
    let mut curve = |input: usize, width: usize| {
        let domain = Domain::Knots {
            knots: vec![0.0, 0.3, 1.0],
            period: None,
            slopes: Vec::new(),
        };
        (
            input,
            Curve {
                domain,
                values: numbers(3 * width),
                gap: numbers(width),
            },
        )
    };
    // Out of order, as nothing forbids.
    let encoders = [2, 0, 1].map(|input| (input, Encoder::Learned(Box::new(curve(input, 1).1))));
    let additive = vec![curve(1, 2)];
    let (centres, map) = match shape {
        0 => (
            Rows::dense(TERMS, INPUTS, numbers(TERMS * INPUTS)),
            Map::Scales(numbers(INPUTS)),
        ),
        1 => (
            Rows::dense(TERMS, 2, numbers(TERMS * 2)),
            Map::Projection(Rows::dense(2, INPUTS, numbers(2 * INPUTS)).unwrap()),
        ),
        _ => {
            let (starts, axes) = (vec![0, 1, 3, 5, 8, 9], vec![0, 1, 2, 0, 2, 0, 1, 2, 1]);
            (
                Rows::sparse(INPUTS, starts, axes, numbers(9)),
                Map::Axes(numbers(9)),
            )
        }
    };
    let weights = Mat::from_fn(TERMS, 2, |_, _| numbers(1)[0]);
    let terms = Expansion::new(
        vec![Kernel::gaussian(1.2).unwrap(); TERMS],
        centres.unwrap(),
        weights.as_ref(),
        numbers(2),
    );
    let schema = Schema {
        inputs: INPUTS,
        targets: vec!["a".into(), "b".into()],
        ..Schema::default()
    };
    let columns = Preprocessing::new(schema, Missing::Error, encoders.into()).unwrap();
    let report = Report::new(
        Certificate::new(1.0, 0.0, Status::Local),
        Scope::ChosenCentres,
        1,
        (LossKind::Square, Penalty::L1, 1.0),
    );
    let model = Model::new(
        columns,
        terms.unwrap().with_map(map).unwrap(),
        Head::new(1.0),
        report,
    );
    model.unwrap().with_additive(additive).unwrap()
}

/// A model's form, some rows, and their inputs.
fn form(model: &Model) -> (Form<f32>, Rows<'static>, Vec<i32>) {
    let bits = Bits {
        direction: 12,
        centre: 12,
        factor: 12,
        weight: 12,
    };
    let fineness = Fineness {
        bits,
        effect_steps: vec![1e-3, 1e-4],
        shift_spread: 15,
        pooling: None,
        gain: 1.0,
    };
    let (form, rows) = (Form::new(model, &fineness).unwrap(), model.made_up_rows(40));
    let mut inputs = vec![0; rows.len()];
    for (row, out) in rows.chunks(INPUTS).zip(inputs.chunks_mut(INPUTS)) {
        form.encode(row, 1.0, out);
    }
    (form, Rows::dense(40, INPUTS, rows).unwrap(), inputs)
}

#[test]
fn a_model_is_the_same_function_in_every_form() {
    for model in [0, 1, 2].map(model) {
        let ((form, rows, inputs), due) = (form(&model), |rows| model.scores_of(rows).unwrap());
        let counts = Pass::new(&form, Batch::new(&form, &inputs)).scores;
        let passed = Mat::from_fn(40, 2, |row, k| {
            f64::from(counts[(row, k)]) * form.units[k] + form.origins[k]
        });
        let restored = form.restored(&model).unwrap().scores_of(&rows).unwrap();
        let rounded = model
            .clone()
            .with_integer(form.rounded())
            .unwrap()
            .scores_of(&rows)
            .unwrap();
        for found in [passed, restored, rounded] {
            assert!((found - due(&rows)).norm_max() < 4e-3);
        }
    }
}

#[test]
fn the_gradient_matches_differences_in_every_number() {
    for model in [0, 1, 2].map(model) {
        let (form, _, inputs) = form(&model);
        let slopes = Mat::from_fn(40, 2, |row, k| {
            ((3 * row + k) % 5) as f32 * form.units[k] as f32
        });
        let loss = |form: &Form<f32>| {
            let scores = Pass::new(form, Batch::new(form, &inputs)).scores;
            (0..80)
                .map(|at| f64::from(scores[(at / 2, at % 2)]) * f64::from(slopes[(at / 2, at % 2)]))
                .sum::<f64>()
        };
        let (pass, mut gradient) = (Pass::new(&form, Batch::new(&form, &inputs)), form.clone());
        pass.gradient(&form, &pass.slopes(&form, slopes.clone()), &mut gradient);
        let found = Vec::from_iter(
            gradient
                .runs_mut()
                .flat_map(|(kind, _, run)| run.iter().map(move |&slope| (kind, slope))),
        );
        for (at, (kind, slope)) in found.into_iter().enumerate() {
            let moved = |step: f32| {
                let mut form = form.clone();
                *form.runs_mut().flat_map(|run| run.2).nth(at).unwrap() += step;
                loss(&form)
            };
            let (rise, due) = (moved(16.0) - moved(-16.0), 32.0 * f64::from(slope));
            assert!(
                (rise - due).abs() < 2e-4 + 0.02 * due.abs(),
                "{kind:?}: {rise} is not {due}"
            );
        }
    }
}

#[test]
fn a_warp_moves_an_image_a_little_and_none_leaves_it_alone() {
    let pooling = Pooling {
        stride: 20,
        first: 22,
        side: 2,
        rows: 7,
        columns: 8,
        shift: 0,
    };
    // On a slope, a sum tells where it was taken from.
    let images = Vec::from_iter((0..21).map(|image| {
        Vec::from_iter((0..16 * 20).map(|at| image + 100 * (at / 20) + 10 * (at % 20)))
    }));
    let rows = Vec::from_iter(images.iter().map(|own| &own[..]));
    let squares = Vec::from_iter(pooling.squares().map(Vec::from_iter));
    let due = Mat::from_fn(rows.len(), squares.len(), |row, square| {
        squares[square]
            .iter()
            .map(|&at| f32::from(rows[row][at]))
            .sum::<f32>()
    });
    let random = &mut fastrand::Rng::with_seed(0);
    assert_eq!(pooled(&rows, pooling, 0.0, random), due);
    let lines = (pooled(&rows, pooling, 1.0, random) - due).norm_max() / 400.0;
    assert!((0.3..4.0).contains(&lines), "{lines}");
}
