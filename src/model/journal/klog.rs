//! The header and the fields of a line that klog wrote.

use jiff::civil::Time;

/// `etcd I0821 10:15:09.481220    2314 manager.go:120] text`. MicroShift's klog puts the service first.
#[derive(Debug, PartialEq)]
pub struct Klog<'a> {
    pub service: Option<&'a str>,
    pub level: char,
    pub file: &'a str,
    pub text: &'a str,
    /// `MMDD`.
    pub date: &'a str,
    pub time: Time,
}

impl<'a> Klog<'a> {
    pub fn parse(message: &'a str) -> Option<Self> {
        let (header, text) = message.split_once("] ")?;
        let mut words = header.split_whitespace().rev();
        let (file, _thread, time, stamp) =
            (words.next()?, words.next()?, words.next()?, words.next()?);
        let date = stamp.strip_prefix(['I', 'W', 'E', 'F'])?;
        (date.len() == 4 && date.bytes().all(|digit| digit.is_ascii_digit())).then_some(Self {
            service: words.next().filter(|service| *service != "???"),
            level: stamp.chars().next()?,
            file: file.split(':').next()?,
            text,
            date,
            time: time.parse().ok()?,
        })
    }
}

/// The value of `key="…"` in a structured message. Go quotes it much as JSON would.
pub fn field(text: &str, key: &str) -> Option<String> {
    let mut rest = text;
    loop {
        let (before, after) = rest.split_once("=\"")?;
        let mut escaped = false;
        let length = after.find(|c| {
            let ends = c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            ends
        });
        let value = &after[..length.unwrap_or(after.len())];
        if before.rsplit(' ').next() == Some(key) {
            return Some(
                serde_json::from_str(&format!("\"{value}\"")).unwrap_or_else(|_| value.to_owned()),
            );
        }
        rest = &after[length? + 1..];
    }
}
