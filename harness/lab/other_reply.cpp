#include "harness/lab/other_reply.hpp"

#include <algorithm>

#include "core/base/json_path.hpp"
#include "core/identity/decompress.hpp"
#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/reply_values.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

/// Digits stay digits, and hex stays hex.
void alter_characters(std::span<char> text) {
  for (char& c : text) {
    for (const std::string_view ring :
         {"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"}) {
      const auto at = ring.find(c);
      if (at == std::string_view::npos) continue;
      c = c == '9' ? '8' : ring[(at + 1) % ring.size()];
      break;
    }
  }
}

/// Calls `visit` with each stretch of the text that ends before an `end`.
template <class Visit>
void each_stretch(std::string& text, char end, Visit visit) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t size = std::min(text.find(end, at), text.size()) - at;
    visit(std::string_view(text).substr(at, size), std::span(text).subspan(at, size));
    at += size + 1;
  }
}

/// Only the values: what stands between tags, or after the name at the start of a line.
void alter_text(std::string& text) {
  const bool is_markup = trimmed(text).starts_with('<');
  each_stretch(text, is_markup ? '<' : '\n', [&](std::string_view stretch, std::span<char> characters) {
    alter_characters(characters.subspan(stretch.find_first_of(is_markup ? ">" : ":=") + 1));
  });
}

/// Something short is a mere frame, and anything longer may be a signature.
void alter_bytes(std::string& bytes) {
  constexpr std::size_t shortest = 32;
  if (bytes.size() >= shortest) bytes[bytes.size() / 2] ^= 1;
}

class OtherReply final : public Fault {
 public:
  explicit OtherReply(std::set<std::string> names) : names_(std::move(names)) {}

  Symptom symptom() const override { return Symptom::none; }
  Needs needs() const override { return Needs::body; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    std::string& body = delivery.reply->body;
    auto unpacked = body.starts_with("\x1f\x8b") ? decompressed(body, limits::body_in_memory) : std::nullopt;
    alter_body(unpacked ? *unpacked : body);
    if (unpacked) body = gzipped(*unpacked);
  }

 private:
  void alter_body(std::string& body) const {
    if (auto document = parse_json(body)) {
      alter(*document);
      body = as_json(*document);
    } else if (!is_text(body)) {
      alter_bytes(body);
    } else {
      alter_text(body);
      if (!body.ends_with('\n') || body.find_first_of("<:= ") != std::string::npos) return;
      for (const auto& name : names_) body += name + '\n';
    }
  }

  void alter(boost::json::value& value) const {
    constexpr int large = 1000;
    if (auto* object = value.if_object()) {
      for (auto& field : *object) alter(field.value());
    } else if (auto* list = value.if_array()) {
      for (auto& item : *list) alter(item);
      // A list of what is barred matters only once it has something of the job's in it.
      if (list->empty() || list->front().is_string()) list->insert(list->end(), names_.begin(), names_.end());
    } else if (value.is_string()) {
      alter_characters(value.get_string());
    } else if (value.is_bool()) {
      value = !value.get_bool();
    } else if (value.is_number()) {
      // Across any threshold.
      value = value.to_number<double>() >= 1 ? 0 : large;
    }
  }

  std::set<std::string> names_;  ///< some of what the other requests are about
};

/// One kind of change at a time, since a program that rejects one shows nothing of the others.
class Probe final : public Fault {
 public:
  enum class Change {
    numbers_in_lists,
    other_numbers,
    texts_in_lists,
    longer_lists,
    booleans,
    other_formats
  };

  explicit Probe(Change change) : change_(change) {}

  Symptom symptom() const override { return Symptom::none; }
  Needs needs() const override { return Needs::body; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory& memory) const override {
    if (auto document = parse_json(delivery.reply->body)) {
      alter(*document, false);
      delivery.reply->body = as_json(*document);
    } else if (change_ == Change::other_formats) {
      OtherReply({}).apply(delivery, context, memory);
    }
  }

 private:
  void alter(boost::json::value& value, bool in_list) const {
    constexpr int step = 7;
    if (auto* object = value.if_object()) {
      for (auto& field : *object) alter(field.value(), in_list);
    } else if (auto* list = value.if_array()) {
      for (auto& item : *list) alter(item, true);
      if (change_ == Change::longer_lists && !list->empty() && !in_list)
        list->push_back(boost::json::value(list->back()));
    } else if (value.is_string()) {
      if (change_ == Change::texts_in_lists && in_list) alter_characters(value.get_string());
    } else if (value.is_bool()) {
      value.get_bool() = value.get_bool() != (change_ == Change::booleans);
    } else if (change_ == (in_list ? Change::numbers_in_lists : Change::other_numbers)) {
      if (value.is_int64()) value.get_int64() = value.get_int64() % (std::int64_t{1} << 62) + step;
      if (value.is_double()) value.get_double() += step;
    }
  }

  Change change_;
};

}  // namespace

std::vector<FaultPointer> changes_to_all_replies() {
  using enum Probe::Change;
  std::vector<FaultPointer> probes;
  for (const auto change :
       {numbers_in_lists, other_numbers, texts_in_lists, longer_lists, booleans, other_formats})
    probes.push_back(std::make_shared<Probe>(change));
  return probes;
}

FaultPointer other_reply(const Run& reference, std::uint64_t read) {
  constexpr std::size_t most_names = 100;
  std::set<std::string> names;
  for (const Exchange& exchange : reference.exchanges) {
    if (exchange.detail.identity.content == read || names.size() >= most_names) continue;
    for (const auto segment : split(exchange.path, '/')) names.emplace(segment);
    for (auto& [value, text] : values_in(exchange)) {
      if (names.size() < most_names) names.insert(std::move(text));
    }
  }
  return std::make_shared<OtherReply>(std::move(names));
}

}  // namespace brownout
