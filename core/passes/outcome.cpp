#include "core/passes/outcome.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/samples/remarks.h"

namespace quantscope::passes {
namespace {

void add(auto& groups, std::string_view text, std::string_view noun, const std::string& name) {
  auto group = std::ranges::find_if(
      groups, [&](const auto& each) { return each.text == text && each.noun == noun; });
  if (group == groups.end()) group = groups.insert(group, {std::string(text), std::string(noun)});
  group->names.push_back("'" + name + "'");
}

}  // namespace

void Outcome::did(PassChange change, const std::string& name) {
  add(done_, change.verb, change.noun, name);
}
void Outcome::left(const std::string& name, const std::string& why) { add(left_, why, "", name); }

void Outcome::did_all(std::string clause, size_t count) {
  clauses_.emplace_back(std::move(clause), count);
}

size_t Outcome::changed() const {
  size_t count = 0;
  for (const auto& clause : clauses_) count += clause.second;
  for (const Group& group : done_) count += group.names.size();
  return count;
}

std::string Outcome::summary(std::string_view looks_for) const {
  std::vector<std::string> parts;
  for (const auto& clause : clauses_) parts.push_back(clause.first);
  for (const auto& [verb, noun, names] : done_)
    parts.push_back(std::format("{} {} ({})", verb, counted(names.size(), noun), first_few(names)));
  for (const Group& group : left_)
    parts.push_back(std::format("left {}, as {}", first_few(group.names), group.text));
  if (changed() > 0) return join(parts, "; ");
  if (!why_not_.empty()) parts = {why_not_};
  return "changed nothing: " +
         (parts.empty() ? std::format("the model has no {}", looks_for) : join(parts, "; "));
}

}  // namespace quantscope::passes
