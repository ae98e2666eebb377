#include <algorithm>
#include <charconv>
#include <cstdint>

#include "core/base/strings.hpp"
#include "mocks/tcp/dialogue.hpp"

// The protocol of Redis, in versions 2 and 3.
namespace brownout {
namespace {

/// Cuts a stream into its values, and keeps the beginnings of the first strings of each.
class RespValues {
 public:
  /// Takes bytes until a value is whole, or they run out.
  bool next(std::string_view& bytes) {
    if (missing_ == 0) words_.clear();
    while (!bytes.empty() && !is_lost_) {
      const bool ends_element = string_left_ > 0 ? read_string(bytes) : read_line(bytes);
      if (ends_element && --missing_ == 0) return true;
    }
    return false;
  }

  const std::vector<std::string>& words() const { return words_; }
  char type() const { return type_; }
  bool is_null() const { return is_null_; }
  bool is_within_value() const { return missing_ > 0 || !line_.empty(); }
  bool is_lost() const { return is_lost_; }

 private:
  static constexpr std::size_t most_words = 8;
  static constexpr std::size_t kept_bytes = 512;

  bool read_string(std::string_view& bytes) {
    const auto piece = bytes.substr(0, string_left_);
    // The last two bytes are the end of its line.
    line_ += piece.substr(0, std::min(kept_bytes - line_.size(), std::max<std::size_t>(string_left_, 2) - 2));
    bytes.remove_prefix(piece.size());
    string_left_ -= piece.size();
    if (string_left_ > 0) return false;
    if (words_.size() < most_words) words_.push_back(line_);
    line_.clear();
    return true;
  }

  bool read_line(std::string_view& bytes) {
    const auto end = bytes.find('\n');
    line_ += bytes.substr(0, std::min(end, kept_bytes - line_.size()));
    bytes.remove_prefix(end == std::string_view::npos ? bytes.size() : end + 1);
    if (end == std::string_view::npos) return false;
    const std::string line = std::exchange(line_, {}) + ' ';
    const auto is_among = [type = line[0]](std::string_view types) {
      return types.find(type) != std::string_view::npos;
    };
    std::int32_t count = 0;
    std::from_chars(line.data() + 1, line.data() + line.size(), count);
    if (missing_ == 0) {
      missing_ = 1;
      type_ = line[0];
      is_null_ = type_ == '_' || (is_among("$*") && count < 0);
    }
    is_lost_ = !is_among("+-:_,#($!=*~>%");
    if (is_among("*~>%") && count > 0) missing_ += std::int64_t{count} * (line[0] == '%' ? 2 : 1);
    if (is_among("$!=") && count >= 0) string_left_ = static_cast<std::size_t>(count) + 2;
    return string_left_ == 0 && !is_lost_;
  }

  std::vector<std::string> words_;
  std::string line_;
  std::int64_t missing_ = 0;  ///< elements, at any depth
  std::size_t string_left_ = 0;
  char type_ = 0;
  bool is_null_ = false;
  bool is_lost_ = false;
};

class RedisDialogue final : public Dialogue {
 public:
  Said client_sent(std::string_view bytes) override {
    Said said;
    while (from_client_.next(bytes)) {
      ++owed_;
      if (!from_client_.words().empty()) read_command(from_client_.words(), said);
    }
    // Its name comes long before the end of a large value.
    if (from_client_.is_within_value() && !from_client_.words().empty())
      said.statements.push_back(from_client_.words()[0]);
    return said;
  }

  void server_sent(std::string_view bytes) override {
    while (from_server_.next(bytes)) {
      needs_clock_ = needs_clock_ || (asked_for_lease_ && from_server_.is_null());
      if (from_server_.type() != '>') owed_ = std::max<std::int64_t>(owed_ - 1, 0);
      if (owed_ == 0) asked_for_lease_ = false;
    }
  }

  ServerActivity server_state() const override {
    if (is_subscribed_ || from_client_.is_lost() || from_server_.is_lost()) return ServerActivity::unknown;
    return owed_ > 0 || from_server_.is_within_value() ? ServerActivity::working : ServerActivity::idle;
  }

  bool needs_servers_clock() const override { return needs_clock_; }

 private:
  void read_command(const std::vector<std::string>& words, Said& said) {
    const auto has = [&](std::string_view wanted) {
      return std::ranges::any_of(words, [&](const std::string& word) { return iequals(word, wanted); });
    };
    const std::string name = upper(words[0]);
    // Here it only picks a database.
    said.statements.push_back(name == "SELECT" ? "HELLO" : words[0]);
    if (name == "AUTH" && words.size() > 1) said.passwords.push_back(words.back());
    if (name == "HELLO" && words.size() > 4 && iequals(words[2], "AUTH")) said.passwords.push_back(words[4]);
    is_subscribed_ = is_subscribed_ || name.ends_with("SUBSCRIBE") || name == "MONITOR";
    asked_for_lease_ = asked_for_lease_ || (name == "SET" && has("NX") && (has("EX") || has("PX")));
    needs_clock_ = needs_clock_ || name == "TTL" || name == "PTTL" || name == "TIME";
  }

  RespValues from_client_;
  RespValues from_server_;
  std::int64_t owed_ = 0;       ///< replies
  bool is_subscribed_ = false;  ///< so replies no longer match commands one for one
  bool asked_for_lease_ = false;
  bool needs_clock_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> redis_dialogue(std::string_view first_bytes) {
  const auto count_end = first_bytes.find("\r\n$");
  const bool is_redis = first_bytes.starts_with('*') && count_end != std::string_view::npos &&
                        is_digits(first_bytes.substr(1, count_end - 1));
  return is_redis ? std::make_unique<RedisDialogue>() : nullptr;
}

}  // namespace brownout
