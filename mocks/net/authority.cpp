#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <stdexcept>

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/random.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;
using std::chrono::days;

void ensure(bool done) {
  if (!done) throw std::runtime_error("OpenSSL could not make a certificate");
}

struct Identity {
  Key key;
  Certificate certificate;
};

struct CertificateTerms {
  std::string name;
  std::string hosts;  ///< empty for an authority
  // A warped run can pass months in seconds.
  days valid_until{397};
};

std::uint64_t unpredictable() {
  std::uint64_t value = 0;
  ensure(RAND_bytes(reinterpret_cast<unsigned char*>(&value), sizeof value) == 1);
  return value;
}

void add_extension(X509* certificate, X509* issuer, int nid, const std::string& value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, nid, value.c_str()),
                                                  X509_EXTENSION_free);
  ensure(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

/// Without an issuer it signs itself. The extensions are those that strict verifiers ask for.
Identity issue(const CertificateTerms& terms, const Identity* issuer) {
  Identity made{{EVP_EC_gen("P-256"), EVP_PKEY_free}, {X509_new(), X509_free}};
  ensure(made.key && made.certificate);
  X509* certificate = made.certificate.get();
  const Identity& signer = issuer ? *issuer : made;
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), (unpredictable() >> 1) | 1);
  X509_time_adj_ex(X509_getm_notBefore(certificate), -30, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), static_cast<int>(terms.valid_until.count()), 0, nullptr);
  const std::shared_ptr<X509_NAME> name(X509_NAME_new(), X509_NAME_free);
  X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(terms.name.c_str()), -1, -1, 0);
  X509_set_subject_name(certificate, name.get());
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509_set_pubkey(certificate, made.key.get());
  const auto extend = [&](int nid, const std::string& value) {
    add_extension(certificate, signer.certificate.get(), nid, value);
  };
  extend(NID_subject_key_identifier, "hash");
  extend(NID_basic_constraints, issuer ? "critical,CA:FALSE" : "critical,CA:TRUE");
  extend(NID_key_usage, issuer ? "critical,digitalSignature" : "critical,keyCertSign,cRLSign");
  if (issuer) {
    extend(NID_authority_key_identifier, "keyid");
    extend(NID_ext_key_usage, "serverAuth");
    extend(NID_subject_alt_name, terms.hosts);
  }
  ensure(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

constexpr std::string_view authority_name = "brownout ";

Identity new_authority() {
  return issue({.name = std::string(authority_name) + token(unpredictable())}, nullptr);
}

std::string written(const auto& write) {
  const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
  ensure(out && write(out.get()));
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

TlsContext new_context(const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  ensure(context != nullptr);
  return context;
}

}  // namespace

struct Authority::Keys {
  /// With no name, the certificate is for `hosts`.
  const TlsContext& server(ConnectFault connect_fault, const std::string& name);
  static int on_server_name(SSL* session, int* alert, void* keys);

  Identity root = new_authority();
  std::string hosts;
  bool any_name = false;
  std::map<std::pair<ConnectFault, std::string>, TlsContext> servers;
  TlsContext client;
};

int Authority::Keys::on_server_name(SSL* session, int* /*alert*/, void* keys) try {
  constexpr std::size_t most_names = 2000;
  Keys& own = *static_cast<Keys*>(keys);
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (!name || own.servers.size() > most_names || !std::ranges::all_of(std::string_view(name), is_plain))
    return SSL_TLSEXT_ERR_OK;
  const auto usual = std::ranges::find(own.servers, SSL_get_SSL_CTX(session),
                                       [](const auto& entry) { return entry.second.get(); });
  if (usual != own.servers.end()) SSL_set_SSL_CTX(session, own.server(usual->first.first, name).get());
  return SSL_TLSEXT_ERR_OK;
} catch (const std::exception&) {
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

Authority::Authority(const std::string& host) : keys_(std::make_unique<Keys>()) {
  keys_->hosts = fmt::format("DNS:localhost,IP:127.0.0.1,IP:::1,IP:{}", host);
}

Authority::~Authority() = default;

std::string java_trust_store(std::string_view pem) {
  const std::shared_ptr<BIO> in(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const std::shared_ptr<ASN1_OBJECT> trusted_for(OBJ_txt2obj("2.16.840.1.113894.746875.1.1", 1),
                                                 ASN1_OBJECT_free);
  STACK_OF(PKCS12_SAFEBAG)* bags = nullptr;
  int number = 0;
  while (const Certificate certificate{PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr), X509_free}) {
    PKCS12_SAFEBAG* bag = PKCS12_add_cert(&bags, certificate.get());
    ensure(bag && PKCS12_add_friendlyname(bag, fmt::format("root {}", ++number).c_str(), -1) == 1);
    // OpenSSL has no call for an attribute whose value is an object's id.
    auto* attributes = const_cast<STACK_OF(X509_ATTRIBUTE)*>(PKCS12_SAFEBAG_get0_attrs(bag));
    ensure(X509at_add1_attr_by_OBJ(
               &attributes, trusted_for.get(), V_ASN1_OBJECT,
               reinterpret_cast<const unsigned char*>(OBJ_nid2obj(NID_anyExtendedKeyUsage)), -1) != nullptr);
  }
  STACK_OF(PKCS7)* safes = nullptr;
  PKCS12_add_safe(&safes, bags, -1, 0, nullptr);
  const std::shared_ptr<PKCS12> store(PKCS12_add_safes(safes, 0), PKCS12_free);
  sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
  sk_PKCS7_pop_free(safes, PKCS7_free);
  ERR_clear_error();
  return written([&](BIO* out) { return store && i2d_PKCS12_bio(out, store.get()) == 1; });
}

bool is_own_authority(std::string_view pem) {
  const std::shared_ptr<BIO> in(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const std::shared_ptr<X509> certificate(PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr), X509_free);
  if (!certificate || pem.rfind("-----BEGIN") != 0) return false;
  std::array<char, 64> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate.get()), NID_commonName, name.data(),
                            name.size());
  return std::string_view(name.data()).starts_with(authority_name);
}

std::string Authority::certificate_pem() const {
  return written([&](BIO* out) { return PEM_write_bio_X509(out, keys_->root.certificate.get()) == 1; });
}

void Authority::vouch_for_any_name(const std::vector<std::string>& hosts) {
  keys_->any_name = true;
  for (const auto& host : hosts) {
    const std::shared_ptr<ASN1_OCTET_STRING> address(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free);
    if (address) keys_->hosts += ",IP:" + host;
  }
}

TlsContext Authority::server_context(ConnectFault connect_fault) { return keys_->server(connect_fault, ""); }

const TlsContext& Authority::Keys::server(ConnectFault connect_fault, const std::string& name) {
  TlsContext& context = servers[{connect_fault, name}];
  if (context) return context;
  CertificateTerms terms{.name = "brownout upstream",
                         .hosts = name.empty() ? hosts : fmt::format("DNS:{},{}", name, hosts)};
  if (connect_fault == ConnectFault::expired_certificate) terms.valid_until = days{-1};
  if (connect_fault == ConnectFault::wrong_name) terms.hosts = "DNS:wrong-name.invalid";
  const Identity issuer = connect_fault == ConnectFault::untrusted_certificate ? new_authority() : root;
  const Identity server = issue(terms, &issuer);
  context = new_context(TLS_server_method());
  ensure(SSL_CTX_use_certificate(context.get(), server.certificate.get()) == 1);
  ensure(SSL_CTX_use_PrivateKey(context.get(), server.key.get()) == 1);
  // A resumed session shows no certificate, and would hide a certificate fault from a correct client.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context.get(), 0);
  choose_protocol_by_offer(*context);
  if (any_name) {
    SSL_CTX_set_tlsext_servername_callback(context.get(), on_server_name);
    SSL_CTX_set_tlsext_servername_arg(context.get(), this);
  }
  return context;
}

TlsContext Authority::client_context() {
  if (!keys_->client) {
    keys_->client = new_context(TLS_client_method());
    X509_STORE_add_cert(SSL_CTX_get_cert_store(keys_->client.get()), keys_->root.certificate.get());
  }
  return keys_->client;
}

TlsContext system_client_context() {
  static const TlsContext context = [] {
    auto made = new_context(TLS_client_method());
    SSL_CTX_set_default_verify_paths(made.get());
    return made;
  }();
  return context;
}

std::string system_roots_file() { return X509_get_default_cert_file(); }

}  // namespace brownout
