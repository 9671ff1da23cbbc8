//! Passes over the parts of a YAML object that are most of a dump and that are never kept.
//!
//! These are the data of Secrets and ConfigMaps, the schemas of CRDs, and most of what field managers list.
//! Indentation alone marks their ends.

/// Fields of an object itself.
const DATA: [&[u8]; 3] = [b"data:", b"binaryData:", b"stringData:"];
/// Fields at any depth.
const ANYWHERE: [&[u8]; 7] = [
    b"openAPIV3Schema:",
    b"f:annotations:",
    b"f:involvedObject:",
    b"f:labels:",
    b"f:ownerReferences:",
    b"f:spec:",
    b"f:status:",
];
/// The fields of `ReleaseNumber`, which is all that a slim object keeps of `data`.
const KEPT: [&[u8]; 3] = [b"major: ", b"minor: ", b"patch: "];

#[derive(Default)]
pub struct Bulk(Option<Block>);

struct Block {
    indent: usize,
    /// Of its fields, once one has been met.
    inner: Option<usize>,
}

impl Bulk {
    /// Whether a line is within such a part. `object` is the indent of the object's own fields.
    pub fn covers(&mut self, indent: usize, content: &[u8], object: usize) -> bool {
        match &mut self.0 {
            _ if content.is_empty() => false,
            Some(block) if indent > block.indent => {
                let is_field = indent == *block.inner.get_or_insert(indent);
                let is_kept = |value: &[u8]| {
                    value
                        .iter()
                        .all(|byte| byte.is_ascii_digit() || b"\"'".contains(byte))
                };
                !(is_field
                    && KEPT
                        .iter()
                        .any(|key| content.strip_prefix(*key).is_some_and(is_kept)))
            }
            _ => {
                let opens =
                    ANYWHERE.contains(&content) || (indent == object && DATA.contains(&content));
                self.0 = opens.then_some(Block {
                    indent,
                    inner: None,
                });
                false
            }
        }
    }
}
