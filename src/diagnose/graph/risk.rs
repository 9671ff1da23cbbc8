//! Asks the model of consequences what each remedy would destroy, and puts the way to keep that first.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnose::consequences::{self, Cost, Loss, PendingLosses, Reach, remedies, repairs};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{
    Basis, Change, FindingId, Judged, Remedy, Repair, Risk, Severity, words,
};
use crate::model::{Gap, ObjectId, Text, kind};

/// Simulations for one report, and the pending losses that they may go through in all.
const MOST_SIMULATIONS: usize = 40;
const MOST_WEIGHED: usize = 4000;
const MOST_LOSSES_NAMED: usize = 4;
const MOST_WAYS_TO_KEEP: usize = 3;

pub(super) fn label(case: &Case, findings: &mut [Judged]) {
    let has_step = |judged: &Judged| {
        judged.severity > Severity::Note
            && judged.remedies.iter().any(|it| it.risk > Risk::ReadOnly)
    };
    let deleting: BTreeSet<&ObjectId> = findings
        .iter()
        .map(|it| it.object())
        .filter(|id| is_terminating(case, id))
        .collect();
    if deleting.is_empty() && !findings.iter().any(has_step) {
        return;
    }
    let deleting: BTreeSet<ObjectId> = deleting.into_iter().cloned().collect();
    let reach = if deleting.is_empty() {
        Reach::Watched
    } else {
        Reach::Everything
    };
    let pending = case.optionally(|| consequences::pending(case, reach));
    let budget = (MOST_WEIGHED / pending.losses.len().max(1)).clamp(1, MOST_SIMULATIONS);
    let mut costs = RemedyCosts {
        case,
        pending: &pending,
        budget,
        known: BTreeMap::new(),
    };
    let blocked = blocked_by_each(findings);
    let mut by_object: BTreeMap<&ObjectId, Vec<&Loss>> = BTreeMap::new();
    for loss in &pending.losses {
        loss.chain
            .iter()
            .for_each(|id| by_object.entry(id).or_default().push(loss));
    }
    // Roots first: their remedies are the ones that are read.
    let (roots, others): (Vec<_>, Vec<_>) = findings
        .iter_mut()
        .partition(|judged| judged.blocked_by.is_empty());
    for judged in roots
        .into_iter()
        .chain(others)
        .filter(|judged| judged.severity > Severity::Note)
    {
        let own = by_object
            .get(judged.object())
            .map_or(&[][..], Vec::as_slice);
        let chain = above(&blocked, &judged.id);
        let is_deletion = chain.iter().any(|id| deleting.contains(*id));
        let mut at_stake: Vec<Loss> = own
            .iter()
            .take(MOST_WAYS_TO_KEEP)
            .map(|loss| (*loss).clone())
            .collect();
        for remedy in judged
            .finding
            .remedies
            .iter_mut()
            .filter(|remedy| remedy.risk > Risk::ReadOnly)
        {
            at_stake.extend(costs.weigh(remedy, &chain, is_deletion));
        }
        let cautions = own
            .iter()
            .filter(|loss| !judged.summary.contains(&loss.fate))
            .take(MOST_LOSSES_NAMED)
            .map(|loss| {
                format!(
                    "Take care: when the pending deletion finishes, {}.",
                    loss.fate
                )
            });
        for text in cautions.collect::<Vec<_>>() {
            judged.finding = judged.finding.clone().caution(Basis::Observed, text);
        }
        // What stands for a whole application comes before each of its volumes.
        at_stake.sort_by_key(|loss| loss.object.kind == kind::PV);
        let mut met = BTreeSet::new();
        let ways = at_stake
            .iter()
            .filter(|loss| met.insert(&loss.object))
            .filter_map(|loss| remedies::keep(case, loss));
        for (place, mut way) in ways.take(MOST_WAYS_TO_KEEP).enumerate() {
            costs.weigh(&mut way, &chain, is_deletion);
            put_at(&mut judged.finding.remedies, place, way);
        }
    }
}

fn is_terminating(case: &Case, id: &ObjectId) -> bool {
    id.kind.is_api_object() && case.peek(id).is_some_and(|it| it.meta().is_terminating())
}

/// A rescue begins with the same switch to `Retain`, and so keeps its place before that.
fn put_at(remedies: &mut Vec<Remedy>, place: usize, remedy: Remedy) {
    remedies.retain(|known| known.summary != remedy.summary);
    let rescues = remedies
        .iter()
        .take_while(|it| matches!(it.repair, Some(Repair::RescueClaim(_))))
        .count();
    remedies.insert((place + rescues).min(remedies.len()), remedy);
}

fn blocked_by_each(findings: &[Judged]) -> BTreeMap<FindingId, Vec<FindingId>> {
    let mut blocked: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for judged in findings {
        blocked.entry(judged.id.clone()).or_default();
        judged.blocked_by.iter().for_each(|cause| {
            blocked
                .entry(cause.clone())
                .or_default()
                .push(judged.id.clone())
        });
    }
    blocked
}

/// The object of a finding, and then those of all the findings that it blocks.
fn above<'a>(
    blocked: &'a BTreeMap<FindingId, Vec<FindingId>>,
    id: &FindingId,
) -> Vec<&'a ObjectId> {
    let mut stack: Vec<&FindingId> = blocked
        .get_key_value(id)
        .map(|(id, _)| id)
        .into_iter()
        .collect();
    let (mut met, mut objects) = (BTreeSet::new(), Vec::new());
    while let Some(id) = stack.pop() {
        if met.insert(id) {
            objects.push(&id.object);
            stack.extend(blocked.get(id).into_iter().flatten());
        }
    }
    objects
}

struct RemedyCosts<'a, 'c> {
    case: &'c Case<'a>,
    pending: &'c PendingLosses,
    budget: usize,
    known: BTreeMap<Vec<Change>, Cost>,
}

impl RemedyCosts<'_, '_> {
    /// Labels the remedy, and returns what it destroys.
    fn weigh(&mut self, remedy: &mut Remedy, chain: &[&ObjectId], is_deletion: bool) -> Vec<Loss> {
        let case = self.case;
        let is_guess = remedy.repair.is_none() && remedy.changes.is_none();
        if is_guess && self.pending.is_empty() {
            return Vec::new();
        }
        let changes = case.optionally(|| match (&remedy.changes, &remedy.repair) {
            (Some(changes), _) => changes.clone(),
            (None, Some(repair)) => repairs::changes_of(case, repair),
            (None, None) => by_hand(case, chain),
        });
        if !self.known.contains_key(&changes) && !changes.is_empty() {
            if self.known.len() >= self.budget {
                if !self.pending.is_empty() || changes.iter().any(Change::may_doom) {
                    remedy.doubt("Whether this destroys data was not checked: there are too many cases to simulate.".into(),
                    );
                }
                return Vec::new();
            }
            let reach = if is_guess && !is_deletion {
                Reach::Watched
            } else {
                Reach::Everything
            };
            self.known
                .insert(changes.clone(), consequences::cost(case, &changes, reach));
        }
        let Some(Cost { losses, gaps }) = self.known.get(&changes) else {
            return Vec::new();
        };
        losses
            .iter()
            .take(MOST_LOSSES_NAMED)
            .for_each(|loss| remedy.warn(loss.sentence().into()));
        if let Some(rest) = losses
            .get(MOST_LOSSES_NAMED..)
            .filter(|rest| !rest.is_empty())
        {
            remedy.warn(
                format!(
                    "The same applies to {}.",
                    words::some_of(rest.iter().map(|loss| &loss.object))
                )
                .into(),
            );
        }
        // A file that lacks the volumes is no reason to doubt the remedy of a fault that has nothing to do with them.
        let matters = |gap: &Gap| {
            !gap.is_passing() && (is_deletion || (!is_guess && *gap != Gap::NotCaptured))
        };
        let gaps: Vec<_> = gaps
            .iter()
            .filter(|(_, gap)| matters(gap))
            .cloned()
            .collect();
        if !gaps.is_empty() {
            remedy.doubt(Cost::unseen_sentence(case, gaps).into());
        }
        losses.clone()
    }
}

impl Remedy {
    fn doubt(&mut self, text: Text) {
        self.is_unchecked = self.risk < Risk::Irreversible;
        self.warn(text);
    }

    fn warn(&mut self, text: Text) {
        self.risk = Risk::Irreversible;
        self.destroys.push(text);
    }
}

/// A step whose workings are not known puts its finding right, and with it all that the finding blocks.
fn by_hand(case: &Case, chain: &[&ObjectId]) -> Vec<Change> {
    let edited = chain
        .first()
        .filter(|id| id.kind.is_workload() || id.kind == kind::POD);
    let restart = edited.map(|id| Change::Restart((*id).clone()));
    chain
        .iter()
        .flat_map(|id| repairs::mending(case, id))
        .chain(restart)
        .collect()
}
