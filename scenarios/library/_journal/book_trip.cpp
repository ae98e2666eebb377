// Books a flight, a hotel and a car, or none of them, even if it is killed and started again.
#include <cstdlib>
#include <iostream>

#include <brownout/resilience/curl.hpp>

namespace {

namespace rs = brownout::resilience;
using namespace std::chrono_literals;

/// The confirmations so far, one on each line.
using Trip = std::string;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (!value) throw std::runtime_error(std::string(name) + " is not set");
  return value;
}

void add_booking(rs::Pipeline<Trip>& pipeline, const std::string& name, const std::string& url) {
  const auto book = [=](Trip& trip, const rs::Attempt& attempt) -> rs::Result<void> {
    const auto reply = rs::curl::send(attempt, {.method = "POST",
                                                .url = url,
                                                .headers = {{"Accept", "application/json"}},
                                                .body = R"({"traveller":"Ada"})"});
    if (!reply) return reply.error();
    trip += name + " " + reply.value().body + "\n";
    return {};
  };
  // By key, because the id of a booking whose reply was lost is not known. A 404 says that there is none.
  const auto cancel = [=](Trip&, const rs::Attempt& attempt) {
    return rs::curl::send(attempt, {.method = "DELETE", .url = url + "/" + attempt.key(), .also_ok = {404}});
  };
  pipeline.required(rs::Policy({.name = name, .timeout = 10s}), rs::keyed_write(book))
      .undo(rs::Policy({.name = "cancel " + name, .timeout = 10s}), cancel);
}

rs::PipelineReport book_trip(Trip& trip) {
  rs::Pipeline<Trip> pipeline;
  add_booking(pipeline, "flight", variable("FLIGHTS_URL") + "/tickets");
  add_booking(pipeline, "hotel", variable("HOTELS_URL") + "/stays");
  add_booking(pipeline, "car", variable("CARS_URL") + "/rentals");
  pipeline.persist([](const Trip& booked) { return booked; },
                   [](Trip& booked, const std::string& saved) { booked = saved; });
  rs::FileJournal journal(variable("STATE_DIR") + "/trip.journal");
  return pipeline.run(trip, journal, "Ada's trip");
}

}  // namespace

int main() {
  try {
    Trip trip;
    const rs::PipelineReport report = book_trip(trip);
    if (!report.ok()) throw rs::Failure(*report.error);
    std::cout << trip;
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
