#include <brownout/resilience.hpp>

#ifdef BOOST_CONFIG_HPP
#error The core of the library must not need Boost
#endif

namespace rs = brownout::resilience;

int main() {
  const rs::Policy policy({.retry = {.base = std::chrono::milliseconds(1)}});
  const auto third_works = [](const rs::Attempt& attempt) -> rs::Result<int> {
    if (attempt.number() < 3) return *rs::http_error(503);
    return attempt.number();
  };
  return rs::run(policy, rs::read(third_works)).or_nothing() == 3 ? 0 : 1;
}
