//! Takes the keys and client certificates that `kubectl` takes, and that rustls with `ring` alone does not.
//!
//! Those are X.509 version 1 certificates, the curve P-521, and RSA keys outside 2048 to 4096 bits.

use std::sync::{Arc, Once};

use p521::ecdsa::signature::Signer as _;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::rand_core::OsRng;
use rsa::sha2::{Digest, Sha256, Sha384, Sha512};
use rsa::{Pss, RsaPrivateKey};
use rustls::crypto::{CryptoProvider, KeyProvider, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, PrivateKeyDer, SignatureVerificationAlgorithm, alg_id,
};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};

const P521_BYTES: usize = 66;

/// `kube` builds its connections from the process's default provider.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        #[expect(deprecated, reason = "the other provider takes minutes to compile")]
        let base = ring::default_provider();
        let known = base.signature_verification_algorithms;
        let with_sha512: &[&dyn SignatureVerificationAlgorithm] = &[&P521::Sha512];
        let signature_verification_algorithms = WebPkiSupportedAlgorithms {
            all: [known.all, &[&P521::Sha256, &P521::Sha384], with_sha512]
                .concat()
                .leak(),
            mapping: [
                known.mapping,
                &[(SignatureScheme::ECDSA_NISTP521_SHA512, with_sha512)],
            ]
            .concat()
            .leak(),
        };
        drop(
            CryptoProvider {
                key_provider: &Keys,
                // The default offers P-384 first, which costs both ends several times as much for each connection.
                kx_groups: vec![
                    ring::kx_group::SECP256R1,
                    ring::kx_group::X25519,
                    ring::kx_group::SECP384R1,
                ],
                signature_verification_algorithms,
                ..base
            }
            .install_default(),
        );
    });
}

#[derive(Debug)]
struct Keys;

impl KeyProvider for Keys {
    fn load_private_key(&self, der: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        let key = match ring::sign::any_supported_type(&der) {
            Ok(key) => ClientKey::Usual(key),
            Err(error) => ClientKey::Rare(RareKey::parse(&der).ok_or(error)?),
        };
        Ok(Arc::new(key))
    }
}

/// It does not tell its public key. If it did, rustls would parse the certificate to compare them, and refuse version 1.
#[derive(Debug)]
enum ClientKey {
    Usual(Arc<dyn SigningKey>),
    Rare(RareKey),
}

impl SigningKey for ClientKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        match self {
            Self::Usual(key) => key.choose_scheme(offered),
            Self::Rare(key) => offered
                .contains(&key.scheme())
                .then(|| Box::new(key.clone()) as _),
        }
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        match self {
            Self::Usual(key) => key.algorithm(),
            Self::Rare(RareKey::P521(_)) => SignatureAlgorithm::ECDSA,
            Self::Rare(RareKey::Rsa(_)) => SignatureAlgorithm::RSA,
        }
    }
}

#[derive(Clone)]
enum RareKey {
    P521(p521::SecretKey),
    Rsa(Arc<RsaPrivateKey>),
}

impl std::fmt::Debug for RareKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.scheme().fmt(f)
    }
}

impl RareKey {
    fn parse(der: &PrivateKeyDer) -> Option<Self> {
        let der = der.secret_der();
        let curve = p521::SecretKey::from_sec1_der(der)
            .ok()
            .or_else(|| p521::SecretKey::from_pkcs8_der(der).ok());
        let rsa = || {
            RsaPrivateKey::from_pkcs1_der(der)
                .ok()
                .or_else(|| RsaPrivateKey::from_pkcs8_der(der).ok())
        };
        curve
            .map(Self::P521)
            .or_else(|| Some(Self::Rsa(rsa()?.into())))
    }
}

impl Signer for RareKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature = match self {
            Self::P521(key) => p521::ecdsa::SigningKey::from_bytes(&key.to_bytes())
                .and_then(|key| key.try_sign(message))
                .map(|signature: p521::ecdsa::Signature| signature.to_der().as_bytes().to_vec())
                .map_err(|error| error.to_string()),
            Self::Rsa(key) => key
                .sign_with_rng(
                    &mut OsRng,
                    Pss::new_blinded::<Sha256>(),
                    &Sha256::digest(message),
                )
                .map_err(|error| error.to_string()),
        };
        signature.map_err(Error::General)
    }

    fn scheme(&self) -> SignatureScheme {
        match self {
            Self::P521(_) => SignatureScheme::ECDSA_NISTP521_SHA512,
            Self::Rsa(_) => SignatureScheme::RSA_PSS_SHA256,
        }
    }
}

/// Verifies what a server or an authority with a P-521 key has signed.
#[derive(Debug)]
enum P521 {
    Sha256,
    Sha384,
    Sha512,
}

impl SignatureVerificationAlgorithm for P521 {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let digest = match self {
            Self::Sha256 => Sha256::digest(message).to_vec(),
            Self::Sha384 => Sha384::digest(message).to_vec(),
            Self::Sha512 => Sha512::digest(message).to_vec(),
        };
        // The same number, at the length that the crate asks for.
        let padded = [vec![0; P521_BYTES - digest.len()], digest].concat();
        let key =
            p521::ecdsa::VerifyingKey::from_sec1_bytes(public_key).map_err(|_| InvalidSignature)?;
        let signature =
            p521::ecdsa::Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        key.verify_prehash(&padded, &signature)
            .map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Self::Sha256 => alg_id::ECDSA_SHA256,
            Self::Sha384 => alg_id::ECDSA_SHA384,
            Self::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}
