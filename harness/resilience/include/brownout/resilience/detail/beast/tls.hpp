#pragma once

#include <memory>
#include <string>

#include <boost/asio/ssl/context.hpp>
#include <brownout/resilience/cache.hpp>
#include <brownout/resilience/detail/http_call.hpp>
#include <brownout/resilience/detail/immortal.hpp>

namespace brownout::resilience::detail {

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

/// The same for requests that may share a context, or a connection.
inline std::string tls_settings_of(const HttpRequest& request) {
  return request.ca_file + '\0' + request.cert_file + '\0' + request.key_file;
}

inline Result<TlsContext> load_tls_context(const HttpRequest& request) {
  namespace ssl = boost::asio::ssl;
  auto context = std::make_shared<ssl::context>(ssl::context::tls_client);
  context->set_verify_mode(ssl::verify_peer);
  // Or OpenSSL would ask on the terminal for the password of a key.
  context->set_password_callback([](std::size_t, ssl::context::password_purpose) { return std::string(); });
  try {
    request.ca_file.empty() ? context->set_default_verify_paths()
                            : context->load_verify_file(request.ca_file);
    if (request.cert_file.empty()) return context;
    context->use_certificate_chain_file(request.cert_file);
    context->use_private_key_file(request.key_file.empty() ? request.cert_file : request.key_file,
                                  ssl::context::pem);
  } catch (const boost::system::system_error& error) {
    return transfer_error(TransferFault::certificate,
                          std::string("cannot load a certificate or key: ") + error.what());
  }
  return context;
}

/// The system's roots are slow to read, so a context is kept, but not so long that a renewed file is missed.
inline Result<TlsContext> tls_context_for(const HttpRequest& request) {
  struct Contexts : Cache<TlsContext> {
    Contexts() : Cache(16) {}
  };
  Contexts& contexts = immortal<Contexts>();
  const std::string settings = tls_settings_of(request);
  const Moment now = std::chrono::steady_clock::now();
  if (const auto hit = contexts.get(settings, std::chrono::minutes(1), now)) return hit->value;
  Result<TlsContext> context = load_tls_context(request);
  if (context) contexts.put(settings, context.value(), now);
  return context;
}

inline bool expect_host(SSL* session, const std::string& host) {
  if (is_ip_address(host)) return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1;
  return SSL_set1_host(session, host.c_str()) == 1 && SSL_set_tlsext_host_name(session, host.c_str()) == 1;
}

}  // namespace brownout::resilience::detail
