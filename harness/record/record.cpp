#include "harness/record/record.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/ranges.h>

#include "core/base/bad_input.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "harness/files/scratch_folder.hpp"
#include "harness/intercept/interceptor.hpp"
#include "harness/intercept/subject_environment.hpp"
#include "harness/lab/calls.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/record/recording_proxy.hpp"
#include "harness/scenario/scenario_secrets.hpp"

namespace brownout {
namespace {

bool can_be_written(const std::vector<std::string>& command, const Secrets& secrets) {
  const std::string line = fmt::to_string(fmt::join(command, " "));
  return secrets.scrub(line) == line && placeholders(line).empty() && valid_utf8(line) == line;
}

GrpcSchema schema_of(const RecordOptions& options) {
  GrpcSchema schema;
  try {
    for (const auto& file : options.protos)
      schema.add(file, {options.proto_paths.begin(), options.proto_paths.end()});
  } catch (const BadProto& error) {
    if (error.place->text.empty()) throw;
    throw BadInput(fmt::format("{}:{}: {}", error.place->file.string(), error.place->line + 1, error.what()));
  }
  return schema;
}

}  // namespace

Recording record(const RecordOptions& options) {
  const GrpcApi grpc(schema_of(options));
  boost::asio::io_context io;
  const auto work = make_work_guard(io);
  const auto clock = real_clock(io);
  const auto network = tcp_network(io);
  std::vector<std::string> hosts{"*"};
  for (const auto& [host, stand_in] : options.stand_ins) hosts.push_back(host);
  Authority authority("127.0.0.1");
  authority.vouch_for_any_name(hosts);
  RecordingProxy proxy(
      *clock, *network, authority, options.stand_ins, grpc,
      options.http2 || !options.protos.empty() ? Http2Offer::always : Http2Offer::if_nothing_else);
  Interceptor interceptor(io, {.taken = {hosts},
                               .allowed = options.allow_hosts,
                               .warn = [&](const std::string& warning) { proxy.note(warning); }});
  const ScratchFolder scratch;
  const SubjectEnvironment environment(
      authority.certificate_pem(), options.allow_hosts.empty() ? Reach::only_loopback : Reach::allowed_hosts,
      scratch.path());

  Recording recording;
  const Process process(io, nullptr,
                        {.arguments = options.command,
                         .environment = environment.variables(),
                         .supervision = {.redirect = interceptor.redirect_to({proxy.port()}), .seals = true}},
                        [&](const Exit& exit) { recording.exit = exit; });
  while (!recording.exit && !interrupt_asked()) clock->step();
  drain_sockets(io);
  while (!proxy.settled() && !interrupt_asked()) clock->step();
  if (recording.exit && !recording.exit->not_started.empty()) throw BadInput(recording.exit->not_started);

  Secrets secrets = secrets_of({});
  learn_from_command(secrets, options.command);
  recording.requests = proxy.seen.size();
  Draft& draft = recording.draft = {.origin = "recorded from one run",
                                    .allow_hosts = options.allow_hosts,
                                    .left_out = std::move(proxy.left_out)};
  add_traffic(draft, std::move(proxy.seen), secrets);
  for (auto& note : draft.left_out) note = secrets.scrub(note);
  recording.output = secrets.scrub(process.output().text());
  if (can_be_written(options.command, secrets)) draft.command = options.command;
  return recording;
}

}  // namespace brownout
