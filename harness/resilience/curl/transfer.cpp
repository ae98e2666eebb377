#include "transfer.hpp"

#include <netdb.h>

#include <array>

#include <brownout/resilience/detail/name_lookup.hpp>

#include "descriptor.hpp"
#include "session.hpp"

namespace brownout::resilience::curl {
namespace {

using detail::transfer_error;
using detail::TransferFault;
using std::chrono::steady_clock;

std::string_view without_blanks(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

void check(CURLMcode code) {
  if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
}

class Lines {
 public:
  void add(const std::string& line) {
    curl_slist* longer = curl_slist_append(list_.get(), line.c_str());
    if (!longer) throw std::bad_alloc();
    if (!list_) list_.reset(longer);
  }

  curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list_{nullptr, curl_slist_free_all};
};

/// As CURLOPT_RESOLVE takes them.
std::string listed(const std::vector<std::string>& addresses) {
  std::string list;
  for (const std::string& address : addresses) {
    sockaddr_storage aligned{};
    address.copy(reinterpret_cast<char*>(&aligned), sizeof aligned);
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(reinterpret_cast<const sockaddr*>(&aligned), static_cast<socklen_t>(address.size()),
                  text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    const std::string plain = text.data();
    list += (list.empty() ? "" : ",") + (aligned.ss_family == AF_INET6 ? "[" + plain + "]" : plain);
  }
  return list;
}

bool needs_lookup(const std::string& host) {
  return !detail::is_ip_address(host) && host != "localhost" && !host.ends_with(".localhost");
}

class Transfer {
 public:
  Transfer(const detail::Hop& hop, const Attempt& attempt, Session& session)
      : hop_(hop),
        request_(hop.request),
        session_(session),
        stop_(attempt.stop()),
        host_(hop.proxy ? hop.proxy->host : hop.url.host),
        port_(hop.proxy ? hop.proxy->port : hop.url.port),
        // Each address gets a share of this time, so it must end with the attempt.
        connect_by_(later(steady_clock::now(), std::min(request_.connect_timeout,
                                                        attempt.time_left().value_or(Duration::max())))) {
    set_request();
    set_headers();
    set_connection();
    set_callbacks();
  }

  Result<HttpReply> perform() {
    const std::stop_callback wake(stop_, [this] { curl_multi_wakeup(session_.multi()); });
    is_unresolved_ = needs_lookup(host_);
    const CURLcode code = run(is_unresolved_ ? "-" + host_ + ":" + port_ : "", milliseconds_to_connect());
    if (!wants_lookup_) return outcome(code);
    Result<std::vector<std::string>> addresses = look_up();
    if (!addresses) return std::move(addresses).error();
    is_unresolved_ = false;
    return outcome(run_on_any(std::move(addresses).value()));
  }

  bool was_sent() const { return sent_; }

 private:
  void set_request() {
    session_.set(CURLOPT_URL, hop_.url.text().c_str());
    session_.set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    session_.set(CURLOPT_HTTPGET, 1L);
    if (request_.method == "HEAD") session_.set(CURLOPT_NOBODY, 1L);
    if (request_.body.empty() && detail::kind_of_method(request_.method) == detail::MethodKind::read) return;
    session_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    session_.set(CURLOPT_POSTFIELDS, request_.body.data());
    // To libcurl, "Name:" leaves out a header of its own.
    for (const std::string name : {"Expect", "Content-Type"}) {
      if (header_value(request_.headers, name).empty()) headers_.add(name + ":");
    }
  }

  void set_headers() {
    for (const auto& [name, value] : request_.headers) {
      const std::string_view text = without_blanks(value);
      headers_.add(std::string(name).append(text.empty() ? ";" : ": ").append(text));
    }
    session_.set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void set_connection() {
    session_.set(CURLOPT_PROXY, hop_.proxy ? hop_.proxy->text.c_str() : "");
    session_.set(CURLOPT_MAXAGE_CONN, static_cast<long>(hop_.longest_idle.count()));
    if (!hop_.url.secure) return;
    session_.trust(request_.ca_file);
    session_.set(CURLOPT_SSLCERT, or_null(request_.cert_file));
    session_.set(CURLOPT_SSLKEY, or_null(request_.key_file));
  }

  template <bool (Transfer::*take)(std::string_view)>
  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t size, void* self) noexcept {
    try {
      return (static_cast<Transfer*>(self)->*take)({bytes, size}) ? size : 0;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  /// If a reused connection drops before any reply, libcurl sends the request again on another, unasked.
  static int before_sending(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                            int /*local_port*/) {
    return std::exchange(static_cast<Transfer*>(self)->sent_, true) ? CURL_PREREQFUNC_ABORT
                                                                    : CURL_PREREQFUNC_OK;
  }

  /// libcurl either waits for its own look-up, past any timeout, or leaves it a thread with no bound on
  /// their number. So it is stopped here, and given the answer of ours.
  static int before_lookup(void* /*resolver*/, void* /*reserved*/, void* data) {
    Transfer& self = *static_cast<Transfer*>(data);
    self.wants_lookup_ = self.is_unresolved_ && !self.sent_;
    return self.wants_lookup_ || self.sent_ ? 1 : 0;
  }

  void set_callbacks() {
    session_.set(CURLOPT_HEADERFUNCTION, on_bytes<&Transfer::take_header>);
    session_.set(CURLOPT_WRITEFUNCTION, on_bytes<&Transfer::take_body>);
    session_.set(CURLOPT_PREREQFUNCTION, before_sending);
    session_.set(CURLOPT_RESOLVER_START_FUNCTION, before_lookup);
    for (const CURLoption data :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA, CURLOPT_RESOLVER_START_DATA})
      session_.set(data, this);
  }

  int milliseconds_to_connect() const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<Duration>(connect_by_ - steady_clock::now(), std::chrono::hours(24)));
    return static_cast<int>(std::max<std::int64_t>(left.count(), 1));
  }

  /// libcurl 7.88 spends all its time on an address that is silent, so each gets its turn at the front.
  CURLcode run_on_any(std::vector<std::string> addresses) {
    for (std::size_t left = addresses.size();; --left) {
      const CURLcode code = run(host_ + ":" + port_ + ":" + listed(addresses),
                                milliseconds_to_connect() / (left > 1 ? 2 : 1) + 1);
      if (code != CURLE_OPERATION_TIMEDOUT || sent_ || left == 1) return code;
      std::ranges::rotate(addresses, addresses.begin() + 1);
    }
  }

  /// `addresses` gives libcurl those of a name, or makes it forget them.
  CURLcode run(const std::string& addresses, long connect_milliseconds) {
    Lines resolved;
    if (!addresses.empty()) resolved.add(addresses);
    session_.set(CURLOPT_RESOLVE, resolved.get());
    session_.set(CURLOPT_CONNECTTIMEOUT_MS, connect_milliseconds);
    CURLM* multi = session_.multi();
    check(curl_multi_add_handle(multi, session_.easy()));
    const auto remove = [multi](CURL* easy) { curl_multi_remove_handle(multi, easy); };
    const std::unique_ptr<CURL, decltype(remove)> added(session_.easy(), remove);
    constexpr int hour_in_ms = 3'600'000;
    for (int running = 0; !stop_.stop_requested();) {
      check(curl_multi_perform(multi, &running));
      if (running == 0) return curl_multi_info_read(multi, &running)->data.result;
      check(curl_multi_poll(multi, nullptr, 0, hour_in_ms, nullptr));
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  Result<std::vector<std::string>> look_up() {
    const detail::NameLookup lookup(host_, port_);
    const detail::Descriptor ended(lookup.open_signal());
    for (curl_waitfd wait{ended.get(), CURL_WAIT_POLLIN, 0}; wait.revents == 0;) {
      if (stop_.stop_requested() || steady_clock::now() >= connect_by_)
        return detail::connect_timeout_error();
      check(curl_multi_poll(session_.multi(), &wait, 1, milliseconds_to_connect(), nullptr));
    }
    return lookup.addresses();
  }

  bool take_header(std::string_view line) {
    head_size_ += line.size();
    if (line.starts_with("HTTP/")) {
      reply_.headers.clear();  // those of a 1xx
      reply_.headers.reserve(16);
      head_is_whole_ = false;
    } else if (line == "\r\n" || line == "\n") {
      head_is_whole_ = true;
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos && !head_is_whole_) {
      reply_.headers.emplace_back(line.substr(0, colon), without_blanks(line.substr(colon + 1)));
    }
    return head_size_ <= detail::longest_head;
  }

  bool take_body(std::string_view piece) {
    if (piece.size() > request_.longest_reply - reply_.body.size()) return false;
    reply_.body += piece;
    return true;
  }

  int status_of(CURLINFO which) const {
    long status = 0;
    curl_easy_getinfo(session_.easy(), which, &status);
    return static_cast<int>(status);
  }

  Result<HttpReply> outcome(CURLcode code) {
    if (!sent_) return failure_to_connect(code);
    reply_.status = status_of(CURLINFO_RESPONSE_CODE);
    // libcurl takes a connection that closes in the middle of the headers for a reply without a body.
    if (code == CURLE_OK && (!head_is_whole_ || reply_.status < 200)) code = CURLE_PARTIAL_FILE;
    if (code == CURLE_OK) return std::move(reply_);
    if (stop_.stop_requested()) return transfer_error(TransferFault::aborted, "the transfer was stopped");
    if (code == CURLE_WRITE_ERROR) return transfer_error(TransferFault::too_long, "the reply is too long");
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY)
      return transfer_error(TransferFault::not_http, curl_easy_strerror(code));
    // These come from the repeat that was prevented.
    const bool dropped = code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_COULDNT_CONNECT ||
                         code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY;
    return transfer_error(TransferFault::broken,
                          dropped ? "the connection ended without a reply" : curl_easy_strerror(code));
  }

  Error failure_to_connect(CURLcode code) const {
    if (code == CURLE_OPERATION_TIMEDOUT || code == CURLE_ABORTED_BY_CALLBACK)
      return detail::connect_timeout_error();
    if (const int status = status_of(CURLINFO_HTTP_CONNECTCODE); status >= 300)
      return detail::tunnel_error(status);
    const bool is_certificate = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                                code == CURLE_SSL_CERTPROBLEM;
    return transfer_error(is_certificate ? TransferFault::certificate : TransferFault::unreachable,
                          curl_easy_strerror(code));
  }

  const detail::Hop& hop_;
  const HttpRequest& request_;
  Session& session_;
  const std::stop_token& stop_;
  const std::string& host_;  ///< that it connects to
  const std::string& port_;
  Moment connect_by_;
  Lines headers_;
  HttpReply reply_;
  std::size_t head_size_ = 0;
  bool is_unresolved_ = false;
  bool wants_lookup_ = false;
  bool sent_ = false;
  bool head_is_whole_ = false;
};

}  // namespace

Result<HttpReply> transfer(const detail::Hop& hop, const Attempt& attempt) {
  std::unique_ptr<Session> session = Session::borrow();
  Transfer transfer(hop, attempt, *session);
  Result<HttpReply> result = transfer.perform();
  // libcurl would keep a connection of HTTP/2 that has gone dead, and give it the retry too.
  if (result || !transfer.was_sent() || !hop.url.secure) Session::give_back(std::move(session));
  return result;
}

}  // namespace brownout::resilience::curl
