//! `--fail-on`: whether a preview may pass.

use super::Impact;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Harm {
    DataLoss,
    Breakage,
    Protected,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Passed,
    Failed(Vec<Harm>),
    CannotTell,
}

impl Gate {
    pub fn judge(impact: &Impact, harms: &[Harm]) -> Self {
        let is_done = |harm: &Harm| match harm {
            Harm::DataLoss => !impact.data_loss.is_empty(),
            Harm::Breakage => !impact.broken.is_empty(),
            Harm::Protected => !impact.protected.is_empty(),
        };
        let done: Vec<Harm> = harms.iter().copied().filter(is_done).collect();
        // Nothing is counted for a refused delete, and only protection is sure to refuse it later too.
        let is_uncounted = impact
            .refused
            .iter()
            .any(|it| !impact.protected.contains(&it.object));
        if !done.is_empty() {
            Self::Failed(done)
        } else if !impact.is_complete || !impact.unseen.is_empty() || is_uncounted {
            Self::CannotTell
        } else {
            Self::Passed
        }
    }
}
