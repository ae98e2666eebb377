#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "core/base/percent.hpp"
#include "mocks/apis/aws/aws.hpp"
#include "mocks/http/ranges.hpp"
#include "mocks/limits.hpp"
#include "mocks/routing/parsed_request.hpp"

// Objects and multipart uploads, addressed as /bucket/key. Every bucket exists.
namespace brownout {
namespace {

/// The texts between each pair of these tags. Enough for the flat lists that clients send.
std::vector<std::string_view> texts_within(std::string_view xml, std::string_view tag) {
  std::vector<std::string_view> texts;
  const auto open = fmt::format("<{}>", tag);
  for (auto at = xml.find(open); at != std::string_view::npos; at = xml.find(open)) {
    xml.remove_prefix(at + open.size());
    texts.push_back(xml.substr(0, xml.find('<')));
  }
  return texts;
}

int whole_number_in(std::string_view text, int otherwise = 0) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

std::string as_listed_object(std::string_view key, const S3Object& object) {
  return fmt::format(
      "<Contents>{}{}<Size>{}</Size><LastModified>2024-01-02T03:04:05.000Z</LastModified></Contents>",
      xml_element("Key", key), xml_element("ETag", object.etag), object.content->size());
}

/// As it came, since S3 does not unpack what it stores. It ends a little beyond what a run may keep.
std::string whole_body(const ParsedRequest& parsed) {
  const Request& request = parsed.request();
  std::string body = request.body;
  if (request.rest) {
    body.resize(
        std::min<std::uint64_t>(request.body_bytes, limits::stored_object_bytes + limits::body_in_memory));
    std::ignore = std::fseek(request.rest.get(), 0, SEEK_SET);
    body.resize(request.body.size() + std::fread(&body[request.body.size()], 1,
                                                 body.size() - request.body.size(), request.rest.get()));
  }
  return parsed.meaning().body ? without_aws_chunks(body) : body;
}

class S3Request {
 public:
  explicit S3Request(const ApiRequest& request)
      : request_(request),
        parsed_(request.parsed),
        memory_(request.memory),
        path_(*parsed_.field("request.path")) {}

  Reply put_object() const {
    if (field("header.If-None-Match") == "*" && memory_.objects.contains(path_))
      return aws_error(parsed_, 412, "The object exists");
    const auto object = content();
    if (!object) return aws_error(parsed_, 404, "There is no such object to copy", "NoSuchKey");
    if (request_.commits) memory_.objects[path_] = *object;
    return written(*object, "CopyObjectResult");
  }

  Reply get_object() const {
    const auto found = memory_.objects.find(path_);
    if (found == memory_.objects.end()) return aws_error(parsed_, 404, "There is no such object");
    const S3Object& object = found->second;
    if (memory_.is_full)
      memory_.error =
          fmt::format("the mock of S3 keeps {} MiB a run, and an object was read after more was written",
                      limits::stored_object_bytes >> 20);
    Reply reply{.headers = object.headers, .body = *object.content};
    add_header(reply.headers, "Content-Type", "binary/octet-stream");
    reply.headers.insert(reply.headers.end(),
                         {{"ETag", object.etag}, {"Last-Modified", "Tue, 02 Jan 2024 03:04:05 GMT"}});
    return reply;
  }

  Reply delete_object() const {
    if (request_.commits) memory_.objects.erase(path_);
    return {.status = 204};
  }

  Reply list_objects() const {
    constexpr int most_keys = 1000;
    const std::string bucket = "/" + parsed_.segments()[0] + "/";
    const std::string prefix = field("query.prefix");
    const std::string delimiter = field("query.delimiter");
    const int wanted = std::min(whole_number_in(field("query.max-keys"), most_keys), most_keys);
    std::string last =
        std::max({field("query.start-after"), field("query.marker"), field("query.continuation-token")});
    std::string listed;
    int count = 0;
    bool has_more = false;
    for (auto entry = memory_.objects.lower_bound(bucket + prefix);
         entry != memory_.objects.end() && entry->first.starts_with(bucket + prefix); ++entry) {
      const std::string key = entry->first.substr(bucket.size());
      const auto end = delimiter.empty() ? std::string::npos : key.find(delimiter, prefix.size());
      const std::string name = end == std::string::npos ? key : key.substr(0, end + delimiter.size());
      if (name <= last) continue;
      has_more = count == wanted;
      if (has_more) break;
      ++count;
      last = name;
      listed += end == std::string::npos
                    ? as_listed_object(key, entry->second)
                    : fmt::format("<CommonPrefixes>{}</CommonPrefixes>", xml_element("Prefix", name));
    }
    if (has_more) listed += xml_element("NextContinuationToken", last) + xml_element("NextMarker", last);
    return xml_reply(200, "ListBucketResult",
                     fmt::format("{}<KeyCount>{}</KeyCount><IsTruncated>{}</IsTruncated>{}",
                                 xml_element("Name", parsed_.segments()[0]), count, has_more, listed));
  }

  Reply create_upload() const {
    if (request_.commits) memory_.uploads[request_.id] = {kept_headers()};
    return xml_reply(200, "InitiateMultipartUploadResult",
                     bucket_and_key() + xml_element("UploadId", request_.id));
  }

  Reply upload_part() const {
    const auto upload = memory_.uploads.find(field("query.uploadId"));
    const auto part = content();
    if (upload == memory_.uploads.end() || !part) return aws_error(parsed_, 404, "There is no such upload");
    if (request_.commits) upload->second.parts[whole_number_in(field("query.partNumber"))] = *part;
    return written(*part, "CopyPartResult");
  }

  Reply complete_upload() const {
    const auto upload = memory_.uploads.find(field("query.uploadId"));
    if (upload == memory_.uploads.end()) return aws_error(parsed_, 404, "There is no such upload");
    const auto numbers = texts_within(parsed_.body(), "PartNumber");
    const auto etags = texts_within(parsed_.body(), "ETag");
    if (numbers.empty() || etags.size() != numbers.size())
      return aws_error(parsed_, 400, "An upload needs parts, each with its ETag", "MalformedXML");
    std::string content;
    std::string digests;
    int last = 0;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const auto part = upload->second.parts.find(whole_number_in(numbers[i]));
      // Its quotes may be there, escaped or not.
      if (part == upload->second.parts.end() ||
          etags[i].find(part->second.etag.substr(1, part->second.etag.size() - 2)) == std::string_view::npos)
        return aws_error(parsed_, 400, "A part was never uploaded, or has another ETag", "InvalidPart");
      if (std::exchange(last, part->first) >= part->first)
        return aws_error(parsed_, 400, "The parts are not in order", "InvalidPartOrder");
      digests += part->second.etag;
      content += *part->second.content;
      if (content.size() > limits::stored_object_bytes) break;
    }
    S3Object object = stored(std::move(content), upload->second.headers);
    object.etag = fmt::format(R"("{}-{}")", md5_of(digests), numbers.size());
    if (request_.commits) {
      memory_.objects[path_] = object;
      memory_.uploads.erase(upload);
    }
    return xml_reply(200, "CompleteMultipartUploadResult",
                     bucket_and_key() + xml_element("ETag", object.etag));
  }

  Reply abort_upload() const {
    if (request_.commits) memory_.uploads.erase(field("query.uploadId"));
    return {.status = 204};
  }

 private:
  std::string field(std::string_view name) const { return *parsed_.field(name); }

  std::string bucket_and_key() const {
    return xml_element("Bucket", parsed_.segments()[0]) +
           xml_element("Key", path_.substr(path_.find('/', 1) + 1));
  }

  Pairs kept_headers() const {
    Pairs kept;
    std::ranges::copy_if(parsed_.request().head.headers, std::back_inserter(kept), [](const auto& header) {
      return iequals(header.first, "Content-Type") || lower(header.first).starts_with("x-amz-meta-");
    });
    return kept;
  }

  /// What the request carries, or names as its source.
  std::optional<S3Object> content() const {
    const std::string source = percent_decoded(field("header.x-amz-copy-source"));
    if (source.empty()) return stored(whole_body(parsed_), kept_headers());
    const auto found = memory_.objects.find(source.starts_with('/') ? source : "/" + source);
    if (found == memory_.objects.end()) return std::nullopt;
    const std::string range = field("header.x-amz-copy-source-range");
    if (range.empty()) return found->second;
    Reply part{.body = *found->second.content};
    narrow_to_range(part, {.method = "GET", .headers = {{"Range", range}}});
    return stored(std::move(part.body), {});
  }

  S3Object stored(std::string content, Pairs headers) const {
    memory_.stored_bytes += request_.commits ? content.size() : 0;
    if (memory_.stored_bytes > limits::stored_object_bytes) {
      memory_.is_full = true;
      content.clear();
    }
    std::string etag = '"' + md5_of(content) + '"';
    return {std::make_shared<std::string>(std::move(content)), std::move(etag), std::move(headers)};
  }

  Reply written(const S3Object& object, std::string_view root_of_copy) const {
    if (!field("header.x-amz-copy-source").empty())
      return xml_reply(200, root_of_copy, xml_element("ETag", object.etag));
    Reply reply{.headers = {{"ETag", object.etag}}};
    std::ranges::copy_if(
        parsed_.request().head.headers, std::back_inserter(reply.headers),
        [](const auto& header) { return lower(header.first).starts_with("x-amz-checksum-"); });
    return reply;
  }

  const ApiRequest& request_;
  const ParsedRequest& parsed_;
  ApiMemory& memory_;
  std::string path_;
};

}  // namespace

std::vector<RouteSpec> s3_routes() {
  RouteSpec put = ready_route("put_object", "PUT /{bucket}/**");
  put.effect = true;
  put.ref = "{{request.path}}";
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
  remove.ends = 0;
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
          ready_route("bucket", "* /{bucket}")};
}

std::string_view s3_endpoint_of(const ParsedRequest& parsed) {
  if (parsed.segments().empty() || aws_service_of(parsed) != "s3") return "";
  const Pairs& query = parsed.query_fields();
  const auto has = [&](std::string_view name) {
    return std::ranges::count(query, name, &Pairs::value_type::first) > 0;
  };
  const std::string& method = parsed.method();
  const bool names_object = parsed.segments().size() > 1;
  if (names_object && has("uploadId"))
    return method == "PUT"      ? "upload_part"
           : method == "POST"   ? "complete_upload"
           : method == "DELETE" ? "abort_upload"
                                : "";
  if (names_object && has("uploads")) return method == "POST" ? "create_upload" : "";
  // A name with no value, such as ?acl or ?tagging, is about something other than the content.
  const auto is_other_thing = [](const auto& field) {
    return field.second.empty() && field.first != "prefix" && field.first != "delimiter" &&
           field.first != "marker" && field.first != "start-after";
  };
  if (std::ranges::any_of(query, is_other_thing)) return "";
  if (!names_object) return method == "GET" ? "list_objects" : method == "POST" ? "" : "bucket";
  return method == "PUT"      ? "put_object"
         : method == "DELETE" ? "delete_object"
         : is_write(method)   ? ""
                              : "get_object";
}

Reply s3_answer(const ApiRequest& request) {
  static const std::map<std::string_view, Reply (S3Request::*)() const> answers{
      {"put_object", &S3Request::put_object},           {"get_object", &S3Request::get_object},
      {"delete_object", &S3Request::delete_object},     {"list_objects", &S3Request::list_objects},
      {"create_upload", &S3Request::create_upload},     {"upload_part", &S3Request::upload_part},
      {"complete_upload", &S3Request::complete_upload}, {"abort_upload", &S3Request::abort_upload}};
  const auto found = answers.find(request.parsed.route()->endpoint);
  return found == answers.end() ? Reply{} : (S3Request(request).*found->second)();
}

}  // namespace brownout
