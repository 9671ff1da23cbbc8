//! Every rule, with the functions that make its findings. `Hook` says when each is called.

use super::deletion::machine::{self, budget, drain, hook, paused, self_hosted, stalled};
use super::deletion::storage::{self, attachment, copy, holder, volume};
use super::preflight::{
    self, openshift, outage, registry, released, replaceable, skew, stuck_drain, versions,
};
use super::startup::admission::{denial, pod_security, quota, scc, uid_range};
use super::startup::clue::{access, configuration, connection, provider};
use super::startup::controller::{aggregated_role, binding, role};
use super::startup::node::{clock_skew, kubelet_certificate, taint};
use super::startup::pod::{crash_loop, failed, image, token, unschedulable};
use super::{deletion, deletion::*, host, startup, startup::*, upkeep::*};
use crate::diagnose::knowledge::hooks::{Hook::*, RuleTable, Topic};
use crate::diagnose::knowledge::profile::Check::*;
use crate::diagnose::vocabulary::Depth::{Deep, Watched};
use crate::diagnose::vocabulary::Rule;
use crate::model::Slim;

/// Calls a function of one type of object, such as `fn(&Case, &Node)`, for the objects of that type.
macro_rules! working {
    ($examine:expr) => {
        Working(|case, object| {
            let typed = Slim::from_object(object).into_iter();
            typed.flat_map(|it| $examine(case, it)).collect()
        })
    };
}

/// The same for a terminating object, whose function gets it both ways.
macro_rules! terminating {
    ($examine:expr) => {
        Terminating(|case, object| Some($examine(case, object, Slim::from_object(object)?)))
    };
}

#[rustfmt::skip]
pub static RULES: &RuleTable = &[
    (Topic::Startup, &[
        (&api_server::UNREACHABLE, &[Check(ApiServer, api_server::phase), Component(api_server::component)]),
        (&api_server::CREDENTIALS, &[Within(&api_server::UNREACHABLE)]),
        (&api_server::NOT_READY, &[Within(&api_server::UNREACHABLE)]),
        (&etcd::RULE, &[Check(Etcd, etcd::phase), Component(etcd::component)]),
        (&component::LAPSED, &[Phase(component::phase), Component(component::examine)]),
        (&component::IDLE, &[Within(&component::LAPSED)]),
        (&missing::OBJECT, &[Check(Bootstrap, bootstrap::phase), Absent(missing::examine)]),
        (&missing::ACCOUNT, &[Within(&missing::OBJECT)]),
        (&binding::RULE, &[Survey(Watched, controller::survey), Controller(controller::examine), Working(controller::examine_object), Absent(controller::examine_absent)]),
        (&role::RULE, &[Within(&binding::RULE)]),
        (&role::FROZEN, &[Within(&binding::RULE)]),
        (&role::WILDCARD, &[Within(&binding::RULE)]),
        (&aggregated_role::RULE, &[Within(&binding::RULE)]),
        (&node::NONE, &[Component(node::examine_kubelet)]),
        (&node::NOT_READY, &[Check(Nodes, node::phase), working!(node::examine)]),
        (&node::SILENT, &[Within(&node::NOT_READY)]),
        (&node::crowd::RULE, &[Within(&node::NOT_READY), Asked(node::crowd::member)]),
        (&node::SCALED_DOWN, &[Within(&node::NOT_READY)]),
        (&node::network::NO_PLUGIN, &[Within(&node::NOT_READY)]),
        (&node::machine_config::RULE, &[Check(Nodes, node::machine_config::check), working!(|_, it| node::machine_config::examine(it))]),
        (&node::renamed::RULE, &[Within(&node::NOT_READY)]),
        (&node::sandbox::RULE, &[Within(&startup::pod::NOT_READY)]),
        (&node::PRESSURE, &[Within(&node::NOT_READY)]),
        (&kubelet_certificate::CLIENT, &[working!(kubelet_certificate::examine)]),
        (&kubelet_certificate::SERVING, &[Check(Nodes, kubelet_certificate::serving)]),
        (&clock_skew::RULE, &[Check(Nodes, clock_skew::check)]),
        (&workload::SHORT, &[Phase(system_workloads::phase), working!(|case, it| workload::assess(case, it).findings)]),
        (&workload::SCALED_TO_ZERO, &[Within(&workload::SHORT)]),
        (&startup::pod::NOT_READY, &[Check(Applications, applications::phase), working!(startup::pod::examine_itself)]),
        (&token::RULE, &[Within(&startup::pod::NOT_READY)]),
        (&crash_loop::RULE, &[Pod(crash_loop::examine)]),
        (&configuration::REJECTED, &[Within(&crash_loop::RULE)]),
        (&configuration::KEY, &[Within(&startup::pod::NOT_READY)]),
        (&access::RULE, &[Within(&crash_loop::RULE)]),
        (&connection::PORT, &[Within(&crash_loop::RULE)]),
        (&connection::POLICY, &[Within(&crash_loop::RULE)]),
        (&provider::RULE, &[Within(&crash_loop::RULE)]),
        (&failed::RULE, &[Asked(failed::examine)]),
        (&image::RULE, &[Pod(image::examine)]),
        (&unschedulable::RULE, &[Pod(unschedulable::examine)]),
        (&taint::RULE, &[Within(&unschedulable::RULE)]),
        (&resource::RULE, &[Asked(resource::examine)]),
        (&claim::RULE, &[working!(claim::examine)]),
        (&service::RULE, &[Phase(service::phase), working!(service::examine)]),
        (&api_service::RULE, &[Check(Extensions, api_service::phase), working!(|_, it| api_service::examine(it))]),
        (&webhook::DOWN, &[Check(Extensions, webhook::phase), working!(webhook::examine)]),
        (&denial::RULE, &[Within(&workload::SHORT)]),
        (&quota::RULE, &[Within(&workload::SHORT)]),
        (&pod_security::RULE, &[Within(&workload::SHORT)]),
        (&uid_range::RULE, &[Check(UidRanges, uid_range::phase), working!(uid_range::examine)]),
        (&scc::RULE, &[Check(UidRanges, scc::phase), Within(&workload::SHORT)]),
        (&service_order::RULE, &[Component(service_order::examine)]),
        (&microshift::PROCESS, &[Service(microshift::examine_own), Component(microshift::examine)]),
        (&microshift::RESTARTS, &[Within(&microshift::PROCESS)]),
        (&microshift::SERVICE, &[Within(&microshift::PROCESS)]),
        (&microshift::deadlock::RULE, &[Within(&microshift::PROCESS)]),
        (&unit::RULE, &[Component(unit::component), Survey(Watched, unit::survey)]),
        (&operator::RULE, &[Phase(operator::phase), Check(OtherOperators, operator::others), working!(operator::examine)]),
        (&next_restart::RULE, &[Survey(Watched, next_restart::survey)]),
        (&webhook::restart_loop::RULE, &[Survey(Watched, webhook::restart_loop::survey)]),
        (&webhook::slow::RULE, &[Survey(Watched, webhook::slow::survey)]),
    ]),
    (Topic::Hosts, &[
        (&host::machine::DISK, &[Host(host::phase)]),
        (&host::machine::SWAP, &[Within(&host::machine::DISK)]),
        (&host::machine::CLOCK, &[Within(&host::machine::DISK)]),
        (&host::machine::UNPRIVILEGED, &[Within(&host::machine::DISK)]),
        (&host::network::ADDRESS, &[Within(&host::machine::DISK)]),
        (&host::network::NAME, &[Within(&host::machine::DISK)]),
        (&host::network::SETTING, &[Within(&host::machine::DISK)]),
        (&host::units::RULE, &[Within(&host::machine::DISK)]),
        (&host::files::INVALID, &[Within(&host::machine::DISK)]),
        (&host::files::MISSING, &[Within(&host::machine::DISK)]),
        (&host::certificates::ENDED, &[Within(&host::machine::DISK)]),
        (&host::certificates::UNCOVERED, &[Within(&host::machine::DISK)]),
        (&host::static_pods::RULE, &[Within(&host::machine::DISK)]),
    ]),
    (Topic::Deletion, &[
        (&held::RULE, &[Terminating(|case, it| Some(held::examine(case, it))), Survey(Watched, overdue::among_watched), Survey(Deep, overdue::among_all)]),
        (&finalizer::RULE, &[Within(&held::RULE)]),
        (&forbidden::RULE, &[Within(&held::RULE)]),
        (&obstacle::absent::RULE, &[Within(&held::RULE)]),
        (&obstacle::user::RULE, &[Within(&held::RULE)]),
        (&refill::RULE, &[Within(&held::RULE)]),
        (&refused::RULE, &[Undeleted(refused::examine)]),
        (&namespace::RULE, &[terminating!(namespace::examine), Finalizer(namespace::hold)]),
        (&crowd::RULE, &[MassDelete(crowd::sum_up)]),
        (&conversion::RULE, &[Unreadable(|case, id, gap| conversion::examine(case, id.kind, gap))]),
        (&deletion::pod::RULE, &[terminating!(deletion::pod::examine)]),
        (&storage::claim::RULE, &[terminating!(storage::claim::examine)]),
        (&pending_loss::RULE, &[Survey(Watched, |case| pending_loss::survey(case, Watched)), Survey(Deep, |case| pending_loss::survey(case, Deep)), Asked(pending_loss::examine)]),
        (&holder::RULE, &[Finalizer(holder::hold)]),
        (&volume::RULE, &[terminating!(volume::examine), Finalizer(attachment::hold)]),
        (&volume::IN_USE, &[Within(&volume::RULE)]),
        (&copy::RULE, &[Finalizer(copy::hold)]),
        (&machine::RULE, &[terminating!(machine::examine), Finalizer(machine::hold)]),
        (&paused::RULE, &[Within(&machine::RULE)]),
        (&hook::RULE, &[Within(&machine::RULE)]),
        (&drain::RULE, &[Within(&machine::RULE)]),
        (&budget::RULE, &[Finalizer(drain::of_node), Within(&machine::RULE)]),
        (&self_hosted::RULE, &[Within(&machine::RULE)]),
        (&stalled::RULE, &[Bystander(stalled::examine)]),
        (&stranded::OBJECT, &[Terminating(stranded::examine), Bystander(stranded::examine), Survey(Deep, stranded::survey)]),
        (&stranded::NAMESPACE, &[Absent(stranded::leftovers)]),
        (&dangling::RULE, &[Survey(Deep, dangling::survey), Asked(dangling::examine)]),
        (&exposure::SYSTEM, &[Survey(Watched, exposure::survey)]),
        (&exposure::VOLUMES, &[Within(&exposure::SYSTEM)]),
        (&exposure::MACHINE, &[Within(&exposure::SYSTEM)]),
    ]),
    (Topic::Preflight, &[
        (&replaceable::PERMISSIONS, &[Foresee(replaceable::foresee)]),
        (&replaceable::UNTRIED, &[Within(&replaceable::PERMISSIONS)]),
        (&registry::RULE, &[Foresee(registry::foresee)]),
        (&released::RULE, &[Foresee(released::foresee)]),
        (&outage::QUORUM, &[Foresee(outage::foresee)]),
        (&outage::ZERO, &[Within(&outage::QUORUM)]),
        (&host::next_boot::LEASED, &[Foresee(host::next_boot::foresee)]),
        (&host::next_boot::RESOLVER, &[Within(&host::next_boot::LEASED)]),
        (&preflight::drain::SILENT, &[Foresee(preflight::drain::foresee)]),
        (&preflight::drain::EVICTS, &[Within(&preflight::drain::SILENT)]),
        (&preflight::drain::pod::UNMANAGED, &[Within(&preflight::drain::SILENT)]),
        (&preflight::drain::pod::LOCAL_DATA, &[Within(&preflight::drain::SILENT)]),
        (&preflight::drain::pod::STRANDED, &[Within(&preflight::drain::SILENT)]),
        (&stuck_drain::RULE, &[Asked(stuck_drain::examine)]),
        (&skew::RULE, &[Foresee(skew::foresee)]),
        (&versions::REMOVED, &[Foresee(versions::foresee)]),
        (&versions::STORED, &[Within(&versions::REMOVED)]),
        (&openshift::NOT_UPGRADEABLE, &[Foresee(openshift::foresee)]),
        (&openshift::UNACKNOWLEDGED, &[Within(&openshift::NOT_UPGRADEABLE)]),
        (&openshift::POOL, &[Within(&openshift::NOT_UPGRADEABLE)]),
    ]),
    (Topic::Upkeep, &[
        (&protection::LAPSED, &[Survey(Watched, |case| protection::survey(case, Watched)), Survey(Deep, |case| protection::survey(case, Deep))]),
        (&protection::CASCADE, &[Within(&protection::LAPSED)]),
        (&left_over::RULE, &[Survey(Watched, |case| left_over::survey(case, Watched)), Survey(Deep, |case| left_over::survey(case, Deep))]),
    ]),
];

pub fn rows() -> impl Iterator<Item = (Topic, &'static Rule)> {
    let topics = RULES.iter();
    topics.flat_map(|(topic, rows)| rows.iter().map(|(rule, _)| (*topic, *rule)))
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn every_rule_fires_on_its_first_fixture_and_not_on_its_second() {
        let rules: Vec<&Rule> = rows().map(|(_, rule)| rule).collect();
        let fault = |rule: &&Rule| {
            let reports = (rule.fixtures)();
            let [firing, silent] = reports.each_ref().map(|it| it.outline());
            let fires = reports.map(|it| it.findings.iter().any(|it| it.id.rule == rule.id));
            (fires != [true, false])
                .then(|| format!("{} must fire in\n{firing}\nand not in\n{silent}", rule.id))
        };
        let faults: Vec<String> = rules.par_iter().filter_map(fault).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }

    #[test]
    fn every_rule_has_its_own_id_and_a_function_that_reaches_it() {
        let all = || RULES.iter().flat_map(|(_, rows)| *rows);
        let is_called = |id: &str| {
            let mut hooks = all().filter(|row| row.0.id == id).flat_map(|row| row.1);
            hooks.any(|hook| !matches!(hook, Within(_)))
        };
        for (rule, hooks) in all() {
            let is_within = |hook| matches!(hook, &Within(it) if is_called(it.id));
            assert!(
                is_called(rule.id) || hooks.iter().any(is_within),
                "{}",
                rule.id
            );
            assert_eq!(all().filter(|row| row.0.id == rule.id).count(), 1);
        }
    }
}
