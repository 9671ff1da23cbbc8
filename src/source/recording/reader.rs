//! Reads a recording, as far as it goes.

use std::io::{self, BufRead, Read};

use serde_json::value::RawValue;

use super::wire::{FORMAT, Header, RecordingLine, VERSION};
use crate::model::{Medium, Observation, Origin, Text, Timed};
use crate::source::fault::FileFault;
use crate::source::limits::{LINE_BYTES, Limit};

/// Whether these first bytes of unpacked content are a recording's header.
pub fn is_recording(start: &[u8]) -> bool {
    let header = serde_json::Deserializer::from_slice(start)
        .into_iter::<Header>()
        .next();
    header.is_some_and(|header| header.is_ok_and(|header| header.format == FORMAT))
}

/// Takes the unpacked lines. What could not be read is told in the remarks of the origin.
pub fn read(mut input: impl BufRead) -> Result<Vec<Timed>, FileFault> {
    let mut line = Vec::new();
    next_line(&mut input, &mut line)?;
    let header: Header = serde_json::from_slice(&line).map_err(io::Error::from)?;
    if header.version > VERSION {
        return Err(FileFault::NewerFormat {
            found: header.version,
            known: VERSION,
            writer: header.writer,
        });
    }

    let (mut observations, mut skipped) = (Vec::new(), 0);
    let is_whole = loop {
        match next_line(&mut input, &mut line) {
            Ok(0) => break true,
            Ok(_) if line.trim_ascii().is_empty() => {}
            Ok(_) => match serde_json::from_slice::<RecordingLine<&RawValue>>(&line)
                .and_then(RecordingLine::into_timed)
            {
                Ok(timed) => observations.push(timed),
                Err(_) if !line.ends_with(b"\n") => break false,
                Err(_) => skipped += 1,
            },
            Err(FileFault::Io(_)) => break false,
            Err(limit) => return Err(limit),
        }
    };

    let Some(end) = observations.last().map(|timed| timed.at) else {
        return Err(FileFault::EmptyRecording);
    };
    let mut remarks = Vec::new();
    if !is_whole {
        let remark = format!("The recording is cut short or damaged. It was read up to {end:.0}.");
        remarks.push(remark.into());
    }
    if skipped > 0 {
        let remark = format!(
            "Lines of the recording that this release cannot read were skipped: {skipped}."
        );
        remarks.push(remark.into());
    }
    mark_as_recorded(&mut observations, &remarks, !is_whole || skipped > 0);
    Ok(observations)
}

fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> Result<usize, FileFault> {
    line.clear();
    match input.take(LINE_BYTES + 1).read_until(b'\n', line)? {
        length if length as u64 > LINE_BYTES => Err(Limit::Line.into()),
        length => Ok(length),
    }
}

/// A live source will answer what it lacks, and a file will not.
fn mark_as_recorded(observations: &mut Vec<Timed>, remarks: &[Text], is_partial: bool) {
    if let Some(first) = observations.first()
        && !matches!(first.observation, Observation::Origin(_))
    {
        let origin = Observation::Origin(Origin::default()).at(first.at);
        observations.insert(0, origin);
    }
    for timed in observations {
        if let Observation::Origin(origin) = &mut timed.observation {
            if origin.medium == Medium::Live {
                origin.medium = Medium::Recording;
            }
            origin.remarks.extend_from_slice(remarks);
            origin.is_partial |= is_partial;
        }
    }
}
