#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mocks/routing/parsed_request.hpp"

// The body that a client sends to S3, and the checksums that go with it.
namespace brownout {

struct UploadedBody {
  std::string content;
  Pairs checksums;       ///< the headers and the trailers x-amz-checksum-*
  bool is_whole = true;  ///< and not cut a little beyond what a run may keep
};

/// SDKs may send a body in chunks of their own, each after a line with its size and perhaps a signature.
UploadedBody without_aws_chunks(std::string_view body);
/// As it came, since S3 does not unpack what it stores.
UploadedBody body_uploaded_by(const ParsedRequest& parsed);
/// The error for a body that does not fit a checksum or the length that came with it.
std::optional<Reply> refusal_of_damage(const ParsedRequest& parsed, const UploadedBody& body);

}  // namespace brownout
