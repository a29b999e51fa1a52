#include "ingest/pipeline.h"

#include <xxhash.h>

#include <algorithm>
#include <thread>

#include "engine/dialect/sql.h"
#include "ingest/address.h"
#include "ingest/attempt.h"
#include "ingest/sources.h"
#include "model/environment.h"
#include "model/error.h"
#include "storage/location.h"

namespace lakelet::ingest {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds kFirstBackOff = 100ms;
constexpr milliseconds kLongestBackOff = 10s;

template <typename Body>
auto hiding_secrets(const PipelineOptions& options, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw Error(error.kind(), without_secrets(error.what(), options.source.address));
  }
}

// After an unknown outcome, the table's position tells whether the commit landed.
bool may_pass(ErrorKind kind) {
  return kind == ErrorKind::kUnavailable || kind == ErrorKind::kConflict || kind == ErrorKind::kOutcomeUnknown;
}

void attempt_once(PipelineContext& context) {
  SourceOptions options = context.options.source;
  options.has_dead_letters = !context.options.dead_letters.empty();
  options.interval = context.options.interval.value_or(options.interval);
  options.resnapshot = options.resnapshot && context.copied_anew.empty();
  const std::unique_ptr<Source> source = open_source(context.lake, options, context.start);
  Attempt attempt(context, *source);
  try {
    source->run(attempt);
  } catch (const Error&) {
    // What came before the fault is sound. If that cannot be committed, the source will be read again from there.
    attempt.finish();
    throw;
  }
  attempt.finish();
  attempt.finish_compaction();
}

// False if it was stopped.
bool sleep_for(milliseconds time, const PipelineContext& context) {
  for (const auto end = Clock::now() + time; Clock::now() < end && !context.is_stopped();)
    std::this_thread::sleep_for(10ms);
  return !context.is_stopped();
}

bool retry_until_done(PipelineContext& context) {
  milliseconds back_off = kFirstBackOff;
  std::optional<Clock::time_point> failing_since;
  while (true) {
    const int64_t commits = context.progress.commits();
    const Clock::time_point start = Clock::now();
    try {
      attempt_once(context);
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled || (may_pass(error.kind()) && context.is_stopped())) return false;
      if (!may_pass(error.kind())) throw;
      const bool has_committed = context.progress.commits() > commits;
      if (has_committed || Clock::now() - start > 6 * kLongestBackOff) back_off = kFirstBackOff;
      if (back_off == kFirstBackOff || !failing_since) failing_since = Clock::now();
      if (context.options.retry_for && Clock::now() + back_off - *failing_since > *context.options.retry_for) throw;
      context.progress.say(format_text("{}. Trying again in {:.1f} s", error.what(), back_off.count() / 1000.0));
    }
    // The jitter parts two copies of a pipeline.
    const auto jitter = milliseconds(system_environment()->random() % static_cast<uint64_t>(back_off.count() / 2));
    if (!sleep_for(back_off - jitter, context)) return false;
    back_off = std::min(2 * back_off, kLongestBackOff);
  }
}

}  // namespace

bool run_pipeline(const Lake& lake, const PipelineOptions& options, const PipelineHooks& hooks) {
  Progress progress([&](const std::string& line) { hooks.say(without_secrets(line, options.source.address)); },
                    options.reports_each_commit);
  PipelineContext context{.lake = lake, .options = options, .progress = progress, .is_stopped = hooks.is_stopped};
  const bool has_ended = hiding_secrets(options, [&] { return retry_until_done(context); });
  progress.report_total();
  return has_ended;
}

std::vector<std::string> pipeline_status(const Lake& lake, const PipelineOptions& options) {
  std::vector<std::string> lines;
  Progress progress([&](const std::string& line) { lines.push_back(without_secrets(line, options.source.address)); },
                    false);
  PipelineContext context{.lake = lake, .options = options, .progress = progress, .is_stopped = [] { return false; }};
  return hiding_secrets(options, [&] {
    const std::unique_ptr<Source> source = open_source(lake, options.source, context.start);
    Attempt attempt(context, *source, true);
    source->inspect(attempt);
    for (const auto& [name, feed] : attempt.feeds()) {
      std::vector<std::string> parts;
      for (const auto& [part, value] : feed->position()) parts.push_back(format_text("{}={}", part, value));
      progress.say(format_text("{}: {}", feed->label(), parts.empty() ? "no position" : "at " + join(parts, " ")));
    }
    progress.say(options.source.address.shown + progress.backlog_text());
    return lines;
  });
}

std::string drop_pipeline(const Lake& lake, const PipelineOptions& options) {
  Position start;
  return hiding_secrets(options, [&] { return open_source(lake, options.source, start)->drop(); });
}

std::string destination_id(const Options& lake, const std::string& into) {
  const dialect::QualifiedName name = dialect::parse_name(into);
  const std::string place =
      normalize_location(lake.lake) + "\n" + to_lower((name.space.empty() ? "main" : name.space) + "\n" + name.name);
  return format_text("{:016x}", XXH3_64bits(place.data(), place.size()));
}

}  // namespace lakelet::ingest
