#pragma once

#include <filesystem>
#include <string>

#include "harness/clocks/run_clock.hpp"

namespace brownout {

/// What a subject can reach besides the upstreams.
enum class Reach { anything, allowed_hosts, only_loopback };

/// The environment in which clients of every usual kind trust a run's authority, and go to it by no proxy.

class SubjectEnvironment {
 public:
  /// `authority_pem` is empty if there is none. Its files go into `folder`.
  SubjectEnvironment(const std::string& authority_pem, Reach reach, std::filesystem::path folder);

  const Environment& variables() const { return variables_; }

 private:
  std::string inherited(const std::string& name, const std::string& otherwise = "") const;
  std::string keep(std::string_view content) const;
  void trust(const std::string& authority_pem, Reach reach);
  void trust_in_java_and_wget(const std::string& roots);
  void bypass_proxies();
  void drop_proxies();

  Environment variables_;
  std::filesystem::path folder_;
};

}  // namespace brownout
