//! Removes values and registers that nothing depends on.

use crate::ir::{Action, Function, Instruction, Statement, Value, walk};

pub fn remove_dead_code(function: &mut Function) {
    let live = Liveness::of(function);
    live.sweep(&mut function.body);
}

struct Liveness {
    values: Vec<bool>,
    registers: Vec<bool>,
}

/// Whether an instruction matters only through its results.
fn only_reads(action: Action) -> bool {
    matches!(action, Action::Get(_) | Action::Load(_) | Action::Read(_))
}

impl Liveness {
    fn of(function: &Function) -> Self {
        let mut sources: Vec<Option<&Instruction>> = vec![None; function.nodes.len()];
        let mut assigned: Vec<Vec<Value>> = vec![Vec::new(); function.registers.len()];
        let mut needed: Vec<Value> = Vec::new();
        walk(&function.body, &mut |statement| match statement {
            Statement::If(condition, ..) => needed.push(*condition),
            Statement::Do(instruction) => match instruction.action {
                Action::Set(register) => assigned[register].push(instruction.operands[0]),
                action if only_reads(action) => {
                    for &result in &instruction.results {
                        sources[result] = Some(instruction);
                    }
                }
                _ => needed.extend(&instruction.operands),
            },
            _ => {}
        });

        let mut live = Self { values: vec![false; sources.len()], registers: vec![false; assigned.len()] };
        while let Some(value) = needed.pop() {
            if live.values[value] {
                continue;
            }
            live.values[value] = true;
            needed.extend(function.nodes[value].operands());
            if let Some(source) = sources[value] {
                needed.extend(&source.operands);
                if let Action::Get(register) = source.action {
                    live.registers[register] = true;
                    needed.append(&mut assigned[register]);
                }
            }
        }
        live
    }

    fn sweep(&self, statements: &mut Vec<Statement>) {
        statements.retain_mut(|statement| match statement {
            Statement::Let(value) => self.values[*value],
            Statement::Do(Instruction { action: Action::Set(register), .. }) => self.registers[*register],
            Statement::Do(Instruction { action, results, .. }) => {
                !only_reads(*action) || results.iter().any(|&result| self.values[result])
            }
            Statement::If(_, then, otherwise) => {
                self.sweep(then);
                self.sweep(otherwise);
                !then.is_empty() || !otherwise.is_empty()
            }
            Statement::Block(_, body) | Statement::Loop(_, body) => {
                self.sweep(body);
                true
            }
            Statement::Exit(_) => true,
        });
    }
}
