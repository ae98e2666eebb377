#include "mocks/recording/body_hashes.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/hex.hpp>
#include <openssl/evp.h>

#include "mocks/http/base64.hpp"

namespace brownout {
namespace {

constexpr std::array<std::size_t, 4> hash_sizes{16, 20, 32, 64};

template <class Visit>
void each_run_of(std::string_view text, bool (*belongs)(unsigned char), Visit visit) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && belongs(text[at])) ++at;
    if (at > start) visit(text.substr(start, at - start));
  }
}

}  // namespace

BodyHashes::BodyHashes() {
  for (const EVP_MD* algorithm : {EVP_md5(), EVP_sha1(), EVP_sha256(), EVP_sha512()}) {
    std::shared_ptr<EVP_MD_CTX> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    if (state && EVP_DigestInit_ex(state.get(), algorithm, nullptr) == 1) states_.push_back(std::move(state));
  }
}

void BodyHashes::add(std::string_view piece) {
  for (const auto& state : states_) EVP_DigestUpdate(state.get(), piece.data(), piece.size());
}

std::vector<std::string> BodyHashes::finish() {
  std::vector<std::string> hashes;
  for (const auto& state : states_) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    EVP_DigestFinal_ex(state.get(), bytes.data(), &size);
    hashes.emplace_back(bytes.begin(), bytes.begin() + size);
  }
  return hashes;
}

void add_stated_hashes(std::string_view text, std::unordered_set<std::string>& hashes) {
  each_run_of(
      text, [](unsigned char c) { return std::isxdigit(c) != 0; },
      [&](std::string_view hex) {
        if (hex.size() % 2 == 0 && std::ranges::count(hash_sizes, hex.size() / 2) > 0)
          hashes.insert(boost::algorithm::unhex(std::string(hex)));
      });
  each_run_of(
      text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/'; },
      [&](std::string_view run) {
        if (std::ranges::count(hash_sizes, run.size() * 3 / 4) == 0) return;
        if (auto bytes = from_base64(std::string(run).append((4 - run.size() % 4) % 4, '=')))
          hashes.insert(std::move(*bytes));
      });
}

}  // namespace brownout
