//! The scalar search that finds an unsquared problem's solution on a squared problem's path.

use crate::SolveError;

/// Both the argument and the mismatch are logarithms, so this is a relative accuracy.
const ACCURACY: f64 = 1e-13;

/// Steps double up to this one. Past e^63 from the start, the path has reached its limit.
const LONGEST_STEP: f64 = 32.0;

/// The Illinois method converges superlinearly, and takes about ten.
const MOST_STEPS: usize = 100;

/// Finds where an increasing `mismatch` is zero, or follows it as far as it goes without a change of sign.
///
/// Returns what the last call returned: the mismatch there, and the caller's own result.
pub(super) fn search<T>(
    start: f64,
    mut mismatch: impl FnMut(f64) -> Result<(f64, T), SolveError>,
) -> Result<(f64, T), SolveError> {
    let (mut at, mut step) = (start, 1.0);
    let mut last = mismatch(at)?;
    let mut other = (at, last.0);
    while last.0.abs() > ACCURACY && (last.0 > 0.0) == (other.1 > 0.0) {
        if step > LONGEST_STEP {
            return Ok(last);
        }
        other = (at, last.0);
        at -= step * last.0.signum();
        step *= 2.0;
        last = mismatch(at)?;
    }
    for _ in 0..MOST_STEPS {
        if last.0.abs() <= ACCURACY || (at - other.0).abs() <= ACCURACY {
            break;
        }
        let share = last.0 / (last.0 - other.1);
        let next = at
            + (other.0 - at)
                * if share > 0.0 && share < 1.0 {
                    share
                } else {
                    0.5
                };
        let result = mismatch(next)?;
        other = if (result.0 > 0.0) == (last.0 > 0.0) {
            (other.0, other.1 / 2.0)
        } else {
            (at, last.0)
        };
        (at, last) = (next, result);
    }
    Ok(last)
}
