#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "ingest/kafka/client.h"

namespace lakelet::ingest::kafka {

template <auto Destroy>
struct Destroyer {
  template <typename T>
  void operator()(T* object) const {
    Destroy(object);
  }
};
template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

// A client of librdkafka's with its topic, and what it has said about its brokers.
class Handle {
 public:
  using Settings = std::map<std::string, std::string>;

  static constexpr int kAnswerMillis = 10'000;

  // The topic's settings beat `defaults`, and must not name any of `fixed`.
  Handle(rd_kafka_type_t type, const Topic& topic, Settings defaults, const Settings& fixed);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  rd_kafka_t* client() const { return client_; }
  rd_kafka_topic_t* topic() const { return topic_.get(); }
  const std::string& shown() const { return shown_; }

  int32_t partition_count();
  // Hears the client's news, and throws for a refused login or a message that was not delivered.
  void serve(int wait_millis = 0);
  [[noreturn]] void fail_with(rd_kafka_resp_err_t error, std::string_view action) const;

 private:
  static void on_error(rd_kafka_t* client, int error, const char* reason, void* handle);
  static void on_delivery(rd_kafka_t* client, const rd_kafka_message_t* message, void* handle);

  std::string shown_;
  rd_kafka_t* client_ = nullptr;
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  std::string last_complaint_;
  bool are_all_down_ = false;
  rd_kafka_resp_err_t refusal_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  rd_kafka_resp_err_t undelivered_ = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace lakelet::ingest::kafka
