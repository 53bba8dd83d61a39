//! Why a problem cannot be solved.

/// An invalid or unsolvable problem.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SolveError {
    /// A number is outside its range.
    #[error("{name} is {value}, but it must be {range}")]
    Parameter {
        /// What the number is.
        name: &'static str,
        /// The value given.
        value: f64,
        /// The values allowed.
        range: &'static str,
    },
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The count that the other arguments imply.
        expected: usize,
        /// The count given.
        found: usize,
    },
    /// No function meets the constraints of λ = 0.
    #[error(
        "no model has zero loss, to working precision: the classes cannot be separated or the targets cannot be interpolated; use a positive lambda"
    )]
    Infeasible,
    /// The solver does not take this problem.
    #[error("{0}")]
    Unsupported(&'static str),
    /// An atom's value or the objective is infinite or NaN.
    #[error("the kernel's values or the objective overflow; scale the data, or lower the degree")]
    Overflow,
    /// The columns of the active atoms do not fit in the memory allowed.
    #[error("the model has reached {terms} terms, whose columns fill the memory limit of {} MB; raise lambda or the limit", limit >> 20)]
    Memory {
        /// The terms so far.
        terms: usize,
        /// The bytes allowed.
        limit: usize,
    },
    /// The work was stopped before it had any answer.
    #[error("stopped before there was an answer: {}", .0.name())]
    Stopped(crate::Status),
    /// Rows held elsewhere could not be reached.
    #[error("{0}")]
    Source(String),
}

impl SolveError {
    pub(crate) fn check_lambda(value: f64) -> Result<(), Self> {
        if value.is_finite() && value >= 0.0 {
            Ok(())
        } else {
            Err(Self::Parameter {
                name: "lambda",
                value,
                range: "finite and at least 0",
            })
        }
    }

    pub(crate) fn check_shape(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if expected == found {
            Ok(())
        } else {
            Err(Self::Shape {
                what,
                expected,
                found,
            })
        }
    }
}
