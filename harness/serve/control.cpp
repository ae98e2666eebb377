#include "harness/serve/control.hpp"

#include <sys/random.h>

#include <array>
#include <system_error>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "mocks/http/url.hpp"

namespace brownout {
namespace {

std::string new_secret() {
  std::array<std::uint64_t, 3> chance{};
  if (getentropy(chance.data(), sizeof chance) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a secret");
  return token(chance[0]) + token(chance[1]) + token(chance[2]);
}

/// Takes as long wherever the two differ.
bool is_secret(std::string_view given, std::string_view secret) {
  int difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(given.size(), secret.size()); ++i) difference |= given[i] ^ secret[i];
  return difference == 0;
}

/// A browser marks what a page sends. A page that rebinds its own name to this address keeps that name in
/// Host.
bool is_from_a_web_page(const Pairs& headers) {
  const auto host = lower(find_header(headers, "Host").value_or(""));
  const bool by_address =
      host.starts_with('[') || host.find_first_not_of("0123456789.:") == std::string::npos;
  return find_header(headers, "Origin") || find_header(headers, "Sec-Fetch-Site") ||
         !(by_address || host.substr(0, host.find(':')) == "localhost");
}

}  // namespace

Control::Control(Clock& clock, Network& network, const std::string& host)
    : host_(host), secret_(new_secret()) {
  listener_ = network.listen({host, 0}, [this, &clock](std::unique_ptr<Stream> stream) {
    constexpr std::size_t most_connections = 256;
    if (connections_.size() == most_connections) return stream->reset();
    const auto place = connections_.emplace(connections_.end());
    RequestHandler& handler = *this;
    place->emplace(std::move(stream), ConnectionInfo{}, handler, clock,
                   [this, place] { connections_.erase(place); });
  });
}

std::string Control::url() const {
  return fmt::format("http://{}/{}", authority_of({host_, listener_->port()}), secret_);
}

void Control::dispatch(const ConnectionInfo&, const Request& request, Duration, Sender& sender, int&) {
  const std::string target = origin_form(request.head.target);
  const auto parts = split(std::string_view(target).substr(0, target.find('?')), '/');
  if (is_from_a_web_page(request.head.headers))
    return sender.send({error_reply(403, "The control URL is not for web pages")});
  if (parts.empty() || !is_secret(parts.front(), secret_))
    return sender.send({error_reply(403, "Use the control URL that brownout serve printed")});
  Waiting& waiting = waiting_.emplace_back();
  waiting.sender = &sender;
  waiting.method = request.head.method;
  for (const auto part : std::span(parts).subspan(1)) waiting.path.append("/").append(part);
  waiting.body = request.body;
  sender.attach(waiting);
}

void Control::answer_waiting(const Answer& answer) {
  for (auto waiting = waiting_.begin(); waiting != waiting_.end();) {
    auto reply = waiting->sender ? answer(waiting->method, waiting->path, waiting->body) : std::nullopt;
    if (reply) waiting->sender->send({std::move(reply)});
    waiting = waiting->sender ? std::next(waiting) : waiting_.erase(waiting);
  }
}

}  // namespace brownout
