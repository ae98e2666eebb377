#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// What a request asks for, less what may differ between two attempts at it.
struct Payload {
  std::uint64_t target = 0;  ///< method, path and query
  std::uint64_t whole = 0;   ///< those and the body
  std::uint64_t terms = 0;   ///< the headers that a client changes when it is told 406, 412, 415, 416 or 417
};

/// Leaves out what the route's `ignore` names, the order of query fields, and a multipart boundary.
Payload payload_of(const ParsedRequest& parsed);

/// A digest without the fields that clients stamp on each attempt, such as `timestamp` and `nonce`.
std::uint64_t substance_of(const ParsedRequest& parsed);

/// The fields in which two requests differ, spelled as `ignore` takes them.
std::vector<std::string> differing_fields(const ParsedRequest& first, const ParsedRequest& second);

}  // namespace brownout
