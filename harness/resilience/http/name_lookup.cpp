#include <fcntl.h>
#include <netdb.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <thread>

#include <brownout/resilience/detail/http_call.hpp>
#include <brownout/resilience/detail/name_lookup.hpp>
#include <fmt/format.h>

#include "descriptor.hpp"

namespace brownout::resilience::detail {
namespace {

std::atomic<int> lookups_alive{0};

int checked_descriptor(int number) {
  if (number < 0) throw std::system_error(errno, std::generic_category(), "cannot start a look-up");
  return number;
}

}  // namespace

struct NameLookup::Shared {
  Shared() { ++lookups_alive; }
  ~Shared() { --lookups_alive; }

  /// False if it found nothing.
  bool look_up(const std::string& host, const std::string& port, int flags) {
    const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
    addrinfo* list = nullptr;
    const int code = ::getaddrinfo(host.c_str(), port.c_str(), &hints, &list);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(list, ::freeaddrinfo);
    const std::lock_guard lock(mutex);
    if (code != 0) problem = fmt::format("cannot look up {}: {}", host, ::gai_strerror(code));
    for (const addrinfo* entry = list; entry; entry = entry->ai_next) {
      found.emplace_back(reinterpret_cast<const char*>(entry->ai_addr), entry->ai_addrlen);
    }
    return code == 0;
  }

  void announce() const { ::eventfd_write(ended.get(), 1); }

  Descriptor ended{checked_descriptor(::eventfd(0, EFD_CLOEXEC))};
  std::mutex mutex;
  std::vector<std::string> found;
  std::string problem;
};

NameLookup::NameLookup(const std::string& host, const std::string& port)
    : shared_(std::make_shared<Shared>()) {
  if (shared_->look_up(host, port, AI_NUMERICHOST)) {
    shared_->announce();
    return;
  }
  if (lookups_alive > most_at_once) {
    shared_->problem = "too many look-ups are under way";
    shared_->announce();
    return;
  }
  std::thread([shared = shared_, host, port] {
    shared->look_up(host, port, 0);
    shared->announce();
  }).detach();
}

int NameLookup::open_signal() const {
  return checked_descriptor(::fcntl(shared_->ended.get(), F_DUPFD_CLOEXEC, 0));
}

Result<std::vector<std::string>> NameLookup::addresses() const {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->found.empty()) return transfer_error(TransferFault::unreachable, shared_->problem);
  return shared_->found;
}

}  // namespace brownout::resilience::detail
