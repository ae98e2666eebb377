#include <algorithm>
#include <charconv>

#include <boost/property_tree/xml_parser.hpp>

#include "mocks/apis/aws/aws.hpp"
#include "mocks/apis/aws/s3.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {
namespace {

std::string host_of(const ParsedRequest& parsed) {
  const std::string authority = *parsed.field("header.Host");
  return lower(authority.substr(0, authority.find(':')));
}

/// Of the service itself, which has the bucket in the path.
bool is_endpoint(const ParsedRequest& parsed, std::string_view host) {
  return host.starts_with("s3.") || host.starts_with("s3-") || host == "localhost" || host == "127.0.0.1" ||
         std::ranges::count(parsed.hosts(), host) > 0;
}

/// What stands before the shortest name of an endpoint.
std::string bucket_in_host(const ParsedRequest& parsed) {
  const std::string host = host_of(parsed);
  for (auto dot = host.rfind('.'); dot != std::string::npos && dot > 0 && !host.starts_with("s3.");
       dot = host.rfind('.', dot - 1)) {
    if (is_endpoint(parsed, std::string_view(host).substr(dot + 1))) return host.substr(0, dot);
  }
  return "";
}

/// Where a host's name does not show that it holds a bucket, a path of one segment may still be an object's.
bool is_about_object(const ParsedRequest& parsed) {
  const std::string operation = *parsed.field("query.x-id");
  const bool has_content = parsed.method() == "PUT" && parsed.query().empty() && !parsed.body().empty() &&
                           parsed.body().find("<CreateBucketConfiguration") == std::string_view::npos;
  // A listing has parameters, and the name of a bucket seldom has a dot.
  const bool is_plain = parsed.query().empty() &&
                        (parsed.method() == "GET" || parsed.path().find('.') != std::string_view::npos);
  return operation.ends_with("Object") || has_content || is_plain || has_parameter(parsed, "uploadId") ||
         (parsed.method() == "POST" && has_parameter(parsed, "uploads"));
}

std::string_view upload_endpoint(const std::string& method) {
  return method == "PUT"      ? "upload_part"
         : method == "POST"   ? "complete_upload"
         : method == "DELETE" ? "abort_upload"
                              : "list_parts";
}

}  // namespace

std::vector<std::string> texts_within(std::string_view xml, std::string_view tag) {
  std::vector<std::string> texts;
  const std::string open = "<" + std::string(tag) + ">";
  for (auto at = xml.find(open); at != std::string_view::npos; at = xml.find(open)) {
    xml.remove_prefix(at + open.size());
    // Only one element at a time is parsed, so no depth of nesting can exhaust the stack.
    std::istringstream element("<a>" + std::string(xml.substr(0, xml.find('<'))) + "</a>");
    boost::property_tree::ptree tree;
    try {
      read_xml(element, tree);
    } catch (const boost::property_tree::xml_parser_error&) {
      return {};
    }
    texts.push_back(tree.get("a", ""));
  }
  return texts;
}

bool has_parameter(const ParsedRequest& parsed, std::string_view name) {
  return std::ranges::count(parsed.query_fields(), name, &Pairs::value_type::first) > 0;
}

int whole_number_in(std::string_view text, int otherwise) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

S3Address s3_address_of(const ParsedRequest& parsed) {
  const std::string whole = *parsed.field("request.path");
  const std::string path = whole.substr(std::min<std::size_t>(whole.size(), 1));
  if (std::string bucket = bucket_in_host(parsed); !bucket.empty()) return {std::move(bucket), path};
  const auto slash = path.find('/');
  if (slash != std::string::npos) return {path.substr(0, slash), path.substr(slash + 1)};
  const auto is_wildcard = [](const std::string& pattern) { return pattern.starts_with('*'); };
  const bool may_hold_bucket =
      std::ranges::any_of(parsed.hosts(), is_wildcard) && !is_endpoint(parsed, host_of(parsed));
  return may_hold_bucket && is_about_object(parsed) ? S3Address{"", path} : S3Address{path};
}

std::vector<std::string> s3_objects_of(const ParsedRequest& parsed, const S3Address& address,
                                       std::string_view endpoint) {
  if (endpoint != "delete_objects")
    return address.key.empty() ? std::vector<std::string>() : std::vector{address.path()};
  auto paths = texts_within(parsed.body(), "Key");
  for (auto& path : paths) path = S3Address{address.bucket, path}.path();
  return paths;
}

std::vector<RouteSpec> s3_routes() {
  RouteSpec put = ready_route("put_object", "PUT /{bucket}/**");
  put.effect = true;
  put.ref = "{{request.object}}";
  RouteSpec create = ready_route("create_upload", "POST /{bucket}/**");
  // No client can abort an upload whose id was lost, and lifecycle rules are there for those.
  create.effect = create.expires = true;
  RouteSpec complete = ready_route("complete_upload", "POST /{bucket}/**");
  complete.effect = true;
  complete.idempotency = Idempotency::ref;
  RouteSpec abort = ready_route("abort_upload", "DELETE /{bucket}/**");
  complete.ref = complete.target = abort.target = "{{query.uploadId}}";
  complete.ends = abort.undoes = 1;
  RouteSpec remove = ready_route("delete_object", "DELETE /{bucket}/**");
  remove.target = put.ref;
  RouteSpec remove_many = ready_route("delete_objects", "POST /{bucket}");
  remove.ends = remove_many.ends = 0;
  RouteSpec get = ready_route("get_object", "GET /{bucket}/**");
  get.ranges = true;
  return {put,
          create,
          complete,
          abort,
          remove,
          get,
          ready_route("upload_part", "PUT /{bucket}/**"),
          ready_route("list_objects", "GET /{bucket}"),
          ready_route("bucket", "* /{bucket}"),
          remove_many,
          ready_route("list_parts", "GET /{bucket}/**"),
          ready_route("list_uploads", "GET /{bucket}"),
          ready_route("list_buckets", "GET /"),
          ready_route("get_setting", "GET /{bucket}/**")};
}

std::string_view s3_endpoint_of(const ParsedRequest& parsed, const S3Address& address) {
  if (aws_service_of(parsed) != "s3") return "";
  const auto has = [&](std::string_view name) { return has_parameter(parsed, name); };
  const std::string& method = parsed.method();
  const bool names_object = !address.key.empty();
  if (names_object && has("uploadId")) return upload_endpoint(method);
  if (has("uploads"))
    return method != (names_object ? "POST" : "GET") ? "" : names_object ? "create_upload" : "list_uploads";
  if (has("delete")) return method == "POST" && !names_object ? "delete_objects" : "";
  if (has("location") || has("versioning") || has("tagging")) return method == "GET" ? "get_setting" : "";
  // A name with no value, such as ?acl, is about something other than the content.
  const auto is_other_thing = [](const auto& field) {
    return field.second.empty() && !is_among(field.first, {"prefix", "delimiter", "marker", "start-after"});
  };
  if (std::ranges::any_of(parsed.query_fields(), is_other_thing) || method == "POST" || method == "PATCH")
    return "";
  if (names_object)
    return method == "PUT" ? "put_object" : method == "DELETE" ? "delete_object" : "get_object";
  if (method != "GET") return "bucket";
  return !address.bucket.empty() || has("list-type") || has("delimiter") || has("max-keys") ? "list_objects"
                                                                                            : "list_buckets";
}

}  // namespace brownout
