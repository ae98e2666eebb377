#include "mocks/http/server/protocol.hpp"

#include <cerrno>
#include <system_error>

#include "mocks/faults/fault.hpp"
#include "mocks/limits.hpp"
#include "mocks/spec.hpp"

namespace brownout {
namespace {

void spool(Request& request, std::string_view piece) {
  const auto fail = [] {
    throw std::system_error(errno, std::generic_category(), "cannot store a request's body");
  };
  if (!request.rest) {
    std::FILE* file = std::tmpfile();
    if (!file) fail();
    request.rest.reset(file, [](std::FILE* open) { std::ignore = std::fclose(open); });
  }
  if (std::fwrite(piece.data(), 1, piece.size(), request.rest.get()) != piece.size()) fail();
}

}  // namespace

void add_to_body(Request& request, std::string_view piece, bool spools) {
  request.body_bytes += piece.size();
  request.body_digest = digest(piece, request.body_digest);
  const auto kept = piece.substr(0, limits::body_in_memory - request.body.size());
  request.body += kept;
  if (kept.size() < piece.size() && spools) spool(request, piece.substr(kept.size()));
}

Duration carried_by(const FaultRule& slow_upload, const Request& request, Duration start) {
  return start + from_seconds(static_cast<double>(request.body_bytes) / slow_upload.fault->link().up);
}

}  // namespace brownout
