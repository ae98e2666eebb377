#include "record.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

namespace brownout::resilience::detail {
namespace {

/// In each record, so that a Journal of the user's own needs no version.
constexpr std::string_view record_version = "v2";
constexpr std::array<std::string_view, 6> record_kinds{"begun",      "step_started", "step_ended",
                                                       "undo_ended", "aborted",      "ended"};
constexpr std::size_t longest_recorded_message = 4096;

void append_word(std::string& text, std::string_view word) {
  text += ' ';
  for (const char letter : word) {
    if (letter > ' ' && letter <= '~' && letter != '%') {
      text += letter;
    } else {
      text += fmt::format("%{:02x}", static_cast<unsigned char>(letter));
    }
  }
}

void append_error(std::string& text, const Error& error) {
  text +=
      fmt::format(" {} {} {} {:d}", name_of(error.kind), error.status, error.attempts, error.maybe_applied);
  append_word(text, error.type);
  append_word(text, error.source);
  append_word(text, std::string_view(error.message).substr(0, longest_recorded_message));
}

template <class Number = int>
Number whole_number(std::string_view digits, int base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (error != std::errc() || end != digits.data() + digits.size())
    throw std::invalid_argument("a number in it does not parse");
  return number;
}

class WordReader {
 public:
  explicit WordReader(std::string_view text) : rest_(text) {}

  bool done() const { return done_; }
  int number() { return whole_number(word(), 10); }

  std::string word() {
    if (done_) throw std::invalid_argument("it ends early");
    const std::size_t end = rest_.find(' ');
    const std::string_view encoded = rest_.substr(0, end);
    done_ = end == std::string_view::npos;
    rest_.remove_prefix(done_ ? rest_.size() : end + 1);
    std::string decoded;
    for (std::size_t index = 0; index < encoded.size(); index += encoded[index] == '%' ? 3 : 1) {
      decoded += encoded[index] == '%' ? static_cast<char>(whole_number(encoded.substr(index + 1, 2), 16))
                                       : encoded[index];
    }
    return decoded;
  }

 private:
  std::string_view rest_;
  bool done_ = false;
};

ErrorKind error_kind_named(std::string_view name) {
  using enum ErrorKind;
  for (const ErrorKind kind : {transient, throttled, permanent, refused, cancelled}) {
    if (name_of(kind) == name) return kind;
  }
  throw std::invalid_argument("its error is of no known kind");
}

Error read_error(WordReader& words) {
  Error error;
  error.kind = error_kind_named(words.word());
  error.status = words.number();
  error.attempts = words.number();
  error.maybe_applied = words.number() != 0;
  error.type = words.word();
  error.source = words.word();
  error.message = words.word();
  return error;
}

}  // namespace

std::string to_text(const Record& record) {
  std::string text = fmt::format("{} {} {:d}", record_version, record_kinds.at(record.kind), record.flag);
  append_word(text, record.subject);
  append_word(text, record.key);
  append_word(text, record.state);
  append_word(text, record.work);
  append_word(text, record.time ? std::to_string(record.time->time_since_epoch().count()) : "");
  if (!record.error) return text;
  append_error(text, *record.error);
  for (const Error& undo : record.error->failed_undos) append_error(text, undo);
  return text;
}

Record RecordReader::parse(std::string_view text) {
  WordReader words(text);
  const std::string version = words.word();
  if (version != record_version && version != "v1")
    throw std::invalid_argument("this library reads only records of v1 and v2");
  const auto kind = std::ranges::find(record_kinds, words.word()) - record_kinds.begin();
  if (kind == std::ssize(record_kinds)) throw std::invalid_argument("it is of no known kind");
  Record record{.kind = static_cast<Record::Kind>(kind)};
  record.flag = words.number() != 0;
  record.subject = words.word();
  record.key = words.word();
  record.state = words.word();
  if (version == "v1") {
    migrate_from_v1(record);
  } else {
    record.work = words.word();
    if (const std::string time = words.word(); !time.empty())
      record.time = std::chrono::sys_seconds(std::chrono::seconds(whole_number<std::uint32_t>(time, 10)));
  }
  if (!words.done()) record.error = read_error(words);
  while (!words.done()) record.error->failed_undos.push_back(read_error(words));
  return record;
}

/// v1 marked an unkeyed write in the list of steps and gave it no key, or marked the whole run in its first
/// record.
void RecordReader::migrate_from_v1(Record& record) {
  if (record.kind == Record::step_started) record.flag = record.key.empty() || !v1_keys_honoured_;
  if (record.kind != Record::begun) return;
  v1_keys_honoured_ = record.flag;
  constexpr std::string_view mark = "\" unkeyed";
  for (auto at = record.subject.find(mark); at != std::string::npos; at = record.subject.find(mark, at + 1))
    record.subject.erase(at + 1, mark.size() - 1);
}

}  // namespace brownout::resilience::detail
