//! The steps of [`banach_models::chunks`], as functions of bytes that a scheduler can run anywhere.

use crate::errors::{messages, refusal};
use crate::fit::Fitted;
use crate::request::Recipe;
use crate::rows::Labelled;
use crate::threads::{Link, detached, watched};
use banach_models::Warnings;
use banach_models::chunks::{Cache, Chunks, Reply, Request, Tally};
use banach_models::train::{Samples, TrainError};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyType;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::{Arc, OnceLock};

fn encode(value: &impl Serialize) -> PyResult<Vec<u8>> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

/// No bytes stand for the default, which is the share of no rows.
fn decode_or_default<T: DeserializeOwned + Default>(bytes: &[u8]) -> PyResult<T> {
    if bytes.is_empty() {
        Ok(T::default())
    } else {
        decode(bytes)
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    let decoded = bincode::serde::decode_from_slice(bytes, bincode::config::standard());
    decoded.map(|(value, _)| value).map_err(|error| {
        PyValueError::new_err(format!(
            "a message cannot be read ({error}); is Banach's version the same on every machine?"
        ))
    })
}

/// One chunk's scaled rows, which stay on a worker.
#[pyclass(frozen, module = "banach._banach")]
pub struct Chunk(Samples<'static>, Cache);

#[pymethods]
impl Chunk {
    #[new]
    fn new(contents: &[u8]) -> PyResult<Self> {
        Ok(Self(decode(contents)?, Cache::default()))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((this.get_type(), (encode(&this.get().0)?,)))
    }

    /// Dask moves and spills by this size.
    fn __sizeof__(&self) -> usize {
        size_of_val(self.0.rows().values()) + size_of_val(self.0.targets())
    }
}

/// The tally of the chunk with this `number`, of chunks that have so many rows in `total`.
#[pyfunction]
pub fn tally(
    py: Python<'_>,
    recipe: Recipe<'_>,
    rows: Labelled<'_>,
    number: usize,
    total: usize,
) -> PyResult<Vec<u8>> {
    let (estimator, dataset) = (recipe.read()?, rows.dataset()?);
    detached(py, 1, || {
        encode(&estimator.tally(dataset, number, total).map_err(refusal)?)
    })
}

fn total_tally(parts: &[PyBackedBytes]) -> PyResult<Tally> {
    let add =
        |total: Tally, part: &PyBackedBytes| total.merge(decode_or_default(part)?).map_err(refusal);
    parts.iter().try_fold(Tally::default(), add)
}

/// The tally of all these chunks.
#[pyfunction]
pub fn merge_tallies(parts: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    encode(&total_tally(&parts)?)
}

/// The census of the chunks with these tallies, and its warnings.
#[pyfunction]
pub fn census(
    py: Python<'_>,
    recipe: Recipe<'_>,
    parts: Vec<PyBackedBytes>,
) -> PyResult<(Vec<u8>, Vec<String>)> {
    let (estimator, mut warnings) = (recipe.read()?, Warnings::default());
    let census = detached(py, 1, || {
        encode(
            &estimator
                .census(total_tally(&parts)?, &mut warnings)
                .map_err(refusal)?,
        )
    })?;
    Ok((census, messages(warnings)))
}

/// One chunk's rows under the plan of the whole census, unless it has none to train on.
#[pyfunction]
pub fn prepare(
    py: Python<'_>,
    recipe: Recipe<'_>,
    census: &[u8],
    rows: Labelled<'_>,
) -> PyResult<Option<Chunk>> {
    let (estimator, dataset) = (recipe.read()?, rows.dataset()?);
    detached(py, 1, || {
        let plan = estimator.plan(&decode(census)?, &mut Warnings::default());
        let samples = plan
            .and_then(|plan| plan.samples(dataset))
            .map_err(refusal)?;
        Ok(samples.map(|samples| Chunk(samples.into_owned(), Cache::default())))
    })
}

/// Works out a reply to a request, without the GIL.
fn reply(
    py: Python<'_>,
    request: &[u8],
    threads: usize,
    work: impl FnOnce(Request) -> PyResult<Result<Reply, TrainError>> + Send,
) -> PyResult<Vec<u8>> {
    detached(py, threads, || {
        encode(&work(decode(request)?)?.map_err(refusal)?)
    })
}

/// [`reply`] for one chunk. One with no rows replies with no bytes.
fn share(
    py: Python<'_>,
    request: &[u8],
    chunk: Option<&Chunk>,
    threads: usize,
    work: impl FnOnce(Request, &Chunk) -> PyResult<Result<Reply, TrainError>> + Send,
) -> PyResult<Vec<u8>> {
    chunk.map_or(Ok(Vec::new()), |chunk| {
        reply(py, request, threads, |request| work(request, chunk))
    })
}

/// One chunk's answer.
#[pyfunction]
pub fn answer(
    py: Python<'_>,
    request: &[u8],
    number: usize,
    chunk: Option<&Chunk>,
    threads: usize,
) -> PyResult<Vec<u8>> {
    share(py, request, chunk, threads, |request, chunk| {
        Ok(request.answer(number, &chunk.0, &chunk.1))
    })
}

/// One chunk's share of η at a block of candidates.
#[pyfunction]
pub fn meet(
    py: Python<'_>,
    request: &[u8],
    block: &[u8],
    chunk: Option<&Chunk>,
    threads: usize,
) -> PyResult<Vec<u8>> {
    share(py, request, chunk, threads, |request, chunk| {
        Ok(request.meet(&chunk.0, &decode_or_default(block)?))
    })
}

fn total(replies: &[PyBackedBytes]) -> PyResult<Reply> {
    let add =
        |total: Reply, part: &PyBackedBytes| total.merge(decode_or_default(part)?).map_err(refusal);
    replies.iter().try_fold(Reply::default(), add)
}

/// The highest candidates of a block, given the chunks' shares of η there.
#[pyfunction]
pub fn rank(
    py: Python<'_>,
    request: &[u8],
    block: &[u8],
    shares: Vec<PyBackedBytes>,
) -> PyResult<Vec<u8>> {
    reply(py, request, 1, |request| {
        Ok(request.rank(&decode_or_default(block)?, &total(&shares)?))
    })
}

/// The sum of these replies, in order.
#[pyfunction]
pub fn merge(py: Python<'_>, replies: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    py.detach(|| encode(&total(&replies)?))
}

/// What the driver needs of the replies' sum, which may take a whole search.
#[pyfunction]
pub fn conclude(
    request: &[u8],
    replies: Vec<PyBackedBytes>,
    threads: usize,
    listener: &Bound<'_, PyAny>,
) -> PyResult<Vec<u8>> {
    let (conclusion, interruption) = watched(listener, threads, |link| {
        let conclusion = decode::<Request>(request)?.conclude(total(&replies)?, None, link);
        encode(&conclusion.map_err(refusal)?)
    })?;
    interruption.map_or(Ok(conclusion), Err)
}

/// Chunks behind a Python function from a request and its blocks to the conclusion.
struct Cluster<'a> {
    ask: Arc<Py<PyAny>>,
    link: &'a Link<'a>,
    /// The first exception, which the driver knows only as a failure.
    failure: OnceLock<PyErr>,
}

impl Chunks for Cluster<'_> {
    fn ask(&self, request: &Request) -> Result<Reply, TrainError> {
        let (ask, bytes, blocks) = (self.ask.clone(), encode(request), request.blocks());
        let reply = self
            .link
            .call(move |py| decode(ask.bind(py).call1((bytes?, blocks))?.extract()?));
        reply.map_err(|error| {
            self.failure.get_or_init(|| error);
            TrainError::Data("the cluster gave no answer".into())
        })
    }
}

/// Fits a model to the chunks of this census, which `ask` reaches.
#[pyfunction]
pub fn fit_chunks(
    recipe: Recipe<'_>,
    census: &[u8],
    ask: Py<PyAny>,
    listener: &Bound<'_, PyAny>,
) -> PyResult<Fitted> {
    let estimator = recipe.read()?;
    Fitted::by(listener, 1, |link, warnings| {
        let plan = estimator
            .plan(&decode(census)?, warnings)
            .map_err(refusal)?;
        let (ask, failure) = (Arc::new(ask), OnceLock::new());
        let cluster = Cluster { ask, link, failure };
        let model = plan
            .fit(&cluster, link)
            .map(|fitted| fitted.model)
            .map_err(refusal);
        cluster.failure.into_inner().map_or(model, Err)
    })
}
