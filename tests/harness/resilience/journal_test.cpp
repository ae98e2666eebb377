#include "tests/harness/resilience/rig.hpp"
#include "tests/harness/resilience/scratch.hpp"

namespace brownout::resilience::test {
namespace {

auto refused_with(const std::string& words) { return testing::ThrowsMessage<JournalError>(HasSubstr(words)); }

struct JournalFile : testing::Test {
  JournalFile() {
    FileJournal journal(file.path());
    for (const char* record : {"one", "", "three 3"}) journal.append(record);
    whole = file.read();
  }

  std::function<void()> opening() const {
    return [this] { FileJournal(file.path()).read(); };
  }

  ScratchFile file;
  std::string whole;
};

TEST_F(JournalFile, CutAtAnyByteKeepsItsWholeRecordsAndTakesMore) {
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    const std::string kept = whole.substr(0, size);
    file.write(kept + std::string(size % 2 * 40, '\0'));
    std::vector<std::string> expected{"one", "", "three 3"};
    expected.resize(std::max<std::ptrdiff_t>(std::ranges::count(kept, '\n') - 1, 0));
    expected.emplace_back("x");
    FileJournal(file.path()).append("x");
    EXPECT_EQ(FileJournal(file.path()).read(), expected) << size;
  }
}

TEST_F(JournalFile, ALastRecordThatLacksAnyOfItsSectorsIsPassedOver) {
  for (const std::string& before : {whole, std::string()}) {
    file.write(before);
    FileJournal(file.path()).append(std::string(1700, 'x'));
    const std::string written = file.read();
    for (unsigned missing = 1; missing < 16; ++missing) {
      std::string torn = written;
      for (std::size_t at = before.size(); at < torn.size(); ++at) {
        if ((missing >> at / 512 & 1) != 0) torn[at] = '\0';
      }
      file.write(torn);
      FileJournal(file.path()).append("next");
      EXPECT_EQ(FileJournal(file.path()).read().size(), before.empty() ? 1U : 4U) << missing;
    }
  }
}

TEST_F(JournalFile, ZerosInAnEarlierRecordOrInPartOfASectorAreDamage) {
  FileJournal(file.path()).append(std::string(1700, 'x'));
  const std::string one = file.read();
  FileJournal(file.path()).append("last");
  for (const std::string& damaged :
       {file.read().replace(512, 512, 512, '\0'), std::string(one).replace(600, 9, 9, '\0')}) {
    file.write(damaged);
    EXPECT_THAT(opening(), refused_with(":5: the record is damaged"));
  }
}

TEST_F(JournalFile, DamageAtAnyByteNamesItsLineAndChangesNothing) {
  for (std::size_t index = 0; index < whole.size(); ++index) {
    std::string damaged = whole;
    damaged[index] ^= 4;
    file.write(damaged);
    const auto line = std::ranges::count(whole.substr(0, index), '\n') + 1;
    EXPECT_THAT(opening(), refused_with(file.path() + ":" + std::to_string(line) + ": ")) << index;
    EXPECT_EQ(file.read(), damaged);
  }
}

TEST_F(JournalFile, RefusesAMissingLineAnotherVersionAndOtherFiles) {
  file.write(whole.erase(19, 21));
  EXPECT_THAT(opening(), refused_with(":2: the record is damaged"));
  file.write("brownout journal 2\n");
  EXPECT_THAT(opening(), refused_with("only version 1"));
  file.write("my notes");
  EXPECT_THAT(opening(), refused_with("not a journal"));
  std::filesystem::resize_file(file.path(), FileJournal::longest_file + 1);
  EXPECT_THAT(opening(), refused_with("at most 256 MiB"));
  EXPECT_THAT([&] { FileJournal(file.path() + "/below").read(); },
              refused_with("cannot open the journal: Not a"));
}

TEST_F(JournalFile, RefusesARecordThatItCouldNotReadBack) {
  FileJournal journal(file.path());
  EXPECT_THAT([&] { journal.append("two\nlines"); }, refused_with("printable"));
  EXPECT_THAT([&] { journal.append(std::string(FileJournal::longest_record + 1, 'x')); },
              refused_with("16 MiB"));
  EXPECT_EQ(file.read(), whole);
}

TEST_F(JournalFile, IsForOneProcessAtATimeAndOnlyItsOwner) {
  const auto other_process = [&] { return in_child([&] { return opening()(), 0; }); };
  EXPECT_EQ(other_process(), 0);
  const FileJournal held(file.path());
  EXPECT_EQ(other_process(), 99);
  EXPECT_THAT(opening(), refused_with("another run is using this journal"));
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(file.path()).permissions(), perms::owner_read | perms::owner_write);
}

struct MemoryJournal : Journal {
  std::vector<std::string> read() override { return records; }
  void append(const std::string& record) override {
    if (records.size() >= room) throw std::runtime_error("disk full");
    records.push_back(record);
  }

  std::vector<std::string> records;
  std::size_t room = 100;
};

struct Journalled : testing::Test {
  Journalled() {
    const auto move = [this](const std::string& name, const std::optional<Error>& error) {
      return [this, name, error](std::string& text, const Attempt& attempt) -> Result<void> {
        requests.push_back(name + " " + attempt.key());
        text += name;
        if (error && !(mended && name == "-a")) return *error;
        return {};
      };
    };
    pipeline.required(Policy::once("a"), keyed_write(move("a", {})))
        .undo(Policy::once("-a"), move("-a", busy()));
    pipeline.required(Policy::once("b"), keyed_write(move("b", denied())))
        .undo(Policy::once("-b"), move("-b", {}));
    pipeline.escalate([this](std::string&, const PipelineReport&) { requests.emplace_back("person"); });
    pipeline.persist([](const std::string& text) { return text; },
                     [](std::string& text, const std::string& saved) { text = saved; });
  }

  PipelineReport go(const std::string& key = "k") {
    return pipeline.run(state, journal, "order 1", {.key = key});
  }

  Pipeline<std::string> pipeline;
  MemoryJournal journal;
  std::string state;
  std::vector<std::string> requests;
  bool mended = false;  ///< the undo that fails
};

TEST_F(Journalled, AFinishedRunGivesItsReportAndItsStateAgain) {
  const std::string odd("100% \n\0\xff", 8);
  state = odd;
  mended = true;
  const PipelineReport first = go();
  requests.clear();
  state.clear();
  const PipelineReport again = go("");
  EXPECT_THAT(requests, IsEmpty());
  EXPECT_EQ(state, odd + "ab-b-a");
  EXPECT_EQ(std::tuple(again.used, again.escalated, again.error->status), std::tuple(first.used, true, 401));
  EXPECT_TRUE(again.resumed && !first.resumed);
}

TEST_F(Journalled, AnUndoThatFailedIsTriedAtEachStartUntilItWorks) {
  for (int start = 0; start < 2; ++start)
    EXPECT_EQ(describe(*go().error), "b: HTTP 401; undo failed: -a: HTTP 503");
  mended = true;
  for (int start = 0; start < 2; ++start) EXPECT_EQ(describe(*go().error), "b: HTTP 401");
  EXPECT_THAT(requests, ElementsAre("a k-1", "b k-2", "-b k-2", "-a k-1", "person", "-a k-1", "-a k-1"));
}

TEST_F(Journalled, AnInterruptedStepIsRepeatedOnlyWhileItsKeyLasts) {
  ManualClock clock(Date(1'800'000'000s));
  const auto start = [&] {
    return pipeline.run(state, journal, "order 1", {.clock = &clock}).error.value().type;
  };
  journal.room = 2;
  EXPECT_EQ(start(), "journal");
  journal.room = 100;
  const std::vector<std::string> crashed = journal.records;
  clock.advance(24h);
  EXPECT_EQ(start(), "interrupted");
  journal.records = crashed;
  pipeline.keys_last(25h);
  EXPECT_EQ(start(), "status");
}

TEST(Journals, RepeatNoUnkeyedWriteInsideAStepThatWasInterrupted) {
  int payments = 0;
  const auto pay = [&payments](int&, const Attempt& attempt) {
    return run(Policy(), unkeyed_write([&payments] { ++payments; }), attempt.context());
  };
  Pipeline<int> pipeline;
  pipeline.required(Policy::once("pay"), keyed_write(pay))
      .persist([](int) { return ""; }, [](int&, const std::string&) {});
  MemoryJournal journal;
  journal.room = 2;
  int state = 0;
  EXPECT_TRUE(pipeline.run(state, journal, "order 1").unfinished);
  journal.room = 100;
  const Error error = pipeline.run(state, journal, "order 1").error.value();
  EXPECT_EQ(std::tuple(payments, error.type, error.maybe_applied), std::tuple(1, "repeated_write", true));
}

TEST_F(Journalled, AJournalOfOtherWorkIsRefusedBeforeAnythingIsDone) {
  EXPECT_FALSE(go().ok());
  requests.clear();
  const auto start = [this] { EXPECT_FALSE(go().ok()); };
  EXPECT_THAT([this] { EXPECT_FALSE(go("other").ok()); },
              refused_with("record 1: it is of a run with another key"));
  EXPECT_THAT([this] { EXPECT_FALSE(pipeline.run(state, journal, "order 2").ok()); },
              refused_with(R"(record 1: it is for "order 1", and this run is for "order 2")"));
  EXPECT_THROW((void)pipeline.run(state, journal, ""), std::invalid_argument);
  journal.records.erase(journal.records.begin() + 2);
  EXPECT_THAT(start, refused_with("record 3: it does not follow"));
  pipeline.persist([](const std::string& text) { return text; },
                   [](std::string&, const std::string&) { throw std::runtime_error("too old"); });
  EXPECT_THAT(start, refused_with("its state cannot be loaded: too old"));
  pipeline.optional(Policy::once("c"), keyed_write([](std::string&) {}));
  EXPECT_THAT(start,
              refused_with(R"(where this one has [required "a" with undo, required "b" with undo, opt)"));
  journal.records.at(1) = "v3 step_started";
  EXPECT_THAT(start, refused_with("record 2: this library reads only records of v1 and v2"));
  EXPECT_THAT(requests, IsEmpty());
  EXPECT_THROW((void)Pipeline<std::string>().run(state, journal, "order 1"), std::invalid_argument);
}

TEST_F(Journalled, AFailureThatCannotBeRecordedIsLeftForTheNextStart) {
  journal.room = 4;
  const PipelineReport report = go();
  EXPECT_TRUE(report.unfinished);
  EXPECT_EQ(describe(*report.error), "disk full; also b: HTTP 401");
  EXPECT_THAT(requests, ElementsAre("a k-1", "b k-2", "person"));
  requests.clear();
  journal.room = 5;
  EXPECT_FALSE(go().unfinished) << "once the failure is on record, the undos need no more";
  EXPECT_THAT(requests, ElementsAre("b k-2", "-b k-2", "-a k-1", "person"));
}

// Users have files like this one, so it must never be written anew.
TEST_F(Journalled, AFileOfVersion1IsTakenUp) {
  const ScratchFile file;
  file.write(
      "brownout journal 1\n"
      "69fd81d8da28c4c7 v1 begun 1 required%20\"a\"%20with%20undo,%20required%20\"b\"%20with%20undo k \n"
      "29635c43ec2294c6 v1 step_started 0 a k-1 \n"
      "cb9ed3027b43187e v1 step_ended 0 a  a\n"
      "d786e987e1fb7373 v1 step_started 0 b k-2 \n"
      "f14a305a263ff474 v1 step_ended 0 b  ab permanent 401 1 0 status b HTTP%20401\n"
      "bc0f9641c657fa50 v1 undo_ended 0 b  ab-b\n");
  FileJournal stored(file.path());
  EXPECT_EQ(pipeline.run(state, stored, "order 1").error.value().status, 401);
  EXPECT_THAT(requests, ElementsAre("-a k-1", "person"));
  EXPECT_EQ(state, "ab-b-a");
  mended = true;
  EXPECT_THAT(pipeline.run(state, stored, "order 1").failed_undos, IsEmpty());
  state = "another order";
  EXPECT_THAT([&] { EXPECT_FALSE(pipeline.run(state, stored, "order 2").ok()); },
              refused_with("began with another state"));
}

TEST(Journals, OfVersion1KeepTheirCourseAndTheirUnkeyedWrites) {
  std::vector<std::string> requests;
  const auto step = [&requests](const char* name) {
    return keyed_write([&requests, name](int&) { requests.emplace_back(name); });
  };
  Pipeline<int> pipeline;
  pipeline.required(Policy::once("a"), step("a")).if_failed("a", Policy::once("b"), step("b"));
  pipeline.persist([](int) { return ""; }, [](int&, const std::string&) {});
  const auto resume = [&](const std::string& begun, const std::string& key) {
    MemoryJournal journal;
    journal.records = {begun, "v1 step_started 0 a k-1 ",
                       "v1 step_ended 0 a   transient 504 1 1 status a HTTP%20504",
                       "v1 step_started 0 b " + key + " "};
    int state = 0;
    return pipeline.run(state, journal, "order 1").ok();
  };
  EXPECT_TRUE(resume(R"(v1 begun 1 required%20"a",%20for-1%20"b" k )", "k-2"));
  EXPECT_FALSE(resume(R"(v1 begun 0 required%20"a",%20for-1%20"b" k )", "k-2"));
  EXPECT_FALSE(resume(R"(v1 begun 1 required%20"a",%20for-1%20"b"%20unkeyed k )", ""));
  EXPECT_THAT(requests, ElementsAre("b"));
}

}  // namespace
}  // namespace brownout::resilience::test
