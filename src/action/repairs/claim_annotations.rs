//! The annotations of a claim that is being rescued, kept on its volume until the new claim is made.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

/// Any annotation may hold a secret. Slim objects drop this key, unlike the note's, so no recording has it.
pub const KEY: &str = "unwedge.rescue/claim-annotations";
/// Of all keys and values of one object together.
const LIMIT: usize = 256 << 10;
/// For what controllers write to the volume meanwhile.
const MARGIN: usize = 2 << 10;

pub type Annotations = BTreeMap<String, String>;

pub fn annotations_of(whole: &Value) -> Annotations {
    serde_json::from_value(whole["metadata"]["annotations"].clone()).unwrap_or_default()
}

/// Whether a label or annotation belongs to the old claim alone: its binding, provisioning or protection.
pub fn is_transient(key: &str) -> bool {
    const STARTS: [&str; 5] = [
        "unwedge/",
        "pv.kubernetes.io/",
        "volume.kubernetes.io/",
        "volume.beta.kubernetes.io/storage-provisioner",
        "kubectl.kubernetes.io/last-applied-configuration",
    ];
    STARTS.iter().any(|start| key.starts_with(start))
}

/// The value for `KEY` beside these other annotations, and the keys that there is no room for.
pub fn pack(mut kept: Annotations, beside: &Annotations) -> (Option<String>, Vec<String>) {
    let taken: usize = beside
        .iter()
        .filter(|(key, _)| *key != KEY)
        .map(|(key, value)| key.len() + value.len())
        .sum();
    let (room, mut lost) = (LIMIT.saturating_sub(taken + KEY.len() + MARGIN), Vec::new());
    while let Some(largest) = kept
        .iter()
        .max_by_key(|(_, value)| value.len())
        .map(|(key, _)| key.clone())
    {
        let plain = serde_json::to_string(&kept).unwrap_or_default();
        let packed = if plain.len() <= room {
            Some(plain)
        } else {
            compressed(&plain)
        };
        if let Some(packed) = packed.filter(|packed| packed.len() <= room) {
            return (Some(packed), lost);
        }
        kept.remove(&largest);
        lost.push(largest);
    }
    (None, lost)
}

fn compressed(plain: &str) -> Option<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(plain.as_bytes()).ok()?;
    Some(BASE64_STANDARD.encode(encoder.finish().ok()?))
}

pub fn unpack(packed: &str) -> Option<Annotations> {
    serde_json::from_str(packed).ok().or_else(|| {
        let bytes = BASE64_STANDARD.decode(packed).ok()?;
        // JSON spells no byte with more than six.
        serde_json::from_reader(GzDecoder::new(&bytes[..]).take(8 * LIMIT as u64)).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_outgrows_the_limit_as_json_is_kept_whole() {
        let all = Annotations::from([
            ("a".into(), "\"\n".repeat(125 << 10)),
            ("b".into(), "c".into()),
        ]);
        let (packed, lost) = pack(all.clone(), &Annotations::new());
        assert!(lost.is_empty() && packed.as_ref().unwrap().len() < LIMIT);
        assert_eq!(unpack(&packed.unwrap()), Some(all));
    }

    #[test]
    fn on_a_full_volume_the_largest_is_left_out_and_named() {
        let beside = Annotations::from([("own".into(), "x".repeat(LIMIT - MARGIN - 100))]);
        let large = (0..999).map(|number| number.to_string()).collect();
        let (packed, lost) = pack(
            [("large".into(), large), ("b".into(), "c".into())].into(),
            &beside,
        );
        assert_eq!(
            (packed.as_deref(), lost),
            (Some(r#"{"b":"c"}"#), vec!["large".to_owned()])
        );
    }
}
