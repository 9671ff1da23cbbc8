//! `unwedge demo`: the real console and the real rules, on recordings that are compiled in.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use flate2::read::GzDecoder;
use itertools::Itertools;
use jiff::SignedDuration;

use super::exit::{Exit, Failure};
use super::input::Input;
use super::invocation::Invocation;
use super::{check, console};
use crate::diagnose::{Depth, Knowledge};
use crate::model::Observation;
use crate::source::{Capture, DumpLogs, recording};

/// Made by `examples/record_demos.rs`, or on real nodes by `tests/nodes`.
#[derive(Clone, Copy, Debug)]
pub struct Demo {
    name: &'static str,
    title: &'static str,
    recording: &'static [u8],
}

macro_rules! demos {
    ($($name:literal: $title:literal,)*) => {
        [$(Demo {
            name: $name,
            title: $title,
            recording: include_bytes!(concat!("../../assets/demos/", $name, ".unwedge")),
        }),*]
    };
}

static DEMOS: [Demo; 7] = demos! {
    "controller-forbidden": "A controller without its permissions",
    "projects-deleted": "All projects deleted",
    "claim-in-use": "A PVC deleted in use",
    "machine-stuck": "A machine that will not go",
    "microshift-deadlock": "The MicroShift restart deadlock",
    "corefile-typo": "A typo in the Corefile",
    "proxy-wrong-port": "A kube-proxy that only reads Ready",
};

/// A machine is overdue only after an hour, and nobody would watch that.
const OVERDUE: SignedDuration = SignedDuration::from_secs(20);

impl ValueEnum for Demo {
    fn value_variants<'a>() -> &'a [Self] {
        &DEMOS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.title))
    }
}

pub async fn run(mut invocation: Invocation, demo: Option<Demo>) -> Result<Exit, Failure> {
    let demo = demo.unwrap_or(DEMOS[0]);
    let mut observations =
        recording::read(BufReader::new(GzDecoder::new(demo.recording))).map_err(Failure::failed)?;
    let names = DEMOS.iter().map(|other| other.name);
    let others = names.filter(|name| *name != demo.name).join(", ");
    for timed in &mut observations {
        if let Observation::Origin(origin) = &mut timed.observation {
            origin.context = format!("demo {}", demo.name).into();
            let remark = format!("For another, run `unwedge demo NAME`: {others}.");
            origin.remarks.push(remark.into());
        }
    }
    let overdue = BTreeMap::from([("default".to_owned(), OVERDUE)]);
    invocation.knowledge = Arc::new(Knowledge {
        overdue,
        ..Knowledge::clone(&invocation.knowledge)
    });
    let logs = DumpLogs::default();
    let input = Input::replaying(&invocation, Capture { observations, logs });
    if console::is_wanted(&invocation.flags) {
        console::run(&invocation, input).await
    } else {
        check::report(&invocation, input, Depth::Watched).await
    }
}
