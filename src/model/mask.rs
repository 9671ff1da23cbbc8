//! Takes the credentials out of a line that a program wrote, before it is kept or shown.

use serde::{Deserialize, Deserializer};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::text::Text;

const HIDDEN: &[u8] = b"***";

/// ASCII, and without regard to case. Patterns are matched on bytes, which spares the tables of Unicode.
pub fn pattern(source: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source)
        .unicode(false)
        .case_insensitive(true)
        .build()
}

/// In each, the last group is what is hidden.
const CREDENTIALS: [&str; 7] = [
    r#"(?:passw(?:or)?d|pwd|secret|token|credentials?|(?:api|access|private|secret|account)[_-]?key|key-data|signature|\bsig)(?:\\?"\s*:\s*\\?"|'\s*:\s*'|=\\?")([^"\\]+)"#,
    r#"(?:passw(?:or)?d|pwd|secret|token|credentials?|(?:api|access|private|secret|account)[_-]?key|signature|\bsig) ?= ?([^\s&;,"\\]+)"#,
    // Go joins the parts of an error with colons, so a plain word or a path after one is no value.
    r#"(?:passw(?:or)?d|secret|token|(?:api|access|private|secret)[_-]?key|key-data): ?([^\s"/]\S*$|[a-z_-]*[0-9]\S*)"#,
    r"--[a-z-]*(?:password|token|secret) ([^\s-]\S*)",
    r"(?:authorization\W{1,5}(?:basic|bearer|token) |bearer )([\w.~+/=-]{8,})",
    r"(?://[^\s/:@]*:([^\s/]+)@|\w:([^\s:/]+)@(?:tcp|unix)\()",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?-i:A[KS]IA[A-Z0-9]{16})\b|gh[pousr]_\w{30,}|K10[0-9a-f]{64}::\S+|PRIVATE KEY-----.+)",
];

pub fn mask(line: &str) -> Text {
    static PATTERN: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| pattern(&CREDENTIALS.join("|")));
    let hide = |found: &Captures| {
        let whole = found.get_match();
        let secret = found.iter().flatten().last().unwrap_or(whole);
        let line = line.as_bytes();
        let (before, after) = (whole.start()..secret.start(), secret.end()..whole.end());
        [&line[before], HIDDEN, &line[after]].concat()
    };
    let masked = match &*PATTERN {
        Ok(pattern) => pattern.replace_all(line.as_bytes(), hide),
        Err(_) => HIDDEN.into(),
    };
    Text::new(&String::from_utf8_lossy(&masked))
}

/// For a field that a program fills with its own words.
pub(super) fn masked<'de, D: Deserializer<'de>>(from: D) -> Result<Text, D::Error> {
    let text = Text::deserialize(from)?;
    Ok(if text.is_empty() { text } else { mask(&text) })
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn credentials_are_hidden_in_their_usual_forms() {
        for line in [
            "dial postgres://shop:hunter2@db:5432/orders failed",
            "open shop:hunter2@tcp(db:3306)/orders",
            "DB_PASSWORD=hunter2 is wrong",
            r#"{"api_key": "hunter2 x", "level": "error"}"#,
            r#"msg="config {\"token\":\"hunter2\"}""#,
            "{'password': 'hunter2'}",
            "using password: hunter2 for shop",
            "GET /v1?access_token=hunter2&x=1",
            "run --db-password hunter2 --verbose",
            "Authorization: Bearer hunter2hunter2",
            "rejected eyJhbGciOiJSUzI1.eyJzdWIiOiJ4In0.hunter2",
            "-----BEGIN PRIVATE KEY-----hunter2",
        ] {
            let masked = mask(line);
            assert!(
                !masked.contains("hunter2") && masked.contains("***"),
                "{masked}"
            );
            assert_eq!(mask(&masked), masked);
        }
    }

    #[test]
    fn what_a_diagnosis_needs_stays() {
        for line in [
            r#"secret "database" not found"#,
            "couldn't find key password in Secret shop/database",
            "failed to get token: dial tcp 10.96.0.1:443: i/o timeout",
            "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
            r#"password authentication failed for user "shop" é"#,
            r#"Get "https://192.0.2.1:6443/api": pull app@sha256:0a1b"#,
        ] {
            assert_eq!(mask(line), line);
        }
    }
}
