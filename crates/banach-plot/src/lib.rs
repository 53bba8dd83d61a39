//! SVG figures for Banach.
