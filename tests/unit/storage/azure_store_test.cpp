#include "storage/azure_server.h"
#include "storage/http_proxy.h"
#include "storage/object_store.h"
#include "support/fails_with.h"
#include "support/fake_environment.h"

namespace lakelet {
namespace {

using Response = std::optional<std::string>;

// A real Azurite behind a proxy that stages faults.
class AzureStore : public testing::Test {
 protected:
  // Gives the next `times` requests whose first line starts with `method` and names `path_` to the handler.
  void intercept(const std::string& method, int times, const HttpProxy::Handler& handler) {
    proxy_.handle([=, this](const std::string& request) mutable -> Response {
      const bool is_meant = request.starts_with(method) && request.find("/1.json") < request.find('\r');
      return is_meant && times-- > 0 ? handler(request) : proxy_.forward(request);
    });
  }

  std::shared_ptr<ObjectStore> with_connection_string(const std::string& text) {
    return open_storage(environment_, {{"AZURE_STORAGE_CONNECTION_STRING", text}});
  }

  HttpProxy proxy_{azurite_port()};
  std::shared_ptr<FakeEnvironment> environment_ = std::make_shared<FakeEnvironment>();
  std::shared_ptr<ObjectStore> store_ = open_storage(environment_, azurite_options(proxy_.port()));
  std::string root_ = fresh_azure_folder();
  std::string path_ = root_ + "/1.json";
};

TEST_F(AzureStore, ALostReplyIsUnknownAndNeverRejected) {
  for (const Response& reply : {Response(), Response(HttpProxy::response(500))}) {
    store_->remove({&path_, 1});
    intercept("PUT", 1, [&](const std::string& request) {
      proxy_.forward(request);
      return reply;
    });
    EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kUnknown);
    EXPECT_EQ(store_->get(path_), "mine");
  }
}

TEST_F(AzureStore, RetriesPassingFaultsForSecondsOnly) {
  const auto busy = [](const std::string& /*request*/) { return HttpProxy::response(503); };
  intercept("PUT", 2, busy);
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kWritten);
  intercept("GET", 1000, busy);
  EXPECT_THAT([&] { store_->get(path_); }, fails_with(ErrorKind::kUnavailable, "keeps failing"));
  EXPECT_EQ(proxy_.count("GET"), 10);
  intercept("PUT", 1000, busy);
  EXPECT_THAT([&] { store_->put(path_, "x"); }, fails_with(ErrorKind::kOutcomeUnknown, path_));
}

TEST_F(AzureStore, AnEndpointThatIsDownHasReceivedNothing) {
  proxy_.stop_listening();
  EXPECT_THAT([&] { store_->put(path_, "x"); }, fails_with(ErrorKind::kUnavailable, "no answer from"));
}

TEST_F(AzureStore, RefusesAServerThatIgnoresConditions) {
  proxy_.handle([](const std::string& request) {
    const std::string headers =
        "ETag: \"1\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\nx-ms-request-server-encrypted: true\r\n";
    return HttpProxy::response(request.starts_with("PUT") ? 201 : 202, "", headers);
  });
  EXPECT_THAT([&] { store_->put_if_absent(path_, "x"); }, fails_with(ErrorKind::kUnsupported, "ignores If-None-Match"));
  EXPECT_EQ(proxy_.count("/1.json"), 0);
}

TEST_F(AzureStore, TakesNoOtherPageForAnEmptyListing) {
  proxy_.handle([](const std::string& /*request*/) { return HttpProxy::response(200, "<html>Sign in</html>"); });
  EXPECT_THAT([&] { store_->list(root_, {}); }, fails_with(ErrorKind::kUnavailable));
}

TEST_F(AzureStore, ListsEveryPageEvenAfterAnEmptyOne) {
  proxy_.handle([](const std::string& request) {
    std::string page = "<Blobs><BlobPrefix><Name>t/a/</Name></BlobPrefix></Blobs><NextMarker>second</NextMarker>";
    if (request.find("marker=second") != std::string::npos) page = "<Blobs/><NextMarker>third</NextMarker>";
    if (request.find("marker=third") != std::string::npos)
      page = "<Blobs><BlobPrefix><Name>t/b/</Name></BlobPrefix></Blobs><NextMarker/>";
    return HttpProxy::response(200, "<EnumerationResults ContainerName=\"c\">" + page + "</EnumerationResults>");
  });
  EXPECT_THAT(store_->list("az://c/t", {}), testing::ElementsAre(testing::Field(&ObjectInfo::path, "az://c/t/a"),
                                                                 testing::Field(&ObjectInfo::path, "az://c/t/b")));
}

TEST_F(AzureStore, RefusesNamesThatAzureWouldTakeForOthers) {
  for (const char* name : {"/Inc./a", "/a.", "/..\\other/a", "//a"}) {
    EXPECT_THAT([&] { store_->put(root_ + name, "x"); }, fails_with(ErrorKind::kUnsupported, "backslash")) << name;
    EXPECT_THAT([&] { store_->get(root_ + name); }, fails_with(ErrorKind::kUnsupported, "backslash")) << name;
  }
  EXPECT_EQ(proxy_.count("HTTP/1.1"), 0);
}

TEST_F(AzureStore, NamesWhatIsWrongWithItsSettings) {
  EXPECT_THAT([&] { store_->list("az://absent/t", {}); }, fails_with(ErrorKind::kInvalid, "no such container"));
  EXPECT_THAT([&] { store_->get("az://absent/t"); }, fails_with(ErrorKind::kInvalid, "no such container"));
  EXPECT_THAT([&] { store_->get("abfss://c@other.dfs.core.windows.net/t"); },
              fails_with(ErrorKind::kInvalid, "not for 'other'"));
  EXPECT_THAT([&] { store_->get("abfss://c@lakeletaccount.dfs.invalid/t"); },
              fails_with(ErrorKind::kInvalid, "not below dfs.core.windows.net"));
  const std::string place =
      "AccountName=lakeletaccount;BlobEndpoint=" + loopback_endpoint(azurite_port()) + "/lakeletaccount";
  EXPECT_THAT([&] { with_connection_string(place + ";AccountKey=d3Jvbmc=")->get(path_); },
              fails_with(ErrorKind::kUnavailable, "access is denied"));
  EXPECT_THAT([&] { with_connection_string(place + ";AccountKey=?")->get(path_); },
              fails_with(ErrorKind::kInvalid, "not Base64"));
  EXPECT_THAT([&] { with_connection_string(place)->get(path_); }, fails_with(ErrorKind::kInvalid, "AccountKey"));
}

}  // namespace
}  // namespace lakelet
