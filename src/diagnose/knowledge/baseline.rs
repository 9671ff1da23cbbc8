//! A snapshot from when all was well.

use jiff::Timestamp;

use crate::model::{Inquiry, Object, ObjectId, Snapshot, Text};

#[derive(Clone, Debug)]
pub struct Baseline {
    /// Of its file.
    pub name: Text,
    pub at: Timestamp,
    pub snapshot: Snapshot,
}

impl Baseline {
    pub fn inquiry(&self) -> Inquiry<'_> {
        Inquiry::new(&self.snapshot, self.at)
    }

    pub fn definition(&self, id: &ObjectId) -> Option<&Object> {
        self.inquiry().object(id).present()
    }
}
