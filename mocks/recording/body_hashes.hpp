#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

struct evp_md_ctx_st;

namespace brownout {

/// A body's MD5, SHA-1, SHA-256 and SHA-512, by which a client may be able to verify it.
class BodyHashes {
 public:
  BodyHashes();

  void add(std::string_view piece);
  /// As bytes.
  std::vector<std::string> finish();

 private:
  std::vector<std::shared_ptr<evp_md_ctx_st>> states_;
};

/// Adds, as bytes, all in the text that could be such a hash in hex or base64.
void add_stated_hashes(std::string_view text, std::unordered_set<std::string>& hashes);

}  // namespace brownout
