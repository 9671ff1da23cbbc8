//! A certificate authority, and the certificates that it signs.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, date_time_ymd,
};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
pub struct Credential {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = subject("test-ca", None, &[]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![
            KeyUsagePurpose::KeyCertSign,
            KeyUsagePurpose::DigitalSignature,
        ];
        Self(CertifiedIssuer::self_signed(params, new_key()).expect("a valid authority"))
    }

    pub fn own(&self) -> Credential {
        Credential {
            certificate: self.0.pem(),
            key: self.0.key().serialize_pem(),
        }
    }

    pub fn server(&self) -> Credential {
        let params = subject("kube-apiserver", None, &["127.0.0.1", "localhost"]);
        self.issue(params, ExtendedKeyUsagePurpose::ServerAuth)
    }

    pub fn client(&self, user: &str, group: &str) -> Credential {
        self.issue(
            subject(user, Some(group), &[]),
            ExtendedKeyUsagePurpose::ClientAuth,
        )
    }

    pub fn client_until(&self, user: &str, group: &str, expiry: SystemTime) -> Credential {
        let mut params = subject(user, Some(group), &[]);
        params.not_after = expiry.into();
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(&self, mut params: CertificateParams, purpose: ExtendedKeyUsagePurpose) -> Credential {
        params.extended_key_usages = vec![purpose];
        let key = new_key();
        let certificate = params
            .signed_by(&key, &self.0)
            .expect("a valid certificate");
        Credential {
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        }
    }
}

/// The `spec.request` of a CertificateSigningRequest.
pub fn signing_request(user: &str, group: &str) -> String {
    let request = subject(user, Some(group), &[]).serialize_request(&new_key());
    BASE64_STANDARD.encode(
        request
            .and_then(|request| request.pem())
            .expect("a valid request"),
    )
}

/// P-256, which Go signs with far faster than with RSA or P-384.
pub fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a random key")
}

fn subject(name: &str, organization: Option<&str>, hosts: &[&str]) -> CertificateParams {
    let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(hosts).expect("valid host names");
    params.not_before = date_time_ymd(2020, 1, 1);
    params.not_after = date_time_ymd(2120, 1, 1);
    params.distinguished_name = DistinguishedName::new();
    if let Some(organization) = organization {
        params
            .distinguished_name
            .push(DnType::OrganizationName, organization);
    }
    params.distinguished_name.push(DnType::CommonName, name);
    params
}
