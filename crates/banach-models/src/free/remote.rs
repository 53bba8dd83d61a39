//! Free centres on rows that stay where they are, in chunks on other machines.
//!
//! The driver searches on a random sample of bounded size. It then moves the centres by
//! quasi-Newton steps on all rows, and solves the weights exactly on all rows. Each of those rounds
//! sends out the model and brings back sums, so neither traffic nor memory grows with the rows.

use banach_kernels::Rows;
use banach_optim::{Observer, Progress, Query, RowSums, SolveError, TimeLimit};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::objective::smooth_loss;
use super::lifted::{Lifted, Sums};
use super::trainer::{PROBES, Trainer, polish};
use super::weights::{self, Solved, Streamed};
use super::{hurried, passes, peaks, selection, sizes, with_loss};
use crate::train::{Centres, Samples, Settings, TrainError, Trained};

/// The sample on the driver has about this many rows at most, and this many stored values.
const SAMPLE_ROWS: f64 = 100_000.0;
const SAMPLE_VALUES: f64 = 2e7;
/// The rounds that move the centres, and those that look for the highest peak of |η|.
const MOVING_ROUNDS: usize = 100;
const PEAK_ROUNDS: usize = 6;

/// Rows that are held in chunks, anywhere.
pub trait Chunks {
    /// Every chunk's [`Request::answer`], merged by [`Reply::merge`] in a fixed order.
    fn ask(&self, request: &Request) -> Result<Reply, TrainError>;
}

impl Chunks for Vec<Samples<'_>> {
    fn ask(&self, request: &Request) -> Result<Reply, TrainError> {
        self.iter().try_fold(Reply::default(), |total, chunk| {
            total.merge(request.answer(chunk)?)
        })
    }
}

/// What the driver wants to know of the rows. Its size depends on the model alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    settings: Settings,
    question: Question,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Question {
    Count,
    /// Each row with this chance.
    Sample(f64),
    /// The loss and its gradient, with the rows pushed this far.
    Gradient(Draft, f32),
    /// A sum for the exact solve on the draft's terms.
    Weights(Draft, Query),
    /// The exact loss.
    Loss(Draft),
    /// η of the first draft at the terms of the second.
    Peaks(Draft, Draft),
}

/// The answer of some chunks. The default is that of no rows, so an empty chunk may give it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    totals: Vec<f64>,
    sums: Option<Sums>,
    samples: Vec<Drawn>,
}

/// Rows drawn from one chunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Drawn {
    rows: Rows<'static>,
    /// Each row's class, or its targets.
    targets: Vec<f64>,
    weights: Vec<f64>,
    groups: Option<Vec<usize>>,
    outputs: usize,
    classes: Option<usize>,
}

impl Request {
    /// The answer of one chunk. All chunks must have the same scaling and the same classes.
    pub fn answer(&self, chunk: &Samples<'_>) -> Result<Reply, TrainError> {
        let (settings, mut reply) = (&self.settings, Reply::default());
        let rows = passes::weighted_rows(chunk);
        if let Question::Gradient(draft, _)
        | Question::Weights(draft, _)
        | Question::Loss(draft)
        | Question::Peaks(draft, _) = &self.question
            && (draft.features(), draft.outputs()) != (chunk.rows().features(), chunk.outputs())
        {
            return Err(unlike_chunks());
        }
        match &self.question {
            _ if rows.is_empty() => {}
            Question::Count => {
                reply.totals = vec![rows.len() as f64, chunk.rows().values().len() as f64]
            }
            Question::Sample(chance) => {
                reply
                    .samples
                    .push(draw(chunk, &rows, *chance, settings.seed))
            }
            Question::Gradient(draft, push) => {
                let loss = smooth_loss(settings, draft.frame.spread);
                reply.sums = Some(passes::sums(
                    (draft, &Lifted::new(draft)),
                    (chunk, &rows),
                    &*loss,
                    *push,
                ));
            }
            Question::Weights(draft, query) => {
                let model = &draft.expansion()?;
                reply.totals = Streamed {
                    samples: chunk,
                    model,
                    settings,
                    observer: &(),
                }
                .sum(query)?;
            }
            Question::Loss(draft) => {
                let (scores, loss) = (
                    draft.expansion()?.scores(chunk.rows())?,
                    settings.build_loss(),
                );
                reply.totals = vec![
                    chunk
                        .problem(&*loss, settings.bias)?
                        .total_loss(scores.as_ref()),
                ];
            }
            Question::Peaks(draft, probes) => {
                let scores = passes::scores(draft, chunk, &rows);
                let dual =
                    selection::residuals((chunk, &rows), scores.as_ref(), &*settings.build_loss())
                        .0;
                reply.sums = Some(peaks::survey(probes, (chunk, &rows), dual.as_ref()));
            }
        }
        Ok(reply)
    }
}

impl Reply {
    /// The answer of this reply's chunks followed by the other's.
    pub fn merge(mut self, other: Self) -> Result<Self, TrainError> {
        weights::add(&mut self.totals, &other.totals);
        self.sums = Sums::total(self.sums.into_iter().chain(other.sums));
        self.samples.extend(other.samples);
        let shape = |drawn: &Drawn| (drawn.rows.features(), drawn.outputs, drawn.classes);
        if self
            .samples
            .windows(2)
            .any(|pair| shape(&pair[0]) != shape(&pair[1]))
        {
            return Err(unlike_chunks());
        }
        Ok(self)
    }
}

fn unlike_chunks() -> TrainError {
    TrainError::Data("the chunks differ in their features, outputs or classes".into())
}

fn no_rows() -> TrainError {
    TrainError::Data("the chunks hold no rows".into())
}

/// A draw that depends on the chunk and the seed alone, so that a chunk that is asked again agrees.
fn draw(chunk: &Samples<'_>, rows: &[usize], chance: f64, seed: u64) -> Drawn {
    let mix = |seed, value: &f64| Rng::with_seed(seed).u64(..) ^ value.to_bits();
    let mut rng = Rng::with_seed(chunk.rows().values().iter().take(256).fold(seed, mix));
    let drawn = chunk.select(&Vec::from_iter(
        rows.iter().copied().filter(|_| rng.f64() < chance),
    ));
    Drawn {
        rows: drawn.rows().clone(),
        targets: match chunk.classes() {
            Some(_) => (0..drawn.len())
                .map(|row| drawn.label(row) as f64)
                .collect(),
            None => drawn.targets().to_vec(),
        },
        weights: drawn
            .row_weights()
            .map_or_else(|| vec![1.0; drawn.len()], <[f64]>::to_vec),
        groups: drawn.groups().map(<[usize]>::to_vec),
        outputs: chunk.outputs(),
        classes: chunk.classes(),
    }
}

/// The draws as one set of samples.
fn assemble(draws: &[Drawn]) -> Result<Samples<'static>, TrainError> {
    let first = draws.first().ok_or_else(no_rows)?;
    let sparse = draws.iter().any(|drawn| drawn.rows.is_sparse());
    let rows = draws.iter().flat_map(|drawn| drawn.rows.iter());
    let rows = passes::gather(rows, first.rows.features(), sparse)?;
    let targets = draws.iter().flat_map(|drawn| drawn.targets.iter().copied());
    let mut samples = match first.classes {
        Some(classes) => Samples::classification(
            rows,
            &Vec::from_iter(targets.map(|label| label as usize)),
            classes,
        )?,
        None => Samples::regression(rows, Vec::from_iter(targets), first.outputs)?,
    };
    let weights = Vec::from_iter(draws.iter().flat_map(|drawn| drawn.weights.iter().copied()));
    if weights.iter().any(|&weight| weight != 1.0) {
        samples = samples.with_row_weights(weights)?;
    }
    match draws
        .iter()
        .map(|drawn| drawn.groups.as_deref())
        .collect::<Option<Vec<_>>>()
    {
        Some(groups) => samples.with_groups(groups.concat()),
        None => Ok(samples),
    }
}

/// The driver's side of the conversation.
struct Driver<'a> {
    chunks: &'a dyn Chunks,
    settings: &'a Settings,
}

impl Driver<'_> {
    fn ask(&self, question: Question) -> Result<Reply, TrainError> {
        let settings = Settings {
            warm_start: None,
            ..self.settings.clone()
        };
        self.chunks.ask(&Request { settings, question })
    }

    fn sums(&self, question: Question) -> Result<Sums, TrainError> {
        self.ask(question)?.sums.ok_or_else(no_rows)
    }
}

/// The chunks' sums over the terms of a draft.
struct Terms<'a>(&'a Driver<'a>, &'a Draft);

impl RowSums for Terms<'_> {
    fn sum(&self, query: &Query) -> Result<Vec<f64>, SolveError> {
        let reply = self.0.ask(Question::Weights(self.1.clone(), query.clone()));
        Ok(reply
            .map_err(|error| SolveError::Source(error.to_string()))?
            .totals)
    }
}

/// Fits free centres to rows that are held in chunks, for a differentiable loss.
///
/// The settings mean what they do to [`train`](crate::train::train), and what they leave out is
/// chosen on the driver's sample. If the sample holds every row, the fit is the local one.
pub fn train_chunks(
    chunks: &dyn Chunks,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Trained, TrainError> {
    let observer = &TimeLimit::new(observer, settings.time_limit);
    let driver = Driver { chunks, settings };
    let &[rows, values] = &driver.ask(Question::Count)?.totals[..] else {
        return Err(no_rows());
    };
    let chance = (SAMPLE_ROWS / rows).min(SAMPLE_VALUES / values);
    let sample = assemble(&driver.ask(Question::Sample(chance))?.samples)?;
    if chance >= 1.0 {
        return crate::train::train(&sample, settings, observer);
    }
    settings.check(sample.classes().is_some())?;
    let settings = &with_loss(settings, sample.classes().is_some())?;
    if settings.placement() != Centres::Free || settings.build_loss().tube(1.0).is_some() {
        return Err(TrainError::Refused(
            "rows in chunks need free centres and the square, squared-hinge or logistic loss"
                .into(),
        ));
    }
    let driver = Driver { chunks, settings };
    // The loss is a sum, so a share of the rows is balanced by the same share of λ.
    let on_sample = Settings {
        lambda: settings.lambda.map(|lambda| lambda * chance),
        ..settings.clone()
    };
    let hurried = &hurried(settings, observer);
    let trainer = Trainer::new(&sample, &on_sample, hurried)?;
    let mut choice = sizes::choose(&trainer)?;
    let lambda = choice
        .recipe
        .lambda(settings, &trainer.frame, rows as usize);

    let (mut round, mut failure) = (0, None);
    let (objective, push) = (trainer.objective(choice.recipe, lambda), choice.recipe.push);
    polish(
        &mut choice.draft,
        &objective,
        MOVING_ROUNDS,
        |(draft, _)| {
            let mut progress = Progress::new("training on all chunks", round);
            (progress.steps, progress.terms) = (Some(MOVING_ROUNDS), Some(draft.terms()));
            observer.progress(&progress);
            round += 1;
            choice.stop = choice.stop.or(hurried.stop());
            let sums = choice
                .stop
                .is_none()
                .then(|| driver.sums(Question::Gradient(draft.clone(), push)))?;
            sums.map_err(|error| failure = Some(error)).ok()
        },
    );
    failure.map_or(Ok(()), Err)?;

    let (draft, start) = (&choice.draft, choice.draft.expansion()?);
    let solved = if let Some(status) = observer.stop() {
        let loss = driver
            .ask(Question::Loss(draft.clone()))?
            .totals
            .iter()
            .sum();
        Solved::unproved(&start, loss, lambda, settings, status)?
    } else {
        weights::solve_streamed(&Terms(&driver, draft), &start, lambda, settings, observer)?
    };
    let draft = solved.draft(draft);
    let mut probes = trainer.probes(&draft, PROBES, &mut Rng::with_seed(settings.seed));
    let heights = peaks::climb(&mut probes, PEAK_ROUNDS, |probes| {
        let going = observer.stop().is_none();
        going
            .then(|| driver.sums(Question::Peaks(draft.clone(), probes.clone())))
            .transpose()
    })?;
    let peak = heights
        .into_iter()
        .reduce(f64::max)
        .filter(|_| observer.stop().is_none());
    let settings = Settings {
        terms: choice.terms,
        ..settings.clone()
    };
    let mut trained = solved.report(lambda, &settings, choice.stop, choice.validated, peak);
    // The held-out rows are numbered within the sample, which the caller never sees.
    trained.held_out_scores = None;
    Ok(trained)
}
