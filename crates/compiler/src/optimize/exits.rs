//! Turns early exits into `else`, so that most blocks disappear: `if c { a; exit } b` becomes `if c { a } else { b }`.

use crate::ir::{Function, Label, Statement, walk};

/// A block with more exits is left flat, since each would add a level of nesting.
const MOST_EXITS: usize = 6;

pub fn remove_tail_exits(function: &mut Function) {
    let mut exits = vec![0; function.labels];
    walk(&function.body, &mut |statement| {
        if let Statement::Exit(label) = statement {
            exits[*label] += 1;
        }
    });
    dissolve_blocks(&mut function.body, &exits);
}

fn dissolve_blocks(statements: &mut Vec<Statement>, exits: &[usize]) {
    for mut statement in std::mem::take(statements) {
        match &mut statement {
            Statement::If(_, then, otherwise) => {
                dissolve_blocks(then, exits);
                dissolve_blocks(otherwise, exits);
            }
            Statement::Loop(_, body) => dissolve_blocks(body, exits),
            Statement::Block(label, body) => {
                dissolve_blocks(body, exits);
                if exits[*label] <= MOST_EXITS && remove_exits(body, *label) == exits[*label] {
                    statements.append(body);
                    continue;
                }
            }
            _ => {}
        }
        statements.push(statement);
    }
}

/// For statements after which the block of `label` ends. Returns how many exits it has removed.
fn remove_exits(statements: &mut Vec<Statement>, label: Label) -> usize {
    let exits = |arm: &[Statement]| matches!(arm.last(), Some(&Statement::Exit(target)) if target == label);
    let goes_on = |arm: &[Statement]| !matches!(arm.last(), Some(Statement::Exit(_)));
    let has_one_exit = |statement: &Statement| match statement {
        Statement::If(_, a, b) => exits(a) && goes_on(b) || exits(b) && goes_on(a),
        _ => false,
    };
    if let Some(index) = statements.iter().position(has_one_exit) {
        let rest = statements.split_off(index + 1);
        if let Statement::If(_, then, otherwise) = &mut statements[index] {
            let other_arm = if exits(then) { otherwise } else { then };
            other_arm.extend(rest);
        }
    }
    if exits(statements) {
        statements.pop();
        return 1 + remove_exits(statements, label);
    }
    match statements.last_mut() {
        Some(Statement::If(_, then, otherwise)) => remove_exits(then, label) + remove_exits(otherwise, label),
        Some(Statement::Block(_, body)) => remove_exits(body, label),
        _ => 0,
    }
}
