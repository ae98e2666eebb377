#include "harness/checks/evidence/agent_requests.hpp"

#include "core/base/random.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

std::string last_word_of(const std::string& path) { return lower(path.substr(path.find_last_of("/:") + 1)); }

}  // namespace

bool asks_for_words(const Exchange& request) {
  if (!request.detail.request.asks_model) return false;
  const std::string operation = last_word_of(request.path);
  return operation.find("embed") == std::string::npos && !operation.ends_with("tokens");
}

std::uint64_t content_of(const Exchange& request) {
  std::uint64_t sum = 0;
  for (const Field& field : request.detail.request.fields) {
    if (field.role == FieldRole::content) sum += mix(digest(field.name), field.value);
  }
  return sum;
}

std::uint64_t errand_of(const Exchange& request) {
  return mix(digest(last_word_of(request.path)), content_of(request));
}

}  // namespace brownout
