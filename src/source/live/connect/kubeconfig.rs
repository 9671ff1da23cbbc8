//! Finds and merges kubeconfig files as `kubectl` does.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::{env, io};

use itertools::Itertools;
use kube::Config;
use kube::config::{Kubeconfig, KubeconfigError as LoadError};

use crate::model::Text;

/// Which cluster to reach, and as whom.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// Whether rules are kept from reading the logs of pods.
    pub no_logs: bool,
    /// Those of the distribution on this machine, for a user who has none.
    pub admin_kubeconfigs: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum KubeconfigError {
    #[error("no kubeconfig found at {}. Name one with --kubeconfig or KUBECONFIG, or read a dump with --from", paths(.tried))]
    NoKubeconfig { tried: Vec<PathBuf> },
    #[error("cannot read the kubeconfig {}: {cause}. {}", .path.display(), after_reading(.cause))]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is not a valid kubeconfig: {cause}. Correct it, or name another with --kubeconfig", .path.display())]
    Invalid { path: PathBuf, cause: Text },
    #[error("the kubeconfig sets no current context. {}", choices(.known))]
    NoContext { known: Vec<String> },
    #[error("the kubeconfig has no context {name:?}. {}", choices(.known))]
    UnknownContext { name: String, known: Vec<String> },
    #[error(
        "the context {context:?} cannot be used: {cause}. Correct the kubeconfig, or choose another --context"
    )]
    Unusable { context: String, cause: Text },
    #[error("a group can be impersonated only with a user. Add --as USER")]
    GroupWithoutUser,
}

fn paths(tried: &[PathBuf]) -> String {
    tried.iter().map(|path| path.display()).join(" or ")
}

fn after_reading(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::PermissionDenied => {
            "Run as a user who may read it, or name another with --kubeconfig"
        }
        _ => "Check the path, or name another with --kubeconfig",
    }
}

fn choices(known: &[String]) -> String {
    match known {
        [] => "It holds none: log in to a cluster, or name another file with --kubeconfig".into(),
        _ => format!(
            "Choose one with --context: {}",
            Text::new(&known.join(", "))
        ),
    }
}

pub struct Loaded {
    pub config: Config,
    pub context: String,
    pub contexts: Vec<String>,
}

pub fn load(target: &Target) -> Result<Loaded, KubeconfigError> {
    let mut merged = match &target.kubeconfig {
        Some(path) => read(path)?,
        None => read_usual(&target.admin_kubeconfigs)?,
    };
    let names = merged.contexts.iter().map(|context| context.name.clone());
    let contexts: Vec<String> = names.sorted().collect();
    let Some(context) = target.context.clone().or(merged.current_context.take()) else {
        return Err(KubeconfigError::NoContext { known: contexts });
    };
    if !contexts.contains(&context) {
        return Err(KubeconfigError::UnknownContext {
            name: context,
            known: contexts,
        });
    }
    merged.current_context = Some(context.clone());
    let mut config = configure(merged).map_err(|cause| KubeconfigError::Unusable {
        context: context.clone(),
        cause: cause.into(),
    })?;
    if let Some(namespace) = &target.namespace {
        config.default_namespace.clone_from(namespace);
    }
    let user = &mut config.auth_info;
    user.impersonate = target.impersonate.clone().or(user.impersonate.take());
    if !target.impersonate_groups.is_empty() {
        user.impersonate
            .as_ref()
            .ok_or(KubeconfigError::GroupWithoutUser)?;
        user.impersonate_groups = Some(target.impersonate_groups.clone());
    }
    Ok(Loaded {
        config,
        context,
        contexts,
    })
}

/// The configuration of the current context.
fn configure(mut file: Kubeconfig) -> Result<Config, String> {
    let current = file
        .contexts
        .iter()
        .find(|named| Some(&named.name) == file.current_context.as_ref());
    let name = current
        .and_then(|named| named.context.as_ref())
        .map(|context| context.cluster.clone());
    let named = file
        .clusters
        .iter_mut()
        .find(|named| Some(&named.name) == name.as_ref());
    let Some(cluster) = named.and_then(|named| named.cluster.as_mut()) else {
        let name = name.unwrap_or_default();
        return Err(format!("its cluster {name:?} is not defined"));
    };
    if let Some(server) = &mut cluster.server
        && !server.contains("://")
    {
        server.insert_str(0, "https://");
    }
    let own_proxy = cluster.proxy_url.clone().filter(|url| !url.is_empty());
    let mut config = Config::try_from(file).map_err(|error| error.to_string())?;
    // As in `kubectl`, NO_PROXY does not undo a `proxy-url`, and HTTPS_PROXY does not apply to this machine.
    if own_proxy.is_some() || is_loopback(config.cluster_url.host().unwrap_or_default()) {
        config.proxy_url = own_proxy.and_then(|url| url.parse().ok());
    }
    Ok(config)
}

fn is_loopback(host: &str) -> bool {
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
}

/// The files in `KUBECONFIG`, or else the user's own, or else that of the distribution on this machine.
fn read_usual(of_admins: &[PathBuf]) -> Result<Kubeconfig, KubeconfigError> {
    let listed = env::var_os("KUBECONFIG").unwrap_or_default();
    let mut tried: Vec<PathBuf> = env::split_paths(&listed)
        .filter(|path| path != Path::new(""))
        .collect();
    let mut present = tried.clone();
    present.retain(|path| may_exist(path));
    if tried.is_empty() {
        tried.extend(env::home_dir().map(|home| home.join(".kube/config")));
        let mut usual = tried.iter().cloned().chain(of_admins.iter().cloned());
        present.extend(usual.find(|path| may_exist(path)));
    }
    if present.is_empty() {
        return Err(KubeconfigError::NoKubeconfig { tried });
    }
    let mut merged = Kubeconfig::default();
    for path in &present {
        merged = merged.merge(read(path)?).map_err(|it| invalid(path, &it))?;
    }
    Ok(merged)
}

/// True for a file behind a closed folder, so that the user hears of the permission and not of a missing file.
fn may_exist(path: &Path) -> bool {
    path.try_exists().unwrap_or(true)
}

fn read(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    let mut file = Kubeconfig::read_from(path).map_err(|error| match error {
        LoadError::ReadConfig(cause, path) => KubeconfigError::Unreadable { path, cause },
        error => invalid(path, &error),
    })?;
    file.current_context.take_if(|name| name.is_empty());
    Ok(file)
}

fn invalid(path: &Path, error: &LoadError) -> KubeconfigError {
    let cause = match error {
        // The parser's excerpt of the file could hold a token.
        LoadError::Parse(error) => error.without_snippet().to_string(),
        error => error.to_string(),
    };
    KubeconfigError::Invalid {
        path: path.into(),
        cause: cause.into(),
    }
}
