//! Reads a label selector as `kubectl -l` takes it.

use std::str::FromStr;

use super::labels::{Operator, Requirement, Selector};
use super::list::List;
use super::text::Text;

impl FromStr for Selector {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let mut in_brackets = false;
        let terms = typed.split(|c| {
            in_brackets = c == '(' || (in_brackets && c != ')');
            c == ',' && !in_brackets
        });
        let read = |term: &str| {
            requirement(term).ok_or_else(|| {
                format!("write \"{term}\" as key=value, key!=value, key, !key or \"key in (a,b)\"")
            })
        };
        Ok(Self {
            match_expressions: terms.map(str::trim).map(read).collect::<Result<_, _>>()?,
            ..Self::default()
        })
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let (is_negated, term) = term
        .strip_prefix('!')
        .map_or((false, term), |rest| (true, rest.trim()));
    let (key, rest) = term.split_at(term.find(|c| !is_plain(c)).unwrap_or(term.len()));
    let rest = rest.trim();
    let set = |word: &str| {
        let list = rest.strip_prefix(word)?.trim().strip_prefix('(')?;
        Some(list.strip_suffix(')')?.split(',').collect())
    };
    let one = |sign: &str| Some(vec![rest.strip_prefix(sign)?]);
    let (operator, values): (Operator, Vec<&str>) = match (is_negated, rest) {
        (true, "") => (Operator::DoesNotExist, Vec::new()),
        (true, _) => return None,
        (false, "") => (Operator::Exists, Vec::new()),
        _ => match one("!=").or_else(|| set("notin")) {
            Some(values) => (Operator::NotIn, values),
            None => (
                Operator::In,
                one("==").or_else(|| one("=")).or_else(|| set("in"))?,
            ),
        },
    };
    let values: List<Text> = values.iter().map(|it| Text::new(it.trim())).collect();
    let is_valid = !key.is_empty() && values.iter().all(|value| value.chars().all(is_plain));
    is_valid.then(|| Requirement {
        key: key.into(),
        operator,
        values,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_term_is_read() {
        let selector: Selector = "a=1, b==2,c!=3,d in (x, y),e notin(z),example.com/f,!g"
            .parse()
            .unwrap();
        assert_eq!(
            selector.to_string(),
            "a in (1),b in (2),c notin (3),d in (x,y),e notin (z),example.com/f,!g"
        );
    }

    #[test]
    fn a_slip_is_refused_rather_than_read_as_everything() {
        for typed in [
            "", "a=1,", "=x", "a in x", "a in (x", "!a=1", "a=b c", "a~b",
        ] {
            assert!(typed.parse::<Selector>().is_err(), "{typed}");
        }
    }
}
