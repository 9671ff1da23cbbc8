//! What a view asks the analysis for, and what it gets.

use std::sync::Arc;

use super::outline::Outline;
use crate::action::{Actor, Offer};
use crate::diagnose::questions::host_sheet::{HostSheet, host_sheets};
use crate::diagnose::questions::impact::{Impact, PreviewedOperation, impact};
use crate::diagnose::questions::inventory::{self, Description, Table, TableKind, TableOptions};
use crate::diagnose::questions::timeline;
use crate::diagnose::vocabulary::Moment;
use crate::diagnose::vocabulary::{Cascade, Pace};
use crate::diagnose::{Case, Remedy, Report, ResolveError, TypedName, resolve, resolve_kind, why};
use crate::diagnose::{Maintenance, preflight};
use crate::model::kind;
use crate::model::objects::Machine;
use crate::model::{Gap, LogId, LogLine};
use crate::model::{Object, ObjectId, Query, Text, Urgency};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interest {
    pub focus: Focus,
    /// A kind as it was typed and a namespace, whose objects' names the palette would complete.
    pub completing: Option<(Text, Text)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Focus {
    #[default]
    Nothing,
    Table(TableKind, TableOptions),
    Why(ObjectId),
    /// Of a Node, or of a Machine's node.
    Drain(ObjectId),
    Restart,
    Timeline,
    Object(ObjectId),
    Impact(ObjectId),
    Actions(ObjectId, Vec<Remedy>),
    Named(TypedName),
    Hosts,
    Log(LogId),
}

#[derive(Clone)]
pub enum FocusResult {
    Pending,
    Table(Arc<Table>),
    Why(Arc<Outline>),
    Timeline(Arc<[Moment]>),
    Object(Arc<Description>),
    Impact(Arc<Impact>),
    Actions(Vec<Offer>),
    Hosts(Arc<Vec<HostSheet>>),
    Log(Result<Vec<LogLine>, Gap>),
    Named(Result<ObjectId, ResolveError>),
}

impl Focus {
    pub(super) fn evaluate(
        &self,
        case: &Case,
        report: &Report,
        actor: &Actor,
        pace: &mut Pace,
    ) -> FocusResult {
        // What finished while nobody watched would count as having finished all at once.
        if !matches!(self, Self::Table(TableKind::Namespaces, _)) {
            *pace = Pace::default();
        }
        match self {
            Self::Nothing => FocusResult::Pending,
            Self::Log(id) => FocusResult::Log(
                case.log(id.clone())
                    .map(|log| log.lines.iter().cloned().collect()),
            ),
            Self::Hosts => FocusResult::Hosts(Arc::new(host_sheets(case, report))),
            Self::Table(subject, options) => {
                let mut table = inventory::table(case, report, *subject, options);
                table.rate = table
                    .teardown
                    .as_ref()
                    .and_then(|teardown| pace.observe(teardown, report.at));
                FocusResult::Table(Arc::new(table))
            }
            Self::Why(id) => FocusResult::Why(Arc::new(Outline::of(why(case, id)))),
            Self::Drain(id) => {
                let of_machine = || case.get::<Machine>(id).present()?.node();
                let node = if id.kind == kind::NODE {
                    Some(id.clone())
                } else {
                    of_machine()
                };
                let report = match node {
                    Some(node) => preflight(case, &Maintenance::Drain(vec![node.name])),
                    // Which says why the machine has no node.
                    None => why(case, id),
                };
                FocusResult::Why(Arc::new(Outline::of(report)))
            }
            Self::Restart => FocusResult::Why(Arc::new(Outline::of(preflight(
                case,
                &Maintenance::Restart(Vec::new()),
            )))),
            Self::Timeline => FocusResult::Timeline(timeline::moments(case, report).into()),
            Self::Object(id) => FocusResult::Object(Arc::new(Description::of(case, id))),
            Self::Impact(id) => FocusResult::Impact(Arc::new(impact(
                case,
                std::slice::from_ref(id),
                PreviewedOperation::Delete(Cascade::Background),
            ))),
            Self::Actions(object, remedies) => {
                FocusResult::Actions(actor.offers(case, object, remedies))
            }
            Self::Named(typed_name) => match case.tracking(|| resolve(case, typed_name)) {
                (_, gaps) if !case.is_settled() && gaps.iter().any(|(_, gap)| gap.is_passing()) => {
                    FocusResult::Pending
                }
                (resolved, _) => FocusResult::Named(resolved),
            },
        }
    }
}

impl FocusResult {
    /// Whether it is of use before it has settled. A conclusion is better not shown than shown and taken back.
    pub(super) fn is_partial(&self) -> bool {
        match self {
            Self::Pending
            | Self::Table(_)
            | Self::Log(_)
            | Self::Hosts(_)
            | Self::Timeline(_)
            | Self::Object(_)
            | Self::Actions(_) => true,
            Self::Why(_) | Self::Impact(_) | Self::Named(_) => false,
        }
    }
}

impl Interest {
    /// Whether it is the same table, with other rows on screen.
    pub(super) fn is_scrolled_from(&self, earlier: &Self) -> bool {
        let (Focus::Table(subject, now), Focus::Table(same, then)) = (&self.focus, &earlier.focus)
        else {
            return false;
        };
        let unscrolled = TableOptions {
            visible: then.visible.clone(),
            ..now.clone()
        };
        (subject, &self.completing) == (same, &earlier.completing)
            && now != then
            && unscrolled == *then
    }

    pub(super) fn names(&self, case: &Case) -> Arc<[Text]> {
        let Some((kind, namespace)) = &self.completing else {
            return Arc::default();
        };
        let resources = resolve_kind(case, kind).unwrap_or_default();
        let listed = resources.into_iter().flat_map(|resource| {
            let namespace = if resource.namespaced {
                namespace.as_str()
            } else {
                ""
            };
            let query = Query::within(resource.kind, namespace);
            case.with_urgency(Urgency::Background, || case.list::<Object>(query).seen)
        });
        listed.map(|object| object.meta().name.clone()).collect()
    }
}
