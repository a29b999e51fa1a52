#include "engine/load/plan.h"

#include <numeric>

#include "codec/text/names.h"
#include "engine/types.h"
#include "engine/write/assignments.h"
#include "model/text.h"

namespace lakelet::engine::load {
namespace {

constexpr size_t kMostNotes = 50;
// Less text than this is surveyed whole, which costs less than a wrong guess.
constexpr int64_t kLeastGuessedBytes = int64_t{8} << 20;

// Not every format has nanoseconds, and few values do. Those that do are refused.
Type in_microseconds(Type type) {
  if (type.kind == TypeKind::kTimestampNs) type.kind = TypeKind::kTimestamp;
  for (Field& child : type.children) child.type = in_microseconds(std::move(child.type));
  return type;
}

// Where they differ, `keeps_first` takes the first's types and only the second's further struct fields.
std::optional<Type> common_type(Type first, const Type& second, bool keeps_first) {
  if (second.kind == TypeKind::kVoid) return first;
  if (first.kind == TypeKind::kVoid && !keeps_first) return second;
  if (first.is_nested() && first.kind == second.kind) {
    for (const Field& child : second.children) {
      std::vector<std::string> names;
      for (const Field& own : first.children) names.push_back(own.name);
      const std::optional<size_t> place = text::find_name(names, child.name);
      if (!place) {
        first.children.push_back(child);
        continue;
      }
      const std::optional<Type> common = common_type(first.children[*place].type, child.type, keeps_first);
      if (!common) return std::nullopt;
      first.children[*place].type = *common;
    }
    return first;
  }
  if (keeps_first) return first;
  if (first.is_nested() || second.is_nested()) return std::nullopt;
  if (first == second || widens_to(second, first)) return first;
  if (widens_to(first, second)) return second;
  if (first.kind == TypeKind::kString || second.kind == TypeKind::kString) return Type{TypeKind::kString};
  const bool has_integer = first.is_integer() || second.is_integer();
  if (has_integer && (first.is_floating() || second.is_floating())) return Type{TypeKind::kDouble};
  return std::nullopt;
}

class Planner {
 public:
  Planner(QueryRunner& runner, const Settings& settings, const PlanRequest& request, Notes& notes)
      : runner_(runner), settings_(settings), request_(request), notes_(notes) {
    if (request.table == nullptr) return;
    for (const Field& field : request.has_column_list ? request.listed : request.table->fields) add_column(field);
    stored_columns_ = names_.size();
  }

  Plan run(std::vector<Input> inputs) {
    int64_t text_bytes = 0;
    for (const Input& input : inputs) text_bytes += input.text ? input.size_bytes : 0;
    may_guess_ = request_.may_guess && text_bytes >= kLeastGuessedBytes;
    for (Input& input : inputs) {
      if (input.text && input.text->is_empty()) {
        notes_.add("is empty", input.file.label);
      } else {
        Input& kept = plan_.inputs.emplace_back(std::move(input));
        reading(kept.file, [&] { match(kept); });
      }
    }
    check_given_names();
    choose_types();
    for (const Input& input : plan_.inputs) add_to_group(input);
    if (plan_.groups.empty() && request_.is_one_group && !names_.empty()) {
      plan_.groups.push_back({.columns = std::vector<size_t>(names_.size())});
      std::iota(plan_.groups[0].columns.begin(), plan_.groups[0].columns.end(), 0);
    }
    return std::move(plan_);
  }

 private:
  // What the files have shown of a column.
  struct Evidence {
    text::Profile values{};
    std::vector<std::pair<Type, std::string>> types{};  // each with its file
  };

  bool is_new_table() const { return request_.table == nullptr; }
  bool adds_columns() const { return settings_.extra_columns == ExtraColumns::kAdd; }

  size_t add_column(Field field) {
    names_.push_back(field.name);
    plan_.columns.push_back({.field = std::move(field)});
    evidence_.emplace_back();
    return names_.size() - 1;
  }

  // A column that no row of a JSON file names gets its default, and keeps its value in an upsert.
  bool needs_every_name(const text::Survey& sample) const {
    return std::ranges::any_of(plan_.columns, [&](const PlannedColumn& column) {
      const Field& field = column.field;
      return (request_.upserts || field.write_default || is_filled_by_table(field)) &&
             !text::find_name(sample.names, field.name);
    });
  }

  const text::Survey& survey_of(const text::TextFile& file) {
    const text::Survey& sample = file.sample();
    if (is_new_table() && may_guess_ && !sample.names.empty()) {
      plan_.is_guess |= !sample.is_whole;
      return sample;
    }
    const auto is_unknown = [&](const std::string& name) { return !text::find_name(names_, name); };
    const bool may_add = file.is_json() ? adds_columns() || request_.is_one_group
                                        : adds_columns() && std::ranges::any_of(sample.names, is_unknown);
    return is_new_table() || may_add || (file.is_json() && needs_every_name(sample)) ? file.whole() : sample;
  }

  bool is_by_position(const Input& input) const {
    if (is_new_table() || input.is_json()) return false;
    if (input.text && !input.text->layout().has_header) return true;
    // As in DuckDB, COPY takes columns in order whatever their names, unless those say that the order is another.
    bool is_in_order = settings_.text.is_copy && input.names.size() == request_.listed.size();
    bool has_other_names = false;
    for (size_t i = 0; i < std::min(input.names.size(), request_.listed.size()); ++i) {
      const std::optional<size_t> named = text::find_name(names_, input.names[i]);
      has_other_names |= !named || names_[*named] != request_.listed[i].name;
      is_in_order &= !named || names_[*named] == request_.listed[i].name || request_.has_column_list;
    }
    if (is_in_order && has_other_names && !settings_.text.by_position)
      notes_.add(format_text("has the columns {}, which were taken by position", join(input.names, ", ")),
                 input.file.label);
    return is_in_order || settings_.text.by_position;
  }

  void match(Input& input) {
    const text::Survey* survey = input.text ? &survey_of(*input.text) : nullptr;
    if (survey != nullptr) {
      input.names = survey->names;
      for (const std::string& note : input.text->layout().notes) notes_.add(note, input.file.label);
    }
    const size_t known_columns = names_.size();
    if (is_by_position(input)) {
      if (input.names.size() != request_.listed.size()) {
        fail(ErrorKind::kInvalid, "it has {} columns for the table's {}. Match them by name", input.names.size(),
             request_.listed.size());
      }
      for (const Field& field : request_.listed) input.targets.push_back(text::find_name(names_, field.name));
    }
    while (input.targets.size() < input.names.size()) input.targets.push_back(target_of(input, known_columns));
    for (size_t i = 0; i < input.names.size(); ++i) {
      const std::optional<size_t> target = input.targets[i];
      if (!target || (*target < stored_columns_ && !adds_columns())) continue;
      if (survey != nullptr) {
        const char mark =
            survey->columns[i].mark_votes().torn > 0 ? input.text->style_of(*survey, i).decimal_mark : '\0';
        evidence_[*target].values.merge(survey->columns[i].read_with(mark));
      } else if (!given_type(*target)) {
        const Type type = in_microseconds(field_from_duckdb(input.names[i], input.types[i]).type);
        evidence_[*target].types.emplace_back(type, input.file.label);
      }
    }
    match_folders(input);
  }

  // Of the file's next column.
  std::optional<size_t> target_of(const Input& input, size_t known_columns) {
    const size_t place = input.targets.size();
    const bool is_csv = input.text && !input.is_json();
    const std::string heading =
        is_csv && input.names[place].empty() ? format_text("column{}", place) : input.names[place];
    if (text::find_name(settings_.excluded, heading)) return std::nullopt;
    const std::string name = is_csv && !settings_.keeps_names ? text::column_name_for(heading) : heading;
    std::optional<size_t> target = text::find_name(std::span(names_).first(known_columns), heading);
    const auto is_it = [&](const std::string& other) { return equals_ignoring_case(other, name); };
    if (const auto same = std::ranges::find_if(names_, is_it); !target && same != names_.end())
      target = same - names_.begin();
    if (target) {
      const auto twin = std::ranges::find(input.targets, target);
      if (twin == input.targets.end() || (input.is_json() && *target < known_columns)) return target;
      fail(ErrorKind::kInvalid, R"(its columns "{}" and "{}" would both be "{}". Rename one{})",
           input.names[static_cast<size_t>(twin - input.targets.begin())], heading, names_[*target],
           is_new_table() && name != heading ? ", or give " + settings_.option("keep_names") : "");
    }
    if (adds_columns() || (is_new_table() && (known_columns == 0 || input.is_json())))
      return add_column({.name = name});
    if (settings_.extra_columns == ExtraColumns::kIgnore) {
      notes_.add(format_text(R"(left out column "{}", which the table lacks)", heading), input.file.label);
    } else if (!input.is_json()) {
      fail(ErrorKind::kInvalid, R"(it has an extra column "{}", where {} has {}. Give {} or {})", heading,
           is_new_table() ? plan_.inputs[0].file.label : "the table", join(names_, ", "),
           settings_.option("extra_columns", "add"), settings_.option("extra_columns", "ignore"));
    }
    return std::nullopt;
  }

  void match_folders(Input& input) {
    for (const auto& [name, value] : input.file.folder_values) {
      std::optional<size_t> target = text::find_name(names_, name);
      if (text::find_name(settings_.excluded, name)) {
        target.reset();
      } else if (!target && (is_new_table() || adds_columns())) {
        target = add_column({.name = name});
      } else if (!target && !text::find_name(input.names, name)) {
        notes_.add(format_text(R"(left out its folder's column "{}", which the table lacks)", name), input.file.label);
      }
      if (std::ranges::count(input.targets, target) > 0) target.reset();
      if (target && value)
        evidence_[*target].values.add({.text = *value, .kind = text::CellKind::kText}, settings_.text,
                                      [] { return 0; });
      input.names.push_back(name);
      input.targets.push_back(target);
    }
  }

  const std::string* given_type(size_t column) const {
    for (const auto& [name, type] : settings_.types) {
      if (text::find_name(names_, name) == column) return &type;
    }
    return nullptr;
  }

  void check_given_names() const {
    const auto may_have_more = [](const Input& input) { return input.is_json() && !input.text->sample().is_whole; };
    const bool has_unseen_names = std::ranges::any_of(plan_.inputs, may_have_more);
    for (const auto& [name, type] : settings_.types) {
      const std::optional<size_t> place = text::find_name(names_, name);
      if (!place && !(plan_.is_guess && has_unseen_names) && !names_.empty()) {
        fail(ErrorKind::kInvalid, R"({} names "{}", but the columns are {})", settings_.option("types"), name,
             join(names_, ", "));
      }
      if (!place || *place >= stored_columns_) continue;
      const Type& stored = plan_.columns[*place].field.type;
      if (to_duckdb(stored) == runner_.parse_type({.text = type})) continue;
      notes_.add(format_text(R"(column "{}" stays {}, since {} is for new columns)", names_[*place], to_string(stored),
                             settings_.option("types")));
    }
    for (const std::string& name : settings_.excluded) {
      const auto has_it = [&](const Input& input) {
        return text::find_name(input.names, name) || std::ranges::count(input.names, "") > 0;
      };
      if (has_unseen_names || plan_.inputs.empty() || std::ranges::any_of(plan_.inputs, has_it)) continue;
      notes_.add(format_text(R"(no file has a column "{}" to exclude)", name));
    }
  }

  void choose_types() {
    for (size_t i = 0; i < names_.size(); ++i) {
      Field& field = plan_.columns[i].field;
      const bool is_stored = i < stored_columns_;
      if (const std::string* given = is_stored ? nullptr : given_type(i)) {
        field.type = field_from_duckdb(field.name, runner_.parse_type({.text = *given})).type;
        continue;
      }
      field.type = common_type(field.type, evidence_[i].values.type(), is_stored).value();
      for (const auto& [type, file] : evidence_[i].types) {
        const std::optional<Type> common = common_type(field.type, type, is_stored);
        if (!common) {
          fail(ErrorKind::kInvalid, R"(Column "{}" is {} in {}, but {} in other files. Choose its type with {})",
               field.name, to_string(type), file, to_string(field.type),
               settings_.option("types", field.name + " TYPE"));
        }
        field.type = *common;
      }
      if (is_stored) continue;
      plan_.columns[i].is_guess = plan_.is_guess;
      if (const text::Example* spoiler = evidence_[i].values.spoiler()) {
        notes_.add(format_text(R"(column "{}" is text because of {} on line {}. If that is no value, give {} or {})",
                               field.name, text::shown(spoiler->value), spoiler->line,
                               settings_.option("null", spoiler->value),
                               settings_.option("types", field.name + " TYPE")));
      }
    }
  }

  void add_to_group(const Input& input) {
    std::vector<size_t> columns;
    std::vector<std::string> missing;
    const bool has_unseen_names = input.is_json() && !input.text->sample().is_whole;
    for (size_t i = 0; i < names_.size(); ++i) {
      const Field& field = plan_.columns[i].field;
      const bool is_named = std::ranges::count(input.targets, i) > 0;
      const auto names_it = [&](const Input& other) { return std::ranges::count(other.targets, i) > 0; };
      const bool may_be_null = request_.is_one_group
                                   ? std::ranges::any_of(plan_.inputs, names_it)
                                   : is_new_table() || (input.is_json() && !request_.upserts && !field.write_default);
      if (is_named || (may_be_null && !is_filled_by_table(field))) columns.push_back(i);
      if (!is_named && !is_filled_by_table(field) && !has_unseen_names) missing.push_back(field.name);
    }
    const auto has_target = [](const std::optional<size_t>& target) { return target.has_value(); };
    const bool has_own_error = input.is_json() && settings_.extra_columns == ExtraColumns::kRefuse && !columns.empty();
    if (const auto& flaw = input.text ? input.text->sample().first_flaw : std::nullopt; flaw && columns.empty())
      fail(ErrorKind::kInvalid, "Cannot load {}: line {}: {}", input.file.label, flaw->line, flaw->value);
    if (std::ranges::none_of(input.targets, has_target) && !has_own_error && !input.names.empty()) {
      fail(ErrorKind::kInvalid, "Cannot load {}: none of its columns ({}) is loaded. Check the file, or give {}",
           input.file.label, join(input.names, ", "), settings_.option("by_position"));
    }
    if (columns.empty()) return;
    if (!missing.empty() && !input.names.empty())
      notes_.add(format_text("has no column {}", join(missing, ", ")), input.file.label);
    // Only an upsert minds the order of the rows.
    const auto first = request_.upserts && !plan_.groups.empty() ? plan_.groups.end() - 1 : plan_.groups.begin();
    const auto same = std::ranges::find(first, plan_.groups.end(), columns, &Group::columns);
    (same != plan_.groups.end() ? *same : plan_.groups.emplace_back(Group{.columns = columns}))
        .inputs.push_back(&input);
  }

  QueryRunner& runner_;
  const Settings& settings_;
  const PlanRequest& request_;
  Notes& notes_;
  Plan plan_;
  std::vector<std::string> names_;  // as the plan's columns, of which the table's come first
  std::vector<Evidence> evidence_;
  size_t stored_columns_ = 0;
  bool may_guess_ = false;
};

}  // namespace

void Notes::add(const std::string& text, const std::string& file) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = std::ranges::find(notes_, text, &Note::text); known != notes_.end()) {
    known->files.insert(file);
  } else if (notes_.size() < kMostNotes) {
    notes_.push_back({.text = text, .files = {file}});
  } else {
    ++left_out_;
  }
}

std::vector<std::string> Notes::lines() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> lines;
  for (const auto& [text, files] : notes_) {
    const std::string others = files.size() > 1 ? format_text(" and {} more", files.size() - 1) : "";
    lines.push_back(files.begin()->empty() ? text : format_text("{}{}: {}", *files.begin(), others, text));
  }
  if (left_out_ > 0) lines.push_back(format_text("and {} more notes", left_out_));
  return lines;
}

Plan plan_load(QueryRunner& runner, std::vector<Input> inputs, const Settings& settings, const PlanRequest& request,
               Notes& notes) {
  return Planner(runner, settings, request, notes).run(std::move(inputs));
}

Type with_text_for_void(Type type) {
  if (type.kind == TypeKind::kVoid) type.kind = TypeKind::kString;
  for (Field& child : type.children) child.type = with_text_for_void(std::move(child.type));
  return type;
}

}  // namespace lakelet::engine::load
