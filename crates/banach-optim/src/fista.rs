//! FISTA for the lasso.
