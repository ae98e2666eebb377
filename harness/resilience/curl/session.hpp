#pragma once

#include <curl/curl.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace brownout::resilience::curl {

/// A pair of libcurl's handles, with the connections, addresses and trusted roots that they keep from one
/// request to the next. One transfer uses it at a time.
class Session {
 public:
  /// The one that was used last, or a new one.
  static std::unique_ptr<Session> borrow();
  static void give_back(std::unique_ptr<Session> session);

  Session();

  CURLM* multi() const { return multi_.get(); }
  CURL* easy() const { return easy_.get(); }

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy(), option, value);
    if (code != CURLE_OK) throw std::runtime_error(curl_easy_strerror(code));
  }

  /// The system's certificates if the name is empty.
  void trust(const std::string& ca_file);

 private:
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{nullptr, curl_easy_cleanup};
};

}  // namespace brownout::resilience::curl
