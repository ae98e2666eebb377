#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>

#include <boost/json/fwd.hpp>

#include "core/base/strings.hpp"
#include "core/model/exchange_detail.hpp"

namespace brownout {

/// A request with its encodings undone.
struct DecodedRequest {
  std::span<const std::string> segments;
  const Pairs& query;
  const Pairs& headers;
  std::string_view body;
  const boost::json::value* json = nullptr;
  const Pairs& form;
  std::uint64_t digest_of_long_body = 0;  ///< set if `body` is only its beginning
};

/// What the route says about its requests' fields.
struct FieldHints {
  std::vector<std::string> ignored;  ///< with "path.0" for the first segment
  bool names_its_key = false;        ///< so no usual name holds it
};

struct FlatRequest {
  RequestFields fields;
  std::string key;  ///< the idempotency key, from any usual place
};

FlatRequest flatten(const DecodedRequest& request, const FieldHints& hints,
                    std::chrono::system_clock::time_point now);

/// "metadata[order]" as "metadata.order".
std::string dotted(std::string_view form_name);

}  // namespace brownout
