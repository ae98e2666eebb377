#include "harness/process/output.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace brownout {
namespace {

constexpr std::size_t kept_at_each_end = 32 << 10;
constexpr std::size_t longest_result = 1 << 20;

std::string_view last_bytes(std::string_view text, std::size_t count) {
  return text.substr(text.size() - std::min(text.size(), count));
}

}  // namespace

Output::Output(std::vector<std::string> search_texts) : missing_(std::move(search_texts)) {
  std::erase(missing_, "");
  for (const auto& text : missing_) longest_ = std::max(longest_, text.size());
}

void Output::add(std::string_view bytes) {
  if (result_.size() <= longest_result) result_ += bytes;
  result_size_ += bytes.size();
  result_digest_ = digest(bytes, result_digest_);
  add_aside(bytes);
}

std::optional<std::string> Output::result() const {
  return result_size_ <= longest_result ? std::optional(result_) : std::nullopt;
}

Printed Output::printed() const {
  if (result_size_ <= longest_result) return {result_};
  return {.as_file = LeftFile{.size = result_size_,
                              .digest = result_digest_,
                              .kept = std::make_shared<std::string>(result_, 0, longest_result)}};
}

void Output::add_aside(std::string_view bytes) {
  if (!missing_.empty()) {
    overlap_ += bytes;
    std::erase_if(missing_, [&](const std::string& text) {
      if (overlap_.find(text) == std::string::npos) return false;
      found_.push_back(text);
      return true;
    });
    overlap_ = std::string(last_bytes(overlap_, longest_));
  }
  size_ += bytes.size();
  const auto first = bytes.substr(0, kept_at_each_end - head_.size());
  head_ += first;
  tail_ += bytes.substr(first.size());
  if (tail_.size() > 2 * kept_at_each_end) tail_.erase(0, tail_.size() - kept_at_each_end);
}

std::string Output::text() const {
  const auto tail = last_bytes(tail_, kept_at_each_end);
  const auto left_out = size_ - head_.size() - tail.size();
  return left_out == 0 ? head_ + tail_ : fmt::format("{}\n[{} bytes left out]\n{}", head_, left_out, tail);
}

bool Output::has(const std::string& search_text) const { return std::ranges::count(found_, search_text) > 0; }

bool Output::has_any(const std::vector<std::string>& search_texts) const {
  return std::ranges::find_first_of(found_, search_texts) != found_.end();
}

}  // namespace brownout
