//! Sequence, measure and kernel spaces with their norms and pairings.
