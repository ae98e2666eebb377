#include "mocks/apis/aws/s3.hpp"

#include <algorithm>

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/percent.hpp"
#include "mocks/apis/aws/aws.hpp"
#include "mocks/apis/aws/s3_upload.hpp"
#include "mocks/http/date.hpp"
#include "mocks/http/preconditions.hpp"
#include "mocks/http/ranges.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

constexpr std::string_view copy_source = "x-amz-copy-source";

Pairs validators_of(const S3Object& object) {
  return {{"ETag", object.etag}, {"Last-Modified", http_date(object.modified)}};
}

Pairs metadata_in(const Pairs& headers) {
  Pairs kept;
  for (const auto& [name, value] : headers) {
    const std::string plain = lower(name);
    if (plain == "content-encoding") {
      auto codings = split(value, ',');
      std::erase_if(codings, [](std::string_view coding) { return trimmed(coding) == "aws-chunked"; });
      if (!codings.empty()) kept.emplace_back(name, trimmed(fmt::to_string(fmt::join(codings, ","))));
    } else if (plain.starts_with("x-amz-meta-")) {
      kept.emplace_back(plain, value);
    } else if (is_among(plain, {"content-type", "cache-control", "content-disposition", "content-language",
                                "expires", "x-amz-storage-class", "x-amz-server-side-encryption",
                                "x-amz-website-redirect-location"})) {
      kept.emplace_back(name, value);
    }
  }
  return kept;
}

/// Ends a request with an error of S3.
struct S3Refusal {
  Reply reply;
};

class S3Request {
 public:
  S3Request(const ApiRequest& request, S3Address address)
      : request_(request),
        parsed_(request.parsed),
        headers_(parsed_.request().head.headers),
        memory_(request.memory),
        address_(std::move(address)),
        path_(address_.path()) {}

  Reply put_object() const {
    require_conditions_of_write();
    const S3Object object = content();
    keep(object);
    return written(object, "CopyObjectResult");
  }

  Reply get_object() const {
    const S3Object& object = object_at(path_);
    if (memory_.is_full)
      memory_.error =
          fmt::format("the mock of S3 keeps {} MiB a run, and an object was read after more was written",
                      limits::stored_object_bytes >> 20);
    Reply reply{.headers = validators_of(object)};
    require(!has_changed_for(headers_, reply.headers), 412, "The object is not the one that was asked for");
    if (is_unchanged_for(headers_, reply.headers)) return {304, reply.headers};
    reply.body = *object.content;
    set_headers(reply.headers, object.headers);
    add_header(reply.headers, "Content-Type", "binary/octet-stream");
    // With these a client notices a body that was damaged on its way.
    if (find_header(headers_, "x-amz-checksum-mode") && !find_header(headers_, "Range"))
      set_headers(reply.headers, object.checksums);
    return reply;
  }

  Reply delete_object() const {
    if (memory_.objects.contains(path_)) require_conditions_of_write();
    if (request_.commits) memory_.objects.erase(path_);
    return {.status = 204};
  }

  Reply delete_objects() const {
    constexpr std::size_t most_keys = 1000;
    const auto keys = texts_within(parsed_.body(), "Key");
    require(!keys.empty() && keys.size() <= most_keys, 400, "A request deletes 1 to 1,000 objects",
            "MalformedXML");
    const bool is_quiet = texts_within(parsed_.body(), "Quiet") == std::vector<std::string>{"true"};
    std::string deleted;
    for (const auto& key : keys) {
      if (request_.commits) memory_.objects.erase(path_ + key);
      if (!is_quiet) deleted += fmt::format("<Deleted>{}</Deleted>", xml_element("Key", key));
    }
    return xml_reply(200, "DeleteResult", deleted);
  }

  Reply bucket() const {
    if (parsed_.method() != "DELETE") {
      if (request_.commits && parsed_.method() == "PUT") memory_.buckets.insert(address_.bucket);
      return {};
    }
    const auto first = memory_.objects.lower_bound(path_);
    require(first == memory_.objects.end() || !first->first.starts_with(path_), 409,
            "The bucket is not empty", "BucketNotEmpty");
    if (request_.commits) memory_.buckets.erase(address_.bucket);
    return {.status = 204};
  }

  Reply create_upload() const {
    if (request_.commits) memory_.uploads[request_.id] = {path_, now(), metadata_in(headers_)};
    return xml_reply(200, "InitiateMultipartUploadResult",
                     bucket_and_key() + xml_element("UploadId", request_.id));
  }

  Reply upload_part() const {
    constexpr int most_parts = 10'000;
    S3Upload& upload = own_upload();
    const int number = whole_number_in(field("query.partNumber"));
    require(number >= 1 && number <= most_parts, 400, "A part has a number from 1 to 10,000",
            "InvalidArgument");
    const S3Object part = content();
    if (request_.commits) upload.parts[number] = part;
    return written(part, "CopyPartResult");
  }

  Reply complete_upload() const {
    const S3Upload& upload = own_upload();
    const auto parts = parts_named(upload);
    require_conditions_of_write();
    std::string content;
    std::string digests;
    std::size_t size = 0;
    for (const S3Object* part : parts) {
      digests += boost::algorithm::unhex(part->etag.substr(1, part->etag.size() - 2));
      size += part->size;
      if (content.size() <= limits::stored_object_bytes) content += *part->content;
    }
    S3Object object = stored(std::move(content), upload.headers);
    object.size = size;
    object.etag = fmt::format(R"("{}-{}")", md5_of(digests), parts.size());
    keep(object);
    if (request_.commits) memory_.uploads.erase(field("query.uploadId"));
    return xml_reply(200, "CompleteMultipartUploadResult",
                     bucket_and_key() + xml_element("ETag", object.etag));
  }

  Reply abort_upload() const {
    if (request_.commits) memory_.uploads.erase(field("query.uploadId"));
    return {.status = 204};
  }

 private:
  std::string field(std::string_view name) const { return *parsed_.field(name); }
  std::chrono::sys_seconds now() const { return std::chrono::floor<std::chrono::seconds>(request_.calendar); }
  std::string bucket_and_key() const {
    return xml_element("Bucket", address_.bucket) + xml_element("Key", address_.key);
  }

  void require(bool holds, int status, std::string_view message, std::string_view code = "") const {
    if (!holds) throw S3Refusal{aws_error(parsed_, status, message, code)};
  }

  const S3Object& object_at(const std::string& path) const {
    require(memory_.objects.contains(path), 404, "There is no such object", "NoSuchKey");
    return memory_.objects.at(path);
  }

  S3Upload& own_upload() const {
    require(memory_.uploads.contains(field("query.uploadId")), 404, "There is no such upload");
    return memory_.uploads.at(field("query.uploadId"));
  }

  void require_conditions_of_write() const {
    if (!memory_.objects.contains(path_) && !find_header(headers_, "If-Match")) return;
    const Pairs current{{"ETag", object_at(path_).etag}};
    require(!has_changed_for(headers_, current) && !is_unchanged_for(headers_, current), 412,
            "The object is not as the request's condition has it");
  }

  std::vector<const S3Object*> parts_named(const S3Upload& upload) const {
    constexpr std::size_t smallest_part = 5 << 20;
    const auto numbers = texts_within(parsed_.body(), "PartNumber");
    const auto etags = texts_within(parsed_.body(), "ETag");
    require(!numbers.empty() && etags.size() == numbers.size(), 400,
            "An upload needs parts, each with its ETag", "MalformedXML");
    std::vector<const S3Object*> parts;
    int last = 0;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const auto part = upload.parts.find(whole_number_in(numbers[i]));
      require(part != upload.parts.end() &&
                  (etags[i] == part->second.etag || '"' + etags[i] + '"' == part->second.etag),
              400, "A part was never uploaded, or has another ETag", "InvalidPart");
      require(std::exchange(last, part->first) < part->first, 400, "The parts are not in order",
              "InvalidPartOrder");
      parts.push_back(&part->second);
    }
    require(std::all_of(parts.begin(), parts.end() - 1,
                        [](const S3Object* part) { return part->size >= smallest_part; }),
            400, "Each part but the last has at least 5 MiB", "EntityTooSmall");
    return parts;
  }

  /// What the request carries, or names as its source.
  S3Object content() const {
    if (const auto source = find_header(headers_, copy_source)) return copy_of(*source);
    UploadedBody body = body_uploaded_by(parsed_);
    if (auto refusal = refusal_of_damage(parsed_, body)) throw S3Refusal{std::move(*refusal)};
    S3Object object = stored(std::move(body.content), metadata_in(headers_));
    object.checksums = std::move(body.checksums);
    return object;
  }

  S3Object copy_of(std::string_view source) const {
    const std::string path =
        (source.starts_with('/') ? "" : "/") + percent_decoded(source.substr(0, source.find("?versionId=")));
    const S3Object& original = object_at(path);
    const std::string prefix = std::string(copy_source) + "-";
    require(!has_changed_for(headers_, validators_of(original), prefix) &&
                !is_unchanged_for(headers_, validators_of(original), prefix),
            412, "The source is not as the request's condition has it");
    const bool replaces = field("header.x-amz-metadata-directive") == "REPLACE";
    const bool changes_storage =
        find_header(headers_, "x-amz-storage-class") || find_header(headers_, "x-amz-server-side-encryption");
    require(path != path_ || replaces || changes_storage || !field("query.uploadId").empty(), 400,
            "A copy onto itself must change something");
    Reply part{.body = *original.content};
    const auto range = find_header(headers_, prefix + "range");
    if (range) narrow_to_range(part, {.method = "GET", .headers = {{"Range", std::string(*range)}}});
    S3Object copy = stored(std::move(part.body), replaces ? metadata_in(headers_) : original.headers);
    if (!range) copy.checksums = original.checksums;
    return copy;
  }

  S3Object stored(std::string content, Pairs headers) const {
    S3Object object{.size = content.size(),
                    .etag = '"' + md5_of(content) + '"',
                    .modified = now(),
                    .headers = std::move(headers)};
    memory_.stored_bytes += request_.commits ? content.size() : 0;
    memory_.is_full = memory_.stored_bytes > limits::stored_object_bytes;
    object.content = std::make_shared<std::string>(memory_.is_full ? "" : std::move(content));
    return object;
  }

  void keep(const S3Object& object) const {
    if (!request_.commits) return;
    memory_.objects[path_] = object;
    if (!address_.bucket.empty()) memory_.buckets.insert(address_.bucket);
  }

  Reply written(const S3Object& object, std::string_view root_of_copy) const {
    if (find_header(headers_, copy_source)) return xml_reply(200, root_of_copy, s3_version_of(object));
    Reply reply{.headers = object.checksums};
    reply.headers.emplace_back("ETag", object.etag);
    return reply;
  }

  const ApiRequest& request_;
  const ParsedRequest& parsed_;
  const Pairs& headers_;
  ApiMemory& memory_;
  S3Address address_;
  std::string path_;
};

}  // namespace

Reply s3_answer(const ApiRequest& request) try {
  static const std::map<std::string_view, Reply (S3Request::*)() const> answers{
      {"put_object", &S3Request::put_object},
      {"get_object", &S3Request::get_object},
      {"delete_object", &S3Request::delete_object},
      {"delete_objects", &S3Request::delete_objects},
      {"create_upload", &S3Request::create_upload},
      {"upload_part", &S3Request::upload_part},
      {"complete_upload", &S3Request::complete_upload},
      {"abort_upload", &S3Request::abort_upload},
      {"bucket", &S3Request::bucket}};
  const S3Address address = s3_address_of(request.parsed);
  if (auto listing = s3_listing(request, address)) return std::move(*listing);
  return (S3Request(request, address).*answers.at(request.parsed.route()->endpoint))();
} catch (const S3Refusal& refusal) {
  return refusal.reply;
}

}  // namespace brownout
