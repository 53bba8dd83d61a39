//! Chunks in memory, against the local fit of the same rows.

use banach_kernels::Rows;
use banach_optim::{LossKind, Status};
use fastrand::Rng;

use super::driver::Driver;
use super::{Cache, Chunks, Count, Reply, Request};
use crate::model::Scope;
use crate::plan::{Plan, Trained, Traits};
use crate::train::{Samples, Settings, TrainError, train};

fn merged(
    mut replies: impl Iterator<Item = Result<Reply, TrainError>>,
) -> Result<Reply, TrainError> {
    replies.try_fold(Reply::default(), |total, reply| total.merge(reply?))
}

impl Chunks for Vec<Samples<'_>> {
    fn ask(&self, request: &Request) -> Result<Reply, TrainError> {
        let answers = (self.iter().enumerate())
            .map(|(number, chunk)| request.answer(number, chunk, &Cache::default()));
        let rank = |block: Result<Reply, TrainError>| {
            let block = block?;
            request.rank(
                &block,
                &merged(self.iter().map(|chunk| request.meet(chunk, &block)))?,
            )
        };
        let reply = match request.blocks() {
            Some(_) => merged(answers.map(rank)),
            None => merged(answers),
        };
        request.conclude(reply?, None, &())
    }
}

pub(crate) fn fit_chunks(chunks: &Vec<Samples<'_>>, settings: &Settings) -> Trained {
    let all = Samples::joined(chunks).unwrap();
    let plan = Plan::new(settings, Traits::of(&all)).unwrap();
    let count = Count {
        rows: all.len(),
        values: all.rows().values().len(),
        features: all.rows().features(),
        outputs: all.outputs(),
    };
    super::train(&Driver::new(chunks, &plan, count, &()))
        .unwrap()
        .0
}

/// Weighted rings around the origin, sorted by class, and the same in uneven chunks.
fn rings(rows: usize, classes: usize) -> (Samples<'static>, Vec<Samples<'static>>) {
    let mut rng = Rng::with_seed(3);
    let mut points = Vec::from_iter((0..rows).map(|_| [(); 4].map(|()| 2.0 * rng.f64() - 1.0)));
    points.sort_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1])));
    let labels = Vec::from_iter((0..rows).map(|row| row * classes / rows));
    let samples = Samples::classification(
        Rows::dense(rows, 4, points.concat()).unwrap(),
        &labels,
        classes,
    );
    let weights = Vec::from_iter((0..rows).map(|_| 0.5 + rng.f64()));
    let samples = samples.unwrap().with_row_weights(weights).unwrap();
    let runs = [0..1, 1..1, 1..rows / 3, rows / 3..rows];
    let chunks = runs.map(|run| samples.select(&Vec::from_iter(run)));
    (samples, chunks.into())
}

fn on_data(loss: LossKind) -> Settings {
    Settings {
        widths: vec![0.7, 1.5],
        lambda: Some(5.0),
        loss: Some(loss),
        ..Settings::default()
    }
}

#[test]
fn centres_on_the_data_reach_the_local_optimum() {
    for (rows, classes, loss) in [
        (2500, 2, LossKind::Square),
        (400, 2, LossKind::SquaredHinge),
        (300, 3, LossKind::Logistic),
    ] {
        let (samples, chunks) = rings(rows, classes);
        let local = train(&samples, &on_data(loss), &()).unwrap().certificate;
        let fit = fit_chunks(&chunks, &on_data(loss));
        assert_eq!(
            (fit.certificate.status, fit.scope),
            (Status::Optimal, Scope::Data)
        );
        assert!((fit.certificate.objective / local.objective - 1.0).abs() < 1e-6);
        assert!(fit.certificate.dual_bound <= local.objective * (1.0 + 1e-12));
    }
}

#[test]
fn a_fit_that_is_cut_short_still_bounds_the_optimum() {
    let (samples, chunks) = rings(2500, 2);
    let settings = on_data(LossKind::Square);
    let best = train(&samples, &settings, &())
        .unwrap()
        .certificate
        .objective;
    let settings = Settings {
        max_iterations: Some(2),
        ..settings
    };
    let early = fit_chunks(&chunks, &settings).certificate;
    assert_eq!(early.status, Status::IterationLimit);
    assert!(0.0 < early.dual_bound && early.dual_bound < best && best < early.objective);
}
