//! The syntax tree. Each variable in it is bound to a slot before the template runs.

use std::ops::Range;
use std::sync::Arc;

use rocksalt_value::Value;

pub type Name = Arc<str>;

/// Bytes of the template as written.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
}

impl Extent {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A variable's place: in the frame that lies `up` closures out.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub up: u32,
    pub index: u32,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Name,
    pub slot: Slot,
}

impl Variable {
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), slot: Slot::default() }
    }
}

/// What a scope's variable holds when the scope is entered.
pub enum Initial {
    Unset,
    Outer(Slot),
    Context(Name),
}

/// The slots that a scope sets up, besides its parameters.
pub type Prologue = Vec<(Slot, Initial)>;

#[derive(Default)]
pub struct Scope {
    pub prologue: Prologue,
    pub body: Vec<Statement>,
}

impl From<Vec<Statement>> for Scope {
    fn from(body: Vec<Statement>) -> Self {
        Self { prologue: Vec::new(), body }
    }
}

pub struct Expr {
    pub kind: ExprKind,
    pub at: Extent,
}

pub enum ExprKind {
    Constant(Value),
    Variable(Variable),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Box<Expr>, Name),
    Item(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    Call(Box<Expr>, Box<Arguments>),
    Filter(Box<Expr>, Box<Applied>),
    Test(Box<Expr>, Box<Applied>),
    Not(Box<Expr>),
    Negative(Box<Expr>),
    Positive(Box<Expr>),
    Arithmetic(Operator, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Concat(Vec<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    Conditional { test: Box<Expr>, then: Box<Expr>, otherwise: Option<Box<Expr>> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Expr>,
    pub keywords: Vec<(Name, Expr)>,
    /// `*items`
    pub spread: Option<Expr>,
    /// `**entries`
    pub spread_keywords: Option<Expr>,
}

/// A filter or test with its arguments.
pub struct Applied {
    pub name: Name,
    pub arguments: Arguments,
    pub at: Extent,
}

#[derive(Clone)]
pub enum Target {
    Variable(Variable),
    /// An attribute of a namespace.
    Attribute(Variable, Name),
    Tuple(Vec<Target>),
}

pub struct Statement {
    pub kind: StatementKind,
    /// The opening tag.
    pub at: Extent,
}

pub enum StatementKind {
    Text(Box<str>),
    Print(Expr),
    Do(Expr),
    If {
        branches: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    For(Arc<For>),
    Break,
    Continue,
    /// `global` is set at the top level, where assignments also go into the context.
    Set {
        target: Target,
        value: Expr,
        global: bool,
    },
    SetBlock {
        target: Target,
        filters: Vec<Applied>,
        scope: Scope,
        global: bool,
    },
    FilterBlock {
        filters: Vec<Applied>,
        scope: Scope,
    },
    With {
        bindings: Vec<(Target, Expr)>,
        scope: Scope,
    },
    Autoescape {
        enabled: Expr,
        scope: Scope,
    },
    Timed {
        label: Expr,
        body: Vec<Statement>,
    },
    Macro {
        variable: Variable,
        definition: Arc<Macro>,
        global: bool,
    },
    CallBlock {
        callee: Expr,
        arguments: Arguments,
        caller: Arc<Macro>,
    },
    Include {
        template: TemplateUse,
        ignore_missing: bool,
    },
    Import {
        template: TemplateUse,
        variable: Variable,
        global: bool,
    },
    FromImport {
        template: TemplateUse,
        names: Vec<(Name, Variable)>,
        global: bool,
    },
    Extends(Expr),
    /// A scoped block sees the `locals`.
    Block {
        name: Name,
        locals: Option<Vec<Variable>>,
        required: bool,
        global: bool,
    },
}

pub struct TemplateUse {
    pub name: Expr,
    /// The variables that it sees besides the context. `None` stands for `without context`.
    pub locals: Option<Vec<Variable>>,
}

pub struct For {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Condition>,
    /// `loop`, if anything may read it.
    pub state: Option<Variable>,
    pub scope: Scope,
    pub otherwise: Scope,
    /// The size of a recursive loop's own frame.
    pub recursive_slots: Option<u32>,
}

/// A loop's `if`. It has variables of its own, as it may run ahead of the body.
pub struct Condition {
    pub target: Target,
    pub test: Expr,
    pub prologue: Prologue,
}

pub struct Macro {
    /// The body of a call block has no name.
    pub name: Option<Name>,
    pub parameters: Vec<(Variable, Option<Expr>)>,
    pub reads_caller: bool,
    /// These three are set if the body reads them, and they are not among the parameters.
    pub caller: Option<Variable>,
    pub kwargs: Option<Variable>,
    pub varargs: Option<Variable>,
    pub scope: Scope,
    pub slots: u32,
}

/// What runs in a frame with no closure: a block, or the template's top level.
#[derive(Default)]
pub struct Routine {
    /// `self` and `super`, if the body reads them.
    pub own: Option<Variable>,
    pub parent: Option<Variable>,
    pub scope: Scope,
    pub slots: u32,
}

/// A filter or test that must exist even if it never runs.
pub struct Requirement {
    pub name: Name,
    pub is_test: bool,
    pub at: Extent,
}
