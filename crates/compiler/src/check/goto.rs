//! Removes `goto`, which WGSL lacks.
//!
//! A goto stores its label in a variable. While that is set, every statement is skipped but those that the label lies
//! in, and the label clears it. A jump backwards gets a loop around just the statements between the label and the goto,
//! so that work-items which take different jumps still meet at the barriers outside it.

use foldhash::HashMap;

use super::tree::*;
use crate::{
    error::{Result, refuse},
    limits,
    scalar::BinaryOp,
    source::Span,
    types::Type,
};

/// `sought` is a new variable, and `last_target` the highest target in use.
pub fn remove(
    statements: Vec<Statement>,
    sought: VariableId,
    last_target: Target,
    span: Span,
) -> Result<Vec<Statement>> {
    let mut rewriter = Rewriter { sought, last_target, span, depth: 0 };
    let mut out = vec![rewriter.seek(0)];
    out.extend(rewriter.list(statements)?);
    Ok(out)
}

pub fn has_labels(statements: &[Statement]) -> bool {
    !Jumps::of(statements).labels.is_empty()
}

/// The labels and gotos within some statements.
#[derive(Default)]
struct Jumps {
    labels: Vec<LabelId>,
    gotos: Vec<LabelId>,
}

impl Jumps {
    fn of(statements: &[Statement]) -> Self {
        let mut jumps = Self::default();
        jumps.add(statements);
        jumps
    }

    fn add(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Label(label) => self.labels.push(*label),
                Statement::Goto(label) => self.gotos.push(*label),
                Statement::Block(_, body) | Statement::Loop(_, body) => self.add(body),
                Statement::If(_, then, otherwise) => {
                    self.add(then);
                    self.add(otherwise);
                }
                _ => {}
            }
        }
    }
}

/// A statement of a list.
struct Entry {
    statement: Statement,
    jumps: Jumps,
    /// The index of the last statement that jumps back into this one.
    last_jump_back: Option<usize>,
}

struct Rewriter {
    sought: VariableId,
    last_target: Target,
    span: Span,
    depth: usize,
}

impl Rewriter {
    fn seek(&self, label: LabelId) -> Statement {
        Statement::Initialize(self.sought, vec![(0, Expr::uint(label, self.span))])
    }

    /// Whether one of these labels is sought. With 0 among them, it also holds if none is.
    fn seeks(&self, labels: impl IntoIterator<Item = LabelId>) -> Expr {
        let place = Place { root: Root::Variable(self.sought), whole: Type::UINT.unqualified(), lanes: None };
        let value = Expr::new(ExprKind::Load(place), Type::UINT, self.span);
        let table = labels.into_iter().map(|label| (label.into(), 1)).collect();
        let found = Expr::new(ExprKind::Lookup { value, table, default: 0 }, Type::UINT, self.span);
        found.binary(BinaryOp::NotEqual, Expr::uint(0, self.span))
    }

    fn list(&mut self, statements: Vec<Statement>) -> Result<Vec<Statement>> {
        let mut entries = Vec::new();
        let mut last_goto = HashMap::default();
        for (index, statement) in statements.into_iter().enumerate() {
            let jumps = Jumps::of(std::slice::from_ref(&statement));
            last_goto.extend(jumps.gotos.iter().map(|&label| (label, index)));
            entries.push(Entry { statement, jumps, last_jump_back: None });
        }
        for (index, entry) in entries.iter_mut().enumerate() {
            // A jump from one arm of an `if` to the other goes round too. Any other within a statement stays in it.
            let crosses_arms =
                matches!(&entry.statement, Statement::If(_, then, otherwise) if jumps_between(then, otherwise));
            let last = entry.jumps.labels.iter().filter_map(|label| last_goto.get(label).copied()).max();
            entry.last_jump_back = last.filter(|&last| last > index || crosses_arms);
        }
        self.run(entries, 0)
    }

    /// Rewrites the entries that start at index `first` of their list.
    fn run(&mut self, entries: Vec<Entry>, first: usize) -> Result<Vec<Statement>> {
        if self.depth == limits::NESTING {
            refuse!(self.span, "the jumps of this function are nested more than {} deep", limits::NESTING);
        }
        self.depth += 1;
        let mut out = Vec::new();
        let mut entries = (first..).zip(entries).peekable();
        while let Some((start, mut entry)) = entries.next() {
            let Some(mut end) = entry.last_jump_back.take() else {
                out.push(self.guarded(entry)?);
                continue;
            };
            let own_labels = entry.jumps.labels.clone();
            let mut inside = vec![entry];
            while let Some((_, next)) = entries.next_if(|(index, _)| *index <= end) {
                end = end.max(next.last_jump_back.unwrap_or(0));
                inside.push(next);
            }
            self.last_target += 1;
            let target = self.last_target;
            let mut body = self.run(inside, start)?;
            body.push(Statement::If(self.seeks(own_labels), Vec::new(), vec![Statement::Exit(target)]));
            out.push(Statement::Loop(target, body));
        }
        self.depth -= 1;
        Ok(out)
    }

    fn guarded(&mut self, Entry { statement, jumps, .. }: Entry) -> Result<Statement> {
        let rewritten = match statement {
            _ if jumps.labels.is_empty() && jumps.gotos.is_empty() => statement,
            Statement::Label(_) => self.seek(0),
            Statement::Goto(label) => self.seek(label),
            Statement::Block(target, body) => Statement::Block(target, self.list(body)?),
            Statement::Loop(target, body) => {
                let mut body = self.list(body)?;
                body.push(Statement::If(self.seeks([0]), Vec::new(), vec![Statement::Exit(target)]));
                Statement::Loop(target, body)
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.seeks([0]).choose(condition, self.seeks(Jumps::of(&then).labels));
                Statement::If(condition, self.list(then)?, self.list(otherwise)?)
            }
            other => other,
        };
        Ok(Statement::If(self.seeks(jumps.labels.into_iter().chain([0])), vec![rewritten], Vec::new()))
    }
}

fn jumps_between(one: &[Statement], other: &[Statement]) -> bool {
    let (one, other) = (Jumps::of(one), Jumps::of(other));
    let reaches = |from: &Jumps, to: &Jumps| from.gotos.iter().any(|label| to.labels.contains(label));
    reaches(&one, &other) || reaches(&other, &one)
}
