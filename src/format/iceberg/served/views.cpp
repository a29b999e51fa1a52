#include "format/iceberg/served/views.h"

#include <algorithm>
#include <set>

#include "format/iceberg/adapt/properties.h"
#include "format/iceberg/served/updates.h"
#include "format/iceberg/write/revision.h"
#include "model/text.h"

namespace lakelet::iceberg {
namespace {

using Json = nlohmann::json;

constexpr int32_t kLastAdded = -1;
constexpr int64_t kUsualVersionsKept = 10;

template <typename Body>
auto reading(const Body& body) {
  try {
    return body();
  } catch (const Json::exception& error) {
    fail(ErrorKind::kInvalid, "The view's description is malformed: {}.", error.what());
  }
}

const Json::array_t& list_at(const Json& object, const char* key) {
  return object.at(key).get_ref<const Json::array_t&>();
}

const Json& with_id(const Json& view, const char* list, const char* key, const Json& id) {
  for (const Json& item : list_at(view, list)) {
    if (item.at(key) == id) return item;
  }
  fail(ErrorKind::kInvalid, "The view has no {} {}.", key, id.dump());
}

const Json& current_version(const Json& view) {
  return with_id(view, "versions", "version-id", view.at("current-version-id"));
}

std::set<std::string> dialects_of(const Json& version) {
  std::set<std::string> dialects;
  for (const Json& query : list_at(version, "representations")) {
    if (query.at("type").get<std::string>() != "sql") continue;
    const std::string dialect = to_lower(query.at("dialect").get<std::string>());
    if (!query.at("sql").is_string() || !dialects.insert(dialect).second)
      fail(ErrorKind::kInvalid, "A view's version must have exactly one query in the dialect '{}'.", dialect);
  }
  return dialects;
}

void check_version(const Json& view, const Json& version) {
  dialects_of(version);
  with_id(view, "schemas", "schema-id", version.at("schema-id"));
  version.at("timestamp-ms").get<int64_t>();
  version.at("summary").get<Properties>();
  version.at("default-namespace").get<std::vector<std::string>>();
}

// Gives its id: that of an equal one if there is one, and else the next.
int32_t add_to(Json& list, const char* key, Json item, int32_t lowest_id) {
  int32_t next_id = lowest_id;
  for (const Json& other : list) {
    Json same = item;
    same[key] = other.at(key);
    if (other.contains("timestamp-ms")) same["timestamp-ms"] = other["timestamp-ms"];
    if (same == other) return other.at(key);
    next_id = std::max(next_id, other.at(key).get<int32_t>() + 1);
  }
  item[key] = next_id;
  list.push_back(std::move(item));
  return next_id;
}

class ViewUpdater {
 public:
  ViewUpdater(Environment& environment, Json view) : environment_(environment), view_(std::move(view)) {}

  void apply(const Json& update) {
    const std::string action = update.at("action");
    if (action == "assign-uuid") {
      if (update.at("uuid") != view_["view-uuid"]) fail(ErrorKind::kInvalid, "A view's UUID cannot be changed.");
    } else if (action == "upgrade-format-version") {
      if (update.at("format-version") != 1) fail(ErrorKind::kInvalid, "A view's format version must be 1.");
    } else if (action == "add-schema") {
      read_request(update.at("schema").dump(), read_schema);
      last_schema_ = add_to(view_["schemas"], "schema-id", update["schema"], 0);
    } else if (action == "set-location") {
      view_["location"] = update.at("location").get<std::string>();
    } else if (action == "set-properties") {
      for (const auto& [key, value] : update.at("updates").get<Properties>()) view_["properties"][key] = value;
    } else if (action == "remove-properties") {
      for (const Json& key : list_at(update, "removals")) view_["properties"].erase(key.get<std::string>());
    } else if (action == "add-view-version") {
      add_version(update.at("view-version"));
    } else if (action == "set-current-view-version") {
      choose_version(update.at("view-version-id"));
    } else {
      fail(ErrorKind::kInvalid, "The update '{}' is unknown for a view.", action);
    }
  }

  Json finish() {
    const std::optional<int64_t> wanted = integer_of(view_["properties"], "version.history.num-entries");
    if (wanted && *wanted < 1) fail(ErrorKind::kInvalid, "version.history.num-entries must be positive.");
    auto& versions = view_["versions"].get_ref<Json::array_t&>();
    auto& log = view_["version-log"].get_ref<Json::array_t&>();
    for (size_t i = 0; i < versions.size() && std::ssize(versions) > wanted.value_or(kUsualVersionsKept);) {
      const Json id = versions[i]["version-id"];
      if (id == view_["current-version-id"] || added_.contains(id)) {
        ++i;
        continue;
      }
      versions.erase(versions.begin() + static_cast<ptrdiff_t>(i));
      const auto names_it = [&](const Json& entry) { return entry.at("version-id") == id; };
      log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), names_it).base());
    }
    return std::move(view_);
  }

 private:
  void add_version(Json version) {
    if (version.at("schema-id") == kLastAdded) version["schema-id"] = last_schema_;
    if (version.value("default-catalog", Json()).is_null()) version.erase("default-catalog");
    check_version(view_, version);
    const size_t count = view_["versions"].size();
    last_version_ = add_to(view_["versions"], "version-id", std::move(version), 1);
    if (view_["versions"].size() > count) added_.insert(last_version_);
  }

  void choose_version(int32_t id) {
    if (id == kLastAdded) id = last_version_;
    const Json& version = with_id(view_, "versions", "version-id", id);
    if (view_["current-version-id"] == id) return;
    const Json time = added_.contains(id) ? version["timestamp-ms"] : Json(to_millis(environment_.now()));
    view_["current-version-id"] = id;
    view_["version-log"].push_back({{"version-id", id}, {"timestamp-ms", time}});
  }

  Environment& environment_;
  Json view_;
  int32_t last_schema_ = kLastAdded;
  int32_t last_version_ = kLastAdded;
  std::set<int32_t> added_;
};

}  // namespace

Json create_view(Environment& environment, const Json& request, const std::string& uuid, const std::string& location) {
  return reading([&] {
    ViewUpdater updater(environment, {{"view-uuid", uuid},
                                      {"format-version", 1},
                                      {"location", location},
                                      {"properties", Json::object()},
                                      {"schemas", Json::array()},
                                      {"versions", Json::array()},
                                      {"version-log", Json::array()}});
    Json version = request.at("view-version");
    version["schema-id"] = kLastAdded;
    updater.apply({{"action", "add-schema"}, {"schema", request.at("schema")}});
    updater.apply({{"action", "add-view-version"}, {"view-version", version}});
    updater.apply({{"action", "set-current-view-version"}, {"view-version-id", kLastAdded}});
    updater.apply({{"action", "set-properties"}, {"updates", request.value("properties", Json::object())}});
    return updater.finish();
  });
}

Json update_view(Environment& environment, Json view, const Json& request) {
  return reading([&] {
    for (const Json& requirement : request.value("requirements", Json::array())) {
      const std::string type = requirement.at("type");
      if (type != "assert-view-uuid") fail(ErrorKind::kInvalid, "The requirement '{}' is unknown for a view.", type);
      if (!equals_ignoring_case(requirement.at("uuid").get<std::string>(), view.at("view-uuid").get<std::string>()))
        fail(ErrorKind::kConflict, "Requirement failed: the view has another UUID. Load it, and try again.");
    }
    const std::set<std::string> before = dialects_of(current_version(view));
    if (!view["properties"].is_object()) view["properties"] = Json::object();
    ViewUpdater updater(environment, std::move(view));
    for (const Json& update : list_at(request, "updates")) updater.apply(update);
    Json updated = updater.finish();
    constexpr const char* kMayDrop = "replace.drop-dialect.allowed";
    if (!std::ranges::includes(dialects_of(current_version(updated)), before) &&
        !flag_of(updated["properties"], kMayDrop, false)) {
      fail(ErrorKind::kInvalid, "The view would lose the query of a dialect. Set its property {} to true.", kMayDrop);
    }
    return updated;
  });
}

void check_view(const Json& view) {
  reading([&] {
    if (view.at("format-version") != 1 || !view.at("view-uuid").is_string() || !view.at("location").is_string())
      fail(ErrorKind::kInvalid, "The file is not the metadata of a view in format version 1.");
    for (const Json& version : list_at(view, "versions")) check_version(view, version);
    list_at(view, "version-log");
    current_version(view);
  });
}

}  // namespace lakelet::iceberg
