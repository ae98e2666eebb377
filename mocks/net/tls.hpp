#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mocks/net/network.hpp"

struct ssl_ctx_st;

namespace brownout {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// How the reason begins when a stream ends for a failure of TLS itself.
inline constexpr std::string_view tls_failure = "TLS failed: ";

/// A certificate authority made for one run. Its keys exist only in this object's memory.
class Authority {
 public:
  /// Its certificates name localhost, the loopback addresses and `host`.
  explicit Authority(const std::string& host);
  ~Authority();

  /// From now on a client that asks for a name gets a certificate for that name. One that connects to an IP
  /// address
  /// asks for none, so those among `hosts` go into the usual certificate.
  void vouch_for_any_name(const std::vector<std::string>& hosts);

  std::string certificate_pem() const;
  /// What a server shows under this fault: a good certificate, or one of the bad ones.
  TlsContext server_context(ConnectFault connect_fault);
  /// For a client that trusts this authority alone.
  TlsContext client_context();

 private:
  struct Keys;
  std::unique_ptr<Keys> keys_;
};

/// These certificates as a PKCS#12 file without a password, marked so that Java trusts them.
std::string java_trust_store(std::string_view pem);

/// Whether this is the certificate of such an authority, and nothing else.
bool is_own_authority(std::string_view pem);

/// For a client that trusts the system's roots, or those that SSL_CERT_FILE names.
TlsContext system_client_context();
/// Where the system keeps its roots.
std::string system_roots_file();

/// To whom HTTP/2 is offered in the handshake.
enum class Http2Offer { never, if_nothing_else, always };

std::unique_ptr<Stream> tls_server(std::unique_ptr<Stream> transport, const TlsContext& context,
                                   bool or_plain, Http2Offer offer);
/// A certificate that is not good for `host` ends the stream as `unreachable`, with nothing sent.
std::unique_ptr<Stream> tls_client(std::unique_ptr<Stream> transport, const TlsContext& context,
                                   const std::string& host, Http2Offer offer = Http2Offer::never);

/// Makes a server's context choose the protocol by the `offer` of each stream.
void choose_protocol_by_offer(ssl_ctx_st& context);

}  // namespace brownout
