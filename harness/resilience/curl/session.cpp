#include "session.hpp"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <vector>

#include <brownout/resilience/detail/immortal.hpp>

namespace brownout::resilience::curl {
namespace {

constexpr std::size_t most_idle_sessions = 64;
constexpr long most_connections_of_a_session = 8;

struct IdleSessions {
  IdleSessions() {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw std::runtime_error("libcurl cannot start");
    ::pthread_atfork([] { all().mutex.lock(); }, [] { all().mutex.unlock(); },
                     [] { all().leave_to_parent(); });
  }

  static IdleSessions& all() { return detail::immortal<IdleSessions>(); }

  /// The child of a fork may not use its parent's connections, nor close them, which would write to them.
  void leave_to_parent() {
    parents = sessions.size();
    mutex.unlock();
  }

  std::mutex mutex;
  std::vector<std::unique_ptr<Session>> sessions;
  std::size_t parents = 0;  ///< the first so many
};

}  // namespace

std::unique_ptr<Session> Session::borrow() {
  IdleSessions& idle = IdleSessions::all();
  std::unique_lock lock(idle.mutex);
  if (idle.sessions.size() == idle.parents) {
    lock.unlock();
    return std::make_unique<Session>();
  }
  std::unique_ptr<Session> session = std::move(idle.sessions.back());
  idle.sessions.pop_back();
  return session;
}

void Session::give_back(std::unique_ptr<Session> session) {
  IdleSessions& idle = IdleSessions::all();
  const std::lock_guard lock(idle.mutex);
  if (idle.sessions.size() < idle.parents + most_idle_sessions) idle.sessions.push_back(std::move(session));
}

Session::Session() {
  multi_.reset(curl_multi_init());
  easy_.reset(curl_easy_init());
  if (!multi_ || !easy_) throw std::bad_alloc();
  curl_multi_setopt(multi(), CURLMOPT_MAXCONNECTS, most_connections_of_a_session);
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  // The proxy has been chosen already.
  set(CURLOPT_NOPROXY, "");
}

void Session::trust(const std::string& ca_file) {
  // OpenSSL reads this variable, as does the curl program, but libcurl does not.
  const char* file = ca_file.empty() ? std::getenv("SSL_CERT_FILE") : ca_file.c_str();
  static const curl_version_info_data& built_with = *curl_version_info(CURLVERSION_NOW);
  if (!file || !*file) file = built_with.cainfo;
  set(CURLOPT_CAINFO, file);
  // With a folder beside the file, libcurl would read the file again for each connection.
  curl_easy_setopt(easy(), CURLOPT_CAPATH, file ? nullptr : built_with.capath);
}

}  // namespace brownout::resilience::curl
