#include "mocks/faults/strike_point.hpp"

#include <charconv>

#include "mocks/faults/byte_size.hpp"

namespace brownout {
namespace {

std::optional<unsigned> count_up_to(std::string_view text, unsigned most) {
  unsigned number = 0;
  const bool fits = is_digits(text) && std::from_chars(text.begin(), text.end(), number).ec == std::errc{};
  return fits && number <= most ? std::optional(number) : std::nullopt;
}

}  // namespace

StrikePoint::StrikePoint(Settings& settings) {
  constexpr double most_bytes = 1e12;
  const auto written = settings.text("after");
  if (!written) return;
  const std::string_view text = trimmed(*written);
  events_ = count_up_to(text, 1'000'000);
  if (const auto size = parse_byte_size(text); size && *size >= 0 && *size <= most_bytes)
    bytes_ = static_cast<std::uint64_t>(*size);
  if (const auto percent = count_up_to(trimmed(text.substr(0, text.find('%'))), 99);
      percent && text.ends_with('%'))
    share_ = *percent / 100.0;
  if (is_set()) return;
  settings.report_error(
      "after", "`after` is how much of the reply goes out first",
      R"(write a size up to 1000 GB like "10 kB", a share like "50%", or up to 1000000 events or messages like 3)");
}

void StrikePoint::cut(Delivery& delivery, const FaultContext& context) const {
  // The head of a reply without a body is all of it.
  if (!context.has_body) delivery.reply.reset();
  if (!delivery.reply) return;
  delivery.share = share_;
  delivery.bytes = bytes_;
  // A reply that is no stream is one message.
  if (events_ && !delivery.reply->streamed && context.protocol != Protocol::grpc) {
    delivery.bytes = *events_ == 0 ? 0 : std::numeric_limits<std::uint64_t>::max();
  } else {
    delivery.events = events_;
  }
}

}  // namespace brownout
