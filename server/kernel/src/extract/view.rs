//! What a name stands for: a view of some variable's elements, through sections, members and dummies.

mod access;

use fortwarp_sema::{SymbolId, Type};

use super::variable::Root;
use crate::ir::{Dimension, Expr};

#[derive(Clone, Debug)]
pub(super) enum Binding {
    View(View),
    /// A dummy that is never assigned, or an associate name for a value.
    Value(Expr),
    /// An optional dummy with no actual argument, or a null pointer.
    Absent,
    /// A pointer whose target depends on the way that led here.
    Unsettled,
}

#[derive(Clone, Debug)]
pub(super) struct View {
    pub root: Root,
    pub members: Vec<SymbolId>,
    /// For each part of the path, how each of its dimensions is subscripted.
    selectors: Vec<Vec<Selector>>,
    /// The bounds that the name has: one for each open selector, or the dummy's own under sequence association.
    pub axes: Vec<Dimension>,
    sequence: Option<Sequence>,
}

#[derive(Clone, Debug, PartialEq)]
enum Selector {
    Fixed(Expr),
    /// Position 1 of an axis is at `first`.
    Open {
        first: Expr,
        stride: Expr,
    },
}

/// A dummy whose elements simply follow each other in storage from where the selectors point.
#[derive(Clone, Debug)]
struct Sequence {
    /// The dummy's declared bounds.
    shape: Vec<Dimension>,
    /// How the view subscripts that dummy.
    selectors: Vec<Selector>,
    overlay: Option<Overlay>,
}

/// Storage seen as plain elements of a type that need not be its own: reals for complex numbers, or the reverse.
#[derive(Clone, Debug)]
struct Overlay {
    ty: Type,
    /// How many of those elements lie before the dummy's first.
    skipped: Expr,
}

impl Sequence {
    fn whole(shape: &[Dimension], overlay: Option<Overlay>) -> Self {
        Self { selectors: shape.iter().map(Selector::whole).collect(), shape: shape.to_vec(), overlay }
    }

    fn offset(&self) -> Expr {
        let skipped = self.overlay.as_ref().map_or(Expr::integer(0), |overlay| overlay.skipped.clone());
        linear_offset(&starts(&self.selectors), &self.shape).plus(skipped)
    }
}

impl Selector {
    fn whole(dimension: &Dimension) -> Self {
        Self::Open { first: dimension.lower.clone(), stride: Expr::integer(1) }
    }

    fn at(&self, position: Expr) -> Expr {
        match self {
            Self::Fixed(subscript) => subscript.clone(),
            Self::Open { first, stride } => position.offset(-1).times(stride.clone()).plus(first.clone()),
        }
    }

    /// The subscript for `subscript` on an axis that starts at `lower`.
    fn subscripted(&self, subscript: Expr, lower: &Expr) -> Expr {
        match self {
            Self::Open { first, stride } if stride.as_integer() == Some(1) => {
                subscript.plus(first.clone().minus(lower.clone()))
            }
            _ => self.at(subscript.minus(lower.clone()).offset(1)),
        }
    }

    fn is_open(&self) -> bool {
        matches!(self, Self::Open { .. })
    }
}

fn starts<'s>(selectors: impl IntoIterator<Item = &'s Selector>) -> Vec<Expr> {
    selectors.into_iter().map(|selector| selector.at(Expr::integer(1))).collect()
}

/// A subscript with its expressions translated.
enum Choice {
    Element(Expr),
    Section { first: Option<Expr>, last: Option<Expr>, stride: Expr },
}

impl View {
    pub fn extents(&self) -> Vec<Expr> {
        self.axes.iter().map(Dimension::extent).collect()
    }

    pub fn has_same_variable(&self, other: &Self) -> bool {
        self.root == other.root && self.members == other.members
    }

    fn own_selectors(&mut self) -> Vec<&mut Selector> {
        match &mut self.sequence {
            Some(sequence) => sequence.selectors.iter_mut().collect(),
            None => self.selectors.iter_mut().rev().flatten().collect(),
        }
    }

    /// Applies one subscript to each of the first axes.
    fn select(mut self, choices: Vec<Choice>) -> Self {
        let mut axes = std::mem::take(&mut self.axes).into_iter();
        let mut remaining = Vec::new();
        let open = self.own_selectors().into_iter().filter(|selector| selector.is_open());
        for ((choice, selector), axis) in choices.into_iter().zip(open).zip(&mut axes) {
            *selector = match (choice, &*selector) {
                (Choice::Section { first, last, stride }, Selector::Open { stride: own, .. }) => {
                    let (first, last) = (first.unwrap_or(axis.lower.clone()), last.unwrap_or(axis.upper));
                    remaining.push(Dimension {
                        lower: Expr::integer(1),
                        upper: first.clone().steps_to(last, stride.clone()),
                    });
                    Selector::Open {
                        first: selector.subscripted(first, &axis.lower),
                        stride: stride.times(own.clone()),
                    }
                }
                (Choice::Element(subscript), _) => Selector::Fixed(selector.subscripted(subscript, &axis.lower)),
                (_, fixed) => fixed.clone(),
            };
        }
        self.axes = remaining.into_iter().chain(axes).collect();
        self
    }

    /// The element at these positions, which count from 1.
    pub fn at(&self, positions: &[Expr]) -> Self {
        let mut view = self.clone();
        let open = view.own_selectors().into_iter().filter(|selector| selector.is_open());
        for (selector, position) in open.zip(positions) {
            *selector = Selector::Fixed(selector.at(position.clone()));
        }
        view.axes.drain(..positions.len().min(self.axes.len()));
        view
    }

    /// The same elements under new lower bounds.
    pub fn rebased(mut self, lowers: Vec<Expr>) -> Self {
        for (axis, lower) in self.axes.iter_mut().zip(lowers) {
            *axis = Dimension { upper: axis.extent().plus(lower.clone()).offset(-1), lower };
        }
        self
    }

    /// Whether writing this view element by element could change what `other` gives at a later position.
    pub fn may_overtake(&self, other: &Self) -> bool {
        let pairs = || self.selectors.iter().flatten().zip(other.selectors.iter().flatten());
        let apart = |(a, b): (&Selector, &Selector)| match (a, b) {
            (Selector::Fixed(a), Selector::Fixed(b)) => {
                a.clone().minus(b.clone()).as_integer().is_some_and(|gap| gap != 0)
            }
            _ => false,
        };
        let aligned = |(a, b): (&Selector, &Selector)| a == b || !(a.is_open() || b.is_open());
        self.has_same_variable(other)
            && match (&self.sequence, &other.sequence) {
                (None, None) => !pairs().any(apart) && !pairs().all(aligned),
                (Some(a), Some(b)) => {
                    self.selectors != other.selectors || !a.selectors.iter().zip(&b.selectors).all(aligned)
                }
                _ => true,
            }
    }

    /// Applies `change` to every expression that says which elements it has.
    pub fn map_expressions(mut self, change: &mut dyn FnMut(Expr) -> Expr) -> Self {
        let own = self.sequence.iter_mut().flat_map(|sequence| &mut sequence.selectors);
        for selector in self.selectors.iter_mut().flatten().chain(own) {
            *selector = match selector.clone() {
                Selector::Fixed(subscript) => Selector::Fixed(change(subscript)),
                Selector::Open { first, stride } => Selector::Open { first: change(first), stride: change(stride) },
            };
        }
        self
    }

    pub fn is_sequence(&self) -> bool {
        self.sequence.is_some()
    }

    fn overlay(&self) -> Option<&Overlay> {
        self.sequence.as_ref()?.overlay.as_ref()
    }

    /// Elements of type `ty` in this shape, from `skipped` elements after the start of this view.
    pub fn overlaid(self, shape: Vec<Dimension>, ty: Type, skipped: Expr) -> Self {
        Self { sequence: Some(Sequence::whole(&shape, Some(Overlay { ty, skipped }))), axes: shape, ..self }
    }

    fn last_selectors(&mut self) -> &mut Vec<Selector> {
        let last = self.selectors.len() - 1;
        &mut self.selectors[last]
    }

    /// The subscripts that an element of a dummy would have if the dummy's leading extents were the actual's.
    fn picture(&self, sequence: &Sequence) -> Vec<Expr> {
        let (inner, mut picture) = (starts(&sequence.selectors), starts(&self.selectors[self.selectors.len() - 1]));
        let shared = picture.len().min(inner.len());
        for (dimension, subscript) in picture.iter_mut().enumerate().take(shared) {
            let end = if dimension + 1 == shared { inner.len() } else { dimension + 1 };
            *subscript = subscript.clone().plus(linear_offset(&inner[dimension..end], &sequence.shape[dimension..end]));
        }
        picture
    }
}

fn linear_offset(subscripts: &[Expr], shape: &[Dimension]) -> Expr {
    subscripts.iter().zip(shape).rev().fold(Expr::integer(0), |outer, (subscript, dimension)| {
        outer.times(dimension.extent()).plus(subscript.clone().minus(dimension.lower.clone()))
    })
}
