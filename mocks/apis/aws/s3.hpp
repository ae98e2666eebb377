#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mocks/apis/api.hpp"

// Objects and multipart uploads. Every bucket exists.
namespace brownout {

struct S3Address {
  std::string bucket;  ///< empty for the service itself, or a host whose bucket cannot be told
  std::string key;

  /// "/bucket/key", by which an object is kept.
  std::string path() const { return bucket.empty() ? "/" + key : "/" + bucket + "/" + key; }
};

/// From its path, or from its host and its path.
S3Address s3_address_of(const ParsedRequest& parsed);
/// The paths of the objects that a request to that endpoint is about.
std::vector<std::string> s3_objects_of(const ParsedRequest& parsed, const S3Address& address,
                                       std::string_view endpoint);

std::vector<RouteSpec> s3_routes();
/// Empty if it is nothing that the mock of S3 does.
std::string_view s3_endpoint_of(const ParsedRequest& parsed, const S3Address& address);

Reply s3_answer(const ApiRequest& request);
/// Of the endpoints that only tell what is there. Nothing for any other.
std::optional<Reply> s3_listing(const ApiRequest& request, const S3Address& address);

/// The texts between each pair of these tags. Enough for the flat lists that clients send.
std::vector<std::string> texts_within(std::string_view xml, std::string_view tag);
bool has_parameter(const ParsedRequest& parsed, std::string_view name);
int whole_number_in(std::string_view text, int otherwise = 0);
/// Its ETag and when it was written, as elements of XML.
std::string s3_version_of(const S3Object& object);

}  // namespace brownout
