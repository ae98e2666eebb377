#include <curl/curl.h>

#include <cstdlib>

#include <brownout/resilience/curl.hpp>
#include <brownout/resilience/detail/http_call.hpp>

namespace brownout::resilience::curl {
namespace {

using detail::transfer_error;
using detail::TransferFault;

std::string without_blanks(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first));
}

/// One request on a connection of its own. On a reused one that drops, libcurl would repeat a write unasked.
class Transfer {
 public:
  explicit Transfer(const detail::HttpCall& call) : request_(call.request) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_.reset(curl_multi_init());
    easy_.reset(curl_easy_init());
    if (started != CURLE_OK || !multi_ || !easy_) throw std::runtime_error("libcurl cannot start");
    set_request();
    set_headers();
    set_trust();
    set_callbacks();
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  /// The stop is the only time limit, so it holds from the look-up to the last byte.
  Result<HttpReply> perform(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_.get()); });
    check(curl_multi_add_handle(multi_.get(), easy_.get()));
    constexpr int hour_in_ms = 3'600'000;
    for (int running = 0; !stop.stop_requested();) {
      check(curl_multi_perform(multi_.get(), &running));
      if (running == 0) return outcome(curl_multi_info_read(multi_.get(), &running)->data.result);
      check(curl_multi_poll(multi_.get(), nullptr, 0, hour_in_ms, nullptr));
    }
    return transfer_error(TransferFault::broken, "the transfer was stopped");
  }

 private:
  static void check(CURLMcode code) {
    if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy_.get(), option, value);
    if (code != CURLE_OK) throw std::runtime_error(curl_easy_strerror(code));
  }

  void set_request() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    // Or the end of a transfer would wait for a look-up that is still under way.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request_.body.empty() && detail::kind_of_method(request_.method) == detail::MethodKind::read) return;
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }

  void set_headers() {
    const auto add = [this](const std::string& line) {
      curl_slist* longer = curl_slist_append(headers_.get(), line.c_str());
      if (!longer) throw std::bad_alloc();
      if (!headers_) headers_.reset(longer);
    };
    // To libcurl, "Name;" is an empty header, and "Name:" leaves out one of its own.
    for (const auto& [name, value] : request_.headers) {
      add(std::string(name).append(without_blanks(value).empty() ? ";" : ": ").append(without_blanks(value)));
    }
    for (const std::string name : {"Expect", "Content-Type"}) {
      if (header_value(request_.headers, name).empty()) add(name + ":");
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  /// OpenSSL reads this variable, as does the curl program, but libcurl does not.
  void set_trust() {
    const char* file = request_.ca_file.empty() ? std::getenv("SSL_CERT_FILE") : request_.ca_file.c_str();
    if (file && *file) set(CURLOPT_CAINFO, file);
    if (!request_.ca_file.empty()) curl_easy_setopt(easy_.get(), CURLOPT_CAPATH, nullptr);
  }

  template <bool (Transfer::*take)(std::string_view)>
  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t size, void* self) noexcept {
    try {
      return (static_cast<Transfer*>(self)->*take)({bytes, size}) ? size : 0;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  void set_callbacks() {
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_HEADERFUNCTION, on_bytes<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_bytes<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_PREREQDATA, this);
    set(
        CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
          static_cast<Transfer*>(self)->sent_ = true;
          return CURL_PREREQFUNC_OK;
        });
  }

  bool take_header(std::string_view line) {
    head_size_ += line.size();
    if (line.starts_with("HTTP/")) {
      reply_.headers.clear();  // those of a 1xx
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

  Result<HttpReply> outcome(CURLcode code) {
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    reply_.status = static_cast<int>(status);
    // libcurl takes a connection that closes in the middle of the headers for a reply without a body.
    if (code == CURLE_OK && (!head_is_whole_ || status < 200)) code = CURLE_PARTIAL_FILE;
    if (code == CURLE_OK) return std::move(reply_);
    if (code == CURLE_WRITE_ERROR) return transfer_error(TransferFault::too_long, "the reply is too long");
    return transfer_error(fault_of(code), curl_easy_strerror(code));
  }

  TransferFault fault_of(CURLcode code) const {
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
      return TransferFault::certificate;
    if (!sent_) return TransferFault::unreachable;
    const bool garbled = code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY;
    return garbled ? TransferFault::not_http : TransferFault::broken;
  }

  const HttpRequest& request_;
  HttpReply reply_;
  std::size_t head_size_ = 0;
  bool sent_ = false;
  bool head_is_whole_ = false;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{nullptr, curl_easy_cleanup};
};

Result<HttpReply> perform(const detail::HttpCall& call) {
  const auto try_once = [&call](const Attempt& attempt) {
    Result<HttpReply> reply = Transfer(call).perform(attempt.stop());
    if (!reply) return reply;
    return detail::judge_reply(call.request, std::move(reply).value(), clock_of(call.context).date());
  };
  return run(call.policy, try_once, call.context);
}

}  // namespace

Result<HttpReply> send(const Policy& policy, HttpRequest request, Context context) {
  const Result<detail::HttpCall> call = detail::prepare_call(std::move(request), policy, std::move(context));
  return call ? perform(call.value()) : call.error();
}

Result<HttpReply> send(const Attempt& attempt, HttpRequest request) {
  const Result<detail::HttpCall> call = detail::prepare_attempt(std::move(request), attempt);
  return call ? detail::for_outer_policy(call.value(), perform(call.value())) : call.error();
}

}  // namespace brownout::resilience::curl
