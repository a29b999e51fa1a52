#include "engine/load/copy.h"

#include "engine/load/loader.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::engine::load {
namespace {

using duckdb::ExpressionClass;

// DuckDB's names for a load's settings. An empty one is of an option that tunes its readers, or that a load detects.
const std::map<std::string, std::string> kSynonyms{{"format", "file_type"},
                                                   {"delim", "delimiter"},
                                                   {"sep", "delimiter"},
                                                   {"separator", "delimiter"},
                                                   {"nullstr", "null"},
                                                   {"dateformat", "date_format"},
                                                   {"timestampformat", "timestamp_format"},
                                                   {"compression", ""},
                                                   {"new_line", ""},
                                                   {"sample_size", ""},
                                                   {"max_line_size", ""},
                                                   {"maximum_line_size", ""},
                                                   {"maximum_object_size", ""},
                                                   {"buffer_size", ""},
                                                   {"parallel", ""},
                                                   {"array", ""},
                                                   {"codec", ""},
                                                   {"row_group_size", ""},
                                                   {"can_have_nan", ""},
                                                   {"maximum_depth", ""},
                                                   {"maximum_sample_files", ""},
                                                   {"auto_detect", "auto_detect"},
                                                   {"thousands", "thousands"},
                                                   {"strict_mode", "strict_mode"}};

// Only DuckDB's readers know these, but a load can read the same files first, to see that they come to no harm.
const std::set<std::string> kAuditedOptions{"store_rejects", "rejects_table", "rejects_scan", "rejects_limit",
                                            "binary_as_string"};

std::string text_of(const duckdb::Value& value) {
  if (value.IsNull()) fail(ErrorKind::kInvalid, "An option or the path of the COPY is NULL. Give it a value");
  if (value.type().id() != duckdb::LogicalTypeId::LIST) return value.ToString();
  std::vector<std::string> items;
  for (const duckdb::Value& item : duckdb::ListValue::GetChildren(value)) items.push_back(text_of(item));
  return join(items, "\n");
}

// A bare word stands for itself, and a list in brackets has a line for each item.
ast::Expression as_value(const duckdb::ParsedExpression* option) {
  if (option == nullptr) return ast::constant("true");
  if (option->GetExpressionClass() == ExpressionClass::COLUMN_REF)
    return ast::constant(option->Cast<duckdb::ColumnRefExpression>().GetColumnName());
  if (option->GetExpressionClass() == ExpressionClass::STAR) return ast::constant("*");
  if (option->GetExpressionClass() != ExpressionClass::FUNCTION) return option->Copy();
  const auto& call = option->Cast<duckdb::FunctionExpression>();
  if (call.function_name != "row" && call.function_name != "list_value") return option->Copy();
  ast::Expressions items;
  for (const ast::Expression& item : call.children) items.push_back(as_value(item.get()));
  return ast::call("list_value", std::move(items));
}

bool is_false(const std::string& word) { return word == "0" || equals_ignoring_case(word, "false"); }

// False if only DuckDB's readers can do as they say.
bool respell_options(std::map<std::string, std::string>& settings) {
  const auto take = [&](const char* name) {
    auto entry = settings.extract(name);
    return entry ? entry.mapped() : "";
  };
  take("");
  if (is_false(take("auto_detect"))) settings.insert({{"header", "false"}, {"skip", "0"}, {"quote", "\""}});
  if (const std::string mark = take("thousands"); mark == "," || mark == ".")
    settings.emplace("decimal_separator", mark == "," ? "." : ",");
  return !is_false(take("strict_mode"));
}

}  // namespace

Outcome copy_from(QueryRunner& runner, const TableName& name, const duckdb::CopyStatement& copy,
                  const std::optional<Explain>& explain, const std::function<Outcome()>& by_duckdb) {
  if (explain && explain->type != duckdb::ExplainType::EXPLAIN_ANALYZE) return by_duckdb();
  std::string needs_duckdb = explain ? "EXPLAIN ANALYZE" : "";
  const duckdb::CopyInfo& info = *copy.info;
  std::vector<std::string> names;
  ast::Expressions values;
  for (const auto& [option, value] : info.parsed_options) {
    const std::string given = to_lower(option);
    const auto synonym = kSynonyms.find(given);
    if (kAuditedOptions.contains(given)) {
      needs_duckdb = duckdb::StringUtil::Upper(given);
      continue;
    }
    if (synonym == kSynonyms.end() && std::ranges::count(load_settings(), given, &LoadSetting::name) == 0) {
      Outcome outcome = by_duckdb();
      outcome.effect.value().warnings.push_back(format_text(
          "{} needs DuckDB's own reader, which rounds values that do not fit", duckdb::StringUtil::Upper(given)));
      return outcome;
    }
    names.push_back(synonym != kSynonyms.end() ? synonym->second : given);
    values.push_back(as_value(value.get()));
  }
  values.push_back(info.file_path_expression ? as_value(info.file_path_expression.get())
                                             : ast::constant(info.file_path));
  auto query = ast::statement(ast::select(std::move(values), nullptr));
  query->named_param_map = copy.named_param_map;
  const std::vector<duckdb::Value> row = runner.first_row(std::move(query)).value();

  std::map<std::string, std::string> settings;
  for (size_t i = 0; i < names.size(); ++i) settings[names[i]] = text_of(row[i]);
  if (!info.is_format_auto_detected && !info.format.empty()) settings.emplace("file_type", info.format);
  if (!respell_options(settings)) needs_duckdb = "STRICT_MODE false";
  // Standard input may be the script, and in a server it is not the user's.
  const std::string path = text_of(row.back());
  Loader loader({.files = {path == "-" ? "./-" : path},
                 .settings = parse_settings(settings, true),
                 .columns = {info.select_list.begin(), info.select_list.end()}});
  if (!needs_duckdb.empty()) return loader.audit(runner, name, needs_duckdb, by_duckdb);
  Outcome outcome = loader.run(runner, name);
  outcome.effect->warnings = std::move(loader.result().notes);
  return outcome;
}

}  // namespace lakelet::engine::load
