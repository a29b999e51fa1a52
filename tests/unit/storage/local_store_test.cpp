#include "storage/local/local_store.h"

#include <fcntl.h>

#include <filesystem>

#include "storage/location.h"
#include "support/fails_with.h"
#include "support/temp_folder.h"

namespace lakelet {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

// Records the calls that durability depends on, and fails chosen ones. For one thread.
class WatchedCalls final : public SystemCalls {
 public:
  int open(const std::string& path, int flags) override {
    const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    if (is_unnamed && !has_unnamed_files) return -EOPNOTSUPP;
    const int file = SystemCalls::open(path, flags);
    if (file >= 0) open_files[file] = (flags & O_WRONLY) != 0 ? "file" : file_name_of(path);
    return file;
  }

  int close(int file) override {
    open_files.erase(file);
    return SystemCalls::close(file);
  }

  // A write that does not fit is cut short first, as the kernel's is.
  int64_t write(int file, std::string_view bytes) override {
    if (free_bytes == 0) return -full_error;
    const int64_t written = SystemCalls::write(file, bytes.substr(0, free_bytes));
    free_bytes -= static_cast<size_t>(written);
    return written;
  }

  int fsync(int file) override {
    return record("fsync " + open_files.at(file), [&] { return SystemCalls::fsync(file); });
  }

  void start_write_back(int /*file*/, int64_t offset, int64_t length) override {
    events.push_back(std::format("write back {}+{} MiB", offset >> 20, length >> 20));
  }

  int fstatat(int folder, const std::string& path, struct stat& status, int flags) override {
    inspected.push_back(path);
    return path == "vanishing" ? -ENOENT : SystemCalls::fstatat(folder, path, status, flags);
  }

  int link(const std::string& from, const std::string& to) override {
    return record("link", [&] { return SystemCalls::link(from, to); });
  }

  int link_unnamed(int file, const std::string& to) override {
    return record("link", [&] { return SystemCalls::link_unnamed(file, to); });
  }

  int rename(const std::string& from, const std::string& to) override {
    return record("rename", [&] { return SystemCalls::rename(from, to); });
  }

  int mkdir(const std::string& path) override {
    const int result = SystemCalls::mkdir(path);
    if (result == 0 && --folders_until_pruning == 0) fs::remove_all(pruned);
    return result;
  }

  int folders_until_pruning = 0;
  std::string pruned;
  bool has_unnamed_files = true;
  size_t free_bytes = std::string::npos;
  int full_error = ENOSPC;
  std::map<std::string, int> failures;  // by event
  std::vector<std::string> events;
  std::vector<std::string> inspected;
  std::map<int, std::string> open_files;

 private:
  int record(const std::string& event, const std::function<int()>& call) {
    events.push_back(event);
    return failures.contains(event) ? -failures.at(event) : call();
  }
};

class LocalStore : public testing::Test {
 protected:
  LocalStore() { fs::create_directory(log_); }
  void TearDown() override { EXPECT_THAT(calls_->open_files, IsEmpty()); }

  void write_file(const std::string& path, const std::string& bytes) {
    const auto writer = store_->create(path);
    writer->append(bytes);
    writer->finish();
  }

  std::shared_ptr<WatchedCalls> calls_ = std::make_shared<WatchedCalls>();
  std::shared_ptr<ObjectStore> store_ = open_local_store(system_environment(), calls_);
  TempFolder folder_;
  std::string log_ = folder_ / "log";
  std::string commit_ = log_ + "/1.json";
};

// With and without O_TMPFILE.
class LocalCommit : public LocalStore, public testing::WithParamInterface<bool> {
 protected:
  LocalCommit() { calls_->has_unnamed_files = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(UnnamedFiles, LocalCommit, testing::Bool());

TEST_P(LocalCommit, SyncsTheBytesThenLinksThenSyncsTheName) {
  EXPECT_EQ(store_->put_if_absent(commit_, "winner"), PutOutcome::kWritten);
  EXPECT_THAT(calls_->events, ElementsAre("fsync file", "link", "fsync log"));
  EXPECT_THAT(calls_->inspected, IsEmpty());
  EXPECT_EQ(store_->put_if_absent(commit_, "loser"), PutOutcome::kRejected);
  EXPECT_EQ(store_->get(commit_), "winner");
  EXPECT_EQ(std::distance(fs::directory_iterator(log_), {}), 1);
}

TEST_P(LocalCommit, SyncsNewFoldersIntoTheirParents) {
  store_->put_if_absent(log_ + "/a/b/1.json", "x");
  EXPECT_THAT(calls_->events, ElementsAre("fsync log", "fsync a", "fsync file", "link", "fsync b"));
}

TEST_P(LocalCommit, AFailureBeforeTheLinkThrowsAndLeavesNothing) {
  for (const char* event : {"fsync file", "link"}) {
    calls_->failures = {{event, ENOSPC}};
    EXPECT_THAT([&] { store_->put_if_absent(commit_, "x"); }, fails_with(ErrorKind::kUnavailable, commit_));
    EXPECT_TRUE(fs::is_empty(log_));
  }
}

TEST_P(LocalCommit, AFailureAfterTheLinkIsUnknown) {
  calls_->failures = {{"fsync log", EIO}};
  EXPECT_EQ(store_->put_if_absent(commit_, "x"), PutOutcome::kUnknown);
  EXPECT_EQ(store_->put_if_match(commit_, "y", store_->head(commit_).value().etag), PutOutcome::kUnknown);
  EXPECT_THAT([&] { store_->put(commit_, "z"); }, fails_with(ErrorKind::kOutcomeUnknown, commit_));
}

TEST_P(LocalCommit, AnUnknownOutcomeIsReadBackOnlyOnceItIsSynced) {
  calls_->failures = {{"fsync log", EIO}};
  EXPECT_EQ(store_->put_if_absent(commit_, "x"), PutOutcome::kUnknown);
  EXPECT_THAT([&] { store_->get(commit_); }, fails_with(ErrorKind::kUnavailable, commit_));
  calls_->failures.clear();
  calls_->events.clear();
  EXPECT_EQ(store_->get(commit_), "x");
  EXPECT_EQ(store_->get(commit_), "x");
  EXPECT_THAT(calls_->events, ElementsAre("fsync log"));
}

TEST_P(LocalCommit, AFullDiskIsNamedAndLeavesNoPartialFile) {
  const std::map<int, std::string> remedies = {
      {ENOSPC, "disk is full"}, {EDQUOT, "quota"}, {EFBIG, "ulimit -f"}, {EROFS, "Mount it"}, {EACCES, "permissions"}};
  const std::vector<std::function<void()>> writes = {
      [&] { store_->put_if_absent(commit_, "too long"); }, [&] { store_->put(commit_, "too long"); },
      [&] { write_file(commit_, "too long"); }, [&] { write_file(commit_, std::string(size_t{1} << 20, 'x')); }};
  for (const auto& [error, remedy] : remedies) {
    for (const auto& write : writes) {
      calls_->full_error = error;
      calls_->free_bytes = 3;
      EXPECT_THAT(write, fails_with(ErrorKind::kUnavailable, remedy));
      EXPECT_THAT(write, fails_with(ErrorKind::kUnavailable, commit_));
      EXPECT_TRUE(fs::is_empty(log_));
    }
  }
}

TEST_F(LocalStore, SyncsAReplacementBeforeItsRename) {
  store_->put(commit_, "x");
  EXPECT_THAT(calls_->events, ElementsAre("fsync file", "rename", "fsync log"));
}

TEST_F(LocalStore, StartsWritingALargeFileBackBeforeItsOneSync) {
  const auto writer = store_->create(log_ + "/data");
  for (int i = 0; i < 3; ++i) writer->append(std::string(size_t{3} << 20, 'x'));
  writer->finish();
  EXPECT_THAT(calls_->events, ElementsAre("write back 0+4 MiB", "write back 4+4 MiB", "fsync file", "fsync log"));
}

TEST_F(LocalStore, AWriterNeverReplacesOrDeletesAnotherFile) {
  write_file(commit_, "first");
  EXPECT_THAT([&] { write_file(commit_, "second"); }, fails_with(ErrorKind::kInvalid, commit_));
  EXPECT_EQ(store_->get(commit_), "first");
}

TEST_F(LocalStore, ManyWritersHoldFewDescriptors) {
  const std::string block(size_t{128} << 10, 'x');
  std::vector<std::unique_ptr<ObjectWriter>> writers;
  for (int i = 0; i < 270; ++i) {
    writers.push_back(store_->create(std::format("{}/{}", log_, i)));
    writers.back()->append(block);
  }
  EXPECT_EQ(calls_->open_files.size(), 256);
  writers.back()->append("end");
  writers.back()->finish();
  EXPECT_TRUE(store_->get(log_ + "/269") == block + "end");
}

TEST_F(LocalStore, AWriteOutlastsThePruningOfTheFoldersThatItIsMaking) {
  for (const int made : {1, 2, 3}) {
    calls_->pruned = child_of(log_, std::to_string(made));
    calls_->folders_until_pruning = made;
    const std::string path = child_of(calls_->pruned, "a/b/file");
    store_->put(path, "x");
    EXPECT_EQ(store_->get(path), "x");
  }
}

TEST_F(LocalStore, ListingInspectsOnlyWhatItReturnsAndSkipsWhatVanishes) {
  for (const char* name : {"1", "2", "3", "vanishing"}) store_->put(child_of(log_, name), "x");
  EXPECT_THAT(store_->list(log_, {.start_after = "2"}), ElementsAre(testing::Field(&ObjectInfo::path, log_ + "/3")));
  EXPECT_THAT(calls_->inspected, testing::UnorderedElementsAre("3", "vanishing"));
}

TEST_F(LocalStore, FollowsNoLinkToAFolderWhenItListsOrDeletesATree) {
  store_->put(folder_ / "outside/precious", "x");
  fs::create_directory_symlink(folder_ / "outside", log_ + "/link");
  fs::create_directory_symlink(folder_ / "outside", folder_ / "alias");
  fs::create_symlink(folder_ / "nowhere", log_ + "/dangling");
  EXPECT_THAT(store_->list(log_, {.recursive = true}), IsEmpty());
  EXPECT_THAT(store_->list(log_, {}), ElementsAre(testing::Field(&ObjectInfo::is_folder, true)));
  store_->remove_folder(log_);
  store_->remove_folder(folder_ / "alias");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
  EXPECT_EQ(store_->get(folder_ / "outside/precious"), "x");
}

}  // namespace
}  // namespace lakelet
