//! Exact sparse and quadratic solvers that prove their answer with a duality gap.
