//! Why a controller that runs, and may edit the object, still does not let it go.

pub mod absent;
pub mod pointed;
pub mod user;

use jiff::Timestamp;

use crate::diagnose::facts::complaints::{self, Complaint};
use crate::diagnose::facts::references::{self, Reached};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Hold, Remedy};
use crate::model::objects::Workload;
use crate::model::{Gap, Object, ObjectId, Text};

type Step<'a> = dyn Fn(&Case, &Stall) -> Hold + 'a;

/// One piece of work that a controller owes, and what is known about it.
pub struct Stall<'a> {
    pub object: &'a Object,
    pub finalizer: &'a Text,
    pub controller: Option<&'a Workload>,
    pub since: Option<Timestamp>,
    pub complaints: Vec<Complaint<'a>>,
    pub reached: Vec<Reached<'a>>,
}

impl Stall<'_> {
    pub fn errors(&self) -> impl Iterator<Item = &Complaint<'_>> {
        self.complaints.iter().filter(|it| it.is_error)
    }
}

/// What the controller says comes before what the references merely suggest.
pub fn examine(
    case: &Case,
    object: &Object,
    finalizer: &Text,
    controller: Option<&ObjectId>,
    since: Option<Timestamp>,
) -> Hold {
    let controller = controller.and_then(|id| case.get::<Workload>(id).present());
    let told = complaints::gather(case, object, controller, since);
    let stall = Stall {
        object,
        finalizer,
        controller,
        since,
        complaints: told.about_it,
        reached: references::reach(case, object),
    };
    let general = |case: &Case, stall: &Stall| {
        let general = told.general.as_ref();
        general
            .map(|it| pointed::by(case, stall, it))
            .unwrap_or_default()
    };
    let steps: [&Step; 6] = [
        &absent::named,
        &pointed::by_any,
        &user::named,
        &general,
        &absent::suspected,
        &user::suspected,
    ];
    let found = steps
        .iter()
        .map(|step| step(case, &stall))
        .find(Hold::blocks);
    let hold = found.unwrap_or_else(|| in_its_own_words(&stall, told.general.as_ref()));
    let hold = stall
        .complaints
        .iter()
        .chain(&told.general)
        .fold(hold, quoting);
    let is_quoted = !hold.quotes.is_empty();
    hold.observed(match told.gap {
        _ if is_quoted => None,
        Some(Gap::NotCaptured) => None,
        Some(gap) => Some(format!("The controller's log could not be read ({gap}).")),
        None => (told.logs_read > 0).then(|| {
            format!(
                "The last lines of the controller's log do not mention {}.",
                object.id()
            )
        }),
    })
}

fn quoting(mut hold: Hold, complaint: &Complaint) -> Hold {
    hold.quotes.extend(complaint.quote.clone());
    hold.observed([complaint.evidence.clone()])
}

/// Where no other object is at fault, the error itself is the answer.
fn in_its_own_words(stall: &Stall, general: Option<&Complaint>) -> Hold {
    let mut hold = Hold::default();
    let Some(error) = stall.errors().next().or(general) else {
        return hold;
    };
    hold.failure = Some(match &error.recognised {
        Some(known) => format!("{} that {}.", error.opening(), known.means()),
        None => format!("{}: {}", error.opening(), error.gist()),
    });
    let remedy = error.recognised.as_ref().and_then(|known| known.remedy());
    hold.remedies.extend(remedy.map(Remedy::reversible));
    hold
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::model::{Gap, Observation, Want};

    const HELD: &str = "blocked deletion-held:Widget/shop/orders";

    #[test]
    fn the_latest_error_about_the_object_is_the_answer() {
        let report = stalled_widget()
            .logging(&[
                r#"E0101 "Reconciler error" err="timed out" Widget="shop/orders""#,
                r#"E0101 "Reconciler error" err="the bucket is not empty" Widget="shop/orders""#,
                r#"I0101 "Reconciling" Widget="shop/orders""#,
                r#"E0101 "Reconciler error" err="the quota is full" Widget="shop/other""#,
            ])
            .why(WIDGET);
        report.assert_gist(HELD);
        let root = &report.findings[0];
        assert!(
            root.summary.ends_with("log says: the bucket is not empty"),
            "{}",
            root.summary
        );
        assert!(root.quotes[0].line.contains("the bucket is not empty"));
        for unsaid in [
            "quota",
            "timed out",
            "Nothing that was looked at",
            "Read the controller's log",
        ] {
            assert!(!report.says(unsaid), "{unsaid}");
        }
    }

    #[test]
    fn a_known_error_gives_its_meaning_and_remedy_from_a_log_or_a_condition() {
        let error = "Widget shop/orders: DependencyViolation: sg-1 has a dependent object";
        let condition = format!(
            "status: {{conditions: [{{type: Synced, status: 'False', message: '{error}'}}]}}"
        );
        for cluster in [
            stalled_widget().logging(&[error]),
            stalled_widget().set(WIDGET, &condition),
        ] {
            let report = cluster.why(WIDGET);
            assert!(
                report.says("that the cloud will not delete")
                    && report.says("Detach whatever still uses")
            );
        }
    }

    #[test]
    fn an_error_from_before_the_deletion_or_that_was_got_over_is_no_evidence() {
        let line = |at: &str, text: &str| format!("2027-01-15T{at}Z {text} Widget=\"shop/orders\"");
        let before = stalled_widget().logging(&[&line("07:58:00", "error: full")]);
        let got_over = stalled_widget()
            .set(WIDGET, "metadata: {deletionTimestamp: -1h}")
            .logging(&[
                &line("07:30:00", "error: full"),
                &line("07:59:00", "INFO erasing"),
            ]);
        assert!(before.why(WIDGET).says("do not mention"));
        assert!(got_over.why(WIDGET).says("erasing") && !got_over.why(WIDGET).says("full"));
    }

    #[test]
    fn a_forbidden_log_is_unseen() {
        let (want, gap) = (Want::Lines(operator_log()), Gap::Forbidden);
        let report = stalled_widget()
            .observing(Observation::Failed { want, gap })
            .why(WIDGET);
        report.assert_gist(HELD);
        assert!(report.says("log could not be read (forbidden)") && !report.says("do not mention"));
        assert!(report.unseen.iter().any(|it| it.resource == "pods/log"));
    }
}
