#include "format/hudi/metadata/carried_state.h"

#include <algorithm>

#include "format/hudi/text_parts.h"
#include "format/json_reader.h"
#include "format/json_writer.h"
#include "model/restore_marks.h"
#include "storage/location.h"

namespace lakelet::hudi {
namespace {

constexpr int64_t kFormatVersion = 1;
constexpr const char* kStateKey = "lakelet.state";
constexpr const char* kSequenceKey = "lakelet.state.sequence";
constexpr const char* kConfigChangeKey = "lakelet.config.change";

CarriedState parse_state(const TableFolder& folder, const std::string& path, std::string_view text) {
  CarriedState state;
  folder.parse(path, [&] {
    simdjson::dom::parser parser;
    const json::Value stored = parser.parse(text.data(), text.size()).value();
    if (const auto version = json::require<int64_t>(stored, "version"); version != kFormatVersion)
      fail(ErrorKind::kUnsupported, "Lakelet's record in it has the format version {}. Use a newer Lakelet", version);
    state.sequence = json::require<int64_t>(stored, "sequence");
    state.instant = json::require<std::string_view>(stored, "instant");
    state.definition = json::find_text(stored, "definition").value_or("");
    for (const auto [id, position] : json::require<simdjson::dom::object>(stored, "positions"))
      state.positions.emplace(id, position.get_int64().value());
  });
  return state;
}

// The values that `wanted` has where the two differ, with null for none.
void write_differences(JsonWriter& out, const Properties& wanted, const Properties& other) {
  out.begin_object();
  for (const auto& [key, value] : wanted) {
    if (const auto found = other.find(key); found == other.end() || found->second != value) out.key(key).string(value);
  }
  for (const auto& [key, value] : other) {
    if (!wanted.contains(key)) out.key(key).null();
  }
  out.end_object();
}

void apply_change(const TableState& state, const Instant& commit, std::string_view side, Properties& properties) {
  const std::string_view text = state.commit(commit).entry(kConfigChangeKey);
  if (text.empty()) return;
  state.folder().parse(commit.path, [&] {
    simdjson::dom::parser parser;
    const json::Value change = parser.parse(text.data(), text.size()).value();
    for (const auto [key, value] : json::require<simdjson::dom::object>(change, side)) {
      properties.erase(std::string(key));
      if (!value.is_null()) properties.emplace(key, json::to_text(value));
    }
  });
}

// The time of the last rollback or restore. Empty if there is none.
std::string_view last_undoing(const Timeline& timeline) {
  std::string_view time;
  for (const Instant& instant : timeline.instants()) {
    if (instant.action == Action::kRollback || instant.action == Action::kRestore) time = instant.time;
  }
  return time;
}

// Positions go back with the commits that a rollback destroys, but a source that was told of them does not.
void mark_undone(CarriedState& carried, const CarriedState& undone) {
  for (auto& [id, value] : carried.positions) {
    const auto later = undone.positions.find(id);
    if (!id.starts_with(kMarkPrefix) || later == undone.positions.end() || later->second == value) continue;
    value = kRestoredMark;
    carried.sequence = undone.sequence;  // so the next commit's state outranks the one without the mark
  }
}

}  // namespace

std::string CarriedState::to_json() const {
  JsonWriter out;
  out.begin_object().key("version").number(kFormatVersion).key("sequence").number(sequence);
  out.key("instant").string(instant).key("positions").begin_object();
  for (const auto& [id, position] : positions) out.key(id).number(position);
  out.end_object();
  if (!definition.empty()) out.key("definition").string(definition);
  return out.end_object().take();
}

void CarriedState::add_to(Properties& extra_metadata) const {
  if (sequence == 0) return;
  extra_metadata[kStateKey] = to_json();
  extra_metadata[kSequenceKey] = std::to_string(sequence);
}

std::string carried_state_path(const TableFolder& folder) { return child_of(folder.location, "_lakelet/hudi.json"); }

CarriedState read_carried_state(const TableState& state, const std::string& newest) {
  std::vector<const Instant*> instants = state.timeline().commits();
  const bool is_past = std::erase_if(instants, [&](const Instant* commit) { return commit->time > newest; }) > 0;
  const std::vector<const CommitMetadata*> commits = state.commits(instants);
  const auto latest = std::ranges::max_element(
      commits, {}, [](const CommitMetadata* commit) { return parse_integer(commit->entry(kSequenceKey)); });
  CarriedState carried;
  if (latest != commits.end() && !(*latest)->entry(kStateKey).empty())
    carried = parse_state(state.folder(), instants[latest - commits.begin()]->path, (*latest)->entry(kStateKey));
  const std::string_view undone_at = is_past ? "" : last_undoing(state.timeline());
  if (commits.empty() || (commits.back()->is_lakelets() && undone_at <= carried.instant)) return carried;

  const std::string path = carried_state_path(state.folder());
  const std::optional<std::string> text = state.folder().store().get(path);
  if (!text) return carried;
  CarriedState copy = parse_state(state.folder(), path, *text);
  if (copy.sequence <= carried.sequence) return carried;
  if (VisibleInstants{state.timeline(), newest}.contains(copy.instant)) return copy;
  if (copy.instant < undone_at && state.timeline().find_write(copy.instant) == nullptr) mark_undone(carried, copy);
  return carried;
}

Properties record_config_change(const Properties& before, Properties after, const std::string& instant,
                                Properties& extra_metadata) {
  after[kConfigInstant] = instant;
  JsonWriter out;
  write_differences(out.begin_object().key("before"), before, after);
  write_differences(out.key("after"), after, before);
  extra_metadata[kConfigChangeKey] = out.end_object().take();
  return after;
}

TableStatePtr with_config_at(TableStatePtr state, const std::string& newest) {
  const std::string_view followed = state->config().property(kConfigInstant);
  std::vector<const Instant*> commits = state->timeline().commits();
  std::erase_if(commits, [&](const Instant* commit) { return (commit->time <= followed) == (commit->time <= newest); });
  if (state->commits(commits).empty()) return state;

  Properties properties = state->config().properties;
  const bool goes_back = newest < followed;
  if (goes_back) std::ranges::reverse(commits);
  for (const Instant* commit : commits) apply_change(*state, *commit, goes_back ? "before" : "after", properties);
  if (properties == state->config().properties) return state;
  TableConfig config = make_config(state->folder(), std::move(properties));
  config.is_stored = false;
  return std::make_shared<TableState>(state->folder(), std::move(config), state->timeline(), state.get());
}

}  // namespace lakelet::hudi
