#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Other programs, run without a shell.

namespace quantscope::native {

using Command = std::vector<std::string>;

/// At blanks, with a shell's quotes and backslashes and nothing else of a shell. Nothing if a quote
/// is left open.
std::optional<Command> split_command(std::string_view line);
/// As one would type it.
std::string command_line(const Command& command);

/// In PATH, or else in one of the other folders.
std::optional<std::string> find_program(const std::string& name,
                                        const std::vector<std::string>& other_folders = {});

enum class Chatter : uint8_t { to_stderr, discarded };

/// Waits for it, and returns how it failed, if it did: "exited with status 3". It gets no input.
std::optional<std::string> failure_of(const Command& command, Chatter chatter = Chatter::to_stderr);

}  // namespace quantscope::native
