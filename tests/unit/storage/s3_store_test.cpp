#include "storage/http_proxy.h"
#include "storage/object_store.h"
#include "storage/s3_server.h"
#include "support/fails_with.h"
#include "support/fake_environment.h"

namespace lakelet {
namespace {

using Response = std::optional<std::string>;

std::string error_response(int status, const std::string& code) {
  return HttpProxy::response(status, "<Error><Code>" + code + "</Code><Message>Staged.</Message></Error>");
}

bool holds(const std::string& request, const std::string& text) {
  return request.substr(0, request.find("\r\n\r\n")).find(text) != std::string::npos;
}

// A real MinIO behind a proxy that stages faults.
class S3Store : public testing::Test {
 protected:
  std::shared_ptr<ObjectStore> open(std::map<std::string, std::string> options = {}) {
    options.emplace("AWS_ENDPOINT_URL", loopback_endpoint(proxy_.port()));
    return open_storage(environment_, options);
  }

  // Gives the next `times` requests that hold `text` to the handler, and forwards the others and the probes.
  void intercept(const std::string& text, int times, const HttpProxy::Handler& handler) {
    proxy_.handle([=, this](const std::string& request) mutable -> Response {
      return holds(request, text) && !holds(request, ".lakelet-probe-") && times-- > 0 ? handler(request)
                                                                                       : proxy_.forward(request);
    });
  }

  void answer(const std::string& text, int times, const Response& response) {
    intercept(text, times, [=](const std::string& /*request*/) { return response; });
  }

  void forward_then_answer(const std::string& text, const Response& response) {
    intercept(text, 1, [=, this](const std::string& request) {
      proxy_.forward(request);
      return response;
    });
  }

  // MinIO would refuse a request that lacks a signed header, so the proxy signs a put of its own without it.
  void strip(const std::string& header) {
    proxy_.handle(
        [=, this, direct = open({{"AWS_ENDPOINT_URL", loopback_endpoint(minio_port())}})](const std::string& request) {
          if (!holds(request, "\r\n" + header + ":")) return proxy_.forward(request);
          const size_t start = request.find('/');
          direct->put("s3:/" + request.substr(start, request.find(' ', start) - start),
                      request.substr(request.find("\r\n\r\n") + 4));
          return HttpProxy::response(200);
        });
  }

  void write_two_parts() {
    const auto writer = store_->create(path_);
    writer->append(std::string(kTwoParts, 'x'));
    writer->finish();
  }

  static constexpr size_t kTwoParts = size_t{9} << 20;
  static constexpr int kAlways = 1000;

  HttpProxy proxy_{minio_port()};
  std::shared_ptr<FakeEnvironment> environment_ = std::make_shared<FakeEnvironment>();
  std::shared_ptr<ObjectStore> store_ = open();
  std::string root_ = fresh_s3_folder();
  std::string path_ = root_ + "/1.json";
};

TEST_F(S3Store, RefusesAServerThatIgnoresIfNoneMatch) {
  store_->put(path_, "theirs");
  strip("if-none-match");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT([&] { store_->put_if_absent(path_, "mine"); },
                fails_with(ErrorKind::kUnsupported, "ignores If-None-Match"));
  }
  EXPECT_EQ(store_->get(path_), "theirs");
  EXPECT_EQ(proxy_.count("DELETE"), 2);
}

TEST_F(S3Store, RefusesOnlyTheConditionThatIsIgnored) {
  strip("if-match");
  EXPECT_EQ(store_->put_if_absent(path_, "first"), PutOutcome::kWritten);
  EXPECT_THAT([&] { store_->put_if_match(path_, "second", store_->head(path_).value().etag); },
              fails_with(ErrorKind::kUnsupported, "ignores If-Match"));
  EXPECT_EQ(store_->get(path_), "first");
}

TEST_F(S3Store, ChecksAConditionOnceAndShowsNoTraceOfIt) {
  proxy_.handle([&](const std::string& request) {
    return request.starts_with("DELETE") ? error_response(403, "AccessDenied") : proxy_.forward(request);
  });
  EXPECT_EQ(store_->put_if_absent(path_, "first"), PutOutcome::kWritten);
  EXPECT_EQ(store_->put_if_absent(path_, "second"), PutOutcome::kRejected);
  EXPECT_EQ(proxy_.count(".lakelet-probe-"), 3);
  EXPECT_EQ(store_->list(root_, {}).size(), 1);
}

TEST_F(S3Store, AProbeThatIsDeletedMeanwhileConvictsNobody) {
  const auto direct = open({{"AWS_ENDPOINT_URL", loopback_endpoint(minio_port())}});
  proxy_.handle([&, is_first = true](const std::string& request) mutable {
    if (holds(request, "if-none-match") && std::exchange(is_first, false)) direct->remove_folder(root_);
    return proxy_.forward(request);
  });
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kWritten);
}

TEST_F(S3Store, AFailedCheckLeavesNoDoubtAboutTheWrite) {
  proxy_.handle([](const std::string& /*request*/) { return error_response(500, "InternalError"); });
  EXPECT_THAT([&] { store_->put_if_absent(path_, "mine"); }, fails_with(ErrorKind::kUnavailable, "keeps failing"));
  EXPECT_EQ(proxy_.count("1.json"), 0);
}

TEST_F(S3Store, ALostReplyIsUnknownAndNeverRejected) {
  forward_then_answer("PUT", std::nullopt);
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kUnknown);
  EXPECT_EQ(store_->get(path_), "mine");
}

TEST_F(S3Store, ALostReplyIsUnknownWhenLibcurlItselfSendsAgain) {
  store_->head(path_);
  forward_then_answer("PUT", std::nullopt);
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kUnknown);
  EXPECT_EQ(proxy_.count("PUT /" + path_.substr(5)), 2);
  EXPECT_EQ(environment_->now(), FakeEnvironment::kStart) << "the store did not retry";
}

TEST_F(S3Store, ALostReplyIsUnknownWhenTheServerThenRefusesConnections) {
  store_->head(path_);
  intercept("PUT", 1, [&](const std::string& request) {
    proxy_.forward(request);
    proxy_.stop_listening();
    return std::nullopt;
  });
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kUnknown);
}

TEST_F(S3Store, AServerErrorMayHideAWrite) {
  forward_then_answer("PUT", error_response(500, "InternalError"));
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kUnknown);
  const std::string etag = store_->head(path_).value().etag;
  forward_then_answer("PUT", error_response(500, "InternalError"));
  EXPECT_EQ(store_->put_if_match(path_, "again", etag), PutOutcome::kUnknown);
  answer("PUT", kAlways, error_response(500, "InternalError"));
  EXPECT_THAT([&] { store_->put(path_, "x"); }, fails_with(ErrorKind::kOutcomeUnknown, path_));
}

TEST_F(S3Store, ALostRequestIsSentAgain) {
  answer("PUT", 2, std::nullopt);
  EXPECT_EQ(store_->put_if_absent(path_, "mine"), PutOutcome::kWritten);
}

TEST_F(S3Store, AnOverlapIsRetriedAndLeavesNoDoubt) {
  answer("PUT", 2, error_response(409, "ConditionalRequestConflict"));
  EXPECT_EQ(store_->put_if_absent(path_, "first"), PutOutcome::kWritten);
  answer("PUT", 2, error_response(409, "ConditionalRequestConflict"));
  EXPECT_EQ(store_->put_if_absent(path_, "second"), PutOutcome::kRejected);
}

TEST_F(S3Store, AnEndpointThatIsDownHasReceivedNothing) {
  proxy_.stop_listening();
  EXPECT_THAT([&] { store_->put_if_absent(path_, "x"); },
              fails_with(ErrorKind::kUnavailable, "no answer from " + loopback_endpoint(proxy_.port())));
  EXPECT_LT(environment_->now() - FakeEnvironment::kStart, std::chrono::seconds(1));
}

TEST_F(S3Store, RetriesForSecondsOnly) {
  answer("GET", kAlways, error_response(503, "SlowDown"));
  EXPECT_THAT([&] { store_->get(path_); }, fails_with(ErrorKind::kUnavailable, "SlowDown"));
  EXPECT_EQ(proxy_.count("GET"), 10);
  EXPECT_LT(environment_->now() - FakeEnvironment::kStart, std::chrono::seconds(10));
}

TEST_F(S3Store, NamesWhatIsWrongWithItsSettings) {
  EXPECT_THAT([&] { store_->list("s3://absent-bucket/t", {}); }, fails_with(ErrorKind::kInvalid, "no bucket"));
  EXPECT_THAT([&] { store_->get("s3://absent-bucket/t"); }, fails_with(ErrorKind::kInvalid, "no bucket"));
  EXPECT_THAT([&] { open({{"AWS_SECRET_ACCESS_KEY", "wrong"}})->put_if_absent(path_, "x"); },
              fails_with(ErrorKind::kUnavailable, "access is denied"));
  EXPECT_THAT([&] { open({{"AWS_SKIP_SIGNATURE", "true"}})->head(path_); },
              fails_with(ErrorKind::kUnavailable, "access is denied"));
  EXPECT_THAT([&] { open({{"AWS_PROFILE", "absent"}})->head(path_); },
              fails_with(ErrorKind::kInvalid, "no AWS credentials"));
  EXPECT_THAT([&] { open({{"AWS_ENDPOINT_URL", "127.0.0.1"}})->head(path_); }, fails_with(ErrorKind::kInvalid, "http"));
}

TEST_F(S3Store, FollowsABucketToItsRegionOnce) {
  proxy_.handle([](const std::string& request) {
    return holds(request, "/eu-west-3/s3/") ? error_response(404, "NoSuchKey")
                                            : HttpProxy::response(301, "", "x-amz-bucket-region: eu-west-3\r\n");
  });
  EXPECT_FALSE(store_->get(path_));
  EXPECT_FALSE(store_->get(path_));
  EXPECT_EQ(proxy_.count("GET"), 3);
}

TEST_F(S3Store, ListsEveryPageEvenAfterAnEmptyOne) {
  proxy_.handle([](const std::string& request) {
    const std::string more = "<IsTruncated>true</IsTruncated><NextContinuationToken>";
    std::string page = "<Contents><Key>t/a</Key></Contents>" + more + "second</NextContinuationToken>";
    if (holds(request, "token=second")) page = more + "third</NextContinuationToken>";
    if (holds(request, "token=third")) page = "<Contents><Key>t/b/</Key></Contents><Contents><Key>t/c</Key></Contents>";
    return HttpProxy::response(200, "<ListBucketResult><Name>bucket</Name>" + page + "</ListBucketResult>");
  });
  EXPECT_THAT(store_->list("s3://bucket/t", {.recursive = true}),
              testing::ElementsAre(testing::Field(&ObjectInfo::path, "s3://bucket/t/a"),
                                   testing::Field(&ObjectInfo::path, "s3://bucket/t/c")));
}

TEST_F(S3Store, TakesNoOtherPageForAnEmptyListing) {
  answer("GET", kAlways, HttpProxy::response(200, "<html><body>Sign in</body></html>"));
  EXPECT_THAT([&] { store_->list(root_, {}); }, fails_with(ErrorKind::kUnavailable, "not a whole S3 listing"));
}

TEST_F(S3Store, DeletesInBatchesAndChecksEveryKey) {
  std::vector<std::string> paths;
  paths.reserve(1002);
  for (int i = 0; i < 1002; ++i) paths.push_back(std::format("{}/{}", root_, i));
  const auto result = [](const std::string& errors) {
    return HttpProxy::response(200, "<DeleteResult>" + errors + "</DeleteResult>");
  };
  answer("POST", kAlways, result(""));
  store_->remove(paths);
  EXPECT_EQ(proxy_.count("POST"), 2);
  answer("POST", 1, result("<Error><Key>locked</Key><Code>AccessDenied</Code><Message>No</Message></Error>"));
  EXPECT_THAT([&] { store_->remove(paths); }, fails_with(ErrorKind::kUnavailable, "'locked'"));
}

TEST_F(S3Store, ARangeSurvivesAnErrorLongerThanItself) {
  store_->put(path_, "0123456789");
  answer("GET", 1, error_response(503, "SlowDown"));
  std::string bytes(2, '\0');
  store_->open(path_, 10)->read(4, bytes);
  EXPECT_EQ(bytes, "45");
}

TEST_F(S3Store, TransfersALargeObjectInPartsAndRetriesEach) {
  answer("partNumber=2", 1, error_response(500, "InternalError"));
  write_two_parts();
  EXPECT_EQ(proxy_.count("partNumber="), 3);
  std::string bytes(kTwoParts, '\0');
  store_->open(path_, kTwoParts)->read(0, bytes);
  EXPECT_EQ(proxy_.count("range: bytes="), 2);
  EXPECT_TRUE(bytes == std::string(kTwoParts, 'x'));
}

TEST_F(S3Store, AbortsAnUploadThatFails) {
  answer("partNumber=1", kAlways, error_response(403, "AccessDenied"));
  EXPECT_THAT([&] { write_two_parts(); }, fails_with(ErrorKind::kUnavailable, path_));
  EXPECT_EQ(proxy_.count("DELETE"), 1);
  EXPECT_FALSE(store_->head(path_));
}

TEST_F(S3Store, FinishesAnUploadWhoseLastReplyWasLost) {
  forward_then_answer("1.json?uploadId=", std::nullopt);
  write_two_parts();
  EXPECT_EQ(proxy_.count("1.json?uploadId="), 2);
  EXPECT_EQ(store_->head(path_).value().size_bytes, kTwoParts);
}

}  // namespace
}  // namespace lakelet
