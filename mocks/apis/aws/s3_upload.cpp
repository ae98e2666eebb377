#include "mocks/apis/aws/s3_upload.hpp"

#include <zlib.h>

#include <algorithm>
#include <charconv>

#include <boost/algorithm/hex.hpp>
#include <boost/crc.hpp>
#include <openssl/evp.h>

#include "mocks/apis/aws/aws.hpp"
#include "mocks/http/base64.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

constexpr std::string_view checksum_prefix = "x-amz-checksum-";

template <class Crc>
std::string crc_bytes(std::string_view bytes) {
  Crc crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return in_network_order(crc.checksum(), Crc::bit_count / 8);
}

/// Nothing if the name is of no algorithm, as in x-amz-checksum-mode.
std::optional<std::string> checksum_by(std::string_view algorithm, std::string_view bytes) {
  using Crc32c = boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true>;
  using Crc64Nvme = boost::crc_optimal<64, 0xAD93D23594C93659, ~0ULL, ~0ULL, true, true>;
  if (algorithm == "crc32")
    return in_network_order(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
  if (algorithm == "crc32c") return crc_bytes<Crc32c>(bytes);
  if (algorithm == "crc64nvme") return crc_bytes<Crc64Nvme>(bytes);
  const EVP_MD* kind = EVP_get_digestbyname(std::string(algorithm).c_str());
  if (!kind) return std::nullopt;
  std::string sum(static_cast<std::size_t>(EVP_MD_size(kind)), '\0');
  EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(sum.data()), nullptr, kind,
             nullptr);
  return sum;
}

void add_checksum(Pairs& checksums, std::string_view name, std::string_view value) {
  const std::string plain = lower(name);
  if (plain.starts_with(checksum_prefix) && checksum_by(plain.substr(checksum_prefix.size()), ""))
    checksums.emplace_back(plain, trimmed(value));
}

}  // namespace

UploadedBody without_aws_chunks(std::string_view body) {
  UploadedBody whole;
  for (auto end = body.find("\r\n"); end != std::string_view::npos; end = body.find("\r\n")) {
    std::size_t size = 0;
    std::from_chars(body.data(), body.data() + body.size(), size, 16);
    body.remove_prefix(end + 2);
    if (size == 0) {
      for (const auto line : split(body, '\n'))
        add_checksum(whole.checksums, line.substr(0, line.find(':')), line.substr(line.find(':') + 1));
      break;
    }
    whole.content += body.substr(0, size);
    body.remove_prefix(std::min(std::min(size, body.size()) + 2, body.size()));
  }
  return whole;
}

UploadedBody body_uploaded_by(const ParsedRequest& parsed) {
  const Request& request = parsed.request();
  std::string bytes = request.body;
  if (request.rest) {
    bytes.resize(
        std::min<std::uint64_t>(request.body_bytes, limits::stored_object_bytes + limits::body_in_memory));
    std::ignore = std::fseek(request.rest.get(), 0, SEEK_SET);
    bytes.resize(request.body.size() + std::fread(&bytes[request.body.size()], 1,
                                                  bytes.size() - request.body.size(), request.rest.get()));
  }
  const bool is_whole = bytes.size() >= request.body_bytes;
  UploadedBody body = parsed.meaning().body ? without_aws_chunks(bytes) : UploadedBody{std::move(bytes)};
  body.is_whole = is_whole;
  for (const auto& [name, value] : request.head.headers) add_checksum(body.checksums, name, value);
  return body;
}

std::optional<Reply> refusal_of_damage(const ParsedRequest& parsed, const UploadedBody& body) {
  constexpr std::size_t sha256_digits = 64;
  if (!body.is_whole) return std::nullopt;
  const auto header = [&](std::string_view name) { return find_header(parsed.request().head.headers, name); };
  if (const auto length = header("x-amz-decoded-content-length");
      length && length != std::to_string(body.content.size()))
    return aws_error(parsed, 400, "The body has not the length that was stated", "IncompleteBody");
  if (const auto signed_for = header("x-amz-content-sha256");
      signed_for && signed_for->size() == sha256_digits &&
      !iequals(*signed_for, boost::algorithm::hex(*checksum_by("sha256", body.content))))
    return aws_error(parsed, 400, "The body is not the one that was signed", "XAmzContentSHA256Mismatch");
  Pairs checksums = body.checksums;
  if (const auto md5 = header("Content-MD5"))
    checksums.emplace_back(std::string(checksum_prefix) + "md5", *md5);
  for (const auto& [name, stated] : checksums) {
    if (from_base64(stated) != checksum_by(name.substr(checksum_prefix.size()), body.content))
      return aws_error(parsed, 400, "The body does not fit its checksum", "BadDigest");
  }
  return std::nullopt;
}

}  // namespace brownout
