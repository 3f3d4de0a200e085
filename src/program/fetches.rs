//! The includes that only a build can name, in a browser. A build cannot wait for one there, so it is made again
//! once the file has come.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use bevy::tasks::{ConditionalSendFuture, IoTaskPool};

use crate::driver::{Result, fail, lock};

/// By the file's name. One that is on its way has no result.
#[derive(Clone, Default)]
pub(super) struct Fetches(Arc<Mutex<HashMap<String, Option<Result<Vec<u8>>>>>>);

impl Fetches {
    /// The file `name`, if it has come. The first call starts `read`.
    pub fn get(
        &self,
        name: &str,
        read: impl ConditionalSendFuture<Output = Result<Vec<u8>>> + 'static,
    ) -> Result<Vec<u8>> {
        let mut files = lock(&self.0);
        // One at a time, since the next may be only another place to look for the same file.
        if !files.contains_key(name) && files.values().all(Option::is_some) {
            files.insert(name.to_owned(), None);
            let (fetches, name) = (self.clone(), name.to_owned());
            let fetch = async move {
                let bytes = read.await;
                lock(&fetches.0).insert(name, Some(bytes));
            };
            IoTaskPool::get().spawn(fetch).detach();
        }
        files
            .get(name)
            .cloned()
            .flatten()
            .unwrap_or_else(|| Err(fail!(Build, "it is still being fetched; build again later")))
    }

    pub fn is_waiting(&self) -> bool {
        lock(&self.0).values().any(Option::is_none)
    }
}
