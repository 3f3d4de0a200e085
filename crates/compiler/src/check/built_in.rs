//! Brings functions of the library into a program: prototypes when a name is used, and bodies when one is called.

use foldhash::HashMap;

use super::{Checker, declaration::Prototype, scope::Scopes, tree::FunctionId};
use crate::{
    error::{Error, Result},
    library::{self, Definition},
    parse::{
        self,
        syntax::{Declaration, Item},
    },
    preprocess::{Macros, preprocess},
    source::Source,
};

pub struct BuiltIns {
    macros: Macros,
    names: parse::Names,
    /// The library's scopes, or the user's while the library is being checked.
    other_scopes: Scopes,
    overloads: HashMap<String, Vec<FunctionId>>,
    /// The functions whose bodies have not been read.
    unread: HashMap<FunctionId, Definition>,
}

impl BuiltIns {
    pub fn new(macros: Macros) -> Self {
        let (names, other_scopes, overloads, unread) = Default::default();
        Self { macros, names, other_scopes, overloads, unread }
    }
}

impl Checker<'_> {
    /// Runs `work` with the library's names in place of the user's.
    fn in_library<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.is_in_library {
            return work(self);
        }
        std::mem::swap(&mut self.scopes, &mut self.built_ins.other_scopes);
        self.is_in_library = true;
        let result = work(self);
        self.is_in_library = false;
        std::mem::swap(&mut self.scopes, &mut self.built_ins.other_scopes);
        result
    }

    fn parse_library(&mut self, source: Source) -> Result<Vec<Item>> {
        let output = preprocess(source, &mut self.built_ins.macros, self.sources, self.options, &mut |_| None)?;
        parse::parse(&output.tokens, &mut self.built_ins.names, self.options.features.widest_float(), false)
    }

    pub(super) fn read_library_header(&mut self) -> Result<()> {
        let items = self.parse_library(Source { name: "<private.h>".into(), text: library::PRIVATE.into() })?;
        self.in_library(|checker| items.iter().try_for_each(|item| checker.item(item)))
    }

    pub(super) fn built_in_overloads(&mut self, name: &str) -> Result<Vec<FunctionId>> {
        if name.starts_with("__") && !self.is_in_library {
            return Ok(Vec::new());
        }
        if let Some(known) = self.built_ins.overloads.get(name) {
            return Ok(known.clone());
        }
        let mut overloads = Vec::new();
        for definition in library::definitions(name, |name| self.built_ins.macros.is_defined(name)) {
            let source = definition.prototype();
            if source.text.contains("double") && !self.options.features.doubles {
                continue;
            }
            let items = self.parse_library(source)?;
            let mut function = self.in_library(|checker| checker.library_prototype(&items))?.function;
            function.lift = definition.lift();
            overloads.push(self.module.functions.len());
            self.built_ins.unread.insert(self.module.functions.len(), definition);
            self.module.functions.push(function);
        }
        self.built_ins.overloads.insert(name.to_owned(), overloads.clone());
        Ok(overloads)
    }

    fn library_prototype(&mut self, items: &[Item]) -> Result<Prototype> {
        let (specifiers, declarator) = match items {
            [Item::Function { specifiers, declarator, .. }] => (specifiers, declarator),
            [Item::Declaration(Declaration::Names { specifiers, declarators })] if declarators.len() == 1 => {
                (specifiers, &declarators[0].0)
            }
            _ => return Err(Error::new("a definition in the library is not one function")),
        };
        let base = self.base_type(specifiers)?;
        self.prototype(&base, specifiers, declarator)
    }

    pub(super) fn define_called_built_ins(&mut self) -> Result<()> {
        let mut callers: Vec<FunctionId> = (0..self.module.functions.len()).collect();
        while let Some(caller) = callers.pop() {
            let calls = self.module.functions[caller].body.as_ref().map(|body| body.calls.clone());
            for (id, _) in calls.unwrap_or_default() {
                let Some(definition) = self.built_ins.unread.remove(&id) else { continue };
                let items = self.parse_library(definition.whole())?;
                self.in_library(|checker| {
                    let parameters = checker.library_prototype(&items)?.parameters;
                    let [Item::Function { body, .. }] = &items[..] else { return Ok(()) };
                    checker.define_function(id, parameters, body)
                })?;
                callers.push(id);
            }
        }
        Ok(())
    }
}
