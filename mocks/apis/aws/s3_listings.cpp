#include <algorithm>

#include <fmt/chrono.h>

#include "core/base/percent.hpp"
#include "mocks/apis/aws/aws.hpp"
#include "mocks/apis/aws/s3.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {
namespace {

std::string s3_time(std::chrono::sys_seconds moment) {
  return fmt::format("{:%FT%T}.000Z", fmt::gmtime(std::time_t{moment.time_since_epoch().count()}));
}

std::string as_listed_object(const S3Object& object) {
  return fmt::format("{}<Size>{}</Size>", s3_version_of(object), object.size);
}

Reply list_objects(const ParsedRequest& parsed, const ApiMemory& memory, const S3Address& address) {
  constexpr int most_keys = 1000;
  const auto asked = [&](const std::string& name) { return *parsed.field("query." + name); };
  const bool encodes = asked("encoding-type") == "url";
  const auto name_element = [&](std::string_view tag, const std::string& name) {
    return xml_element(tag, encodes ? percent_encoded(name, "%+ \t\r\n") : name);
  };
  const std::string bucket = address.path();
  const std::string prefix = asked("prefix");
  const std::string delimiter = asked("delimiter");
  const int wanted = std::clamp(whole_number_in(asked("max-keys"), most_keys), 0, most_keys);
  std::string last =
      std::max({asked("start-after"), asked("marker"), percent_decoded(asked("continuation-token"))});
  std::string listed;
  int count = 0;
  bool has_more = false;
  for (auto entry = memory.objects.lower_bound(bucket + std::max(prefix, last));
       wanted > 0 && entry != memory.objects.end() && entry->first.starts_with(bucket + prefix); ++entry) {
    const std::string key = entry->first.substr(bucket.size());
    const auto end = delimiter.empty() ? std::string::npos : key.find(delimiter, prefix.size());
    const std::string name = end == std::string::npos ? key : key.substr(0, end + delimiter.size());
    if (name <= last) continue;
    has_more = count == wanted;
    if (has_more) break;
    ++count;
    last = name;
    listed += end == std::string::npos
                  ? fmt::format("<Contents>{}{}<StorageClass>STANDARD</StorageClass></Contents>",
                                name_element("Key", key), as_listed_object(entry->second))
                  : fmt::format("<CommonPrefixes>{}</CommonPrefixes>", name_element("Prefix", name));
  }
  if (has_more)
    listed += xml_element("NextContinuationToken", url_encoded(last)) + name_element("NextMarker", last);
  if (encodes) listed += xml_element("EncodingType", "url");
  return xml_reply(
      200, "ListBucketResult",
      fmt::format("{}{}<KeyCount>{}</KeyCount><MaxKeys>{}</MaxKeys><IsTruncated>{}</IsTruncated>{}",
                  xml_element("Name", address.bucket), name_element("Prefix", prefix), count, wanted,
                  has_more, listed));
}

Reply list_parts(const ParsedRequest& parsed, const ApiMemory& memory) {
  const auto upload = memory.uploads.find(*parsed.field("query.uploadId"));
  if (upload == memory.uploads.end()) return aws_error(parsed, 404, "There is no such upload");
  std::string listed = xml_element("UploadId", upload->first) + xml_element("IsTruncated", "false");
  for (const auto& [number, part] : upload->second.parts)
    listed += fmt::format("<Part><PartNumber>{}</PartNumber>{}</Part>", number, as_listed_object(part));
  return xml_reply(200, "ListPartsResult", listed);
}

Reply list_uploads(const ParsedRequest& parsed, const ApiMemory& memory, const S3Address& address) {
  std::string listed = xml_element("Bucket", address.bucket) + xml_element("IsTruncated", "false");
  for (const auto& [id, upload] : memory.uploads) {
    if (!upload.path.starts_with(address.path() + *parsed.field("query.prefix"))) continue;
    listed +=
        fmt::format("<Upload>{}{}{}</Upload>", xml_element("Key", upload.path.substr(address.path().size())),
                    xml_element("UploadId", id), xml_element("Initiated", s3_time(upload.begun)));
  }
  return xml_reply(200, "ListMultipartUploadsResult", listed);
}

Reply list_buckets(const ApiMemory& memory) {
  std::string listed;
  for (const auto& name : memory.buckets)
    listed += fmt::format("<Bucket>{}{}</Bucket>", xml_element("Name", name),
                          xml_element("CreationDate", s3_time({})));
  return xml_reply(200, "ListAllMyBucketsResult", "<Buckets>" + listed + "</Buckets>");
}

/// As for a new bucket in the first region.
Reply get_setting(const ParsedRequest& parsed) {
  if (has_parameter(parsed, "tagging")) return xml_reply(200, "Tagging", "<TagSet></TagSet>");
  return xml_reply(200, has_parameter(parsed, "location") ? "LocationConstraint" : "VersioningConfiguration",
                   "");
}

}  // namespace

std::string s3_version_of(const S3Object& object) {
  return xml_element("ETag", object.etag) + xml_element("LastModified", s3_time(object.modified));
}

std::optional<Reply> s3_listing(const ApiRequest& request, const S3Address& address) {
  const std::string& endpoint = request.parsed.route()->endpoint;
  if (endpoint == "list_objects") return list_objects(request.parsed, request.memory, address);
  if (endpoint == "list_parts") return list_parts(request.parsed, request.memory);
  if (endpoint == "list_uploads") return list_uploads(request.parsed, request.memory, address);
  if (endpoint == "list_buckets") return list_buckets(request.memory);
  return endpoint == "get_setting" ? std::optional(get_setting(request.parsed)) : std::nullopt;
}

}  // namespace brownout
