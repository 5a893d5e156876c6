//! Results that are worked out on first use and kept as long as their cache.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

type Table<K, V> = FxHashMap<K, Arc<OnceLock<Arc<V>>>>;

/// One table for each pair of key and value types.
#[derive(Default)]
pub struct Cache {
    tables: Mutex<FxHashMap<TypeId, Box<dyn Any + Send>>>,
}

impl Cache {
    /// Others who ask meanwhile wait. `compute` may use the cache, but not for its own key.
    pub fn get_or_compute<K, V>(&self, key: K, compute: impl FnOnce() -> V) -> Arc<V>
    where
        K: Eq + Hash + Send + 'static,
        V: Send + Sync + 'static,
    {
        let cell = {
            let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
            let table = tables.entry(TypeId::of::<(K, V)>()).or_insert_with(|| Box::new(Table::<K, V>::default()));
            let table: &mut Table<K, V> = table.downcast_mut().expect("a table is stored under the id of its types");
            table.entry(key).or_default().clone()
        };
        cell.get_or_init(|| Arc::new(compute())).clone()
    }
}
