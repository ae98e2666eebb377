#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <csignal>

#include "tests/harness/resilience/rig.hpp"
#include "tests/harness/resilience/scratch.hpp"

// A child process books a trip on a file journal, and is killed at each point where it could be.
namespace brownout::resilience::test {
namespace {

enum Service { flights, hotels, hostels, mails, cars, services };

/// The other side, in memory that outlives the children. Like a real server, it replays a known key even if
/// the booking was cancelled since.
struct Agency {
  struct Booking {
    Service service;
    std::size_t key;
    bool live;
  };

  void book(Service service, const std::string& key) {
    const std::size_t hash = std::hash<std::string>()(key);
    for (std::size_t index = 0; index < made; ++index) {
      if (!key.empty() && bookings.at(index).key == hash) return;
    }
    bookings.at(made++) = {service, hash, true};
  }

  void cancel(const std::string& key) {
    for (Booking& booking : bookings) booking.live &= booking.key != std::hash<std::string>()(key);
  }

  int live(Service service) const {
    const auto counts = [service](const Booking& booking) {
      return booking.live && booking.service == service;
    };
    return static_cast<int>(std::ranges::count_if(bookings, counts));
  }

  /// Counts a point where the child may die, and says if it is the chosen one.
  bool dies_here() { return --points_left == 0; }

  std::array<Booking, 32> bookings{};
  std::size_t made = 0;
  std::array<int, services> failures_left{};  ///< replies that are lost after the booking is made
  int points_left = 0;
  bool disk_fills = false;  ///< at the chosen write, in place of a death
};

void die() { ::kill(::getpid(), SIGKILL); }

void limit_files_to(rlim_t bytes) {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = bytes;
  ::setrlimit(RLIMIT_FSIZE, &limit);
}

class DoomedJournal : public Journal {
 public:
  DoomedJournal(const std::string& path, Agency& agency) : file_(path), agency_(agency) {}

  std::vector<std::string> read() override { return file_.read(); }

  void append(const std::string& record) override {
    if (agency_.dies_here()) die();
    // The kernel takes the first bytes of the record, and signals at the rest.
    if (agency_.dies_here()) {
      std::signal(SIGXFSZ, agency_.disk_fills ? SIG_IGN : +[](int) { die(); });
      std::size_t whole = 0;
      for (const std::string& old : file_.read()) whole += old.size() + 18;
      limit_files_to(19 + whole + record.size() / 2);
    }
    file_.append(record);
    if (agency_.dies_here()) die();
  }

 private:
  FileJournal file_;
  Agency& agency_;
};

template <class Driver>
Pipeline<std::string, Driver> trip_through(Agency& agency) {
  const auto book = [&agency](Service service) {
    return [&agency, service](std::string& booked, const Attempt& attempt) -> Result<void> {
      if (agency.dies_here()) die();
      agency.book(service, attempt.key());
      const bool fails = agency.failures_left.at(service)-- > 0;
      if (agency.dies_here()) die();
      if (fails) return lost();
      booked += std::to_string(service);
      return {};
    };
  };
  const auto cancel = [&agency](std::string&, const Attempt& attempt) {
    if (agency.dies_here()) die();
    agency.cancel(attempt.key());
    if (agency.dies_here()) die();
  };
  const auto once = Policy::once;
  Pipeline<std::string, Driver> trip;
  trip.required(once("flight"), keyed_write(book(flights))).undo(once("-flight"), cancel);
  trip.required(once("hotel"), keyed_write(book(hotels))).undo(once("-hotel"), cancel);
  trip.if_failed("hotel", once("hostel"), keyed_write(book(hostels))).undo(once("-hostel"), cancel);
  trip.optional(once("mail"), unkeyed_write(book(mails)));
  trip.required(once("car"), keyed_write(book(cars))).undo(once("-car"), cancel);
  trip.persist([](const std::string& booked) { return booked; },
               [](std::string& booked, const std::string& saved) { booked = saved; });
  return trip;
}

enum Ending { all_booked, all_undone, left_unfinished, state_lost };

template <class Driver>
struct Crashes : testing::Test {
  Crashes()
      : agency(*new(::mmap(nullptr, sizeof(Agency), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
                           0)) Agency) {}
  ~Crashes() override { ::munmap(&agency, sizeof(Agency)); }

  /// One life of the program, which dies at its nth point unless that is 0.
  int live(const ScratchFile& file, int nth) {
    agency.points_left = nth;
    return in_child([&] {
      Rig rig;
      DoomedJournal journal(file.path(), agency);
      std::string booked;
      const PipelineReport report = rig.finish(trip_through<Driver>(agency).run(booked, journal, "trip"));
      if (report.unfinished) return left_unfinished;
      if (booked.size() != report.used.size()) return state_lost;
      return report.ok() ? all_booked : all_undone;
    });
  }

  void expect_all_or_none(int ending) {
    ASSERT_THAT(ending, testing::AnyOf(all_booked, all_undone));
    const int each = ending == all_booked ? 1 : 0;
    EXPECT_EQ(agency.live(flights), each);
    EXPECT_EQ(agency.live(hotels) + agency.live(hostels), each);
    EXPECT_EQ(agency.live(cars), each);
    EXPECT_LE(agency.live(mails), 1) << "an unkeyed write is never repeated";
  }

  /// Returns how many points there were.
  int stop_at_every_point(const Agency& start, const std::vector<int>& endings) {
    for (int nth = 1;; ++nth) {
      SCOPED_TRACE("point " + std::to_string(nth));
      agency = start;
      const ScratchFile file;
      int ending = live(file, nth);
      if (agency.points_left > 0) return nth - 1;
      EXPECT_TRUE(ending == -SIGKILL || start.disk_fills) << ending;
      live(file, 1 + nth % 7);  // and again, while it recovers
      ending = live(file, 0);
      EXPECT_THAT(endings, testing::Contains(ending));
      expect_all_or_none(ending);
    }
  }

  Agency& agency;
};
TYPED_TEST_SUITE(Crashes, Drivers, DriverName);

// A write has three points, and a request two.
TYPED_TEST(Crashes, AHealthyTripIsFinished) {
  EXPECT_EQ(this->stop_at_every_point({}, {all_booked}), 10 * 3 + 4 * 2);
}

TYPED_TEST(Crashes, AStandInIsFinished) {
  EXPECT_EQ(this->stop_at_every_point({.failures_left = {0, 9, 0, 9, 0}}, {all_booked}), 13 * 3 + 6 * 2);
}

TYPED_TEST(Crashes, AFailedTripIsUndone) {
  EXPECT_EQ(this->stop_at_every_point({.failures_left = {0, 0, 0, 0, 9}}, {all_undone}), 13 * 3 + 7 * 2);
}

// The car could be had at the next start, and going forward would then report the cancelled flight as booked.
TYPED_TEST(Crashes, UndosNeverTurnForwardAgainEvenIfTheDiskFills) {
  const Agency start{.failures_left = {0, 0, 0, 0, 1}, .disk_fills = true};
  EXPECT_EQ(this->stop_at_every_point(start, {all_booked, all_undone}), 13 * 3 + 7 * 2);
}

TYPED_TEST(Crashes, WithoutItsJournalARestartBooksTwice) {
  EXPECT_EQ(this->live(ScratchFile(), 8), -SIGKILL);
  EXPECT_EQ(this->live(ScratchFile(), 0), all_booked);
  EXPECT_EQ(this->agency.live(flights), 2);
}

}  // namespace
}  // namespace brownout::resilience::test
