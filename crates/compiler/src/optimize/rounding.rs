//! Keeps the driver from simplifying floating-point arithmetic as if it were exact.
//!
//! WGSL lets a driver turn `(a + b) - a` into `b`, and `x * 0` into 0. OpenCL does not, and a compensated sum relies on
//! that. Hiding a value from the driver costs an instruction, so this hides only those that such a rule would remove.

use foldhash::HashMap;

use crate::{
    ir::{Action, Function, Node, Op, Statement, Value, walk},
    scalar::{BinaryOp, Scalar, UnaryOp},
};

/// How many operations of one sum or product are looked at together.
const MOST_STEPS: usize = 8;
const DOUBLE_FRACTION: u64 = (1 << 52) - 1;

/// With `every_step`, for `#pragma OPENCL FP_CONTRACT OFF`, no two operations can be fused or regrouped.
pub fn keep_rounding(function: &mut Function, every_step: bool) {
    let values = Values::of(function);
    let mut is_hidden = vec![false; function.nodes.len()];
    walk(&function.body, &mut |statement| {
        if let Statement::Let(value) = statement {
            is_hidden[*value] |= every_step && operation(&function.nodes[*value]).is_some();
            for step in values.steps_at_risk(*value) {
                is_hidden[step] = true;
            }
        }
    });
    let first = values.first;
    let body = std::mem::take(&mut function.body);
    function.body = Hider { function, is_hidden, first }.list(body);
}

/// The operation of a node on floats, and whether it is the inverse: a difference is a sum, and a quotient a product.
fn operation(node: &Node) -> Option<(BinaryOp, bool)> {
    match node.op {
        _ if !node.ty.is_float() => None,
        Op::Binary(op @ (BinaryOp::Add | BinaryOp::Multiply), _) => Some((op, false)),
        Op::Binary(BinaryOp::Subtract, _) | Op::Unary(UnaryOp::Negate) => Some((BinaryOp::Add, true)),
        Op::Binary(BinaryOp::Divide, _) => Some((BinaryOp::Multiply, true)),
        _ => None,
    }
}

struct Values<'a> {
    function: &'a Function,
    /// For each value, the first that a driver may know to be equal. Two reads of one element count as equal.
    first: Vec<Value>,
    /// Whether each comes from a register, and so perhaps from the last round of a loop that the driver unrolls.
    is_carried: Vec<bool>,
}

impl<'a> Values<'a> {
    fn of(function: &'a Function) -> Self {
        let mut first = Vec::from_iter(0..function.nodes.len());
        let mut is_carried = vec![false; first.len()];
        let (mut nodes, mut reads) = (HashMap::default(), HashMap::default());
        walk(&function.body, &mut |statement| match statement {
            Statement::Let(value) => {
                let node = &function.nodes[*value];
                let operands = Vec::from_iter(node.operands().iter().map(|&operand| first[operand]));
                first[*value] = *nodes.entry(Node::new(node.op, node.ty, &operands)).or_insert(*value);
            }
            Statement::Do(instruction) => match instruction.action {
                Action::Get(_) => is_carried[instruction.results[0]] = true,
                Action::Read(array) => {
                    let position = Vec::from_iter(instruction.operands.iter().map(|&operand| first[operand]));
                    let earlier = *reads.entry((array, position)).or_insert(&instruction.results);
                    for (&result, &earlier) in instruction.results.iter().zip(earlier) {
                        first[result] = earlier;
                    }
                }
                _ => {}
            },
            _ => {}
        });
        Self { function, first, is_carried }
    }

    /// The steps that lead to a sum or a product, if its terms would cancel or its constants merge.
    fn steps_at_risk(&self, value: Value) -> Vec<Value> {
        let nodes = &self.function.nodes;
        let Some((op, _)) = operation(&nodes[value]) else { return Vec::new() };
        // Each term comes with whether it is inverted. They are opened level by level, so the nearest steps are seen.
        let (mut terms, mut steps) = (vec![(value, false)], Vec::new());
        let mut next = 0;
        while let Some(&(term, is_inverted)) = terms.get(next).filter(|_| steps.len() < MOST_STEPS) {
            next += 1;
            if let Some((_, inverts_last)) = operation(&nodes[term]).filter(|(inner, _)| *inner == op) {
                steps.push(term);
                let operands = nodes[term].operands();
                for (count, &operand) in (1..).zip(operands) {
                    terms.push((operand, is_inverted != (inverts_last && count == operands.len())));
                }
            }
        }
        let cancels = |&(a, a_is_inverted): &(Value, bool)| {
            a_is_inverted && terms.iter().any(|&(b, b_is_inverted)| !b_is_inverted && self.first[a] == self.first[b])
        };
        let constants = terms.iter().filter(|(term, _)| self.function.as_constant(*term).is_some()).count();
        if constants > 0 && op == BinaryOp::Add && nodes[value].operands().iter().any(|&term| self.is_carried[term]) {
            return steps;
        }
        if constants > 1 || terms.iter().any(cancels) { steps.split_off(1) } else { Vec::new() }
    }
}

struct Hider<'a> {
    function: &'a mut Function,
    is_hidden: Vec<bool>,
    /// As in [`Values`].
    first: Vec<Value>,
}

impl Hider<'_> {
    fn list(&mut self, statements: Vec<Statement>) -> Vec<Statement> {
        let mut out = Vec::with_capacity(statements.len());
        for statement in statements {
            let statement = match statement {
                Statement::If(condition, then, otherwise) => {
                    Statement::If(condition, self.list(then), self.list(otherwise))
                }
                Statement::Block(label, body) => Statement::Block(label, self.list(body)),
                Statement::Loop(label, body) => Statement::Loop(label, self.list(body)),
                Statement::Let(value) => {
                    self.function.nodes[value] = self.node(value, &mut out);
                    statement
                }
                other => other,
            };
            out.push(statement);
        }
        out
    }

    /// The new node for a value. What it needs is added to `out`.
    fn node(&mut self, value: Value, out: &mut Vec<Statement>) -> Node {
        let mut node = self.function.nodes[value];
        if let Some(index) = self.operand_at_risk(&node) {
            let mut operands = node.operands().to_vec();
            let operand = self.function.nodes[operands[index]];
            operands[index] = self.add(Node::new(Op::Opaque, operand.ty, &[operands[index]]), out);
            node = Node::new(node.op, node.ty, &operands);
        }
        if self.is_hidden[value] { Node::new(Op::Opaque, node.ty, &[self.add(node, out)]) } else { node }
    }

    /// Which operand to hide, if a driver would change the result of this one operation.
    fn operand_at_risk(&self, node: &Node) -> Option<usize> {
        use BinaryOp::*;
        let &[left, right, ..] = node.operands() else { return None };
        let constants = [left, right].map(|operand| self.function.as_constant(operand));
        match (node.op, constants) {
            // It rounds a product of constants, even in a fused operation.
            (Op::Native(&"fma"), [Some(_), Some(_)]) => Some(0),
            (Op::Binary(_, scalar), _) if !scalar.is_float() => None,
            // It turns `a < b ? a : b` into `min(a, b)`, which drops a NaN.
            (Op::Binary(Less | LessEqual | Greater | GreaterEqual, _), [left, _]) => Some(usize::from(left.is_none())),
            // `x * 0` and `x - x` are NaN if x is infinite, and `x + 0` drops the sign of a zero.
            (Op::Binary(Add | Subtract | Multiply | Divide, _), [Some(0), _]) => Some(0),
            (Op::Binary(Add | Subtract | Multiply | Divide, _), [_, Some(0)]) => Some(1),
            (Op::Binary(Subtract | Divide, _), _) if self.first[left] == self.first[right] => Some(1),
            // A quotient of doubles is correctly rounded, and only a power of two has an exact reciprocal.
            (Op::Binary(Divide, Scalar::Double), [_, Some(bits)]) if bits & DOUBLE_FRACTION != 0 => Some(1),
            _ => None,
        }
    }

    fn add(&mut self, node: Node, out: &mut Vec<Statement>) -> Value {
        let value = self.function.add_node(node);
        out.push(Statement::Let(value));
        value
    }
}
