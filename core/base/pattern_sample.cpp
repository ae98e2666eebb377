#include <algorithm>
#include <bitset>
#include <charconv>
#include <utility>

#include "core/base/schema_plain_values.hpp"

namespace brownout {
namespace {

class PatternSampler {
 public:
  /// `spare` is how many characters the open-ended repeats are to add.
  PatternSampler(std::string_view pattern, std::size_t spare) : rest_(pattern), spare_(spare) {}

  /// The first alternative, up to the end of its group.
  std::string alternatives(int depth) {
    std::string first = sequence(depth);
    while (take('|')) sequence(depth);
    return first;
  }

 private:
  static constexpr std::size_t longest = 1024;
  static constexpr int deepest = 20;
  using Characters = std::bitset<256>;

  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_past(char end) {
    rest_.remove_prefix(std::min(rest_.find(end), rest_.size()));
    take(end);
  }

  unsigned char next() {
    const char c = rest_.empty() ? '\0' : rest_.front();
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return c;
  }

  std::string sequence(int depth) {
    std::string text;
    while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')') {
      const std::string one = atom(depth);
      for (std::size_t times = repeats(); times > 0 && text.size() < longest; --times) text += one;
    }
    return text;
  }

  std::string atom(int depth) {
    const unsigned char c = next();
    if (c == '^' || c == '$') return "";
    if (c == '(' && depth < deepest) {
      const bool is_named =
          rest_.starts_with("?P<") ||
          (rest_.starts_with("?<") && !rest_.starts_with("?<=") && !rest_.starts_with("?<!"));
      if (is_named) skip_past('>');
      const bool only_looks = take('?') && !take(':');
      std::string inner = alternatives(depth + 1);
      take(')');
      return only_looks ? "" : inner;
    }
    if (c == '\\' && (take('b') || take('A') || take('Z'))) return "";
    return plainest(c == '['    ? set()
                    : c == '\\' ? escaped()
                    : c == '.'  ? ~Characters()
                                : Characters().set(c));
  }

  static Characters between(unsigned char first, unsigned char last) {
    Characters all;
    for (unsigned c = first; c <= last; ++c) all.set(c);
    return all;
  }

  Characters escaped() {
    const unsigned char c = next();
    const Characters digits = between('0', '9');
    const Characters word = digits | between('a', 'z') | between('A', 'Z') | between('_', '_');
    if (c == 'p' && take('{')) {
      const Characters of_class = rest_.starts_with('N')    ? digits
                                  : rest_.starts_with("Lu") ? between('A', 'Z')
                                                            : between('a', 'z');
      skip_past('}');
      return of_class;
    }
    if (c == 'd' || c == 'D') return c == 'd' ? digits : ~digits;
    if (c == 'w' || c == 'W') return c == 'w' ? word : ~word;
    if (c == 's' || c == 'S') return c == 's' ? between(' ', ' ') : ~between(' ', ' ');
    return between(c, c);
  }

  Characters set() {
    const bool is_negated = take('^');
    Characters all;
    while (!rest_.empty() && !take(']')) {
      const unsigned char c = next();
      const bool is_range = c != '\\' && !rest_.starts_with("-]") && take('-');
      all |= c == '\\' ? escaped() : between(c, is_range ? next() : c);
    }
    return is_negated ? ~all : all;
  }

  static std::string plainest(const Characters& all) {
    for (const unsigned char c : std::string_view("aA1")) {
      if (all[c]) return {static_cast<char>(c)};
    }
    for (std::size_t c = ' '; c < all.size(); ++c) {
      if (all[c]) return {static_cast<char>(c)};
    }
    return "";
  }

  std::size_t repeats() {
    std::size_t times = 1;
    if (take('*') || take('+')) {
      times += std::exchange(spare_, 0);
    } else if (take('?')) {
      times = 0;
    } else if (take('{')) {
      std::from_chars(rest_.data(), rest_.data() + rest_.size(), times);
      skip_past('}');
    } else {
      return 1;
    }
    take('?');
    return std::min(times, longest);
  }

  std::string_view rest_;
  std::size_t spare_;
};

}  // namespace

std::string sample_of_pattern(std::string_view pattern, std::size_t least_length) {
  const std::size_t shortest = PatternSampler(pattern, 0).alternatives(0).size();
  return PatternSampler(pattern, least_length - std::min(least_length, shortest)).alternatives(0);
}

}  // namespace brownout
