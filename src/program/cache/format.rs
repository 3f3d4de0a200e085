//! The bytes of a cache entry: a seal, then counts and length-prefixed fields, all little-endian.
//! The crate's version is part of the key, so no other version ever reads them.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    driver::{Layout, Numeric, Param, ParamKind, Signature},
    program::Numbers,
};

const KINDS: [ParamKind; 6] =
    [ParamKind::Value, ParamKind::Global, ParamKind::Constant, ParamKind::Local, ParamKind::Image, ParamKind::Sampler];

/// Signatures are stored because a driver need not describe a program that came from a binary.
#[derive(Debug, PartialEq)]
pub(in crate::program) struct Contents<'a> {
    pub signatures: Vec<Signature>,
    pub types: BTreeMap<String, Layout>,
    pub binaries: Vec<&'a [u8]>,
    pub splittable: BTreeSet<String>,
    pub fields: BTreeMap<String, Vec<Numbers>>,
}

/// Puts a hash of key and payload in front, since a damaged binary can crash a driver.
pub(in crate::program) fn seal(key: &blake3::Hash, payload: &[u8]) -> Vec<u8> {
    [blake3::keyed_hash(key.as_bytes(), payload).as_bytes(), payload].concat()
}

pub(in crate::program) fn unseal<'a>(key: &blake3::Hash, bytes: &'a [u8]) -> Option<&'a [u8]> {
    let (seal, payload) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    (blake3::keyed_hash(key.as_bytes(), payload) == *seal).then_some(payload)
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: usize) -> &mut Self {
        self.0.extend((number as u64).to_le_bytes());
        self
    }

    fn field(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.number(bytes.as_ref().len()).0.extend(bytes.as_ref());
        self
    }
}

pub(in crate::program) fn encode(contents: &Contents<'_>) -> Option<Vec<u8>> {
    let mut out = Writer(Vec::new());
    out.number(contents.signatures.len());
    for signature in &contents.signatures {
        let params = signature.params.as_ref()?;
        out.field(&signature.name).number(params.len());
        for param in params {
            let kind = KINDS.iter().position(|kind| *kind == param.kind)?;
            out.field(&param.name).field(&param.type_name).number(kind).number(param.read_only.into());
        }
    }
    out.number(contents.types.len());
    for (name, layout) in &contents.types {
        out.field(name)
            .number(layout.size)
            .field(layout.numeric.map(|numeric| numeric.to_string()).unwrap_or_default());
    }
    out.number(contents.binaries.len());
    for binary in &contents.binaries {
        out.field(binary);
    }
    out.number(contents.splittable.len());
    for kernel in &contents.splittable {
        out.field(kernel);
    }
    out.number(contents.fields.len());
    for (name, fields) in &contents.fields {
        out.field(name).number(fields.len());
        for Numbers { path, offset, scalar, count } in fields {
            out.field(path).number(*offset).field(scalar.c_name()).number(*count);
        }
    }
    Some(out.0)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<usize> {
        u64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?).try_into().ok()
    }

    fn field(&mut self) -> Option<&'a [u8]> {
        let len = self.number()?;
        self.0.split_off(..len)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.field()?.to_vec()).ok()
    }

    fn list<T, C: FromIterator<T>>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<C> {
        (0..self.number()?).map(|_| item(self)).collect()
    }
}

pub(in crate::program) fn decode(payload: &[u8]) -> Option<Contents<'_>> {
    let param = |from: &mut Reader<'_>| {
        Some(Param {
            name: from.text()?,
            type_name: from.text()?,
            kind: *KINDS.get(from.number()?)?,
            read_only: from.number()? != 0,
        })
    };
    let numbers = |from: &mut Reader<'_>| {
        let (path, offset) = (from.text()?, from.number()?);
        Some(Numbers { path, offset, scalar: Numeric::from_c_name(&from.text()?)?.scalar, count: from.number()? })
    };
    let mut from = Reader(payload);
    Some(Contents {
        signatures: from.list(|from| Some(Signature { name: from.text()?, params: Some(from.list(param)?) }))?,
        types: from.list(|from| {
            Some((from.text()?, Layout { size: from.number()?, numeric: Numeric::from_c_name(&from.text()?) }))
        })?,
        binaries: from.list(Reader::field)?,
        splittable: from.list(Reader::text)?,
        fields: from.list(|from| Some((from.text()?, from.list(numbers)?)))?,
    })
}
