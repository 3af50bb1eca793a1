//! A parsed pattern. Flags are already resolved, so each node stands alone.

pub(super) enum Node {
    Literal(char, Case),
    Class { negated: bool, members: Vec<Member>, case: Case },
    Dot { newline: bool },
    Assertion(Assertion),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Group(GroupKind, Box<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32>, lazy: bool },
    BackReference { group: usize, case: Case, width: Width },
    Conditional { group: usize, yes: Box<Node>, no: Box<Node> },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Case {
    Exact,
    FoldAscii,
    Fold,
}

#[derive(Clone, Copy)]
pub(super) enum Member {
    Range(char, char),
    /// `\d`, `\s` or `\w`; a capital letter negates it.
    Category {
        letter: char,
        ascii: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Assertion {
    Start,
    End,
    LineStart,
    LineEnd,
    /// `$` without `MULTILINE`: at the end, or before a final newline.
    Dollar,
    WordBoundary {
        negated: bool,
        ascii: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GroupKind {
    Plain,
    Capture,
    Atomic,
    Look { behind: bool, negated: bool },
}

/// The fewest and the most characters that a node can match.
#[derive(Clone, Copy, Default)]
pub(super) struct Width {
    pub min: u32,
    pub max: u32,
}

impl Width {
    fn then(self, next: Self) -> Self {
        Self { min: self.min.saturating_add(next.min), max: self.max.saturating_add(next.max) }
    }

    fn or(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

impl Node {
    pub fn width(&self) -> Width {
        match self {
            Self::Literal(..) | Self::Class { .. } | Self::Dot { .. } => Width { min: 1, max: 1 },
            Self::Assertion(_) | Self::Group(GroupKind::Look { .. }, _) => Width::default(),
            Self::Group(_, node) => node.width(),
            Self::Sequence(nodes) => nodes.iter().map(Self::width).fold(Width::default(), Width::then),
            Self::Choice(nodes) => nodes.iter().map(Self::width).reduce(Width::or).unwrap_or_default(),
            Self::Repeat { node, min, max, .. } => {
                let each = node.width();
                Width { min: each.min.saturating_mul(*min), max: each.max.saturating_mul(max.unwrap_or(u32::MAX)) }
            }
            Self::BackReference { width, .. } => *width,
            Self::Conditional { yes, no, .. } => yes.width().or(no.width()),
        }
    }

    /// Whether `test` holds for this node or any inside it.
    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self)
            || match self {
                Self::Sequence(nodes) | Self::Choice(nodes) => nodes.iter().any(|node| node.any(test)),
                Self::Group(_, node) | Self::Repeat { node, .. } => node.any(test),
                Self::Conditional { yes, no, .. } => yes.any(test) || no.any(test),
                _ => false,
            }
    }

    /// The one text that this matches, if it is nothing but literals.
    pub fn as_literal(&self) -> Option<String> {
        let Self::Sequence(nodes) = self else { return None };
        nodes.iter().map(|node| if let Self::Literal(c, Case::Exact) = node { Some(*c) } else { None }).collect()
    }
}
