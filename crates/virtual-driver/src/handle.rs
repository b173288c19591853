//! Numbers that stand for contexts, modules, functions, streams and events.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::status::{Result, Status};

#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Handle = Handle(0);

    /// One that has never been used. CUDA gives meanings to the smallest numbers.
    pub(crate) fn unique() -> Handle {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        Handle(NEXT.fetch_add(16, Ordering::Relaxed))
    }
}

pub struct Table<T>(Mutex<BTreeMap<Handle, Arc<T>>>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Table(Mutex::new(BTreeMap::new()))
    }

    pub fn insert(&self, handle: Handle, object: impl Into<Arc<T>>) -> Handle {
        lock(&self.0).insert(handle, object.into());
        handle
    }

    pub fn add(&self, object: impl Into<Arc<T>>) -> Handle {
        self.insert(Handle::unique(), object)
    }

    pub fn get(&self, handle: Handle) -> Result<Arc<T>> {
        lock(&self.0).get(&handle).cloned().ok_or(Status::INVALID_HANDLE)
    }

    pub fn remove(&self, handle: Handle) -> Result<Arc<T>> {
        lock(&self.0).remove(&handle).ok_or(Status::INVALID_HANDLE)
    }
}
