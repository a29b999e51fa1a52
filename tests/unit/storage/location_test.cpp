#include "storage/location.h"

#include <filesystem>

#include "support/fails_with.h"
#include "support/temp_folder.h"

namespace lakelet {
namespace {

TEST(Location, HasOneSpelling) {
  EXPECT_EQ(normalize_location("/a//b/./c/../d/"), "/a/b/d");
  EXPECT_EQ(normalize_location("/../.."), "/");
  EXPECT_EQ(normalize_location("file:/a/b"), "/a/b");
  EXPECT_EQ(normalize_location("file:///a/b%20c"), "/a/b%20c");
  EXPECT_EQ(normalize_location("FILE://localhost/a"), "/a");
  EXPECT_EQ(normalize_location("s3a://bucket/a b/"), "s3://bucket/a b");
  EXPECT_EQ(normalize_location("S3N://bucket//"), "s3://bucket");
  EXPECT_EQ(normalize_location("abfs://c@Account.dfs.core.windows.net/A/"), "abfss://c@account.dfs.core.windows.net/A");
  EXPECT_EQ(normalize_location("AZ://c/"), "az://c");
  EXPECT_EQ(normalize_location("./a:b"), child_of(std::filesystem::current_path().string(), "a:b"));
}

TEST(Location, RefusesWhatItCannotReach) {
  EXPECT_THAT([] { normalize_location("gs://bucket/a"); }, fails_with(ErrorKind::kUnsupported, "'gs'"));
  for (const std::string& location : std::vector<std::string>{"",
                                                              "s3://",
                                                              "s3:///a",
                                                              "s3:/a",
                                                              "s3://b/a/../c",
                                                              "file://host/a",
                                                              "az://",
                                                              "az://c@a/t",
                                                              "az://c/../d",
                                                              "abfss://c/t",
                                                              "abfss://c@a/t",
                                                              "abfss://@a.dfs.x/t",
                                                              "abfss://c@a.dfs.x:1/t",
                                                              "abfss://c@a.b.dfs.x/t",
                                                              {"/a\0b", 4}}) {
    EXPECT_THAT([&] { normalize_location(location); }, fails_with(ErrorKind::kInvalid)) << location;
  }
}

TEST(Location, TellsSchemesFromFileNames) {
  EXPECT_TRUE(is_remote("s3://bucket"));
  EXPECT_FALSE(is_remote("file:///a"));
  EXPECT_TRUE(is_absolute("file:/a"));
  EXPECT_TRUE(is_absolute("/a"));
  EXPECT_FALSE(is_absolute("a:b/c"));
  EXPECT_FALSE(is_absolute("url=http://host/part.parquet"));
}

TEST(Location, SplitsAndJoins) {
  EXPECT_EQ(child_of("/", "a"), "/a");
  EXPECT_EQ(child_of("s3://bucket", "a/b"), "s3://bucket/a/b");
  EXPECT_EQ(parent_of("/a"), "/");
  EXPECT_EQ(parent_of("s3://bucket/a"), "s3://bucket");
  EXPECT_EQ(parent_of("s3://bucket"), "s3://bucket");
  EXPECT_EQ(file_name_of("/a/b.json"), "b.json");
  EXPECT_EQ(relative_to("/a", "/a/b/c"), "b/c");
  EXPECT_EQ(relative_to("/a", "/a"), "");
  EXPECT_EQ(relative_to("/", "/a"), "a");
  EXPECT_EQ(relative_to("/a", "/ab"), std::nullopt);
}

TEST(Location, ResolvesLinksAsFarAsThePathExists) {
  const TempFolder folder;
  std::filesystem::create_directory(folder / "real");
  std::filesystem::create_directory_symlink(folder / "real", folder / "alias");
  EXPECT_EQ(resolve_links(folder / "alias/missing"), folder / "real/missing");
}

}  // namespace
}  // namespace lakelet
