//! The solvers against an interior-point solver and against certificates computed here.

mod cases;
mod constrained;
mod exact;
mod extreme;
mod fppa;
mod many_rows;
mod oracle;
