//! Why an element or a space cannot be made.

/// An invalid element or space, or a question with no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SpaceError {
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
    /// A sequence's tail bound does not place it in the space.
    #[error(
        "the tail is only known to fall like n^-{decay}, too slowly for this space (exponent {exponent})"
    )]
    NotAMember {
        /// The decay that the tail bound proves.
        decay: f64,
        /// The p of the space's norm.
        exponent: f64,
    },
    /// No element was found whose pairing reaches the norm.
    #[error("no element of the space can be shown to attain this norm")]
    NotAttained,
}

impl SpaceError {
    pub(crate) fn require(
        holds: bool,
        name: &'static str,
        value: f64,
        range: &'static str,
    ) -> Result<(), Self> {
        if holds {
            Ok(())
        } else {
            Err(Self::Parameter { name, value, range })
        }
    }
}
