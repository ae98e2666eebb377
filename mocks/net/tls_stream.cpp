#include <array>
#include <new>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "mocks/net/tls.hpp"

namespace brownout {
namespace {

// As ALPN lists them, each after its length.
constexpr std::string_view http2_name = "\2h2";
constexpr std::string_view http1_name = "\10http/1.1";

const unsigned char* alpn_bytes(std::string_view list) {
  return reinterpret_cast<const unsigned char*>(list.data());
}

int choose_protocol(SSL* session, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const auto takes = [&](std::string_view name) {
    return SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, alpn_bytes(name),
                                 static_cast<unsigned>(name.size()), offered,
                                 offered_size) == OPENSSL_NPN_NEGOTIATED;
  };
  const Http2Offer offer = *static_cast<const Http2Offer*>(SSL_get_app_data(session));
  const bool is_offered =
      offer == Http2Offer::always || (offer == Http2Offer::if_nothing_else && !takes(http1_name));
  return is_offered && takes(http2_name) ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

/// TLS through memory buffers, so that it runs over any Stream and a fault still reaches the transport.
class TlsStream final : public Stream, private StreamReader {
 public:
  TlsStream(std::unique_ptr<Stream> transport, const TlsContext& context, Http2Offer offer)
      : transport_(std::move(transport)), session_(SSL_new(context.get()), SSL_free), offer_(offer) {
    if (!session_) throw std::bad_alloc();
    SSL_set_app_data(session_.get(), &offer_);
    SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  }

  ~TlsStream() override {
    if (broken_ || !handshake_done()) return;
    SSL_shutdown(session_.get());
    send_records();
  }

  SSL* session() { return session_.get(); }
  /// The first byte decides: no request begins as a handshake does.
  void allow_plain() { mode_ = Mode::undecided; }
  bool is_encrypted() const override { return mode_ == Mode::tls; }

  void start(StreamReader& reader) override {
    reader_ = &reader;
    transport_->start(*this);
    SSL_do_handshake(session_.get());
    send_records();
  }

  void write(std::string_view bytes) override {
    if (mode_ == Mode::plain) return transport_->write(bytes);
    if (broken_ || bytes.empty()) return;
    if (!handshake_done()) {
      early_ += bytes;
      return;
    }
    std::size_t written = 0;
    SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written);
    send_records();
  }

  std::size_t backlog() const override { return early_.size() + transport_->backlog(); }
  bool is_connecting() const override { return mode_ == Mode::tls && !handshake_done(); }
  void pause(bool paused) override { transport_->pause(paused); }
  void reset() override {
    broken_ = true;
    transport_->reset();
  }

 private:
  enum class Mode { tls, plain, undecided };

  bool handshake_done() const { return SSL_is_init_finished(session_.get()) == 1; }

  bool agreed_on_http2() const {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(session_.get(), &name, &size);
    return std::string_view(reinterpret_cast<const char*>(name), size) == http2_name.substr(1);
  }

  void send_records() {
    BIO* out = SSL_get_wbio(session_.get());
    char* bytes = nullptr;
    const auto size = BIO_get_mem_data(out, &bytes);
    if (size > 0) transport_->write({bytes, static_cast<std::size_t>(size)});
    std::ignore = BIO_reset(out);
  }

  /// Decrypts all that it can, and gives OpenSSL's reason for stopping.
  int decrypt(std::string& plain) {
    std::array<char, 16384> block{};
    std::size_t size = 0;
    ERR_clear_error();
    while (SSL_read_ex(session_.get(), block.data(), block.size(), &size) == 1)
      plain.append(block.data(), size);
    return SSL_get_error(session_.get(), 0);
  }

  void on_bytes(std::string_view bytes) override {
    if (!reader_) return;
    if (mode_ == Mode::undecided) mode_ = bytes.starts_with(SSL3_RT_HANDSHAKE) ? Mode::tls : Mode::plain;
    if (mode_ == Mode::plain) return reader_->on_bytes(bytes);
    BIO_write(SSL_get_rbio(session_.get()), bytes.data(), static_cast<int>(bytes.size()));
    std::string plain;
    const bool was_secured = handshake_done();
    const int stop = decrypt(plain);
    const bool failed = stop != SSL_ERROR_WANT_READ && stop != SSL_ERROR_ZERO_RETURN;
    const std::string why = failed ? failure() : "";
    broken_ = broken_ || failed;
    send_records();
    const std::weak_ptr alive = session_;
    if (!failed && !was_secured && handshake_done()) reader_->on_secured(agreed_on_http2());
    if (!alive.expired() && !failed && handshake_done() && !early_.empty()) {
      write(std::exchange(early_, {}));
      if (backlog() == 0) reader_->on_drained();
    }
    if (!alive.expired() && !plain.empty()) reader_->on_bytes(plain);
    if (alive.expired() || stop == SSL_ERROR_WANT_READ) return;
    on_end(failed ? StreamEnd::broken : StreamEnd::closed, why);
  }

  void on_end(StreamEnd how, std::string_view why) override {
    if (reader_) std::exchange(reader_, nullptr)->on_end(early_.empty() ? how : StreamEnd::unreachable, why);
  }

  void on_drained() override {
    if (reader_ && early_.empty()) reader_->on_drained();
  }

  std::string failure() const {
    const auto verdict = SSL_get_verify_result(session_.get());
    if (verdict != X509_V_OK)
      return std::string("bad certificate: ") + X509_verify_cert_error_string(verdict);
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    return std::string(tls_failure) + (reason ? reason : "no reason given");
  }

  std::unique_ptr<Stream> transport_;
  std::shared_ptr<SSL> session_;
  Http2Offer offer_;
  StreamReader* reader_ = nullptr;
  std::string early_;  ///< written before the handshake was over
  bool broken_ = false;
  Mode mode_ = Mode::tls;
};

}  // namespace

void choose_protocol_by_offer(SSL_CTX& context) {
  SSL_CTX_set_alpn_select_cb(&context, choose_protocol, nullptr);
}

std::unique_ptr<Stream> tls_server(std::unique_ptr<Stream> transport, const TlsContext& context,
                                   bool or_plain, Http2Offer offer) {
  auto stream = std::make_unique<TlsStream>(std::move(transport), context, offer);
  if (or_plain) stream->allow_plain();
  SSL_set_accept_state(stream->session());
  return stream;
}

std::unique_ptr<Stream> tls_client(std::unique_ptr<Stream> transport, const TlsContext& context,
                                   const std::string& host, Http2Offer offer) {
  auto stream = std::make_unique<TlsStream>(std::move(transport), context, offer);
  SSL* session = stream->session();
  if (offer == Http2Offer::always) {
    const std::string both = std::string(http2_name).append(http1_name);
    SSL_set_alpn_protos(session, alpn_bytes(both), static_cast<unsigned>(both.size()));
  }
  SSL_set_connect_state(session);
  SSL_set_verify(session, SSL_VERIFY_PEER, nullptr);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
    SSL_set1_host(session, host.c_str());
    SSL_set_tlsext_host_name(session, host.c_str());
  }
  return stream;
}

}  // namespace brownout
