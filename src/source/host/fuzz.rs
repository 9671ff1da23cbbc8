//! A host that gives whatever replies a fuzzer has made up.

use futures::FutureExt;

use super::ask::{Ask, Informant, Reply};
use super::shell::Lost;
use crate::model::Observation;
use crate::model::host::Layout;

struct Scripted<'a>(&'a [(&'a str, &'a str)]);

/// Each reply comes with a part of the question that it answers, as that is written for debugging.
pub fn survey_of(replies: &[(&str, &str)], layouts: &[Layout]) -> Vec<Observation> {
    let read = super::survey::read(&mut Scripted(replies), &"node".into(), layouts).now_or_never();
    read.and_then(Result::ok).unwrap_or_default()
}

impl Informant for Scripted<'_> {
    async fn reply(&mut self, asks: &[Ask]) -> Result<Vec<Reply>, Lost> {
        let reply = |ask| {
            let asked = format!("{ask:?}");
            let found = self.0.iter().find(|(part, _)| asked.contains(part));
            found.map_or(Reply::Unknown, |(_, said)| Reply::Said((*said).into()))
        };
        Ok(asks.iter().map(reply).collect())
    }
}
