//! Running a child process while watching its time and memory.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How often to look at the child. This bounds the error of its time.
const POLL: Duration = Duration::from_millis(2);

/// The line with which a peer starts a piece of timed work.
const TIMING: &str = "timing";

pub struct Finished {
    pub stdout: String,
    pub seconds: f64,
    /// The most resident memory, where the system says (Linux).
    pub peak_bytes: Option<u64>,
    /// Whether it was stopped in its timed work.
    pub stopped: bool,
}

/// Runs `command` to its end, or until one piece of its timed work has lasted for `patience`.
pub fn run(command: &mut Command, patience: Duration) -> Result<Finished> {
    // Files, unlike pipes, need no reader while the child runs.
    let (stdout, stderr) = (
        tempfile::NamedTempFile::new()?,
        tempfile::NamedTempFile::new()?,
    );
    command
        .stdin(Stdio::null())
        .stdout(stdout.reopen()?)
        .stderr(stderr.reopen()?);
    let start = Instant::now();
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {command:?}"))?;
    let (mut printed, mut last_heard, mut peak_bytes) = (0, start, None);
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        }
        peak_bytes = peak_bytes.max(high_water_mark(child.id()));
        let length = stdout.as_file().metadata()?.len();
        if length > printed {
            (printed, last_heard) = (length, Instant::now());
        } else if last_heard.elapsed() > patience
            && fs::read_to_string(&stdout)?.lines().last() == Some(TIMING)
        {
            child.kill()?;
            child.wait()?;
            break None;
        }
        std::thread::sleep(POLL);
    };
    let seconds = start.elapsed().as_secs_f64();
    if let Some(status) = status {
        ensure!(
            status.success(),
            "{command:?} ended with {status}:\n{}",
            fs::read_to_string(&stderr)?
        );
    }
    Ok(Finished {
        stdout: fs::read_to_string(&stdout)?,
        seconds,
        peak_bytes,
        stopped: status.is_none(),
    })
}

fn high_water_mark(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * kilobytes.split_whitespace().next()?.parse::<u64>().ok()?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_timed_work_is_stopped_and_a_failed_child_is_an_error() {
        let stopped = |script| {
            let patience = Duration::from_millis(20);
            run(Command::new("sh").args(["-c", script]), patience)
                .unwrap()
                .stopped
        };
        assert!(stopped("echo timing; exec sleep 600"));
        assert!(!stopped("echo loading; sleep 0.1"));
        let failed = run(
            Command::new("sh").args(["-c", "printf 'no %s' luck >&2; exit 3"]),
            Duration::MAX,
        );
        assert!(failed.err().unwrap().to_string().ends_with("no luck"));
    }
}
