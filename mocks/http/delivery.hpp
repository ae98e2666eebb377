#pragma once

#include <optional>
#include <string>

#include "core/base/duration.hpp"
#include "mocks/http/message.hpp"

namespace brownout {

/// What follows the last byte that is sent.
enum class Finish { complete, complete_and_close, close, reset, hang };

/// How the subject is to be ended.
struct Crash {
  std::optional<Duration>
      grace;  ///< it gets SIGTERM, and SIGKILL this much later. Without it, SIGKILL at once
};

/// How a request is answered on the wire. A fault works by changing one of these.
struct Delivery {
  std::optional<Reply> reply;
  std::string raw;                    ///< sent if there is no reply
  Duration delay{};                   ///< before the first byte
  Duration over{};                    ///< how long the body takes
  Duration silence{};                 ///< between the last byte and the `finish`
  double rate = 0;                    ///< bytes a second, if they are limited
  std::optional<double> share;        ///< of the body that is sent
  std::optional<std::size_t> events;  ///< how many events of the body are sent
  std::string last_event;             ///< follows those
  Finish finish = Finish::complete;
  std::optional<Crash> crash;

  bool fails = false;      ///< the good reply is kept from the client
  bool permanent = false;  ///< no retry can cure it
  bool tolerable = false;  ///< a client may rightly accept it
};

}  // namespace brownout
