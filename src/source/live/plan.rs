//! Turns what the rules want into what is asked of the server: fewer and wider requests where that pays,
//! and narrower ones where the user may not read widely.

use crate::model::SourceId;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::{CROWD_OF_NAMESPACES, Filter, Kind, Query, Text, Urgency, Want, Wants, kind};

/// A user who may not list a kind everywhere is tried in at most this many namespaces.
const NAMESPACES_TRIED: usize = 12;
/// On a larger cluster, a list of all pods costs more time and memory than one for each of many namespaces.
const MOST_NODES_FOR_ALL_PODS: usize = 1000;

/// How the server has answered a query so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryState {
    Unanswered,
    Current,
    Forbidden,
    Failed,
}

type Queries = BTreeMap<Query, Urgency>;

/// `home` is the context's namespace.
pub fn plan(
    wants: &Wants,
    home: &Text,
    nodes: usize,
    state_of: impl Fn(&Query) -> QueryState,
) -> Wants {
    let mut planned = Wants::new();
    let mut by_kind = BTreeMap::<Kind, Queries>::new();
    for (want, urgency) in wants {
        match want {
            Want::Objects(query) => {
                let queries = by_kind.entry(query.kind).or_default();
                add(queries, query.clone(), *urgency);
            }
            Want::Answer(_) | Want::Lines(_) if want.source() == SourceId::Api => {
                planned.insert(want.clone(), *urgency);
            }
            // Those are for other sources.
            Want::Answer(_) | Want::Lines(_) => {}
        }
    }
    let named: BTreeSet<&Text> = by_kind
        .values()
        .flat_map(Queries::keys)
        .filter_map(|query| query.namespace.non_empty())
        .collect();
    let others = named.into_iter().filter(|namespace| *namespace != home);
    let namespaces: Vec<Text> = [home]
        .into_iter()
        .chain(others)
        .take(NAMESPACES_TRIED)
        .cloned()
        .collect();
    let all_nodes = Query::all(kind::NODE);
    let awaits_nodes = wants.contains_key(&Want::Objects(all_nodes.clone()))
        && state_of(&all_nodes) == QueryState::Unanswered;
    for (kind, mut queries) in by_kind {
        // Only the number of nodes tells whether a list of all pods would be too large.
        if kind == kind::POD && awaits_nodes && queries.len() >= CROWD_OF_NAMESPACES {
            queries.retain(|query, urgency| {
                *urgency == Urgency::Startup || query.namespace.is_empty()
            });
        }
        for (query, urgency) in queries.clone() {
            if query.namespace.is_empty() && state_of(&query) == QueryState::Forbidden {
                narrowings(&query, &namespaces)
                    .for_each(|narrow| add(&mut queries, narrow, urgency));
            }
        }
        let (in_namespace, in_cluster) = crowd(kind, nodes);
        merge(&mut queries, in_namespace, &state_of, |query| {
            Query::within(kind, &query.namespace)
        });
        merge(&mut queries, in_cluster, &state_of, |query| {
            Query::all(kind).filtered(query.filter.clone())
        });
        merge(&mut queries, in_cluster, &state_of, |_| Query::all(kind));
        for (query, urgency) in queries {
            planned.insert(Want::Objects(query), urgency);
        }
    }
    planned
}

/// For a reader who sees nothing before the end: no narrow list need overtake a wide one, so one list serves for many.
pub fn level(wants: &Wants) -> Wants {
    // But for pods, the troubled are picked from a list of all anyway.
    let troubled = wants
        .keys()
        .filter_map(Want::query)
        .filter(|it| it.filter == Filter::Troubled && it.kind != kind::POD);
    let wholes = troubled.map(|query| Want::Objects(query.clone().filtered(Filter::All)));
    let all = wants.keys().cloned().chain(wholes);
    all.map(|want| (want, Urgency::Startup)).collect()
}

/// How many queries it takes to be worth one for a whole namespace, and one for the whole cluster.
fn crowd(kind: Kind, nodes: usize) -> (usize, usize) {
    match kind {
        kind::POD if nodes > MOST_NODES_FOR_ALL_PODS => (12, usize::MAX),
        kind::POD | kind::SECRET => (12, CROWD_OF_NAMESPACES),
        kind::EVENT | kind::CONFIG_MAP => (6, 24),
        kind::NAMESPACE | kind::PV | kind::CRD => (16, 16),
        _ => (4, 6),
    }
}

fn add(queries: &mut Queries, query: Query, urgency: Urgency) {
    queries
        .entry(query)
        .and_modify(|known| *known = urgency.min(*known))
        .or_insert(urgency);
}

/// What a user who may not ask this of the whole cluster may still be allowed.
fn narrowings(query: &Query, namespaces: &[Text]) -> impl Iterator<Item = Query> {
    let namespaced = query
        .kind
        .well_known()
        .is_none_or(|resource| resource.namespaced);
    namespaces
        .iter()
        .filter_map(move |namespace| match query.kind {
            kind::NAMESPACE if query.filter == Filter::All => {
                Some(query.clone().filtered(Filter::Name(namespace.clone())))
            }
            _ => namespaced.then(|| Query {
                namespace: namespace.clone(),
                ..query.clone()
            }),
        })
}

/// Adds the wider query of each crowd, and then removes every query that another one covers.
fn merge(
    queries: &mut Queries,
    crowd: usize,
    state_of: &impl Fn(&Query) -> QueryState,
    widen: impl Fn(&Query) -> Query,
) {
    if queries.len() < 2 {
        return;
    }
    let mut crowds = BTreeMap::<Query, Vec<Urgency>>::new();
    for (query, urgency) in queries.iter() {
        crowds.entry(widen(query)).or_default().push(*urgency);
    }
    for (wider, mut urgencies) in crowds {
        // It is as urgent as a whole crowd is: a few urgent queries must not wait for a large list.
        urgencies.sort();
        if let Some(urgency) = urgencies.get(crowd - 1) {
            add(queries, wider, *urgency);
        }
    }
    let before = queries.clone();
    queries.retain(|query, urgency| {
        let covers = |wider: &Query| {
            before
                .get(wider)
                .is_some_and(|wider_urgency| match state_of(wider) {
                    QueryState::Forbidden => false,
                    QueryState::Current => true,
                    QueryState::Unanswered | QueryState::Failed => wider_urgency <= urgency,
                })
        };
        let is_covered_by = |wider: &Query| wider != query && covers(wider);
        query.needs_own_answer() || !query.widenings().iter().any(is_covered_by)
    });
}

#[cfg(test)]
mod tests {
    use super::QueryState::*;
    use super::*;
    use crate::model::ObjectId;
    use crate::model::Urgency::{Background, Startup};

    fn planned(
        wants: impl IntoIterator<Item = (Query, Urgency)>,
        known: &[(Query, QueryState)],
    ) -> Vec<Query> {
        let wants = wants
            .into_iter()
            .map(|(query, urgency)| (Want::Objects(query), urgency))
            .collect();
        let state_of = |query: &Query| {
            known
                .iter()
                .find(|(other, _)| other == query)
                .map_or(Unanswered, |it| it.1)
        };
        let queries = plan(&wants, &"home".into(), 3, state_of).into_keys();
        queries.filter_map(|want| want.query().cloned()).collect()
    }

    #[test]
    fn a_mass_delete_costs_one_request_for_each_kind() {
        let kinds = [kind::POD, kind::SECRET, kind::SERVICE];
        let wants = (0..500)
            .flat_map(|n| kinds.map(|kind| (Query::within(kind, format!("n{n}")), Background)));
        assert_eq!(planned(wants, &[]), kinds.map(Query::all));
    }

    #[test]
    fn one_name_in_many_namespaces_is_one_request_for_that_name() {
        let id = |n: i32| ObjectId::new(kind::SERVICE_ACCOUNT, format!("n{n}"), "default");
        let wants = (0..50).map(|n| (Query::one(&id(n)), Startup));
        let everywhere = Query::all(kind::SERVICE_ACCOUNT).filtered(Filter::Name("default".into()));
        assert_eq!(planned(wants, &[]), [everywhere]);
    }

    #[test]
    fn an_urgent_query_does_not_wait_for_a_background_list() {
        let (all, system) = (
            Query::all(kind::DEPLOYMENT),
            Query::within(kind::DEPLOYMENT, "kube-system"),
        );
        let wants = [(all.clone(), Background), (system.clone(), Startup)];
        assert_eq!(planned(wants.clone(), &[]), [all.clone(), system]);
        assert_eq!(planned(wants, &[(all.clone(), Current)]), [all]);
    }

    #[test]
    fn a_forbidden_list_is_tried_in_the_namespaces_at_hand() {
        let (pods, leases) = (Query::all(kind::POD), Query::within(kind::LEASE, "shop"));
        let plan = planned(
            [(pods.clone(), Startup), (leases.clone(), Startup)],
            &[(pods.clone(), Forbidden)],
        );
        let [home, shop] = ["home", "shop"].map(|it| Query::within(kind::POD, it));
        assert_eq!(plan, [leases, pods, home, shop]);
    }

    #[test]
    fn a_forbidden_merger_gives_back_the_narrow_queries() {
        let narrow = |n| Query::within(kind::SERVICE, format!("n{n}"));
        let plan = planned(
            (0..9).map(|n| (narrow(n), Startup)),
            &[(Query::all(kind::SERVICE), Forbidden)],
        );
        assert!((0..9).all(|n| plan.contains(&narrow(n))));
    }

    #[test]
    fn levelled_wants_share_one_list_unless_that_is_forbidden() {
        let all = Query::all(kind::NAMESPACE);
        let [one, troubled] =
            [Filter::Name("default".into()), Filter::Troubled].map(|it| all.clone().filtered(it));
        let wants = [
            (Want::Objects(one.clone()), Startup),
            (Want::Objects(troubled.clone()), Background),
        ];
        let levelled = level(&wants.into());
        let queries = || {
            levelled
                .iter()
                .filter_map(|(want, urgency)| Some((want.query()?.clone(), *urgency)))
        };
        assert_eq!(planned(queries(), &[]), std::slice::from_ref(&all));
        let plan = planned(queries(), &[(all, Forbidden)]);
        assert!(plan.contains(&one) && plan.contains(&troubled));
    }

    #[test]
    fn the_pods_of_many_namespaces_wait_for_the_nodes_to_be_counted() {
        let nodes = Query::all(kind::NODE);
        let wants = || {
            (0..500)
                .map(|n| (Query::within(kind::POD, format!("n{n}")), Background))
                .chain([(nodes.clone(), Startup)])
        };
        assert_eq!(planned(wants(), &[]), std::slice::from_ref(&nodes));
        assert!(planned(wants(), &[(nodes.clone(), Current)]).contains(&Query::all(kind::POD)));
    }
}
