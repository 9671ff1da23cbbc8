//! Certificate signing requests.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use x509_cert::der::DecodePem;
use x509_cert::request::CertReq;

use crate::model::list::List;
use crate::model::meta::{Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

pub const KUBELET_CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client-kubelet";
pub const KUBELET_SERVING_SIGNER: &str = "kubernetes.io/kubelet-serving";

slim! {
    pub struct Csr {
        pub metadata: Meta,
        pub spec: CertificateSpec,
        pub status: CertificateStatus,
    }

    pub struct CertificateSpec {
        /// Base64 of PEM. It holds a public key only.
        pub request: Text,
        pub signer_name: Text,
        pub usages: List<Text>,
        pub username: Text,
        pub groups: List<Text>,
    }

    pub struct CertificateStatus {
        pub conditions: Conditions,
        pub certificate: Text,
    }
}

impl Csr {
    pub fn is_pending(&self) -> bool {
        self.status.conditions.is_empty()
    }

    pub fn awaits_signer(&self) -> bool {
        let conditions = &self.status.conditions;
        conditions.holds("Approved")
            && !conditions.holds("Failed")
            && self.status.certificate.is_empty()
    }

    /// The parts of the subject asked for, such as `O=system:nodes`. `None` if the request is malformed.
    pub fn subject(&self) -> Option<Vec<Text>> {
        let request = CertReq::from_pem(STANDARD.decode(self.spec.request.as_str()).ok()?).ok()?;
        let parts = request.info.subject.0.iter().flat_map(|set| set.0.iter());
        Some(parts.map(|part| part.to_string().into()).collect())
    }

    /// The node that the certificate would speak for.
    pub fn node(&self) -> Option<Text> {
        self.subject()?
            .iter()
            .find_map(|part| part.strip_prefix("CN=system:node:").map(Text::new))
    }
}
