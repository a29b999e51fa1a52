#include "storage/remote/condition_check.h"

#include "model/error.h"
#include "storage/location.h"

namespace lakelet::remote {
namespace {

constexpr std::string_view kProbePrefix = ".lakelet-probe-";
constexpr const char* kNobodysEtag = "\"0123456789abcdef0123456789abcdef\"";
// One put may pass by right, if someone has just deleted the probe with its folder.
constexpr int kPutsToConvict = 3;

std::string bucket_of(std::string_view path) {
  while (parent_of(path) != path) path = parent_of(path);
  return std::string(path);
}

}  // namespace

ConditionCheck::ConditionCheck(ObjectStore& store, std::shared_ptr<Environment> environment, std::string server,
                               Put put)
    : store_(store), environment_(std::move(environment)), server_(std::move(server)), put_(std::move(put)) {}

void ConditionCheck::require(const std::string& path, const Condition& condition) {
  std::pair subject(bucket_of(path), condition.header);
  const std::scoped_lock lock(mutex_);
  if (honoured_.contains(subject)) return;
  // Credentials may allow no other folder.
  const std::string probe = child_of(parent_of(path), std::string(kProbePrefix) + environment_->random_uuid());
  if (!is_honoured(probe, condition.value == "*" ? condition : Condition::matching(kNobodysEtag))) {
    fail(ErrorKind::kUnsupported,
         "Cannot write '{}': {} ignores {}, so one writer could overwrite another's commit. Upgrade the server, or "
         "make the proxy in front of it pass that header on.",
         path, server_, condition.header);
  }
  honoured_.insert(std::move(subject));
}

bool ConditionCheck::is_honoured(const std::string& probe, const Condition& failing) const {
  const auto remove_probe = [&] {
    try {
      store_.remove({&probe, 1});
    } catch (const Error&) {  // It is empty and hidden, and goes with its folder.
    }
  };
  put_(probe, {});
  int passed = 0;
  try {
    while (passed < kPutsToConvict && put_(probe, failing)) ++passed;
  } catch (const Error&) {
    remove_probe();
    throw;
  }
  remove_probe();
  return passed < kPutsToConvict;
}

bool is_probe(std::string_view path) { return file_name_of(path).starts_with(kProbePrefix); }

}  // namespace lakelet::remote
