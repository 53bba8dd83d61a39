//! What comparisons share: running our command, running a peer, and the unit of time.

use super::data::{Data, pair_gamma};
use super::report::{Row, time};
use super::{Options, child};
use crate::workspace;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::{Entry, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// The state of one `cargo xtask bench`. Each tool is built or measured when first needed.
pub struct Bench {
    pub(super) options: Options,
    scratch: TempDir,
    banach: OnceCell<PathBuf>,
    python: OnceCell<PathBuf>,
    libsvm_pair: OnceCell<Peer>,
    fits: RefCell<HashMap<(Vec<OsString>, String), Ours>>,
}

/// A finished run of one of our programs.
#[derive(Clone)]
pub struct Ours {
    pub stdout: String,
    /// Wall time of the whole process, reading of files included.
    pub seconds: f64,
    /// The most resident memory, where the system says (Linux).
    pub peak_bytes: Option<u64>,
}

impl Ours {
    /// A row for its peak memory.
    pub fn memory_row(&self, what: &str) -> Row {
        let megabytes = |bytes: u64| format!("{:.0} MB", bytes as f64 / 1e6);
        let peak = self.peak_bytes.map_or("not measured".into(), megabytes);
        Row::new(format!("{what}: memory"), peak, "")
    }

    /// The report that `--json` printed.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).context("the command printed no JSON")
    }

    /// A number of that report, by JSON pointer: `/gap`, `/test/accuracy`.
    pub fn number(&self, pointer: &str) -> Result<f64> {
        number(&self.json()?, pointer)
    }
}

/// A run of a peer.
pub struct Peer {
    /// What its script reported; null if it was stopped.
    pub json: Value,
    /// The time of the work compared, without imports or loading; the cap if it was stopped.
    pub seconds: f64,
    pub stopped: bool,
}

impl Peer {
    /// A run that took this long, and reported nothing else.
    pub fn finished(seconds: f64) -> Self {
        Self {
            json: Value::Null,
            seconds,
            stopped: false,
        }
    }

    /// A number of its report, by JSON pointer.
    pub fn number(&self, pointer: &str) -> Result<f64> {
        ensure!(
            !self.stopped,
            "the peer was stopped after {}; raise --peer-cap",
            time(self.seconds)
        );
        number(&self.json, pointer)
    }

    /// A row for our `seconds` beside its time.
    pub fn speed_row(&self, what: impl Into<String>, name: &str, seconds: f64) -> Row {
        let (least, ratio) = (
            if self.stopped { "over " } else { "" },
            self.seconds / seconds,
        );
        let ours = format!("{} ({least}{ratio:.1}× as fast)", time(seconds));
        Row::new(what, ours, format!("{name}: {}", self.time()))
    }

    /// Its time as text.
    pub fn time(&self) -> String {
        if self.stopped {
            format!("over {} (stopped)", time(self.seconds))
        } else {
            time(self.seconds)
        }
    }
}

fn number(report: &Value, pointer: &str) -> Result<f64> {
    report
        .pointer(pointer)
        .and_then(Value::as_f64)
        .with_context(|| format!("no number at {pointer} in {report}"))
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

/// The least time of three runs of `work`, as `fastest` in the peers' `common.py`.
pub fn fastest<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    (0..3).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        let _result = std::hint::black_box(work()?);
        Ok(least.min(start.elapsed().as_secs_f64()))
    })
}

/// Runs a step of setting up, in view of the user.
fn prepare(command: &mut Command) -> Result<()> {
    let status = command
        .stdout(std::io::stderr())
        .status()
        .with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

impl Bench {
    pub(super) fn new(options: Options) -> Result<Self> {
        Ok(Self {
            scratch: tempfile::tempdir()?,
            banach: options
                .banach
                .clone()
                .map_or_else(OnceCell::new, OnceCell::from),
            python: options
                .python
                .clone()
                .map_or_else(OnceCell::new, OnceCell::from),
            libsvm_pair: OnceCell::new(),
            fits: RefCell::default(),
            options,
        })
    }

    /// The number of seeds for a fit whose score varies with the seed.
    pub fn seeds(&self) -> u8 {
        self.options.seeds
    }

    /// A path in a folder that is removed after the run.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Times `banach` with these arguments.
    pub fn banach(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Ours> {
        let program = once(&self.banach, || {
            let target = workspace().join("target");
            let build = [
                "build",
                "--release",
                "--package",
                "banach-cli",
                "--target-dir",
            ];
            prepare(
                Command::new(env!("CARGO"))
                    .args(build)
                    .arg(&target)
                    .current_dir(workspace()),
            )?;
            Ok(target.join("release/banach"))
        })?;
        self.ours(Command::new(program).args(arguments))
    }

    /// Times any program of ours.
    pub fn ours(&self, command: &mut Command) -> Result<Ours> {
        let child::Finished {
            stdout,
            seconds,
            peak_bytes,
            ..
        } = child::run(command, Duration::MAX)?;
        Ok(Ours {
            stdout,
            seconds,
            peak_bytes,
        })
    }

    /// Times `banach fit --json` on `data`, with `settings` as one would type them.
    /// The model goes to [`model`](Self::model).
    pub fn fit(&self, data: &Data, settings: &str) -> Result<Ours> {
        let mut arguments = vec![
            "fit".into(),
            "--json".into(),
            "-o".into(),
            self.model().into(),
        ];
        arguments.extend(data.arguments());
        arguments.extend(settings.split_whitespace().map(Into::into));
        // Only a comparison that sets nothing but resources is one of the default model.
        let mut flags = settings
            .split_whitespace()
            .filter(|word| word.starts_with("--"));
        if flags.any(|flag| !matches!(flag, "--threads" | "--memory")) {
            arguments.push("--shape=plain".into());
        }
        self.banach(arguments)
    }

    /// The same, but a fit that this run has already made is not made again.
    pub fn fit_once(&self, data: &Data, settings: &str) -> Result<Ours> {
        Ok(
            match self
                .fits
                .borrow_mut()
                .entry((data.arguments(), settings.to_owned()))
            {
                Entry::Occupied(earlier) => earlier.get().clone(),
                Entry::Vacant(slot) => slot.insert(self.fit(data, settings)?).clone(),
            },
        )
    }

    /// The model of the latest [`fit`](Self::fit).
    pub fn model(&self) -> PathBuf {
        self.scratch("model.banach")
    }

    /// Times `ours` and then a quick peer, several times over, and returns the pair whose ratio is
    /// the median. A shared machine's speed drifts within seconds, so only neighbours compare.
    pub fn race(
        &self,
        mut ours: impl FnMut() -> Result<f64>,
        script: &str,
        job: Value,
    ) -> Result<(f64, Peer)> {
        const ROUNDS: usize = 5;
        let round = |_| Ok((ours()?, self.peer(script, job.clone())?));
        let mut pairs = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
        let ratio = |(ours, peer): &(f64, Peer)| peer.seconds / ours;
        pairs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        Ok(pairs.swap_remove(ROUNDS / 2))
    }

    /// Runs `xtask/peers/SCRIPT.py` on `job`. `common.py` there describes the exchange.
    pub fn peer(&self, script: &str, job: Value) -> Result<Peer> {
        self.peer_until(script, job, f64::INFINITY)
    }

    /// The same, but the peer is stopped soon after the `settled` seconds that leave it far behind.
    pub fn peer_until(&self, script: &str, job: Value, settled: f64) -> Result<Peer> {
        let mut cap = f64::from(self.options.peer_cap);
        if !self.options.patient {
            cap = cap.min(1.25 * settled);
        }
        let mut command = self.python()?;
        command
            .arg(workspace().join(format!("xtask/peers/{script}.py")))
            .arg(job.to_string());
        let run = child::run(&mut command, Duration::from_secs_f64(cap))?;
        let last_line = run.stdout.lines().last().unwrap_or_default();
        if run.stopped {
            return Ok(Peer {
                json: Value::Null,
                seconds: cap,
                stopped: true,
            });
        }
        let json = serde_json::from_str(last_line)
            .with_context(|| format!("{script}.py printed no report"))?;
        Ok(Peer {
            seconds: number(&json, "/seconds")?,
            json,
            stopped: false,
        })
    }

    /// The interpreter that has the peers.
    pub fn python(&self) -> Result<Command> {
        let mut command = Command::new(once(&self.python, install_peers)?);
        // Where these are set, they can hold the peers' BLAS to slower kernels than the CPU has.
        command
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE");
        Ok(command)
    }

    /// LIBSVM on the MNIST pair at C = 10 and μ = 4.8, run once.
    pub fn libsvm_pair(&self) -> Result<&Peer> {
        let job = json!({"data": Data::mnist_pair(), "C": 10, "gamma": pair_gamma()});
        once(&self.libsvm_pair, || self.peer("svm", job))
    }

    /// The seconds of that fit: "one LIBSVM fit", the unit of many times.
    pub fn libsvm_fit(&self) -> Result<f64> {
        self.libsvm_pair()?.number("/seconds")
    }

    /// A row for our `seconds` in that unit.
    pub fn fits_row(&self, what: &str, seconds: f64) -> Result<Row> {
        let unit = self.libsvm_fit()?;
        let ours = format!("{} ({:.2} fits)", time(seconds), seconds / unit);
        let peer = format!("one LIBSVM fit: {}", time(unit));
        Ok(Row::new(what, ours, peer))
    }
}

/// Makes a virtual environment with the peers, and returns its interpreter.
fn install_peers() -> Result<PathBuf> {
    let environment = workspace().join("target/peers");
    let (system, inside) = if cfg!(windows) {
        ("python", "Scripts/python.exe")
    } else {
        ("python3", "bin/python")
    };
    let python = environment.join(inside);
    if !python.exists() {
        prepare(Command::new(system).args(["-m", "venv"]).arg(&environment))?;
    }
    let requirements = workspace().join("xtask/peers/requirements.txt");
    prepare(
        Command::new(&python)
            .args(["-m", "pip", "install", "--quiet", "-r"])
            .arg(requirements),
    )?;
    Ok(python)
}
