#include <filesystem>
#include <fstream>
#include <thread>

#include "storage/azure_server.h"
#include "storage/http_proxy.h"
#include "storage/remote/remote_files.h"
#include "support/fails_with.h"
#include "support/fake_environment.h"
#include "support/temp_folder.h"

namespace lakelet::remote {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::vector<fs::path> ranges_in(const std::string& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path().filename() != "usage") files.push_back(entry.path());
  }
  return files;
}

class DiskCacheTest : public testing::Test {
 protected:
  static constexpr int64_t kLimit = 1'000'000;
  static constexpr size_t kRange = 100'000;

  DiskCache open() { return {folder_ / "cache", kLimit, environment_}; }

  static bool holds(const DiskCache& cache, const DiskCache::Key& key, const std::string& bytes) {
    std::string found(bytes.size(), '\0');
    if (!cache.read(key, found)) return false;
    EXPECT_TRUE(found == bytes);
    return true;
  }

  int64_t bytes_stored() const {
    int64_t bytes = 0;
    for (const fs::path& file : ranges_in(folder_ / "cache")) bytes += static_cast<int64_t>(fs::file_size(file));
    return bytes;
  }

  TempFolder folder_;
  std::shared_ptr<FakeEnvironment> environment_ = std::make_shared<FakeEnvironment>();
  DiskCache cache_ = open();
};

TEST_F(DiskCacheTest, GivesOnlyTheSameRangeOfTheSameVersion) {
  cache_.write({"s3://b/f", "v1", 4}, "abc");
  EXPECT_TRUE(holds(open(), {"s3://b/f", "v1", 4}, "abc"));
  EXPECT_FALSE(holds(cache_, {"s3://b/f", "v2", 4}, "abc"));
  EXPECT_FALSE(holds(cache_, {"s3://b/g", "v1", 4}, "abc"));
  EXPECT_FALSE(holds(cache_, {"s3://b/f", "v1", 5}, "abc"));
  EXPECT_FALSE(holds(cache_, {"s3://b/f", "v1", 4}, "ab"));
}

TEST_F(DiskCacheTest, KeepsTheLastNoteOfAPath) {
  cache_.write_note("s3://b/t", "a long note");
  cache_.write_note("s3://b/t", "short");
  EXPECT_EQ(open().read_note("s3://b/t"), "short");
  EXPECT_FALSE(cache_.read_note("s3://b/u"));
  cache_.erase("s3://b/t");
  EXPECT_FALSE(cache_.read_note("s3://b/t"));
}

TEST_F(DiskCacheTest, AnyDamageIsAMiss) {
  const DiskCache::Key key{"s3://b/f", "v1", 0};
  cache_.write(key, "0123456789");
  const fs::path file = ranges_in(folder_ / "cache").at(0);
  for (size_t at = 0, size = fs::file_size(file); at < size; ++at) {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = stream.seekg(static_cast<std::streamoff>(at)).get();
    stream.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte ^ 1)).flush();
    EXPECT_FALSE(holds(cache_, key, "0123456789")) << at;
    cache_.write(key, "0123456789");
    fs::resize_file(file, at);
    EXPECT_FALSE(holds(cache_, key, "0123456789")) << at;
    cache_.write(key, "0123456789");
    EXPECT_TRUE(holds(cache_, key, "0123456789"));
  }
}

TEST_F(DiskCacheTest, KeepsWhatWasUsedLast) {
  const std::string bytes(kRange, 'x');
  for (int64_t i = 0; i < 30; ++i) {
    environment_->advance(1s);
    cache_.write({"s3://b/f", "v", i}, bytes);
    EXPECT_TRUE(holds(cache_, {"s3://b/f", "v", 0}, bytes));
    EXPECT_LE(bytes_stored(), kLimit);
    if (i == 15) std::ofstream(folder_ / "cache/ranges-v1/usage") << "a damaged count of the space in use";
  }
  EXPECT_FALSE(holds(cache_, {"s3://b/f", "v", 1}, bytes));
  EXPECT_TRUE(holds(cache_, {"s3://b/f", "v", 29}, bytes));
  environment_->advance(8 * 24h);
  EXPECT_FALSE(open().knows("s3://b/f"));
}

// Each has its own locks, as a process has.
TEST_F(DiskCacheTest, SeveralUsersKeepToOneLimit) {
  std::vector<std::jthread> users;
  for (int user = 0; user < 4; ++user) {
    users.emplace_back([&, user] {
      DiskCache cache = open();
      for (int64_t i = 0; i < 60; ++i) {
        const int64_t number = (i * (user + 1)) % 20;
        const std::string bytes(kRange, static_cast<char>('a' + number));
        if (!holds(cache, {"s3://b/f", "v", number}, bytes)) cache.write({"s3://b/f", "v", number}, bytes);
      }
    });
  }
  users.clear();
  EXPECT_GT(bytes_stored(), 0);
  EXPECT_LE(bytes_stored(), kLimit);
}

TEST_F(DiskCacheTest, IsPrivate) {
  EXPECT_EQ(fs::status(folder_ / "cache/ranges-v1").permissions(), fs::perms::owner_all);
  fs::permissions(folder_ / "cache/ranges-v1", fs::perms::all);
  EXPECT_THAT([&] { open(); }, fails_with(ErrorKind::kInvalid, "only this user"));
}

class CachedFile : public testing::TestWithParam<std::string> {
 protected:
  static constexpr int64_t kSize = 400'000;

  // As another process would.
  std::shared_ptr<ObjectStore> open(Options options = {}) {
    options.merge(azurite_options(proxy_.port()));
    options.emplace("AWS_ENDPOINT_URL", loopback_endpoint(proxy_.port()));
    options.emplace("LAKELET_CACHE_DIR", folder_ / "cache");
    return open_storage(environment_, options);
  }

  void fill(const std::string& path, char byte) { other_->put(path, std::string(kSize, byte)); }

  // One byte from the start, and one from the footer.
  std::string read(ObjectStore& store, const std::string& path) {
    counts_ = std::make_shared<ReadCounts>();
    std::string bytes(2, '\0');
    const RemoteFile::Piece pieces[] = {{0, {bytes.data(), 1}}, {kSize - 8, {&bytes[1], 1}}};
    RemoteFile(store, path, kSize, counts_).read(pieces);
    return bytes;
  }

  bool is_s3_ = GetParam() == "s3";
  TempFolder folder_;
  HttpProxy proxy_{is_s3_ ? minio_port() : azurite_port()};
  std::shared_ptr<FakeEnvironment> environment_ = std::make_shared<FakeEnvironment>();
  std::shared_ptr<ObjectStore> other_ = open({{"LAKELET_CACHE_DIR", ""}});
  std::string root_ = is_s3_ ? fresh_s3_folder() : fresh_azure_folder();
  std::string reused_ = root_ + "/part-0.parquet";
  std::string unique_ = root_ + "/" + environment_->random_uuid() + ".parquet";
  std::shared_ptr<ReadCounts> counts_;
};

INSTANTIATE_TEST_SUITE_P(Stores, CachedFile, testing::Values("s3", "azure"),
                         [](const auto& store) { return store.param; });

TEST_P(CachedFile, CostsAnotherProcessOneByte) {
  fill(unique_, 'a');
  EXPECT_EQ(read(*open(), unique_), "aa");
  EXPECT_EQ(counts_->requests, 2);
  EXPECT_EQ(read(*open(), unique_), "aa");
  EXPECT_EQ(counts_->bytes, 1);
  EXPECT_EQ(counts_->disk_hits, 2);
  EXPECT_EQ(proxy_.count("GET"), 3);
}

TEST_P(CachedFile, IsNeverStale) {
  const auto store = open();
  const std::string log = root_ + "/." + environment_->random_uuid() + "-0_20260101000000000.log.1_0-0-0";
  for (const std::string& path : {reused_, log}) {
    fill(path, 'a');
    EXPECT_EQ(read(*store, path), "aa");
    fill(path, 'b');
    EXPECT_EQ(read(*store, path), "bb");
  }
  fill(unique_, 'a');
  EXPECT_EQ(read(*store, unique_), "aa");
  fill(unique_, 'b');
  EXPECT_EQ(read(*open(), unique_), "bb");
  store->put(unique_, std::string(kSize, 'c'));
  EXPECT_EQ(read(*store, unique_), "cc");
}

TEST_P(CachedFile, NeverMixesVersions) {
  fill(reused_, 'a');
  const auto store = open();
  RemoteFile file(*store, reused_, kSize, std::make_shared<ReadCounts>());
  fill(reused_, 'b');
  char byte = 0;
  const RemoteFile::Piece piece{0, {&byte, 1}};
  EXPECT_THAT([&] { file.read({&piece, 1}); }, fails_with(ErrorKind::kUnavailable, "was replaced"));
  fill(reused_, 'a');
  EXPECT_EQ(read(*store, reused_), "aa");
}

TEST_P(CachedFile, IsRefusedWhereTheStoreRefuses) {
  fill(unique_, 'a');
  const auto store = open();
  read(*store, unique_);
  read(*store, unique_);
  EXPECT_EQ(counts_->requests, 0);
  proxy_.handle([](const std::string& /*request*/) { return HttpProxy::response(403); });
  EXPECT_THAT([&] { read(*open(), unique_); }, fails_with(ErrorKind::kUnavailable, "access is denied"));
  environment_->advance(60s);
  EXPECT_THAT([&] { read(*store, unique_); }, fails_with(ErrorKind::kUnavailable, "access is denied"));
}

TEST_P(CachedFile, LeavesTheDiskWithItsObject) {
  const auto store = open();
  for (const std::string& path : {reused_, unique_}) {
    fill(path, 'a');
    read(*store, path);
  }
  EXPECT_EQ(ranges_in(folder_ / "cache").size(), 6);  // two ranges and a version of each
  open()->remove({&reused_, 1});
  EXPECT_EQ(ranges_in(folder_ / "cache").size(), 3);
  store->remove_folder(root_);
  EXPECT_EQ(ranges_in(folder_ / "cache").size(), 0);
  EXPECT_THAT([&] { read(*store, unique_); }, fails_with(ErrorKind::kNotFound));
}

TEST_P(CachedFile, NamesWrongSettings) {
  EXPECT_THAT([&] { open({{"LAKELET_CACHE_SIZE", "much"}})->head(root_); }, fails_with(ErrorKind::kInvalid, "'much'"));
  EXPECT_THAT([&] { open({{"LAKELET_CACHE_DIR", "~/c"}})->head(root_); }, fails_with(ErrorKind::kInvalid, "the ~"));
  EXPECT_THAT([&] { open({{"LAKELET_CACHE_DIR", "/dev/null/cache"}})->head(root_); },
              fails_with(ErrorKind::kInvalid, "LAKELET_CACHE_DIR"));
}

}  // namespace
}  // namespace lakelet::remote
