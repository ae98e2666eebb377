#pragma once

#include <memory>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "tests/harness/resilience/scratch.hpp"

namespace brownout::resilience::test {

/// A PEM file with a key, and a certificate for 127.0.0.1 that vouches for itself.
class CertificateFile : public ScratchFile {
 public:
  CertificateFile() {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
        EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), X509_free);
    X509* certificate = owned.get();
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key.get());
    X509_NAME* name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("test"), -1,
                               -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_EXTENSION* address = X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1");
    X509_add_ext(certificate, address, -1);
    X509_EXTENSION_free(address);
    X509_sign(certificate, key.get(), EVP_sha256());
    const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path().c_str(), "w"), BIO_free);
    PEM_write_bio_X509(file.get(), certificate);
    PEM_write_bio_PrivateKey(file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }
};

}  // namespace brownout::resilience::test
