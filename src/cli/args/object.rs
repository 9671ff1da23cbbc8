//! An object on the command line, in either of the forms that `kubectl` takes.

use clap::Args;

use crate::cli::exit::Failure;
use crate::diagnose::TypedName;
use crate::model::Kind;

#[derive(Debug, Args)]
pub struct ObjectArg {
    /// The object, as kubectl takes it: pvc/data, or pvc data
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// The name, if only the kind came before
    name: Option<String>,
}

#[derive(Args, Debug)]
pub struct OptionalObjectArg {
    /// One object, as kubectl takes it: sa/coredns, or sa coredns
    #[arg(value_name = "KIND/NAME")]
    pub object: Option<String>,
    /// The name, if only the kind came before
    pub name: Option<String>,
}

impl ObjectArg {
    pub fn typed(&self) -> Result<TypedName, Failure> {
        typed_name(&self.object, self.name.as_deref())
    }

    /// For a command that takes only this kind, so that the name alone will do.
    pub fn typed_as(&self, kind: Kind) -> Result<TypedName, Failure> {
        match &self.name {
            None if !self.object.contains('/') => {
                typed_name(&kind.for_kubectl(), Some(&self.object))
            }
            _ => self.typed(),
        }
    }
}

impl OptionalObjectArg {
    pub fn typed(&self) -> Result<Option<TypedName>, Failure> {
        self.object
            .as_ref()
            .map(|object| typed_name(object, self.name.as_deref()))
            .transpose()
    }
}

pub fn typed_name(first: &str, name: Option<&str>) -> Result<TypedName, Failure> {
    let typed = match name {
        Some(name) if first.contains('/') => {
            return Err(Failure::usage(format!(
                "this command takes one object, and got \"{first}\" and \"{name}\""
            )));
        }
        Some(name) => format!("{first}/{name}"),
        None => first.to_owned(),
    };
    typed.parse().map_err(|advice| {
        Failure::usage(format!(
            "\"{typed}\": {advice}. `kubectl get KIND` lists the names."
        ))
    })
}
