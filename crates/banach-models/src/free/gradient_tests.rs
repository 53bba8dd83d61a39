//! The tiles' gradients, against differences of the loss and against each other.

use banach_kernels::{Family, Rows};
use banach_optim::LossKind;
use banach_optim::loss::Logistic;
use fastrand::Rng;

use super::draft::{Draft, Radial};
use super::features::with_features;
use super::judge::Scores;
use super::layout::{Layout, TermShape};
use super::parameters::Block;
use super::tests::rings;
use super::{Trainer, passes};
use crate::local::Frame;
use crate::plan::{Input, Plan, Traits};
use crate::train::{Samples, Settings};

#[test]
fn the_gradient_of_every_block_matches_differences_of_the_double_precision_model() {
    let dense = rings(150, 3, 3);
    let labels = Vec::from_iter((0..150).map(|row| dense.label(row)));
    let wide = crate::table::gather(dense.rows().iter(), 300, true).unwrap();
    let sparse = Samples::classification(wide, &labels, 3).unwrap();
    for samples in [dense, sparse] {
        let samples = samples
            .with_row_weights(Vec::from_iter((0..150).map(|row| f64::from(row % 3))))
            .unwrap();
        let plan = Plan::new(&Settings::default(), Traits::of(&samples)).unwrap();
        let (empty, mut rng) = (
            Draft::new(Frame::new(&samples, &plan), Layout::default()),
            Rng::with_seed(4),
        );
        assert_eq!(empty.frame.sparse, samples.rows().is_sparse());
        let kernels = Family::ALL
            .iter()
            .map(|&family| Radial { family, width: 0.9 });
        let mut draft = empty.at_rows(kernels.zip(samples.rows().iter()));
        let reach = (draft.coordinates() as f32).sqrt().recip();
        draft
            .parameters
            .values
            .iter_mut()
            .for_each(|value| *value += reach * (rng.f32() - 0.5));
        let rows = (&samples, &Vec::from_iter(0..150)[..]);
        let gradient = passes::gradient(&draft, rows, &Logistic, 0.0).slopes;
        let places = |block| (0..gradient[block].len()).map(move |index| (block, index));
        // Of the sparse rows' 300 features, the first few and the last stand for all.
        let places = Block::ALL.into_iter().flat_map(places);
        for (block, index) in places.filter(|(_, index)| !(16..299).contains(&(index % 300))) {
            let [above, below] = [1e-3, -1e-3].map(|step| {
                let mut moved = draft.clone();
                moved.parameters[block][index] += step;
                let scores = moved.expansion().unwrap().scores(samples.rows()).unwrap();
                samples
                    .problem(&Logistic, true)
                    .unwrap()
                    .total_loss(scores.as_ref())
                    / draft.frame.loss
            });
            let (expected, found) = ((above - below) / 2e-3, f64::from(gradient[block][index]));
            assert!(
                (found - expected).abs() < 1e-3 * (0.1 + expected.abs()),
                "{block:?} {index}: {found} {expected}"
            );
        }
    }
}

#[test]
fn the_gradient_of_every_stage_matches_differences_of_the_loss() {
    // One output has a table of its own kind, and ten have two planes.
    [2, 3, 10].into_iter().for_each(check_stages);
}

fn check_stages(classes: usize) {
    // The third column holds three categories, and the first has gaps.
    let (numbers, mut rng) = (rings(120, classes, 3), Rng::with_seed(5));
    let mut rows = numbers.rows().clone();
    rows.map_values(|column, x| match column {
        0 if x > 0.8 => f64::NAN,
        2 => (1.5 * (x + 1.0)).floor(),
        _ => x,
    });
    let coded = numbers.with_rows(rows);
    let inputs = [
        Input::Number,
        Input::Number,
        Input::Category(3),
        Input::Number,
    ];
    let plan = Plan {
        inputs: Some(inputs.to_vec()),
        loss: LossKind::Logistic,
        ..Plan::new(&Settings::default(), Traits::of(&coded)).unwrap()
    };
    let trainer = Trainer::new(&coded, &plan, &()).unwrap();
    let rows = (&trainer.samples, &trainer.rows[..]);
    let mut moved_blocks = std::collections::BTreeSet::new();
    for shape in [TermShape::Scales, TermShape::Axes, TermShape::Projection(2)] {
        let empty = with_features(&trainer.empty, &[0, 1, 2, 2], shape, &[0.0; 4], &mut rng);
        let mut draft = trainer.resize(&empty, &trainer.rows, 3, &mut rng).unwrap();
        draft
            .parameters
            .values
            .iter_mut()
            .for_each(|value| *value += 0.3 * (rng.f32() - 0.5));
        let gradient = passes::gradient(&draft, rows, &Logistic, 0.0).slopes;
        for block in Block::ALL {
            for index in 0..gradient[block].len() {
                let [above, below] = [0.01, -0.01].map(|step| {
                    let mut moved = draft.clone();
                    moved.parameters[block][index] += step;
                    passes::gradient(&moved, rows, &Logistic, 0.0).loss
                });
                let (expected, found) = ((above - below) / 0.02, f64::from(gradient[block][index]));
                assert!(
                    (found - expected).abs() < 0.02 * (1.0 + expected.abs()),
                    "{shape:?} {block:?} {index}: {found} {expected}"
                );
                moved_blocks.extend((found.abs() > 0.1).then(|| format!("{block:?}")));
            }
        }
    }
    assert_eq!(moved_blocks.len(), Block::ALL.len());
}

#[test]
fn the_quick_softmax_has_the_slopes_of_the_logistic_loss() {
    let (rows, mut rng) = (Vec::from_iter((0..100).rev()), Rng::with_seed(6));
    for classes in [2, 5] {
        let weights = Vec::from_iter((0..100).map(|row| f64::from(row % 3)));
        let samples = &rings(100, classes, 3).with_row_weights(weights).unwrap();
        let frame = Frame::new(
            samples,
            &Plan::new(&Settings::default(), Traits::of(samples)).unwrap(),
        );
        let score = |_| 400.0 * (rng.f32() - 0.5) * rng.f32().powi(6);
        let mut exact = Vec::from_iter((0..samples.targets().len()).map(score));
        let mut quick = exact.clone();
        Scores {
            samples,
            rows: &rows,
            scores: &mut exact,
        }
        .judge(&frame, &Logistic);
        Scores {
            samples,
            rows: &rows,
            scores: &mut quick,
        }
        .softmax(&frame);
        assert!(exact.iter().any(|slope| slope.abs() > 0.1));
        assert!(
            exact.iter().zip(&quick).all(|(a, b)| (a - b).abs() < 1e-6),
            "{exact:?} {quick:?}"
        );
    }
}

#[test]
fn centres_in_a_subspace_give_the_scores_of_the_whole_model() {
    let (narrow, mut rng) = (rings(4200, 2, 3), Rng::with_seed(7));
    let labels = Vec::from_iter((0..4200).map(|row| narrow.label(row)));
    let mut widened = |noise: f64| {
        let cell =
            |at: usize| 1e6 + narrow.rows().values()[at / 260 * 4 + at % 4] + noise * rng.f64();
        let rows = Rows::dense(4200, 260, Vec::from_iter((0..4200 * 260).map(cell))).unwrap();
        Samples::classification(rows, &labels, 2).unwrap()
    };
    let (near, far) = (widened(0.5), widened(5.0));
    let plan = Plan::new(&Settings::default(), Traits::of(&near)).unwrap();
    assert_eq!(
        Trainer::new(&far, &plan, &()).unwrap().empty.coordinates(),
        260
    );
    let trainer = Trainer::new(&near, &plan, &()).unwrap();
    let mut draft = trainer
        .resize(&trainer.empty, &trainer.rows, 5, &mut rng)
        .unwrap();
    assert_eq!(draft.coordinates(), 4);
    draft.parameters[Block::Weights].fill(1.0);
    let found = passes::scores(&draft, &trainer.samples, &trainer.rows);
    let expected = draft.expansion().unwrap().scores(near.rows()).unwrap();
    assert!(expected.norm_max() > 1.0 && (&found - &expected).norm_max() < 1e-4);
}
