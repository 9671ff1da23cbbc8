//! Command lines to show, with every argument quoted.

use crate::model::ObjectId;

pub fn kubectl(arguments: &[&str]) -> String {
    shell_line(["kubectl"].iter().chain(arguments).copied())
}

/// `kubectl VERB KIND/NAME -n NAMESPACE MORE…`. The verb may be several words.
pub fn kubectl_on(verb: &str, object: &ObjectId, more: &[&str]) -> String {
    line_on("kubectl", verb, object, more)
}

/// The line that explains this object.
pub fn why_line(object: &ObjectId) -> String {
    line_on("unwedge", "why", object, &[])
}

pub(super) fn line_on(program: &str, verb: &str, object: &ObjectId, more: &[&str]) -> String {
    let target = format!("{}/{}", object.kind.for_kubectl(), object.name);
    let mut arguments: Vec<&str> = verb.split(' ').chain([target.as_str()]).collect();
    arguments.extend(
        object
            .namespace
            .non_empty()
            .iter()
            .flat_map(|namespace| ["-n", namespace.as_str()]),
    );
    arguments.extend(more);
    shell_line([program].into_iter().chain(arguments))
}

/// shlex also quotes `=` and `,`, which no shell treats specially in an argument and which flags are full of.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain = |word: &str| {
        !word.is_empty()
            && !word.starts_with('=')
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_./:=,@".contains(c))
    };
    let quote = |word: &'a str| {
        if is_plain(word) {
            word.into()
        } else if !word.contains(['\'', '\\']) {
            // shlex would put JSON in double quotes, and escape every one inside.
            format!("'{word}'").into()
        } else {
            shlex::Quoter::new()
                .allow_nul(true)
                .quote(word)
                .unwrap_or_default()
        }
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// The same line with flags for each `kubectl` and `unwedge` in it, such as the one that chooses a context.
pub fn aimed(line: &str, flags: &[String]) -> String {
    let flags = shell_line(flags.iter().map(String::as_str));
    let aim = |step: &str| match step.split_once(' ') {
        Some((program @ ("kubectl" | "unwedge"), rest)) if !flags.is_empty() => {
            format!("{program} {flags} {rest}")
        }
        _ => step.to_owned(),
    };
    line.split(" && ").map(aim).collect::<Vec<_>>().join(" && ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kind;

    #[test]
    fn a_patch_reads_as_it_would_be_typed() {
        assert_eq!(
            kubectl(&["-p", r#"{"a": "$b"}"#]),
            r#"kubectl -p '{"a": "$b"}'"#
        );
    }

    #[test]
    fn a_hostile_name_stays_one_argument() {
        let name = "-x; rm -rf ~ $(id) `id` 'a'";
        let line = kubectl_on(
            "get",
            &ObjectId::cluster(kind::CLUSTER_ROLE, name),
            &["--output=yaml"],
        );
        assert_eq!(
            shlex::split(&line).unwrap(),
            [
                "kubectl",
                "get",
                &format!("clusterrole/{name}"),
                "--output=yaml"
            ]
        );
    }
}
