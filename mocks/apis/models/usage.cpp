#include "mocks/apis/models/usage.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "mocks/apis/models/completion.hpp"

namespace brownout {
namespace {

/// Within a string the quotes would be escaped, so no framing has to be taken off. A stream counts upwards.
int largest_count(std::string_view reply, std::initializer_list<std::string_view> keys) {
  constexpr int most = 100'000'000;
  int largest = 0;
  for (const auto key : keys) {
    const std::string quoted = fmt::format(R"("{}")", key);
    for (auto at = reply.find(quoted); at != std::string_view::npos; at = reply.find(quoted, at + 1)) {
      const auto digits =
          reply.substr(std::min(reply.find_first_not_of(": \t\r\n", at + quoted.size()), reply.size()));
      int count = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), count);
      largest = std::clamp(count, largest, most);
    }
  }
  return largest;
}

}  // namespace

int tokens_used(std::string_view reply, std::uint64_t request_bytes) {
  const int input = largest_count(
      reply, {"prompt_tokens", "input_tokens", "promptTokenCount", "inputTokens", "prompt_eval_count"});
  const int output = largest_count(
      reply, {"completion_tokens", "output_tokens", "candidatesTokenCount", "outputTokens", "eval_count"});
  const int total =
      std::max(input + output, largest_count(reply, {"total_tokens", "totalTokenCount", "totalTokens"}));
  return total > 0 ? total : tokens_in(request_bytes);
}

}  // namespace brownout
