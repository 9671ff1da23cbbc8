//! Finds and merges kubeconfig files as `kubectl` does.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;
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
    /// Whether many clusters are read at once, so that each should open few connections.
    pub is_one_of_many: bool,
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
        [] => {
            "The file has no context: log in to a cluster, or name another file with --kubeconfig"
                .into()
        }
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

/// The name of every context, sorted.
pub fn contexts(target: &Target) -> Result<Vec<String>, KubeconfigError> {
    Ok(names(&*read_all(target)?))
}

fn names(file: &Kubeconfig) -> Vec<String> {
    file.contexts
        .iter()
        .map(|context| context.name.clone())
        .sorted()
        .collect()
}

/// One context, with its cluster and its user.
fn only(file: &Kubeconfig, name: &str) -> Kubeconfig {
    let named = file.contexts.iter().find(|it| it.name == name);
    let context = named.and_then(|it| it.context.as_ref());
    let (cluster, user) = (
        context.map(|it| &it.cluster),
        context.and_then(|it| it.user.as_ref()),
    );
    Kubeconfig {
        current_context: Some(name.to_owned()),
        contexts: Vec::from_iter(named.cloned()),
        clusters: file
            .clusters
            .iter()
            .filter(|it| Some(&it.name) == cluster)
            .cloned()
            .collect(),
        auth_infos: file
            .auth_infos
            .iter()
            .filter(|it| Some(&it.name) == user)
            .cloned()
            .collect(),
        ..Kubeconfig::default()
    }
}

pub fn load(target: &Target) -> Result<Loaded, KubeconfigError> {
    let merged = read_all(target)?;
    let contexts = names(&merged);
    let Some(context) = target.context.clone().or(merged.current_context.clone()) else {
        return Err(KubeconfigError::NoContext { known: contexts });
    };
    if !contexts.contains(&context) {
        return Err(KubeconfigError::UnknownContext {
            name: context,
            known: contexts,
        });
    }
    let mut config =
        configure(only(&merged, &context)).map_err(|cause| KubeconfigError::Unusable {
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

/// Every cluster of a fleet asks for the same files, so they are parsed again only when they have changed.
fn read_all(target: &Target) -> Result<Arc<Kubeconfig>, KubeconfigError> {
    type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;
    static LAST: Mutex<Option<(Stamps, Arc<Kubeconfig>)>> = Mutex::new(None);
    let files = match &target.kubeconfig {
        Some(path) => vec![path.clone()],
        None => match usual_files(&target.admin_kubeconfigs) {
            Ok(files) => files,
            Err(error) => return in_cluster().map(Arc::new).ok_or(error),
        },
    };
    let stamp = |path: &PathBuf| {
        // A pipe can be read only once, and its time changes as it is.
        let found = path.metadata().ok().filter(|it| it.is_file());
        (
            path.clone(),
            found.and_then(|it| Some((it.modified().ok()?, it.len()))),
        )
    };
    let stamps: Stamps = files.iter().map(stamp).collect();
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, merged)) = last.as_ref().filter(|(known, _)| *known == stamps) {
        return Ok(merged.clone());
    }
    let mut merged = Kubeconfig::default();
    for path in &files {
        merged = merged.merge(read(path)?).map_err(|it| invalid(path, &it))?;
    }
    Ok(last.insert((stamps, Arc::new(merged))).1.clone())
}

/// What a pod is given. It goes by address, since DNS may be what is broken.
fn in_cluster() -> Option<Kubeconfig> {
    const MOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
    let host: IpAddr = env::var("KUBERNETES_SERVICE_HOST").ok()?.parse().ok()?;
    let address = SocketAddr::new(
        host,
        env::var("KUBERNETES_SERVICE_PORT").ok()?.parse().ok()?,
    );
    let namespace = std::fs::read_to_string(format!("{MOUNT}/namespace")).ok()?;
    serde_json::from_value(serde_json::json!({
        "current-context": "in-cluster",
        "contexts": [{"name": "in-cluster", "context": {"cluster": "own", "user": "own", "namespace": namespace.trim()}}],
        "clusters": [{"name": "own", "cluster": {"server": format!("https://{address}"), "certificate-authority": format!("{MOUNT}/ca.crt")}}],
        "users": [{"name": "own", "user": {"tokenFile": format!("{MOUNT}/token")}}],
    })).ok()
}

/// The files in `KUBECONFIG`, or else the user's own, or else that of the distribution on this machine.
fn usual_files(of_admins: &[PathBuf]) -> Result<Vec<PathBuf>, KubeconfigError> {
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
    Ok(present)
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
