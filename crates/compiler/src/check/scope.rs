//! What the names of a program stand for.

use std::sync::Arc;

use foldhash::HashMap;

use super::tree::{FunctionId, VariableId};
use crate::{
    error::{Error, Result, refuse},
    library,
    parse::syntax::Name,
    scalar::Scalar,
    types::{Qualified, Type},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Symbol {
    Variable(VariableId),
    Functions(Vec<FunctionId>),
    Type(Qualified),
    Enumerator(Scalar, u64),
}

#[derive(Debug, Default)]
struct Scope {
    symbols: HashMap<Arc<str>, Symbol>,
    /// The names of structs, unions and enums.
    tags: HashMap<Arc<str>, Type>,
}

#[derive(Debug, Default)]
pub struct Scopes {
    file: Scope,
    blocks: Vec<Scope>,
}

impl Scopes {
    pub fn enter(&mut self) {
        self.blocks.push(Scope::default());
    }

    pub fn leave(&mut self) {
        self.blocks.pop();
    }

    pub fn leave_all(&mut self) {
        self.blocks.clear();
    }

    pub fn is_at_file(&self) -> bool {
        self.blocks.is_empty()
    }

    fn outwards(&self) -> impl Iterator<Item = &Scope> {
        self.blocks.iter().rev().chain([&self.file])
    }

    fn innermost(&mut self) -> &mut Scope {
        self.blocks.last_mut().unwrap_or(&mut self.file)
    }

    pub fn get(&self, name: &str) -> Option<&Symbol> {
        self.outwards().find_map(|scope| scope.symbols.get(name))
    }

    pub fn get_at_file(&self, name: &str) -> Option<&Symbol> {
        self.file.symbols.get(name)
    }

    /// A typedef may be repeated, and nothing else.
    pub fn declare(&mut self, name: &Name, symbol: Symbol) -> Result<()> {
        match self.innermost().symbols.insert(name.text.clone(), symbol.clone()) {
            Some(earlier) if earlier != symbol => refuse!(name.span, "`{}` is already declared here", name.text),
            _ => Ok(()),
        }
    }

    pub fn declare_functions(&mut self, name: &Name, functions: Vec<FunctionId>) {
        self.file.symbols.insert(name.text.clone(), Symbol::Functions(functions));
    }

    pub fn tag(&self, name: &str) -> Option<&Type> {
        self.outwards().find_map(|scope| scope.tags.get(name))
    }

    pub fn innermost_tag(&self, name: &str) -> Option<&Type> {
        self.outwards().next()?.tags.get(name)
    }

    pub fn declare_tag(&mut self, name: &Name, ty: Type) {
        self.innermost().tags.insert(name.text.clone(), ty);
    }

    /// The error for a name that stands for nothing.
    pub fn unknown(&self, name: &Name) -> Error {
        let declared = self.outwards().flat_map(|scope| scope.symbols.keys()).map(|known| &**known);
        let built_in = library::names().chain(super::intrinsic::names()).filter(|known| !known.starts_with("__"));
        let error = Error::at(name.span, format!("`{}` is not declared", name.text));
        suggest(error, &name.text, declared.chain(built_in.map(|known| known as &str)))
    }
}

/// Adds the known name that is nearest to a misspelled one as a hint.
pub fn suggest<'a>(error: Error, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let most_edits = name.len() / 3;
    let similar = known.filter(|known| name.len() < 100 && known.len().abs_diff(name.len()) <= most_edits);
    match similar.map(|known| (strsim::osa_distance(name, known), known)).min() {
        Some((edits, nearest)) if edits <= most_edits => error.with_hint(format!("did you mean `{nearest}`?")),
        _ => error,
    }
}
