#include <limits>
#include <utility>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "reports/json.hpp"
#include "reports/json_slots.hpp"
#include "reports/text.hpp"

namespace brownout {
namespace {

using json_slots::Kind;
using json_slots::Mismatch;
using json_slots::Slot;
using json_slots::Token;

/// Puts an object back together as text, for the members that hold JSON in a string.
class JsonCopy {
 public:
  bool active() const { return depth_ > 0; }

  void value(Token token) {
    separate();
    text_ += token.kind == Kind::string ? boost::json::serialize(boost::json::string_view{token.text})
                                        : std::string{token.text};
    if (token.kind == Kind::list || token.kind == Kind::object) ++depth_;
  }

  void key(std::string_view name) {
    value({Kind::string, name});
    text_ += ':';
  }

  void close(char bracket) {
    text_ += bracket;
    --depth_;
  }

  std::string release() { return std::exchange(text_, {}); }

 private:
  void separate() {
    if (!text_.empty() && std::string_view{"[{:"}.find(text_.back()) == std::string_view::npos) text_ += ',';
  }

  std::string text_;
  int depth_ = 0;
};

/// The handler of Boost.JSON's parser: it hands each event to the slot whose turn it is.
class SlotFiller {
 public:
  using Error = boost::system::error_code;
  using Text = boost::json::string_view;

  static constexpr std::size_t max_object_size = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t max_array_size = max_object_size;
  static constexpr std::size_t max_key_size = max_object_size;
  static constexpr std::size_t max_string_size = max_object_size;

  explicit SlotFiller(Slot root) : next_{root} {}

  /// The path to the value that is being read, such as "scenarios[2].verdict".
  std::string place() const {
    std::string path;
    for (const Frame& frame : frames_) {
      if (frame.list && frame.size > 0) path += fmt::format("[{}]", frame.size - 1);
      if (!frame.key.empty()) path += (path.empty() ? "" : ".") + harmless(clip(frame.key, 40));
    }
    return path.empty() ? "the top level" : path;
  }

  static bool on_document_begin(Error& /*error*/) { return true; }
  static bool on_document_end(Error& /*error*/) { return true; }
  static bool on_comment_part(Text /*text*/, Error& /*error*/) { return true; }
  static bool on_comment(Text /*text*/, Error& /*error*/) { return true; }
  bool on_object_begin(Error& /*error*/) { return value({Kind::object, "{"}); }
  bool on_array_begin(Error& /*error*/) { return value({Kind::list, "["}); }
  bool on_object_end(std::size_t /*size*/, Error& /*error*/) { return close('}'); }
  bool on_array_end(std::size_t /*size*/, Error& /*error*/) { return close(']'); }
  bool on_key_part(Text text, std::size_t /*size*/, Error& /*error*/) { return part(text); }
  bool on_string_part(Text text, std::size_t /*size*/, Error& /*error*/) { return part(text); }
  bool on_number_part(Text text, Error& /*error*/) { return part(text); }
  bool on_string(Text text, std::size_t /*size*/, Error& /*error*/) { return last_part(Kind::string, text); }
  bool on_int64(std::int64_t /*value*/, Text text, Error& /*error*/) { return last_part(Kind::number, text); }
  bool on_uint64(std::uint64_t /*value*/, Text text, Error& /*error*/) {
    return last_part(Kind::number, text);
  }
  bool on_double(double /*value*/, Text text, Error& /*error*/) { return last_part(Kind::number, text); }
  bool on_bool(bool truth, Error& /*error*/) { return value({Kind::boolean, truth ? "true" : "false"}); }
  bool on_null(Error& /*error*/) { return value({Kind::null, "null"}); }

  bool on_key(Text text, std::size_t /*size*/, Error& /*error*/) {
    part(text);
    if (copy_.active()) {
      copy_.key(parts_);
    } else {
      frames_.back().key = parts_;
      advance();
    }
    parts_.clear();
    return true;
  }

 private:
  struct Frame {
    Slot slot;
    bool list = false;
    std::string key;
    std::size_t size = 0;
    json_slots::KeySet seen = 0;
  };

  bool part(std::string_view text) {
    parts_ += text;
    return true;
  }

  bool last_part(Kind kind, std::string_view text) {
    part(text);
    value({kind, parts_});
    parts_.clear();
    return true;
  }

  void advance() {
    Frame& frame = frames_.back();
    const std::size_t index = frame.size++;
    next_ = frame.slot.child ? frame.slot.child(frame.slot, frame.key, index, frame.seen) : Slot{};
  }

  bool value(Token token) {
    if (!copy_.active() && !frames_.empty() && frames_.back().list) advance();
    if (copy_.active() || (token.kind == Kind::object && next_.as == json_fields::As::json)) {
      copy_.value(token);
      return true;
    }
    const Slot inside = next_.take ? next_.take(next_, token) : Slot{};
    if (token.kind == Kind::list || token.kind == Kind::object) {
      frames_.push_back({inside, token.kind == Kind::list});
    }
    return true;
  }

  bool close(char bracket) {
    if (copy_.active()) {
      copy_.close(bracket);
      if (!copy_.active()) next_.take(next_, {Kind::string, copy_.release()});
      return true;
    }
    const Frame frame = std::move(frames_.back());
    frames_.pop_back();
    if (frame.slot.close) frame.slot.close(frame.slot, frame.size, frame.seen);
    return true;
  }

  Slot next_;
  std::vector<Frame> frames_;
  std::string parts_;
  JsonCopy copy_;
};

/// Fills `root` from `text`, and returns what was wrong with it, if anything.
std::optional<std::string> parse_into_slot(std::string_view text, Slot root) {
  boost::json::parse_options options;
  options.max_depth = 64;  // the format's own nesting, and the 32 levels that a log entry may have
  boost::json::basic_parser<SlotFiller> parser{options, root};
  try {
    boost::system::error_code error;
    const std::size_t used = parser.write_some(false, text.data(), text.size(), error);
    if (!error && used == text.size()) return std::nullopt;
    const std::string cause = !error                                    ? "more text follows the results"
                              : error == boost::json::error::incomplete ? "the file ends too early"
                                                                        : "not valid JSON";
    return fmt::format("damaged at line {}, in {}: {}", std::ranges::count(text.substr(0, used), '\n') + 1,
                       parser.handler().place(), cause);
  } catch (const Mismatch& mismatch) {
    return fmt::format("damaged at {}: {}", parser.handler().place(), mismatch.what());
  }
}

void require_known_format(int format) {
  if (format == results_format) return;
  if (format < results_format)
    throw BadResults{fmt::format("not a results file: there is no format {}", format)};
  throw BadResults{
      fmt::format("newer format: it has format {} and this brownout reads format {}; upgrade brownout",
                  format, results_format)};
}

/// A file of another kind or format fails somewhere too, but the place would only mislead.
void require_results_header(std::string_view text) {
  json_fields::Header header;
  const auto problem = parse_into_slot(text, json_slots::slot_for(header, json_fields::As::plain));
  if (header.format > 0) return require_known_format(*header.format);
  if (!problem) throw BadResults{"not a results file: it has no \"format\" at the top level"};
}

void require_scores_in_range(const Score& score, std::string_view place) {
  const auto too_high = [](std::optional<int> points) { return points > 100; };
  if (too_high(score.overall) || std::ranges::any_of(score.dimensions, too_high)) {
    throw BadResults{fmt::format("damaged at {}: expected scores from 0 to 100", place)};
  }
}

/// What the types cannot say, and code that reads results relies on.
void require_consistent(const Results& results) {
  require_scores_in_range(results.score, "score");
  for (std::size_t index = 0; index < results.scenarios.size(); ++index) {
    const ScenarioResult& scenario = results.scenarios[index];
    require_scores_in_range(scenario.score, fmt::format("scenarios[{}].score", index));
    for (std::size_t run = 0; run < scenario.history.runs.size(); ++run) {
      for (int id = 0; const Exchange& exchange : scenario.history.runs[run].exchanges) {
        if (exchange.id == ++id) continue;
        throw BadResults{fmt::format("damaged at scenarios[{}].runs[{}].exchanges[{}].id: expected {}", index,
                                     run, id - 1, id)};
      }
    }
  }
  if (results.shard && (results.shard->index < 1 || results.shard->index > results.shard->count)) {
    throw BadResults{"damaged at shard.index: expected a number from 1 to the count"};
  }
}

}  // namespace

Results read_results(std::string_view text) {
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) throw BadResults{"empty: it holds no results"};
  if (text[first] != '{') throw BadResults{"not a results file: it does not begin with a JSON object"};

  Results results;
  json_fields::Document<Results> document{0, results};
  if (const auto problem = parse_into_slot(text, json_slots::slot_for(document, json_fields::As::plain))) {
    require_results_header(text);
    throw BadResults{*problem};
  }
  require_known_format(document.format);
  require_consistent(results);
  return results;
}

}  // namespace brownout
