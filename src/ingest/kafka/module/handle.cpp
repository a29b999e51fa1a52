#include "ingest/kafka/module/handle.h"

#include <array>

#include "model/error.h"
#include "storage/certificates.h"

namespace lakelet::ingest::kafka {
namespace {

constexpr int kFirstTryMillis = 250;

bool names_authority(const Handle::Settings& settings) {
  return settings.contains("ssl.ca.location") || settings.contains("ssl.ca.pem");
}

}  // namespace

Handle::Handle(rd_kafka_type_t type, const Topic& topic, Settings defaults, const Settings& fixed)
    : shown_(topic.shown) {
  Settings& settings = defaults;
  for (const auto& [name, value] : topic.settings) {
    if (fixed.contains(name)) fail(ErrorKind::kInvalid, "{}: Lakelet decides {} itself. Leave it out", shown_, name);
    settings[name] = value;
  }
  settings.insert(fixed.begin(), fixed.end());
  if (const std::string file = system_certificate_file(); !file.empty() && !names_authority(settings))
    settings["ssl.ca.location"] = file;

  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> configuration(rd_kafka_conf_new());
  std::array<char, 512> complaint{};
  for (const auto& [name, value] : settings) {
    if (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), complaint.data(), complaint.size()) !=
        RD_KAFKA_CONF_OK) {
      fail(ErrorKind::kInvalid, "{}: {}. The settings are librdkafka's", shown_, complaint.data());
    }
  }
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), on_error);
  rd_kafka_conf_set_log_cb(configuration.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(configuration.get(), on_delivery);
  client_ = rd_kafka_new(type, configuration.get(), complaint.data(), complaint.size());
  if (client_ == nullptr) fail(ErrorKind::kInvalid, "{}: {}. Check its settings", shown_, complaint.data());
  [[maybe_unused]] const rd_kafka_conf_t* taken_by_client = configuration.release();
  topic_.reset(rd_kafka_topic_new(client_, topic.name.c_str(), nullptr));
  if (!topic_) {
    rd_kafka_destroy(client_);
    fail(ErrorKind::kInvalid, "{} is not a topic's name", shown_);
  }
}

Handle::~Handle() {
  topic_.reset();
  rd_kafka_destroy_flags(client_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Handle::on_error(rd_kafka_t* /*client*/, int error, const char* reason, void* handle) {
  Handle& self = *static_cast<Handle*>(handle);
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    self.are_all_down_ = true;
  } else if (self.refusal_ == RD_KAFKA_RESP_ERR_NO_ERROR) {
    self.last_complaint_ = reason;
    if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION || error == RD_KAFKA_RESP_ERR__SSL)
      self.refusal_ = static_cast<rd_kafka_resp_err_t>(error);
  }
}

void Handle::on_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* handle) {
  Handle& self = *static_cast<Handle*>(handle);
  if (self.undelivered_ == RD_KAFKA_RESP_ERR_NO_ERROR) self.undelivered_ = message->err;
}

void Handle::serve(int wait_millis) {
  rd_kafka_poll(client_, wait_millis);
  if (refusal_ == RD_KAFKA_RESP_ERR__AUTHENTICATION) fail_with(refusal_, "log in to");
  if (undelivered_ != RD_KAFKA_RESP_ERR_NO_ERROR) fail_with(undelivered_, "write to");
}

// Short tries first, so that a refusal is reported at once.
int32_t Handle::partition_count() {
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
  for (int millis = kFirstTryMillis; millis < kAnswerMillis; millis *= 2) {
    serve();
    are_all_down_ = false;
    const rd_kafka_metadata_t* answer = nullptr;
    error = rd_kafka_metadata(client_, 0, topic(), &answer, millis);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
      refusal_ = RD_KAFKA_RESP_ERR_NO_ERROR;
      last_complaint_.clear();
      error = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
      if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return metadata->topics[0].partition_cnt;
      break;
    }
    serve();
    if (refusal_ != RD_KAFKA_RESP_ERR_NO_ERROR) fail_with(refusal_, "reach");
    if (are_all_down_) break;
  }
  fail_with(error, "reach");
}

void Handle::fail_with(rd_kafka_resp_err_t error, std::string_view action) const {
  const std::string what = format_text("Cannot {} {}: {}", action, shown_,
                                       last_complaint_.empty() ? rd_kafka_err2str(error) : last_complaint_);
  switch (error) {
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
      fail(ErrorKind::kNotFound, "The topic of {} does not exist. Create it, or check its name", shown_);
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
      fail(ErrorKind::kInvalid, "{}. Check the user, the password and sasl.mechanism", what);
    case RD_KAFKA_RESP_ERR__SSL:
      fail(ErrorKind::kInvalid, "{}. Check security.protocol and ssl.ca.location", what);
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      fail(ErrorKind::kInvalid, "{}. Grant the user access to the topic", what);
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      fail(ErrorKind::kInvalid, "{}. Raise message.max.bytes, here and on the brokers", what);
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      fail(ErrorKind::kInvalid, "{}", what);
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
      fail(ErrorKind::kCorrupt, "{}", what);
    default:
      fail(ErrorKind::kUnavailable, "{}", what);
  }
}

}  // namespace lakelet::ingest::kafka
