// Changes that leave JSON and SQL well-formed, which libFuzzer's own seldom do.

#if __has_feature(coverage_sanitizer)

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <random>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most_bytes);

namespace lakelet::fuzz {
namespace {

using namespace std::string_view_literals;

constexpr std::array kNumbers{"0",
                              "1",
                              "-1",
                              "2",
                              "3",
                              "39",
                              "256",
                              "65537",
                              "2147483647",
                              "-2147483648",
                              "4294967297",
                              "1000000000000",
                              "9223372036854775807",
                              "-9223372036854775808",
                              "1e400",
                              "0.5",
                              "null"};
// As Avro has the same, and as fixed fields do.
constexpr std::array kBinaryNumbers{"\0"sv,
                                    "\1"sv,
                                    "\2"sv,
                                    "\x80\x80\x08"sv,
                                    "\xfe\xff\xff\xff\x0f"sv,
                                    "\x80\x80\x80\x80\x80\x40"sv,
                                    "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\1"sv,
                                    "\xff\xff\xff\xff\xff\xff\xff\xff\xff\1"sv};

// Those of libFuzzer's dictionary, which has one in quotes on each line.
std::vector<std::string> read_words() {
  std::vector<std::string> words;
  std::ifstream file(std::getenv("LAKELET_FUZZ_WORDS"));
  for (std::string line; std::getline(file, line);) words.push_back(line.substr(1, line.size() - 2));
  return words;
}

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

void replace_run(std::string& text, size_t from, bool (*is_in_run)(char), std::string_view by) {
  auto first = std::find_if(text.begin() + static_cast<ptrdiff_t>(from), text.end(), is_in_run);
  while (first != text.begin() && is_in_run(first[-1])) --first;
  text.replace(first, std::find_if_not(first, text.end(), is_in_run), by);
}

size_t mutate(char* data, size_t size, size_t most_bytes, std::minstd_rand chance) {
  static const std::vector<std::string> words = read_words();
  const auto any_of = [&](const auto& choices) -> std::string_view { return choices[chance() % choices.size()]; };
  const unsigned way = chance() % 8;
  if (size == 0 || way >= 5) return LLVMFuzzerMutate(data, size, most_bytes);
  std::string text(data, size);
  const size_t at = chance() % size;
  if (way < 2) {
    replace_run(text, at, is_digit, any_of(kNumbers));
  } else if (way < 4) {
    replace_run(text, at, is_in_word, any_of(words));
  } else {
    text.replace(at, 1, any_of(kBinaryNumbers));
  }
  return text.copy(data, most_bytes);
}

}  // namespace
}  // namespace lakelet::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most_bytes, unsigned seed) {
  // The first line of a table's input names a file.
  static const bool names_file = std::getenv("LAKELET_FUZZ_LAKE") != nullptr;
  const size_t line = names_file ? std::string_view(data, size).find('\n') + 1 : 0;
  const size_t kept = line < most_bytes ? line : 0;
  return kept + lakelet::fuzz::mutate(data + kept, size - kept, most_bytes - kept, std::minstd_rand(seed));
}

#endif
