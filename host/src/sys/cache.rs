//! Values that are costly to make, such as kernels, by what they were made from.

use std::hash::{Hash, Hasher};
use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// All that a value feeds to a hasher. Unlike a hash, it can't collide.
#[derive(Default)]
pub(crate) struct Key(SmallVec<[u64; 96]>);

impl Key {
    #[inline]
    pub(crate) fn add(&mut self, value: impl Hash) {
        value.hash(self);
    }
}

impl Hasher for Key {
    fn finish(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&FxBuildHasher, &*self.0)
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let word = |chunk: &[u8]| {
            chunk
                .iter()
                .fold(1, |word, &byte| word << 8 | u64::from(byte))
        };
        for chunk in bytes.chunks(7) {
            self.0.push(word(chunk));
        }
    }

    #[inline]
    fn write_u8(&mut self, value: u8) {
        self.0.push(value.into());
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        self.0.push(value);
    }

    #[inline]
    fn write_usize(&mut self, value: usize) {
        self.0.push(value as u64);
    }
}

type Entries<V> = LruCache<Box<[u64]>, Arc<V>, FxBuildHasher>;

/// Keeps the values that were used last. One that it drops lives on while anyone holds it.
pub(crate) struct Cache<V> {
    /// Made with the first value, as `LruCache` has no `const` constructor.
    entries: Mutex<Option<Entries<V>>>,
    capacity: NonZero<usize>,
    /// By the key's hash, so that threads that miss together make a value once.
    making: [Mutex<()>; 32],
}

impl<V> Cache<V> {
    pub(crate) const fn new(capacity: usize) -> Self {
        Self {
            entries: Mutex::new(None),
            capacity: NonZero::new(capacity).expect("a cache has room"),
            making: [const { Mutex::new(()) }; 32],
        }
    }

    pub(crate) fn get_or_make<E>(
        &self,
        key: &Key,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        let lock = || self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let find = || lock().as_mut()?.get(&*key.0).cloned();
        if let Some(value) = find() {
            return Ok(value);
        }
        let making = self.making[key.finish() as usize % self.making.len()].lock();
        if let Some(value) = find() {
            return Ok(value);
        }
        // Compiling and unloading are slow, so neither happens under the entries' lock.
        let value = Arc::new(make()?);
        let evicted = lock()
            .get_or_insert_with(|| LruCache::with_hasher(self.capacity, FxBuildHasher))
            .push((*key.0).into(), Arc::clone(&value));
        drop(making);
        drop(evicted);
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(cache: &Cache<u32>, number: u32, made: &mut Vec<u32>) -> Arc<u32> {
        let mut key = Key::default();
        key.add(number);
        let make = || {
            made.push(number);
            Ok::<_, ()>(number)
        };
        cache.get_or_make(&key, make).unwrap()
    }

    #[test]
    fn drops_the_least_recently_used_but_not_from_under_its_holder() {
        let (cache, mut made) = (Cache::new(2), Vec::new());
        let held = [1, 2, 1, 3, 1, 2].map(|number| fetch(&cache, number, &mut made));
        assert_eq!(made, [1, 2, 3, 2]);
        assert_eq!((*held[1], Arc::strong_count(&held[1])), (2, 1));
        assert_eq!(cache.entries.lock().unwrap().as_ref().unwrap().len(), 2);
    }
}
