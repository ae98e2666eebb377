#include "core/identity/decompress.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

class Corrupt final : public Fault {
 public:
  explicit Corrupt(Settings& settings)
      : how_(choice_or(settings, "how", {"flip", "html", "gzip"}, How::flip)) {}

  Needs needs() const override { return Needs::body; }
  Symptom symptom() const override { return Symptom::wrong_bytes; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    Reply& reply = *delivery.reply;
    if (!context.has_body || reply.body.empty()) return;
    if (how_ == How::flip) reply.body[reply.body.size() / 2] ^= 1;
    if (how_ == How::html) reply = html_page();
    if (how_ == How::gzip) {
      if (!find_header(reply.headers, "Content-Encoding")) reply.body = gzipped(reply.body);
      add_header(reply.headers, "Content-Encoding", "gzip");
      // Halfway between its header and its trailer, so that even the shortest content lacks something.
      constexpr std::size_t header = 10;
      constexpr std::size_t trailer = 8;
      const std::size_t size = reply.body.size();
      reply.body.resize(size > header + trailer ? (header + size - trailer) / 2 : size / 2);
    }
    delivery.fails = true;
  }

 private:
  enum class How { flip, html, gzip };
  How how_;
};

}  // namespace

FaultPointer corrupt(Settings& settings) { return std::make_shared<Corrupt>(settings); }

}  // namespace brownout::faults
