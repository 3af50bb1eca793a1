//! Writes a parsed pattern in the syntax of `regex` and `fancy-regex`.
//!
//! A translation serves one kind of search in one kind of text. Knowing the text pays twice: Unicode
//! classes, which are slow to compile, are left out for ASCII, and `$` seldom needs look-ahead.

use super::tree::{Assertion, Case, GroupKind, Member, Node};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    Anywhere,
    AtStart,
    Whole,
    /// Anywhere, except for an empty match just where the search begins.
    Advancing,
}

/// Where the text has newlines, which decides how `$` can be written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Newlines {
    NotLast,
    OnlyLast,
    LastAndOthers,
}

impl Newlines {
    pub fn of(text: &str) -> Self {
        match text.strip_suffix('\n') {
            None => Self::NotLast,
            Some(before) if before.contains('\n') => Self::LastAndOthers,
            Some(_) => Self::OnlyLast,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Purpose {
    pub search: Search,
    pub ascii_text: bool,
    pub empty_text: bool,
    pub newlines: Newlines,
}

pub(super) struct Translation {
    pub pattern: String,
    /// Whether it needs `fancy-regex`.
    pub backtracks: bool,
    purpose: Purpose,
}

pub(super) fn translate(tree: &Node, purpose: Purpose) -> Translation {
    let backtracks = purpose.search == Search::Advancing
        || tree.any(&|node| match node {
            Node::Group(kind, _) => matches!(kind, GroupKind::Atomic | GroupKind::Look { .. }),
            Node::Assertion(Assertion::Dollar) => purpose.newlines == Newlines::LastAndOthers,
            Node::BackReference { .. } | Node::Conditional { .. } => true,
            _ => false,
        });
    let (before, after) = match purpose.search {
        Search::Anywhere => ("", ""),
        Search::AtStart => (r"\A(?:", ")"),
        Search::Whole => (r"\A(?:", r")\z"),
        Search::Advancing => ("(?:", r")(?!\G)"),
    };
    let mut translation = Translation { pattern: String::new(), backtracks, purpose };
    translation.between(before, tree, after);
    translation
}

impl Translation {
    fn push(&mut self, text: &str) {
        self.pattern.push_str(text);
    }

    fn between(&mut self, before: &str, node: &Node, after: &str) {
        self.push(before);
        self.node(node);
        self.push(after);
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Literal(character, Case::Exact) => self.character(*character),
            Node::Literal(character, case) => self.class(false, &[Member::Range(*character, *character)], *case),
            Node::Class { negated, members, case } => self.class(*negated, members, *case),
            Node::Dot { newline } => self.push(if *newline { "(?s:.)" } else { "." }),
            Node::Assertion(assertion) => self.assertion(*assertion),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Choice(nodes) => {
                nodes.iter().for_each(|node| self.between("", node, "|"));
                self.pattern.pop();
            }
            Node::Group(kind, node) => self.between(opening(*kind), node, ")"),
            Node::Repeat { node, min, max, lazy } => self.repeat(node, *min, *max, *lazy),
            Node::BackReference { group, case: Case::Exact, .. } => self.push(&format!(r"(?:\{group})")),
            Node::BackReference { group, .. } => self.push(&format!(r"(?i:\{group})")),
            Node::Conditional { group, yes, no } => {
                self.between(&format!("(?({group})(?:"), yes, ")");
                // fancy-regex takes two empty branches for an assertion, so this one ends in a padded nothing.
                self.between("|(?:", no, ")a{0})");
            }
        }
    }

    fn repeat(&mut self, node: &Node, min: u32, max: Option<u32>, lazy: bool) {
        // fancy-regex will not repeat what has no width, and once is as good as many times.
        if node.width().max == 0 && max != Some(0) {
            let before = if min == 0 && lazy { "(?:|" } else { "(?:" };
            return self.between(before, node, if min == 0 && !lazy { "|)" } else { ")" });
        }
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        self.between("", node, &format!("{{{min},{max}}}{}", if lazy { "?" } else { "" }));
    }

    fn character(&mut self, character: char) {
        if character.is_ascii_alphanumeric() {
            self.pattern.push(character);
        } else {
            self.push(&format!(r"\x{{{:x}}}", u32::from(character)));
        }
    }

    fn range(&mut self, low: char, high: char) {
        self.character(low);
        if low < high {
            self.push("-");
            self.character(high);
        }
    }

    fn class(&mut self, negated: bool, members: &[Member], case: Case) {
        self.push(if case == Case::Fold { "(?i:[" } else { "[" });
        self.push(if negated { "^" } else { "" });
        for member in members {
            match *member {
                Member::Range(low, high) => {
                    self.range(low, high);
                    if case == Case::FoldAscii {
                        self.other_ascii_case(low, high);
                    }
                }
                Member::Category { letter, ascii } => {
                    self.push(if letter.is_uppercase() { "[^" } else { "[" });
                    self.push(category(letter.to_ascii_lowercase(), ascii, self.purpose.ascii_text));
                    self.push("]");
                }
            }
        }
        self.push(if case == Case::Fold { "])" } else { "]" });
    }

    fn other_ascii_case(&mut self, low: char, high: char) {
        let swap = |letter: char| char::from(letter as u8 ^ 0x20);
        for (first, last) in [(low.max('a'), high.min('z')), (low.max('A'), high.min('Z'))] {
            if first <= last {
                self.range(swap(first), swap(last));
            }
        }
    }

    fn assertion(&mut self, assertion: Assertion) {
        let Purpose { newlines, ascii_text, .. } = self.purpose;
        match (assertion, newlines) {
            (Assertion::Start, _) => self.push(r"\A"),
            (Assertion::LineStart, _) => self.push("(?m:^)"),
            (Assertion::End, _) | (Assertion::Dollar, Newlines::NotLast) => self.push(r"\z"),
            (Assertion::LineEnd, _) | (Assertion::Dollar, Newlines::OnlyLast) => self.push("(?m:$)"),
            (Assertion::Dollar, Newlines::LastAndOthers) => self.push(r"(?=\n?\z)"),
            // In Python, not even `\B` matches in an empty text.
            (Assertion::WordBoundary { .. }, _) if self.purpose.empty_text => self.push(r"\b"),
            (Assertion::WordBoundary { negated, ascii }, _) => {
                let plain = if negated { r"\B" } else { r"\b" };
                if !self.backtracks && (ascii || ascii_text) {
                    self.push(&format!("(?-u:{plain})"));
                } else if ascii && !ascii_text {
                    // fancy-regex knows only Unicode's word boundaries.
                    let (after_word, after_other) = if negated { ('=', '!') } else { ('!', '=') };
                    let word = ASCII_WORD;
                    self.push(&format!(
                        "(?:(?<=[{word}])(?{after_word}[{word}])|(?<![{word}])(?{after_other}[{word}]))"
                    ));
                } else {
                    self.push(plain);
                }
            }
        }
    }
}

const ASCII_WORD: &str = "0-9A-Za-z_";

fn category(letter: char, ascii_pattern: bool, ascii_text: bool) -> &'static str {
    match (letter, ascii_pattern || ascii_text) {
        ('d', true) => "0-9",
        ('d', false) => r"\p{Nd}",
        ('w', true) => ASCII_WORD,
        ('w', false) => r"\p{L}\p{N}_",
        (_, true) if ascii_pattern => r"\x09-\x0d\x20",
        (_, true) => r"\x09-\x0d\x1c-\x20",
        (_, false) => r"\s\x1c-\x1f",
    }
}

fn opening(kind: GroupKind) -> &'static str {
    match kind {
        GroupKind::Plain => "(?:",
        GroupKind::Capture => "(",
        GroupKind::Atomic => "(?>",
        GroupKind::Look { behind: false, negated: false } => "(?=",
        GroupKind::Look { behind: false, negated: true } => "(?!",
        GroupKind::Look { behind: true, negated: false } => "(?<=",
        GroupKind::Look { behind: true, negated: true } => "(?<!",
    }
}
