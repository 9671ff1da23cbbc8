//! The rows that the API server prints for `kubectl get -o wide`.

use serde::Deserialize;

use crate::model::Text;

pub const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
pub const WITHOUT_OBJECTS: &str = "includeObject=None&";
const NONE: &str = "<none>";

#[derive(Deserialize)]
pub struct TableRow {
    cells: Vec<Text>,
}

pub struct PodRow<'a> {
    pub name: &'a str,
    pub node: &'a str,
    /// The row shows what the kubelet last said. So a pod of a silent node looks well, though it is marked unready.
    pub looks_well: bool,
}

impl TableRow {
    /// `None` if the columns are not the known ones.
    pub fn of_pod(&self) -> Option<PodRow<'_>> {
        let [
            name,
            ready,
            status,
            restarts,
            _age,
            _ip,
            node,
            _nominated,
            gates,
        ] = &self.cells[..]
        else {
            return None;
        };
        let is_full = |cell: &str| cell.split_once('/').is_some_and(|(some, all)| some == all);
        // As in `3 (40s ago)`. Hours and days are too long ago for a loop.
        let restarted_lately = restarts.contains('(')
            && !restarts.contains(['h', 'd', 'y'])
            && !restarts.starts_with("1 ");
        let looks_well = status == "Running"
            && !restarted_lately
            && is_full(ready)
            && (gates == NONE || is_full(gates));
        Some(PodRow {
            name,
            node: if node == NONE { "" } else { node },
            looks_well,
        })
    }

    /// The node's name if it is not ready. `None` if the columns are not the known ones.
    pub fn unready_node(&self) -> Option<Option<&str>> {
        let [name, status, ..] = &self.cells[..] else {
            return None;
        };
        Some((!status.starts_with("Ready")).then_some(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_running_pod_with_all_ready_looks_well() {
        let looks_well = |ready, status, gates| {
            let cells = ["web", ready, status, "0", "1d", NONE, "node-a", NONE, gates];
            TableRow {
                cells: cells.map(Text::new).into(),
            }
            .of_pod()
            .unwrap()
            .looks_well
        };
        assert!(looks_well("2/2", "Running", NONE) && looks_well("1/1", "Running", "2/2"));
        assert!(!looks_well("1/2", "Running", NONE));
        assert!(!looks_well("1/1", "Running", "0/1"));
        assert!(!looks_well("1/1", "Terminating", NONE));
    }
}
