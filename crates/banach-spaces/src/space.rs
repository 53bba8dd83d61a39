//! What every space offers. Numbers in parentheses are equations of Xu's paper.

use crate::{Interval, SpaceError};

/// An element of the space that `S` pairs with.
pub type Dual<S> = <<S as Space>::Dual as Space>::Element;

/// A Banach space, with the space that it pairs with.
///
/// Each space has its own type of element, so a pairing that makes no sense does not compile:
///
/// ```compile_fail,E0308
/// use banach_spaces::{C0, Sequence, SequenceSpace, Space};
/// let harmonic = C0.member(Sequence::power(1.0)?)?;
/// C0.pair(&harmonic, &harmonic); // c₀ pairs with ℓ1, not with itself
/// # Ok::<(), banach_spaces::SpaceError>(())
/// ```
pub trait Space {
    /// The vectors of the space.
    type Element;

    /// Functionals on the space, enough to norm it. For a space of functions this is the δ-dual B′.
    type Dual: Space;

    /// The space of those functionals.
    fn dual(&self) -> Self::Dual;

    /// ‖f‖.
    fn norm(&self, f: &Self::Element) -> Interval;

    /// The bilinear form ⟨f, g⟩.
    fn pair(&self, f: &Self::Element, g: &Dual<Self>) -> Interval;

    /// An f with ‖f‖ ≤ 1 and ⟨f, g⟩ = ‖g‖: a point of the subdifferential of the dual norm at g.
    ///
    /// The norming functional of an element f is `space.dual().norming(f)`.
    fn norming(&self, g: &Dual<Self>) -> Result<Self::Element, SpaceError>;

    /// Whether ⟨f, g⟩ = ‖f‖ ‖g‖ is proved to a relative `tolerance`. It is so when f is a
    /// non-negative multiple of a subgradient of the dual norm at g, as in (5.8).
    fn is_aligned(&self, f: &Self::Element, g: &Dual<Self>, tolerance: f64) -> bool {
        let most = self.norm(f).upper() * self.dual().norm(g).upper();
        self.pair(f, g).lower() >= (1.0 - tolerance) * most
    }
}

/// A reproducing kernel Banach space (Definitions 4.1 and 4.2).
///
/// The kernel's other side, K(·, z), which reproduces the dual (4.3), is `space.dual().evaluation(z)`.
pub trait Rkbs: Space {
    /// Where the functions are defined.
    type Point;

    /// f(x).
    fn evaluate(&self, f: &Self::Element, x: Self::Point) -> f64;

    /// K(x, ·), the functional with ⟨f, K(x, ·)⟩ = f(x) for every f (4.2).
    fn evaluation(&self, x: Self::Point) -> Dual<Self>;
}
