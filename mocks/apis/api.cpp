#include "mocks/apis/api.hpp"

namespace brownout {

std::span<const Api* const> all_apis() {
  static const std::array apis{&openai_api(), &anthropic_api()};
  return apis;
}

Reply usual_error(const Api* api, int status) {
  return api ? api->error(status, reason_phrase(status)) : error_reply(status, reason_phrase(status));
}

}  // namespace brownout
