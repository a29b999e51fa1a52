#include "server/rows/grouped_writer.h"

#include <algorithm>
#include <set>
#include <thread>

#include "engine/database_parts.h"
#include "model/text.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;

constexpr Metric kCommits{"lakelet_row_commits_total", "Commits of grouped row requests."};
constexpr Metric kRows{"lakelet_rows_written_total", "Rows that row requests have written."};

constexpr size_t kLargestGroupBytes = size_t{64} << 20;
// Under load commits keep a distance, which makes their files fewer and larger. A lone client never waits.
constexpr std::chrono::microseconds kDistancePerRequest = 200us;
constexpr std::chrono::microseconds kLongestDistance = 20ms;
constexpr size_t kMostNamesInHistory = 8;
constexpr size_t kLargeGroupBytes = size_t{4} << 20;

bool may_share_commit(const RowsRequest& first, const RowsRequest& other) {
  if (first.mode != other.mode || first.is_restricted != other.is_restricted) return false;
  const Principal& own = first.principal;
  return !first.is_restricted || (own.name == other.principal.name && own.token_id == other.principal.token_id &&
                                  own.claimed_roles == other.principal.claimed_roles);
}

}  // namespace

RowsReceipt GroupedWriter::write(const RowsRequest& request) {
  Waiter waiter{.request = request, .lines = {.text = request.lines}};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&waiter);
  if (!std::exchange(has_leader_, true)) waiter.state = Waiter::State::kLeading;
  waiter.woken.wait(lock, [&] { return waiter.state != Waiter::State::kWaiting; });
  if (waiter.state == Waiter::State::kLeading) lead(lock);
  if (waiter.failure) std::rethrow_exception(waiter.failure);
  return waiter.receipt;
}

size_t GroupedWriter::waiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

void GroupedWriter::lead(std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  std::this_thread::sleep_until(next_commit_);
  lock.lock();
  const std::vector<Waiter*> group = take_group();
  lock.unlock();
  next_commit_ =
      std::chrono::steady_clock::now() + std::min(kLongestDistance, kDistancePerRequest * (std::ssize(group) - 1));
  commit_or_split(group);
  lock.lock();
  const auto wake = [](Waiter& waiter, Waiter::State state) {
    waiter.state = state;
    waiter.woken.notify_one();
  };
  has_leader_ = !waiting_.empty();
  if (has_leader_) wake(*waiting_.front(), Waiter::State::kLeading);
  for (Waiter* waiter : group) wake(*waiter, Waiter::State::kDone);
}

// A retry that overtakes its original waits for the next group, and so learns how that went.
std::vector<GroupedWriter::Waiter*> GroupedWriter::take_group() {
  const RowsRequest& first = waiting_.front()->request;
  std::vector<Waiter*> group;
  std::set<KeyedRequest::Key> keys;
  size_t bytes = 0;
  waiting_.remove_if([&](Waiter* waiter) {
    const RowsRequest& request = waiter->request;
    if (bytes >= kLargestGroupBytes || !may_share_commit(first, request)) return false;
    if (request.keyed && !keys.insert(request.keyed->key).second) return false;
    group.push_back(waiter);
    bytes += request.lines.size();
    return true;
  });
  return group;
}

// A broken constraint does not say whose row it was, so halves are tried until that request stands alone.
void GroupedWriter::commit_or_split(Group group) {
  try {
    return commit(group);
  } catch (const std::exception& cause) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    const ErrorKind kind = error != nullptr ? error->kind() : ErrorKind::kInternal;
    size_t bytes = 0;
    for (const Waiter* waiter : group) bytes += waiter->request.lines.size();
    const bool may_lack_memory = kind == ErrorKind::kUnavailable && bytes > kLargeGroupBytes;
    if (group.size() == 1 || (kind != ErrorKind::kInvalid && kind != ErrorKind::kUnsupported && !may_lack_memory)) {
      for (Waiter* waiter : group) waiter->failure = std::current_exception();
      return;
    }
  }
  commit_or_split(group.first(group.size() / 2));
  commit_or_split(group.subspan(group.size() / 2));
}

std::vector<GroupedWriter::Waiter*> GroupedWriter::without_repeats(Group group, const Services& services,
                                                                   Transaction& table) {
  const bool has_keys = std::ranges::any_of(group, [](Waiter* waiter) { return waiter->request.keyed.has_value(); });
  if (has_keys && !keys_.catch_up(services, table))
    service_.log().write(LogLevel::kWarning, "idempotency_keys_lost", {{"table", table.label()}});
  std::vector<Waiter*> fresh;
  for (Waiter* waiter : group) {
    waiter->receipt = {};
    waiter->failure = nullptr;
    const std::optional<KeyedRequest>& keyed = waiter->request.keyed;
    const KeyedRequest* earlier = keyed ? keys_.find(keyed->key) : nullptr;
    if (earlier == nullptr) {
      fresh.push_back(waiter);
    } else if (earlier->body_hash == keyed->body_hash) {
      waiter->receipt = {.rows = earlier->rows, .is_repeat = true};
    } else {
      waiter->failure = std::make_exception_ptr(
          HttpError(422, "This Idempotency-Key was used for other rows. Give each request a key of its own."));
    }
  }
  return fresh;
}

void GroupedWriter::commit(Group group) {
  const RowsRequest& first = group.front()->request;
  std::vector<std::string> users;
  for (const Waiter* waiter : group) {
    const std::string& name = waiter->request.principal.name;
    if (users.size() < kMostNamesInHistory && std::ranges::count(users, name) == 0) users.push_back(name);
  }
  const Lake lake = service_.lake();
  const Services& services = engine::formats_of(lake).services();
  Session session = first.is_restricted ? service_.access().connect(first.principal) : lake.connect();

  std::vector<Waiter*> fresh;
  std::vector<KeyedRequest> keyed;
  const auto write_group = [&](Transaction& table, const engine::WriteJsonLines& write) {
    fresh = without_repeats(group, services, table);
    std::vector<engine::JsonLines*> parts;
    for (Waiter* waiter : fresh) parts.push_back(&waiter->lines);
    const bool has_key = !table.base()->metadata()->primary_key.empty();
    write(parts, first.mode == RowsMode::kUpsert || (first.mode == RowsMode::kUpsertIfKeyed && has_key));
    keyed.clear();
    for (const Waiter* waiter : fresh) {
      if (!waiter->request.keyed || waiter->lines.refusal || waiter->lines.rows == 0) continue;
      keyed.emplace_back(*waiter->request.keyed).rows = static_cast<uint32_t>(waiter->lines.rows);
    }
    if (!keyed.empty()) keys_.add(services, table, keyed);
  };
  const Effect effect = engine::write_json_lines(session, table_, join(users, ", "), write_group);
  if (!keyed.empty()) keys_.settle(services);

  int64_t rows = 0;
  for (Waiter* waiter : fresh) {
    const engine::JsonLines& lines = waiter->lines;
    if (lines.refusal) waiter->failure = std::make_exception_ptr(*lines.refusal);
    if (lines.refusal || lines.rows == 0) continue;
    waiter->receipt = {.rows = lines.rows, .version = effect.version};
    rows += lines.rows;
  }
  service_.metrics().count(kCommits, {}, effect.version ? 1 : 0);
  service_.metrics().count(kRows, {}, rows);
  for (const std::string& warning : effect.warnings)
    service_.log().write(LogLevel::kWarning, "after_commit", {{"error", warning}});
}

}  // namespace lakelet::server
