//! Scratch buffers that are reused between parallel tasks.

use std::sync::{Mutex, PoisonError};

pub struct BufferPool<S>(Mutex<Vec<S>>);

impl<S> Default for BufferPool<S> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<S> BufferPool<S> {
    /// Runs `task` with an idle buffer, or with a new one if there is none. Buffers are not reset.
    pub fn with_buffer<R>(
        &self,
        create_buffer: impl FnOnce() -> S,
        task: impl FnOnce(&mut S) -> R,
    ) -> R {
        let lock_pool = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let idle_buffer = lock_pool().pop();
        let mut buffer = idle_buffer.unwrap_or_else(create_buffer);
        let result = task(&mut buffer);
        lock_pool().push(buffer);
        result
    }
}
