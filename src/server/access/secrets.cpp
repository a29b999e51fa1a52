#include "server/access/secrets.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <span>

#include "engine/dialect/lexer.h"
#include "model/error.h"
#include "model/text.h"

namespace lakelet::server {
namespace {

constexpr size_t kSecretBytes = 24;
constexpr std::string_view kHidden = "***";
constexpr std::string_view kSecretWords[] = {"password",   "passwd",      "secret",
                                             "token",      "credential",  "identified",
                                             "accountkey", "account_key", "sharedaccesssignature"};
constexpr size_t kWordsBeforeASecret = 2;
constexpr size_t kShortestJwt = 40;

std::string hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    text += kDigits[byte >> 4];
    text += kDigits[byte & 15];
  }
  return text;
}

void replace_all(std::string& text, std::string_view old) {
  for (size_t at = 0; !old.empty() && (at = text.find(old, at)) != std::string::npos; at += kHidden.size())
    text.replace(at, old.size(), kHidden);
}

// Of each word that starts with `prefix`, what follows its first `kept` characters, if it is `shortest` long.
void hide_words(std::string& text, std::string_view prefix, size_t kept, size_t shortest) {
  const auto is_part = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '-' || c == '.';
  };
  for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
    size_t end = at;
    while (end < text.size() && is_part(text[end])) ++end;
    if (end - at >= shortest) {
      text.replace(at + kept, end - at - kept, kHidden);
      end = at + kept;
    }
    at = std::max(end, at + 1);
  }
}

bool names_secret(std::string_view text) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(kSecretWords, [&](std::string_view word) { return lower.find(word) != lower.npos; });
}

// A URI or a connection string.
bool holds_password(std::string_view text) {
  // There the '@' follows a container's name.
  const size_t at = text.find('@');
  if (at != text.npos && (text.starts_with("'abfss://") || text.starts_with("'abfs://")) &&
      text.find(':', text.find("//")) > at && text.find('?') == text.npos) {
    text.remove_prefix(at + 1);
  }
  return (text.find("://") != text.npos && text.find_first_of("@?") != text.npos) ||
         (text.find('=') != text.npos && names_secret(text));
}

}  // namespace

std::string new_token() {
  std::array<unsigned char, (kTokenIdDigits / 2) + kSecretBytes> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) fail(ErrorKind::kUnavailable, "The system gives no random numbers");
  return std::string(kTokenPrefix) + hex(bytes).insert(kTokenIdDigits, "_");
}

std::string hash_of(std::string_view token) {
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(token.data(), token.size(), digest.data(), nullptr, kSha256, nullptr) != 1)
    fail(ErrorKind::kInternal, "OpenSSL cannot compute SHA-256");
  return hex(digest);
}

std::string without_tokens(std::string_view text, std::string_view also) {
  std::string result(text);
  replace_all(result, also);
  const size_t with_id = kTokenPrefix.size() + kTokenIdDigits + 1;
  hide_words(result, kTokenPrefix, with_id, with_id + 1);
  hide_words(result, "eyJ", 0, kShortestJwt);
  return result;
}

std::string without_passwords(std::string_view statement, std::string& message) {
  using dialect::TokenKind;
  std::string result;
  size_t copied = 0;
  size_t words = 0;
  size_t hides_until = 0;
  bool hides_all = false;
  dialect::Lexer lexer(statement);
  for (dialect::Token token = lexer.next(); token.kind != TokenKind::kEnd; token = lexer.next(), ++words) {
    hides_all = hides_all || (words == 0 && token.is_any("ATTACH|SET|PRAGMA")) || (words < 5 && token.is("SECRET"));
    const bool is_text = token.kind == TokenKind::kString || token.kind == TokenKind::kUnterminated;
    const bool hides = is_text && (hides_all || words < hides_until || holds_password(token.text));
    if (token.text.size() < 64 && names_secret(token.text)) hides_until = words + 1 + kWordsBeforeASecret;
    if (!hides) continue;
    const auto start = static_cast<size_t>(token.text.data() - statement.data());
    result.append(statement.substr(copied, start - copied)).append("'").append(kHidden).append("'");
    copied = start + token.text.size();
    if (token.text.size() > 4) replace_all(message, token.text.substr(1, token.text.size() - 2));
  }
  return result.append(statement.substr(copied));
}

}  // namespace lakelet::server
