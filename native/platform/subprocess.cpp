#include "native/platform/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <format>
#include <utility>

#include "core/base/strings.h"
#include "native/platform/disk_files.h"

namespace quantscope::native {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Moves a quoted part from the front of `line`, which is just past the opening quote, to `word`.
bool take_quoted(std::string_view& line, char quote, std::string& word) {
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == quote) {
      line.remove_prefix(i + 1);
      return true;
    }
    const bool escapes = quote == '"' && line[i] == '\\' && i + 1 < line.size();
    if (escapes && is_among(line[i + 1], "\"\\")) ++i;
    word += line[i];
  }
  return false;
}

std::string as_typed(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n'\"\\$`;&|<>()*?[]~#!") == std::string::npos) {
    return word;
  }
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return text + "'";
}

}  // namespace

std::optional<Command> split_command(std::string_view line) {
  Command words;
  bool in_word = false;
  const auto next = [&line] { return std::exchange(line, line.substr(1)).front(); };
  while (!line.empty()) {
    const char letter = next();
    const bool was_in_word = std::exchange(in_word, !is_among(letter, " \t\n"));
    if (!in_word) continue;
    if (!was_in_word) words.emplace_back();
    if (!is_among(letter, "'\"")) {
      words.back() += letter == '\\' && !line.empty() ? next() : letter;
    } else if (!take_quoted(line, letter, words.back())) {
      return std::nullopt;
    }
  }
  return words;
}

std::string command_line(const Command& command) {
  std::vector<std::string> words;
  for (const std::string& word : command) words.push_back(as_typed(word));
  return join(words, " ");
}

std::optional<std::string> find_program(const std::string& name,
                                        const std::vector<std::string>& other_folders) {
  const char* search_path = std::getenv("PATH");
  std::vector<std::string_view> folders = split(search_path ? search_path : "", ':');
  folders.insert(folders.end(), other_folders.begin(), other_folders.end());
  for (const std::string_view folder : folders) {
    const std::string path = join_path(folder, name);
    const bool is_file = !folder.empty() && DiskFiles().kind(path) == PathKind::file;
    if (is_file && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::optional<std::string> failure_of(const Command& command, Chatter chatter) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (chatter == Chatter::discarded) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int refusal = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (refusal != 0) {
    errno = refusal;
    return "cannot be started: " + last_system_error();
  }

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return "was lost: " + last_system_error();
  }
  if (WIFSIGNALED(status)) return std::format("was ended by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return std::format("exited with status {}", WEXITSTATUS(status));
  return std::nullopt;
}

}  // namespace quantscope::native
