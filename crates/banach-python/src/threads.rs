//! Work on threads of its own, while the calling thread stays free for Python.
//!
//! Each call has its own pool. A lasting one would hang a process that is forked from this one.

use banach_cli::embed::progress_line;
use banach_optim::{Observer, Progress, Status};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// How often the calling thread looks for Ctrl-C.
const TICK: Duration = Duration::from_millis(50);

/// A pool of this many threads, or for 0, of one a core.
fn pool(threads: usize) -> PyResult<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| PyRuntimeError::new_err(format!("cannot start the threads: {error}")))
}

/// Runs short work without the GIL.
pub fn detached<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    py.detach(|| pool(threads)?.install(work))
}

type Call = Box<dyn FnOnce(Python<'_>) + Send>;

#[derive(Default)]
struct Shared {
    stop: AtomicBool,
    rounds: AtomicUsize,
    line: Mutex<Option<String>>,
}

/// Long work's link to the calling thread.
pub struct Link<'a> {
    shared: &'a Shared,
    calls: Sender<Call>,
}

impl Link<'_> {
    /// The rounds that the solvers have reported.
    pub fn rounds(&self) -> usize {
        self.shared.rounds.load(Relaxed)
    }

    /// Runs Python code on the calling thread, where Ctrl-C reaches it.
    pub fn call<T: Send + 'static>(
        &self,
        code: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let (sender, result) = channel();
        // Either end hangs up only in a panic, which is reported in place of this error.
        let _ = self
            .calls
            .send(Box::new(move |py| _ = sender.send(code(py))));
        result
            .recv()
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?
    }
}

impl Observer for Link<'_> {
    fn progress(&self, progress: &Progress<'_>) {
        self.shared.rounds.fetch_add(1, Relaxed);
        *self
            .shared
            .line
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = Some(progress_line(progress));
    }

    fn stop(&self) -> Option<Status> {
        self.shared
            .stop
            .load(Relaxed)
            .then_some(Status::Interrupted)
    }
}

/// Runs long work without the GIL, and calls `listener` now and then with any new line of progress.
///
/// An exception from Ctrl-C or the listener asks the work to stop. It is returned beside the best
/// result so far, or raised if there is none.
pub fn watched<T: Send>(
    listener: &Bound<'_, PyAny>,
    threads: usize,
    work: impl FnOnce(&Link<'_>) -> PyResult<T> + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let (py, shared) = (listener.py(), &Shared::default());
    let (mut result, mut interruption) = (None, None);
    pool(threads)?.in_place_scope(|scope| {
        let ((calls, mut inbox), result) = (channel::<Call>(), &mut result);
        scope.spawn(move |_| *result = Some(work(&Link { shared, calls })));
        loop {
            let inbox = &mut inbox;
            match py.detach(move || inbox.recv_timeout(TICK)) {
                Ok(call) => call(py),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let line = shared
                .line
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            if let Err(error) = py.check_signals().and_then(|()| listener.call1((line,))) {
                shared.stop.store(true, Relaxed);
                interruption.get_or_insert(error);
            }
        }
    });
    match result.expect("the scope ends after its work, or passes on its panic") {
        Ok(value) => Ok((value, interruption)),
        Err(error) => Err(interruption.unwrap_or(error)),
    }
}
