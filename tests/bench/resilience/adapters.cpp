// A GET on a connection that is already open, by each adapter and by libcurl with one handle.
#include <curl/curl.h>

#include <cstdlib>
#include <string>

#include <benchmark/benchmark.h>
#include <boost/asio/io_context.hpp>
#include <brownout/resilience/beast.hpp>
#include <brownout/resilience/curl.hpp>

namespace {

namespace asio = boost::asio;
namespace rs = brownout::resilience;

/// `run` sets these.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// A fixed size, or the first batch's handshake would decide it.
void in_batches(benchmark::internal::Benchmark* gets) { gets->Iterations(300)->MeasureProcessCPUTime(); }

std::size_t append(char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  static_cast<std::string*>(body)->append(bytes, size);
  return size;
}

void libcurl(benchmark::State& state, const char* url) {
  static CURL* const handle = curl_easy_init();
  std::string body;
  curl_easy_setopt(handle, CURLOPT_URL, variable(url).c_str());
  curl_easy_setopt(handle, CURLOPT_CAINFO, variable("SSL_CERT_FILE").c_str());
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &body);
  while (state.KeepRunning()) {
    body.clear();
    if (curl_easy_perform(handle) != CURLE_OK || body.empty()) state.SkipWithError("no reply");
  }
}
BENCHMARK_CAPTURE(libcurl, http, "HTTP_URL")->Apply(in_batches);
BENCHMARK_CAPTURE(libcurl, tls, "TLS_URL")->Apply(in_batches);

void curl_adapter(benchmark::State& state, const char* url) {
  const rs::Policy policy;
  const rs::HttpRequest request{.url = variable(url)};
  while (state.KeepRunning()) {
    if (!rs::curl::send(policy, request)) state.SkipWithError("no reply");
  }
}
BENCHMARK_CAPTURE(curl_adapter, http, "HTTP_URL")->Apply(in_batches);
BENCHMARK_CAPTURE(curl_adapter, tls, "TLS_URL")->Apply(in_batches);

asio::awaitable<void> send_repeatedly(benchmark::State& state, const rs::HttpRequest& request) {
  const rs::Policy policy;
  while (state.KeepRunning()) {
    const rs::Result<rs::HttpReply> reply = co_await rs::beast::send(policy, request);
    if (!reply) state.SkipWithError("no reply");
  }
}

void beast_adapter(benchmark::State& state, const char* url) {
  static asio::io_context io;  // it holds the connections, as libcurl's handle does
  io.restart();
  const rs::HttpRequest request{.url = variable(url)};
  asio::co_spawn(io, send_repeatedly(state, request), asio::detached);
  io.run();
}
BENCHMARK_CAPTURE(beast_adapter, http, "HTTP_URL")->Apply(in_batches);
BENCHMARK_CAPTURE(beast_adapter, tls, "TLS_URL")->Apply(in_batches);

}  // namespace
