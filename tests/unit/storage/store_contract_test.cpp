#include <atomic>
#include <latch>
#include <thread>

#include "storage/azure_server.h"
#include "storage/location.h"
#include "storage/object_store.h"
#include "support/fails_with.h"
#include "support/memory_store.h"
#include "support/temp_folder.h"

namespace lakelet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kRacers = 8;

void race(const std::function<void(int)>& run) {
  std::latch start(kRacers);
  std::vector<std::jthread> racers;
  racers.reserve(kRacers);
  for (int racer = 0; racer < kRacers; ++racer) {
    racers.emplace_back([&, racer] {
      start.arrive_and_wait();
      run(racer);
    });
  }
}

// No two blocks of it are equal, so a part in the wrong place shows.
std::string patterned(size_t size) {
  std::string bytes;
  for (int block = 0; bytes.size() < size; ++block) bytes.append(std::to_string(block)).append(4093, 'x');
  bytes.resize(size);
  return bytes;
}

class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "s3") {
      store_ = open_storage(system_environment(), {{"AWS_ENDPOINT_URL", loopback_endpoint(minio_port())}});
      root_ = fresh_s3_folder();
    } else if (GetParam() == "azure") {
      store_ = open_storage(system_environment(), azurite_options());
      root_ = fresh_azure_folder();
    } else {
      store_ = GetParam() == "memory" ? std::make_shared<MemoryStore>() : open_storage(system_environment());
      root_ = folder_ / "root";
    }
  }

  std::string at(std::string_view relative) const { return child_of(root_, relative); }

  void put_all(const std::vector<std::string>& names) {
    for (const std::string& name : names) store_->put(at(name), name);
  }

  // Folders end in a slash.
  std::vector<std::string> names(const ListOptions& options = {.recursive = true}) {
    std::vector<std::string> found;
    for (const ObjectInfo& entry : store_->list(root_, options)) {
      found.push_back(entry.path.substr(root_.size() + 1) + (entry.is_folder ? "/" : ""));
    }
    return found;
  }

  std::string read(const std::string& name, int64_t offset, size_t length, std::optional<int64_t> size = {}) {
    std::string bytes(length, '\0');
    store_->open(at(name), size)->read(offset, bytes);
    return bytes;
  }

  TempFolder folder_;
  std::shared_ptr<ObjectStore> store_;
  std::string root_;
};

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::Values("memory", "local", "s3", "azure"),
                         [](const auto& store) { return store.param; });

TEST_P(StoreContract, MissingThingsAreNoErrorUntilTheyAreRead) {
  put_all({"folder/file"});
  for (const char* name : {"missing", "missing/file", "folder", "folder/file/below"}) {
    EXPECT_FALSE(store_->head(at(name))) << name;
    EXPECT_FALSE(store_->get(at(name))) << name;
  }
  EXPECT_THAT(store_->list(at("missing"), {}), IsEmpty());
  EXPECT_THAT(store_->list(at("folder/file"), {}), IsEmpty());
  EXPECT_THAT([&] { read("missing", 0, 1); }, fails_with(ErrorKind::kNotFound, at("missing")));
  EXPECT_THAT([&] { read("missing", 0, 1, 10); }, fails_with(ErrorKind::kNotFound, at("missing")));
}

TEST_P(StoreContract, PutReplacesAnObjectAndItsEtag) {
  const Timestamp before = system_environment()->now() - std::chrono::seconds(2);
  store_->put(at("a/b"), "one");
  const ObjectInfo first = store_->head(at("a/b")).value();
  store_->put(at("a/b"), "two");
  EXPECT_EQ(store_->get(at("a/b")), "two");
  EXPECT_NE(store_->head(at("a/b")).value().etag, first.etag);
  EXPECT_EQ(store_->head(at("a/b")).value().etag, store_->list(at("a"), {}).at(0).etag);
  EXPECT_EQ(first.size_bytes, 3);
  EXPECT_GE(first.modified, before);
  EXPECT_LE(first.modified, system_environment()->now());
}

TEST_P(StoreContract, HoldsEmptyObjects) {
  EXPECT_EQ(store_->put_if_absent(at("put"), ""), PutOutcome::kWritten);
  store_->create(at("created"))->finish();
  EXPECT_EQ(store_->get(at("put")), "");
  EXPECT_EQ(store_->open(at("created"), {})->size(), 0);
  EXPECT_THAT([&] { read("created", 0, 1); }, fails_with(ErrorKind::kCorrupt));
}

TEST_P(StoreContract, KeepsKeysExact) {
  std::vector<std::string> keys = {"a b/c d", "p=a%3Ab/f", "100%", "a+b",       "g[1]*?",    "é/日本語", "a&b<c>'\"",
                                   "#hash",   "a=b:c,d@e", "~$!;", "trailing ", "new\nline", " leading"};
  put_all(keys);
  std::ranges::sort(keys);
  EXPECT_EQ(names(), keys);
  std::vector<std::string> paths;
  for (const std::string& key : keys) {
    EXPECT_EQ(store_->get(at(key)), key);
    paths.push_back(at(key));
  }
  EXPECT_EQ(store_->list(at("p=a%3Ab"), {}).size(), 1);
  EXPECT_EQ(store_->list(at("a b"), {}).size(), 1);
  store_->remove(paths);
  EXPECT_THAT(names(), IsEmpty());
}

TEST_P(StoreContract, ListsInOrderFromAStartingPoint) {
  put_all({"b/2", "b/1", "b.c", "a", "c/d/e", "b0"});
  EXPECT_THAT(names({}), ElementsAre("a", "b/", "b.c", "b0", "c/"));
  EXPECT_THAT(names(), ElementsAre("a", "b.c", "b/1", "b/2", "b0", "c/d/e"));
  EXPECT_THAT(names({.start_after = "b"}), ElementsAre("b.c", "b0", "c/"));
  EXPECT_THAT(names({.recursive = true, .start_after = "b/1"}), ElementsAre("b/2", "b0", "c/d/e"));
  EXPECT_THAT(names({.start_after = "z"}), IsEmpty());
}

TEST_P(StoreContract, ReadsRanges) {
  store_->put(at("digits"), "0123456789");
  EXPECT_EQ(read("digits", 3, 4), "3456");
  EXPECT_EQ(read("digits", 0, 10, 10), "0123456789");
  EXPECT_EQ(read("digits", 10, 0), "");
  EXPECT_THAT([&] { read("digits", 8, 4, 20); }, fails_with(ErrorKind::kCorrupt, at("digits")));
  EXPECT_THAT([&] { read("digits", 16, 4, 20); }, fails_with(ErrorKind::kCorrupt, at("digits")));
}

TEST_P(StoreContract, StreamsALargeObject) {
  const std::string bytes = patterned((size_t{25} << 20) + 7);
  const auto writer = store_->create(at("deep/large"));
  for (size_t done = 0, step = 1; done < bytes.size(); done += step, step *= 3) {
    writer->append(std::string_view(bytes).substr(done, step));
  }
  writer->finish();
  EXPECT_TRUE(read("deep/large", 5, bytes.size() - 5) == bytes.substr(5));
  EXPECT_TRUE(store_->get(at("deep/large")) == bytes);
}

TEST_P(StoreContract, AnAbandonedWriterLeavesNothing) {
  store_->create(at("small"))->append("x");
  store_->create(at("large"))->append(patterned(size_t{9} << 20));
  EXPECT_THAT(names(), IsEmpty());
}

TEST_P(StoreContract, PutIfAbsentHasOneWinner) {
  for (int round = 0; round < 10; ++round) {
    const std::string path = at(std::format("log{}/commit", round));
    std::vector<PutOutcome> outcomes(kRacers);
    race([&](int racer) { outcomes[racer] = store_->put_if_absent(path, std::to_string(racer)); });
    ASSERT_EQ(std::ranges::count(outcomes, PutOutcome::kRejected), kRacers - 1) << testing::PrintToString(outcomes);
    EXPECT_EQ(outcomes.at(std::stoul(store_->get(path).value())), PutOutcome::kWritten);
  }
  EXPECT_EQ(names().size(), 10);
}

TEST_P(StoreContract, PutIfMatchNeedsTheCurrentEtag) {
  store_->put(at("lock"), "first");
  const std::string etag = store_->head(at("lock")).value().etag;
  EXPECT_EQ(store_->put_if_match(at("lock"), "second", etag), PutOutcome::kWritten);
  EXPECT_EQ(store_->put_if_match(at("lock"), "third", etag), PutOutcome::kRejected);
  EXPECT_EQ(store_->put_if_match(at("missing"), "fourth", etag), PutOutcome::kRejected);
  EXPECT_EQ(store_->get(at("lock")), "second");
  EXPECT_THAT(names(), ElementsAre("lock"));
}

TEST_P(StoreContract, PutIfMatchLosesNoUpdate) {
  const std::string path = at("counter");
  store_->put(path, "100");
  race([&](int /*racer*/) {
    for (int done = 0; done < 3;) {
      const std::string etag = store_->head(path).value().etag;
      const int value = std::stoi(store_->get(path).value());
      if (store_->put_if_match(path, std::to_string(value + 1), etag) == PutOutcome::kWritten) ++done;
    }
  });
  EXPECT_EQ(store_->get(path), std::to_string(100 + (3 * kRacers)));
}

TEST_P(StoreContract, RemovesOnlyWhatIsNamed) {
  put_all({"t/a", "t/sub/b", "t2/c", "t.txt", "u", "v"});
  store_->remove(std::vector{at("u"), at("missing"), at("missing/deep"), at("t2")});
  store_->remove_folder(at("t"));
  store_->remove_folder(at("missing"));
  store_->remove_empty_folders(root_);
  EXPECT_THAT(names({}), ElementsAre("t.txt", "t2/", "v"));
}

TEST_P(StoreContract, RenamesAFolderOnlyWhereThatIsAtomic) {
  put_all({"from/a", "taken/b"});
  if (is_remote(root_)) {
    EXPECT_THAT([&] { store_->rename_folder(at("from"), at("to")); }, fails_with(ErrorKind::kUnsupported));
    return;
  }
  EXPECT_FALSE(store_->rename_folder(at("from"), at("taken")));
  EXPECT_TRUE(store_->rename_folder(at("from"), at("new/to")));
  EXPECT_THAT(names(), ElementsAre("new/to/a", "taken/b"));
  EXPECT_THAT([&] { store_->rename_folder(at("from"), at("other")); }, fails_with(ErrorKind::kNotFound));
}

}  // namespace
}  // namespace lakelet
