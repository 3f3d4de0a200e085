//! The bytes of a cache entry: a seal, then the contents as `postcard` writes them.
//! The crate's version is part of the key, so no other version ever reads them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::{
    driver::{Layout, Signature},
    program::Numbers,
};

/// Signatures are stored because a driver need not describe a program that came from a binary.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::program) struct Contents<'a> {
    pub signatures: Vec<Signature>,
    pub types: BTreeMap<String, Layout>,
    /// These are megabytes, and serde would take a plain slice one byte at a time.
    #[serde(borrow)]
    pub binaries: Vec<&'a Bytes>,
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

pub(in crate::program) fn encode(contents: &Contents<'_>) -> postcard::Result<Vec<u8>> {
    postcard::to_allocvec(contents)
}

pub(in crate::program) fn decode(payload: &[u8]) -> Option<Contents<'_>> {
    postcard::from_bytes(payload).ok()
}
