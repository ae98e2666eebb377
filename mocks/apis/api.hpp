#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mocks/spec.hpp"

namespace brownout {

class ParsedRequest;

enum class NamedError { rate_limit, overloaded, quota, context_length };
inline constexpr std::array<std::string_view, 4> named_errors{"rate_limit", "overloaded", "quota",
                                                              "context_length"};
constexpr bool is_permanent(NamedError error) {
  return error == NamedError::quota || error == NamedError::context_length;
}

/// An LLM provider's dialect, as far as its official SDKs depend on it.
class Api {
 public:
  struct Endpoint {
    std::string_view name;
    std::string_view request;
  };
  /// How the SDK is pointed at the mock, and kept from using a real key.
  struct Variables {
    std::string_view base_url;
    std::string_view base_path;
    std::string_view key;
    std::vector<std::string_view> other_keys;
  };

  virtual ~Api() = default;

  virtual std::string_view name() const = 0;
  /// Where its SDKs go by default.
  virtual std::string_view host() const = 0;
  virtual std::vector<Endpoint> endpoints() const = 0;
  virtual Variables variables() const = 0;

  virtual Reply answer(std::string_view endpoint, const Turn& turn, const ParsedRequest& parsed,
                       const std::string& id) const = 0;
  virtual Reply error(int status, std::string_view message) const = 0;
  virtual Reply named_error(NamedError error) const = 0;
  /// What a stream sends when it fails halfway.
  virtual std::string error_event(std::string_view endpoint) const = 0;
};

const Api& openai_api();
const Api& anthropic_api();
std::span<const Api* const> all_apis();

/// An error reply in the API's dialect, or a plain one.
Reply usual_error(const Api* api, int status);

}  // namespace brownout
